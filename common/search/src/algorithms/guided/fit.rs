//! A [model](super::model) of the results nearest to CMA-ES's centre, in its coordinates.

use archipel_core::fitness::Fitness;
use archipel_core::random::Stream;
use archipel_core::stored_forms;

use super::model::{Model, Settings};
use super::process::dot;
use super::slice::Sample;
use super::warp::{Gaps, Scale, StoredScale, Warp};
use crate::algorithms::cmaes::Cmaes;
use crate::algorithms::parts::matrix::add_scaled;

/// A fit costs the cube of its results. It takes about two for each coefficient of a quadratic.
const POINTS: (usize, usize) = (40, 150);
/// A result this far from the centre, squared, would only add rounding.
const FURTHEST: f64 = 1e8;
const NEWTON_STEPS: usize = 3;

pub struct Fit {
    model: Model,
    /// CMA-ES as it was then.
    frame: Cmaes,
    /// Where the best of its results lies.
    best: Vec<f64>,
    pub measure: Measure,
    pub points: usize,
}

/// From a fitness to what a model would predict for it.
#[derive(Clone, Copy)]
pub struct Measure {
    pub scale: Scale,
    power: f64,
}

impl Measure {
    /// The largest number where it does not compare with the best.
    pub fn of(self, fitness: Fitness) -> f64 {
        self.scale.of(fitness).map_or(f64::MAX, |gap| Warp(self.power).apply(gap))
    }
}

/// One of the Hessian's eigenvectors, with the size of its eigenvalue.
pub struct Axis {
    pub direction: Vec<f64>,
    pub curvature: f64,
    slope: f64,
}

fn input(frame: &Cmaes, positions: &[f64]) -> Vec<f64> {
    let scale = 1.0 / (positions.len() as f64).sqrt();
    frame.whiten(positions).into_iter().map(|z| z * scale).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

/// The Newton step, damped until it is no longer than `radius`.
fn newton_step(axes: &[Axis], radius: f64) -> Option<Vec<f64>> {
    let length =
        |of: &dyn Fn(&Axis) -> f64| axes.iter().map(|axis| of(axis) * of(axis)).sum::<f64>().sqrt();
    let least =
        Some(1e-12 * length(&|axis| axis.slope) / radius).filter(|least| least.is_normal())?;
    let mut dampings = std::iter::successors(Some(least), |damping| Some(1.5 * damping)).take(70);
    let damping = dampings
        .find(|damping| length(&|axis| axis.slope / (axis.curvature + damping)) <= radius)?;
    let mut step = vec![0.0; axes.len()];
    for Axis { direction, curvature, slope } in axes {
        add_scaled(&mut step, -slope / (curvature + damping), direction);
    }
    Some(step)
}

impl Fit {
    /// The most results that it takes.
    pub fn most_points(genes: usize) -> usize {
        ((genes + 1) * (genes + 2) * 19 / 20).clamp(POINTS.0, POINTS.1)
    }

    /// `None` if the results are too few or all alike. For an ask of several candidates, it tries harder
    /// to find settings.
    pub fn new<'a>(
        frame: &Cmaes,
        results: impl Iterator<Item = &'a Sample>,
        settings: &mut Settings,
        is_for_several: bool,
        stream: &mut Stream,
    ) -> Option<Self> {
        let mut near: Vec<_> =
            results.map(|sample| (input(frame, &sample.positions), sample)).collect();
        near.retain(|(x, _)| dot(x, x) < FURTHEST);
        near.sort_by(|a, b| dot(&a.0, &a.0).total_cmp(&dot(&b.0, &b.0)));
        let genes = near.first()?.0.len();
        near.truncate(Self::most_points(genes));
        let points =
            Some(near.len()).filter(|&points| points >= (genes * 6 / 5 + 2).min(POINTS.0))?;
        let gaps = Gaps::new(&near.iter().map(|(_, sample)| sample.fitness).collect::<Vec<_>>())?;
        let best = near.iter().min_by_key(|(_, sample)| sample.fitness)?.1.positions.clone();
        // Small fits are cheap, and their settings change fast.
        let trials = if points < 50 { 6 } else { 1 + 2 * usize::from(is_for_several) };
        let inputs = near.into_iter().map(|(x, _)| x).collect();
        let model = Model::fit(inputs, &gaps.values, settings, (trials, stream));
        let measure = Measure { scale: gaps.scale, power: model.warp.0 };
        Some(Self { model, frame: frame.clone(), best, measure, points })
    }

    pub fn predict(&self, positions: &[f64]) -> f64 {
        self.model.predict(input(&self.frame, positions))
    }

    /// In CMA-ES's whitened coordinates.
    pub fn axes_at_centre(&self) -> Option<Vec<Axis>> {
        self.axes(&vec![0.0; self.best.len()])
    }

    /// The model's optimum within `reach` of the best result, in lengths of a sample, and how far it is.
    pub fn optimum(&self, reach: f64) -> Option<(Vec<f64>, f64)> {
        let from = input(&self.frame, &self.best);
        let (mut x, mut value) = (from.clone(), self.model.predict(from.clone()));
        for _ in 0..NEWTON_STEPS {
            let Some(axes) = self.axes(&x) else { break };
            let mut radius = reach - distance(&x, &from);
            let try_step = |_| {
                let mut next = newton_step(&axes, radius)?;
                radius = dot(&next, &next).sqrt() / 3.0;
                add_scaled(&mut next, 1.0, &x);
                let next = input(&self.frame, &self.place(&next));
                Some((self.model.predict(next.clone()), next)).filter(|(lower, _)| *lower < value)
            };
            let Some(lower) = (0..4).find_map(try_step) else { break };
            (value, x) = lower;
            if distance(&x, &from) > 0.95 * reach {
                break;
            }
        }
        (x != from).then(|| (self.place(&x), distance(&x, &from)))
    }

    fn axes(&self, x: &[f64]) -> Option<Vec<Axis>> {
        let (gradient, hessian) = self.model.derivatives(x);
        let axis = |(curvature, direction): (f64, Vec<f64>)| Axis {
            curvature: curvature.abs(),
            slope: dot(&direction, &gradient),
            direction,
        };
        Some(hessian.eigen()?.into_iter().map(axis).collect())
    }

    /// The place in the cube that is nearest to an input.
    fn place(&self, input: &[f64]) -> Vec<f64> {
        let scale = (input.len() as f64).sqrt();
        let positions = self.frame.unwhiten(&input.iter().map(|x| x * scale).collect::<Vec<_>>());
        positions.into_iter().map(|position| position.clamp(0.0, 1.0)).collect()
    }
}

stored_forms! {
    pub struct StoredMeasure for Measure { scale: StoredScale, power: f64 }
}
