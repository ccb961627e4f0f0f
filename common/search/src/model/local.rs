//! A model of the score round a search's centre: a quadratic, and a smooth remainder that grows with
//! the distance. Its points are in coordinates where a sample has a length of about 1.

use crate::model::gaussian_process::{GaussianProcess, Kernel, matern};
use crate::model::matrix::{Matrix, add_scaled, dot};
use crate::model::quadratic::Quadratic;
use crate::model::warp::{Warp, Warped};

/// The variances of the constant, and of the curvature that all directions share, over the slope's.
const CONSTANT: f64 = 10.0;
const SHARED: f64 = 2.5;
/// The variances of the products of two genes, and of their squares.
const PRODUCTS: f64 = 0.37;
const SQUARES: f64 = 1.0;
/// The remainder's variance at the centre, its length scale, and how fast it grows with the squared distance.
/// Fitting these settings to each set of points was measured to gain nothing on BBOB.
const REMAINDER: f64 = 0.05;
const LENGTH: f64 = 2.0;
const GROWTH: f64 = 0.37;
/// The variance of the noise, over that of the remainder.
const NOISE: f64 = 3.4e-4;

#[derive(Clone, Copy)]
struct LocalKernel;

/// A point with what a kernel needs of it.
#[derive(Clone)]
struct Input {
    x: Vec<f64>,
    squares: Vec<f64>,
    norm: f64,
}

impl Input {
    fn new(x: Vec<f64>) -> Self {
        let squares: Vec<f64> = x.iter().map(|x| x * x).collect();
        Self { norm: squares.iter().sum(), squares, x }
    }

    /// The remainder's deviation here, over that at the centre.
    fn size(&self) -> f64 {
        1.0 + GROWTH * self.norm
    }
}

impl Kernel for LocalKernel {
    type Input = Input;

    #[inline]
    fn covariance(&self, a: &Input, b: &Input) -> f64 {
        let product = dot(&a.x, &b.x);
        let distance = (a.norm + b.norm - 2.0 * product) / (LENGTH * LENGTH);
        CONSTANT
            + product
            + SHARED * a.norm * b.norm
            + PRODUCTS * product * product
            + SQUARES * dot(&a.squares, &b.squares)
            + REMAINDER * a.size() * b.size() * matern(distance)
    }

    fn noise(&self, at: &Input) -> f64 {
        NOISE * REMAINDER * at.size() * at.size()
    }
}

pub struct LocalModel {
    process: GaussianProcess<LocalKernel>,
    weights: Vec<f64>,
    pub warp: Warp,
}

impl LocalModel {
    /// Fits the points' gaps, under the likeliest warp.
    pub fn fit(points: Vec<Vec<f64>>, gaps: &[f64]) -> Self {
        let process =
            GaussianProcess::new(LocalKernel, points.into_iter().map(Input::new).collect());
        let warped = Warped::new(gaps);
        let (warp, values, _) = warped.likeliest(process.factor());
        Self { weights: process.factor().solve(values.to_vec()), process, warp }
    }

    pub fn predict(&self, x: Vec<f64>) -> f64 {
        self.process.mean(&self.weights, &Input::new(x))
    }

    /// The quadratic with the gradient and the Hessian that its prediction has at `x`.
    pub fn derivatives(&self, x: &[f64]) -> Quadratic {
        let (point, genes) = (Input::new(x.to_vec()), x.len());
        let (mut hessian, mut diagonal) = (Matrix::scalar(genes, 0.0), vec![0.0; genes]);
        let mut gradient = vec![0.0; genes];
        // The remainder is `size(x) * smooth(x)`.
        let (mut smooth, mut smooth_gradient, mut shared) = (0.0, vec![0.0; genes], 0.0);
        let size = point.size();
        for (input, &weight) in self.process.inputs.iter().zip(&self.weights) {
            let product = dot(x, &input.x);
            add_scaled(&mut gradient, weight * (1.0 + 2.0 * PRODUCTS * product), &input.x);
            hessian.add_outer(2.0 * weight * PRODUCTS, &input.x);
            for (sum, square) in diagonal.iter_mut().zip(&input.squares) {
                *sum += 2.0 * weight * (SQUARES * square + SHARED * input.norm);
            }
            let offset: Vec<f64> = x.iter().zip(&input.x).map(|(a, b)| a - b).collect();
            let (scale, square) = (1.0 / (LENGTH * LENGTH), dot(&offset, &offset));
            let (r, own) = ((5.0 * scale * square).sqrt(), weight * REMAINDER * input.size());
            let slope = -own * 5.0 / 3.0 * scale * libm::exp(-r);
            smooth += own * matern(scale * square);
            add_scaled(&mut smooth_gradient, slope * (1.0 + r), &offset);
            shared += size * slope * (1.0 + r);
            hessian.add_outer(-size * slope * 5.0 * scale, &offset);
        }
        for (gene, sum) in gradient.iter_mut().enumerate() {
            *sum +=
                (diagonal[gene] + 2.0 * GROWTH * smooth) * x[gene] + size * smooth_gradient[gene];
        }
        hessian.add_diagonal(diagonal.iter().map(|own| own + shared + 2.0 * GROWTH * smooth));
        hessian.add_product(2.0 * GROWTH, x, &smooth_gradient);
        hessian.add_product(2.0 * GROWTH, &smooth_gradient, x);
        Quadratic { value: 0.0, gradient, hessian }
    }
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    fn fit(points: usize, gap: impl Fn(&[f64]) -> f64) -> LocalModel {
        let mut stream = Stream::new(1);
        let points: Vec<Vec<f64>> =
            (0..points).map(|_| (0..3).map(|_| stream.normal()).collect()).collect();
        let gaps: Vec<f64> = points.iter().map(|x| gap(x)).collect();
        LocalModel::fit(points, &gaps)
    }

    #[test]
    fn a_quadratic_is_predicted_closely_and_left_unwarped() {
        let bowl = |x: &[f64]| 9.0 * (x[0] - x[1]) * (x[0] - x[1]) + x[1] * x[1] + x[2] * x[2];
        let (model, x) = (fit(25, bowl), [0.3, -1.0, 2.0]);
        assert_eq!(model.warp.0, 1.0);
        assert!((model.predict(x.into()) - bowl(&x)).abs() < 0.01 * bowl(&x));
    }

    #[test]
    fn its_derivatives_are_those_of_its_predictions() {
        let model = fit(40, |x| 2.0 + libm::sin(2.0 * x[0]) * libm::cos(x[1]) + x[2].abs());
        let (x, h) = ([0.4, -0.2, 0.7], 1e-5);
        let Quadratic { gradient, hessian, .. } = model.derivatives(&x);
        for axis in 0..3 {
            let unit: Vec<f64> = (0..3).map(|at| f64::from(at == axis)).collect();
            let [up, down] =
                [h, -h].map(|step| Vec::from_iter((0..3).map(|at| x[at] + step * unit[at])));
            let slope = (model.predict(up.clone()) - model.predict(down.clone())) / (2.0 * h);
            assert!((slope - gradient[axis]).abs() < 1e-5, "{slope} {gradient:?}");
            let [up, down] = [up, down].map(|x| model.derivatives(&x).gradient);
            for (at, curvature) in hessian.apply(&unit).into_iter().enumerate() {
                assert!(((up[at] - down[at]) / (2.0 * h) - curvature).abs() < 1e-4);
            }
        }
    }
}
