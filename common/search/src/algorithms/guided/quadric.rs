//! Quadratic functions, fitted to as few points as there are.

use super::process::{Process, dot};
use crate::algorithms::parts::matrix::{Matrix, add_scaled};

/// The variance of what a quadratic leaves out, beyond that of the next derivative.
const REMAINDER: f64 = 1e-3;

#[derive(Clone)]
pub struct Quadric {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

impl Quadric {
    pub fn at(&self, x: &[f64]) -> f64 {
        self.value + dot(&self.gradient, x) + 0.5 * dot(&self.hessian.apply(x), x)
    }

    pub fn gradient_at(&self, x: &[f64]) -> Vec<f64> {
        let mut gradient = self.hessian.apply(x);
        add_scaled(&mut gradient, 1.0, &self.gradient);
        gradient
    }

    /// About how much it changes over a step of length 1.
    pub fn steepness(&self) -> f64 {
        dot(&self.gradient, &self.gradient).sqrt() + 0.25 * self.hessian.norm()
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.gradient.iter_mut().for_each(|slope| *slope *= factor);
        self.hessian.scale(factor);
        Self { value: factor * self.value, ..self }
    }
}

/// Fits quadratics that share their points and pass through a known value at the origin. With too
/// few points it takes the flattest, as Powell's NEWUOA does, and far points count for little.
pub struct Interpolation {
    points: Vec<Vec<f64>>,
    process: Process,
    /// The variance of a curvature, over that of a slope.
    curved: f64,
}

impl Interpolation {
    /// Each derivative is expected to be `fading` times the one before.
    pub fn new(points: Vec<Vec<f64>>, fading: f64) -> Self {
        let curved = fading * fading;
        let process = Process::new(points.len(), |a, b| {
            let product = dot(&points[a], &points[b]);
            let rest = if a == b { REMAINDER * curved * product } else { 0.0 };
            product + curved * product * product * (1.0 + rest)
        });
        Self { points, process, curved }
    }

    /// `None` if the values are too large for one.
    pub fn fit(&self, at_origin: f64, values: impl Iterator<Item = f64>) -> Option<Quadric> {
        let genes = self.points.first()?.len();
        let (mut gradient, mut hessian) = (vec![0.0; genes], Matrix::scalar(genes, 0.0));
        let weights = self.process.weights(values.map(|value| value - at_origin).collect());
        for (x, weight) in self.points.iter().zip(weights) {
            add_scaled(&mut gradient, weight, x);
            hessian.add_outer(2.0 * self.curved * weight, x);
        }
        Some(Quadric { value: at_origin, gradient, hessian })
            .filter(|fit| fit.steepness().is_finite())
    }
}
