//! A [model](crate::model::local) of the results nearest to CMA-ES's centre, in its coordinates.

use archipel_core::fitness::Fitness;

use serde::{Deserialize, Serialize};

use crate::emitter::attempt::slice::Sample;
use crate::emitter::sampler::cmaes::Cmaes;
use crate::model::local::LocalModel;
use crate::model::matrix::{add_scaled, dot};
use crate::model::quadratic::{self, Axis, newton_step_within};
use crate::model::warp::{Gaps, Scale, Warp};

/// A fit takes this many results for each coefficient of a quadratic, within these bounds, since it costs
/// their cube.
const POINTS_PER_COEFFICIENT: f64 = 1.9;
const POINTS: (usize, usize) = (40, 150);
/// A result this far from the centre, squared, would only add rounding.
const FURTHEST: f64 = 1e8;
const NEWTON_STEPS: usize = 3;

pub struct Fit {
    model: LocalModel,
    /// CMA-ES as it was then.
    frame: Cmaes,
    /// Where the best of its results lies.
    best: Vec<f64>,
    pub measure: Measure,
    pub points: usize,
}

/// From a fitness to what a model would predict for it.
#[derive(Clone, Copy, Serialize, Deserialize)]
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

fn input(frame: &Cmaes, positions: &[f64]) -> Vec<f64> {
    let scale = 1.0 / (positions.len() as f64).sqrt();
    frame.whiten(positions).into_iter().map(|z| z * scale).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Fit {
    /// The most results that it takes.
    pub fn most_points(genes: usize) -> usize {
        ((POINTS_PER_COEFFICIENT * quadratic::coefficients(genes, true) as f64) as usize)
            .clamp(POINTS.0, POINTS.1)
    }

    /// `None` if the results are too few or all alike.
    pub fn new<'a>(frame: &Cmaes, results: impl Iterator<Item = &'a Sample>) -> Option<Self> {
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

        let inputs = near.into_iter().map(|(x, _)| x).collect();
        let model = LocalModel::fit(inputs, &gaps.values);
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
                let mut next = newton_step_within(&axes, radius)?;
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
        self.model.derivatives(x).axes()
    }

    /// The place in the cube that is nearest to an input.
    fn place(&self, input: &[f64]) -> Vec<f64> {
        let scale = (input.len() as f64).sqrt();
        let positions = self.frame.unwhiten(&input.iter().map(|x| x * scale).collect::<Vec<_>>());
        positions.into_iter().map(|position| position.clamp(0.0, 1.0)).collect()
    }
}
