//! The normal distribution from which a surface's numbers are drawn, and how it follows the surface.

use serde::{Deserialize, Serialize};

use crate::model::cholesky::Cholesky;
use crate::model::matrix::{Matrix, add_scaled, dot};
use crate::model::quadratic::Quadratic;

/// Added to each curvature for the Newton step. The distribution's own curvature is 1.
const DAMPING: f64 = 1.75;
/// At full pace: the longest step, as a share of a usual draw's length, and the share of the way that the
/// precision goes towards the curvature.
const RADIUS: f64 = 0.75;
const RATE: f64 = 0.5;
/// How much the gain that a step promises, for each number, raises the temperature. A distribution that
/// still travels must not narrow.
const HEAT: f64 = 0.35;
/// How fast the shortfall follows the steps. At full pace, the logarithm of the variance grows by this many times
/// its excess over the usual one.
const SHORTFALL_RATE: f64 = 0.3;
const WIDENING: f64 = 5.0;
const USUAL_SHORTFALL: f64 = 0.15;
/// A curvature counts as at most this, so that one lucky fit cannot collapse the distribution.
const STEEPEST: f64 = 4.5;
/// A slope against a wall narrows the distribution as a curvature of this times its square would.
const WALL: f64 = 0.25;
/// Along a flat direction a deviation grows to this share of the range, but at most to so many units and
/// those that the gene has travelled.
const WIDEST: f64 = 0.33;
const MOST_GROWTH: f64 = 8.0;
/// Bounds on the precision's eigenvalues and on their ratio, within which rounding is harmless.
const MOST_PRECISION: f64 = 1e24;
const MOST_CONDITION: f64 = 1e13;

/// A *draw* `z` lies at `centre + units · root z` in the unit cube.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shape {
    pub centre: Vec<f64>,
    /// Where it began, and its deviations there.
    origin: Vec<f64>,
    units: Vec<f64>,
    root: Matrix,
    inverse_root: Matrix,
    /// The share of its Newton step that it has lately not taken.
    shortfall: f64,
}

struct Step {
    draw: Vec<f64>,
    /// Of the whole Newton step.
    share: f64,
    /// The genes that a wall has held back.
    held: Vec<usize>,
}

/// The symmetric matrix with these eigenvectors, and a function of their eigenvalues.
fn with_eigenvalues(axes: &[(f64, Vec<f64>)], new: impl Fn(f64) -> f64) -> Matrix {
    let mut sum = Matrix::scalar(axes.len(), 0.0);
    axes.iter().for_each(|(value, axis)| sum.add_outer(new(*value), axis));
    sum
}

impl Shape {
    pub fn new(centre: Vec<f64>, units: Vec<f64>, correlation: Option<Matrix>) -> Self {
        let root = Matrix::scalar(centre.len(), 1.0);
        let mut shape = Self {
            origin: centre.clone(),
            centre,
            units,
            inverse_root: root.clone(),
            root,
            shortfall: 0.0,
        };
        if let Some(axes) = correlation.and_then(|correlation| correlation.eigen()) {
            shape
                .set_precision(axes.into_iter().map(|(value, axis)| (1.0 / value, axis)).collect());
        }
        shape
    }

    /// From the centre.
    pub fn step_of(&self, draw: &[f64]) -> Vec<f64> {
        let mut step = self.root.apply(draw);
        step.iter_mut().zip(&self.units).for_each(|(step, unit)| *step *= unit);
        step
    }

    /// An inactive gene counts as being at the centre.
    pub fn draw_of(&self, positions: &[Option<f64>]) -> Vec<f64> {
        let genes = positions.iter().zip(&self.centre).zip(&self.units);
        let step = genes.map(|((x, centre), unit)| x.map_or(0.0, |x| (x - centre) / unit));
        self.inverse_root.apply(&step.collect::<Vec<_>>())
    }

    pub fn deviation(&self, gene: usize) -> f64 {
        self.units[gene] * dot(self.root.row(gene), self.root.row(gene)).sqrt()
    }

    /// How far each gene has come, in its unit.
    fn offsets(&self) -> Vec<f64> {
        let genes = self.centre.iter().zip(&self.origin).zip(&self.units);
        genes.map(|((x, origin), unit)| (x - origin) / unit).collect()
    }

    /// Moves towards the least of a quadratic in the draws, and takes on its shape. The quadratic's unit is the
    /// temperature: the excess of a sample over the centre, in each direction, is about half of that.
    /// `pace` is from 0 to 1, and `pull` is a curvature round the origin. `None` if rounding is in the way.
    pub fn follow(&mut self, mut surface: Quadratic, pace: f64, pull: f64) -> Option<()> {
        let (genes, axes) = (self.units.len() as f64, surface.hessian.eigen()?);
        let offsets = self.offsets();
        // It is halved at one unit in each gene, so that a poor start holds nothing back.
        let pull = pull / (1.0 + dot(&offsets, &offsets) / genes);
        add_scaled(&mut surface.gradient, pull, &self.root.apply(&offsets));
        let mut curvatures = with_eigenvalues(&axes, |value| value.max(0.0) + DAMPING);
        curvatures.add(pull, &self.root.times(&self.root));
        let radius = RADIUS * (genes * pace).sqrt();
        let Step { draw, share, held } =
            self.newton_step(curvatures, surface.gradient.clone(), radius)?;
        let step = self.step_of(&draw);
        self.centre.iter_mut().zip(step).for_each(|(x, step)| *x = (*x + step).clamp(0.0, 1.0));

        let heat = 1.0 + HEAT * (-surface.at(&draw)).max(0.0) / genes;
        let mut wanted = with_eigenvalues(&axes, |value| (value / heat).clamp(0.0, STEEPEST));
        let slopes = self.inverse_root.apply(&surface.gradient);
        for gene in held {
            let (slope, row) = (slopes[gene] / heat, self.root.row(gene));
            wanted.add_outer((WALL * slope * slope).min(STEEPEST / dot(row, row)), row);
        }
        let rate = RATE * pace;
        wanted.scale(rate);
        wanted.add_identity(1.0 - rate);
        // As a trust region does, it grows while step after step falls short of the least.
        self.shortfall += SHORTFALL_RATE * (1.0 - share - self.shortfall);
        wanted.scale(libm::exp(-WIDENING * pace * (self.shortfall - USUAL_SHORTFALL).max(0.0)));
        self.adopt(wanted, rate)
    }

    /// It is at most this long, and stays in the cube.
    fn newton_step(
        &self,
        mut curvatures: Matrix,
        mut gradient: Vec<f64>,
        radius: f64,
    ) -> Option<Step> {
        let (stiffness, mut held) = (1e6 * curvatures.norm(), Vec::new());
        loop {
            let mut draw = Cholesky::of(&curvatures, 0.0)?.solve(gradient.clone());
            let share = (radius / dot(&draw, &draw).sqrt()).min(1.0);
            draw.iter_mut().for_each(|z| *z *= -share);
            let before = held.len();
            for (gene, (step, centre)) in self.step_of(&draw).iter().zip(&self.centre).enumerate() {
                if !(0.0..=1.0).contains(&(centre + step)) && !held.contains(&gene) {
                    // A stiff spring holds it at the wall.
                    let to_wall = ((centre + step).clamp(0.0, 1.0) - centre) / self.units[gene];
                    let row = self.root.row(gene);
                    let weight = stiffness / dot(row, row);
                    curvatures.add_outer(weight, row);
                    add_scaled(&mut gradient, -weight * to_wall, row);
                    held.push(gene);
                }
            }
            if held.len() == before {
                return dot(&draw, &draw).is_finite().then_some(Step { draw, share, held });
            }
        }
    }

    /// Takes a new precision for the draws, and adds the share `rate` of the least that it may have.
    fn adopt(&mut self, wanted: Matrix, rate: f64) -> Option<()> {
        let mut precision = self.inverse_root.times(&wanted).times(&self.inverse_root);
        let growth =
            |(unit, offset): (&f64, f64)| (WIDEST / unit).clamp(1.0, MOST_GROWTH + offset.abs());
        let growths = self.units.iter().zip(self.offsets()).map(growth);
        precision.add_diagonal(growths.map(|growth| rate / (growth * growth)));
        self.set_precision(precision.eigen()?);
        Some(())
    }

    fn set_precision(&mut self, axes: Vec<(f64, Vec<f64>)>) {
        let most = axes.iter().map(|(value, _)| *value).fold(0.0, f64::max).min(MOST_PRECISION);
        let root = |value: f64| value.clamp(most / MOST_CONDITION, most).sqrt();
        self.root = with_eigenvalues(&axes, |value| 1.0 / root(value));
        self.inverse_root = with_eigenvalues(&axes, root);
    }
}
