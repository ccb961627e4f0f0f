//! A local search for wide clusters. It samples round its best point, fits a quadratic, and tries that model's Newton
//! steps. The samples take the model's shape as far as it fits, and their size from the step that won.

use archipel_core::fitness::Fitness;
use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

use crate::emitter::contract::{Beginning, Context, Cost, Emitter, Told};
use crate::emitter::initial::{self, Initial};
use crate::emitter::place::Place;
use crate::emitter::stagnation::Stagnation;
use crate::emitter::ticket::{Candidate, Ticket};
use crate::emitter::{numbers, start};
use crate::model::matrix::{Matrix, add_scaled, dot};
use crate::model::quadratic::{self, Axis, Observation, log_curvatures, newton_step, regress};

/// More genes get a model without products, since a full one would need too many points.
const MOST_FULL: usize = 24;
/// A fit takes this many points for each coefficient, of which this share is new.
const POINTS: f64 = 1.5;
const FRESH: f64 = 0.5;
/// Each sample's scale lies within this of the usual one, in its logarithm.
const SPREAD: f64 = 0.5;
/// The least and the most by which an update multiplies the scale, and that after no gain.
const CHANGES: (f64, f64) = (0.1, 2.0);
const SHRINK: f64 = 0.4;
/// Above this quality of the model, this share of the samples lies round its optimum.
const TRUSTED: f64 = 0.9;
const AHEAD: f64 = 0.35;
/// A perfect model takes the shape this share of the way to its own.
const BEND: f64 = 0.6;
/// The quantile of the values up to which their errors count alike.
const USUAL: f64 = 0.12;
/// A gain is worth having if it is this share of the way to the best of all. The search ends after this many
/// fits without one.
const WORTHWHILE: f64 = 0.02;
const PATIENCE: u32 = 5;
/// The bounds of the samples' deviation, as a share of a range.
const NARROWEST: f64 = 1e-15;
const WIDEST: f64 = 0.3;
/// The share of each range, round its middle, in which the first search begins, and a later one.
const FIRST_REACH: f64 = 0.2;
const LATER_REACH: f64 = 0.8;
/// The model's steps, each as a damping in units of the mean curvature, and a stretch. They go from short
/// steps down the gradient to the plain Newton step, which is asked for first.
const STEPS: [(f64, f64); 12] = [
    (10.0, 1.0),
    (3.0, 1.0),
    (1.0, 1.0),
    (0.3, 1.0),
    (0.1, 1.0),
    (0.01, 1.0),
    (0.0, 0.25),
    (0.0, 0.5),
    (0.1, 2.0),
    (0.0, 3.0),
    (0.0, 1.6),
    (0.0, 1.0),
];
/// After a trusted model's step, the samples have this share of its length.
const STEP_SHARE: f64 = 0.8;
/// The shortest axis of their shape, as a share of the longest.
const THINNEST: f64 = 1e-7;

#[derive(Clone, Serialize, Deserialize)]
pub struct Newton {
    centre: Place,
    /// Where the model expects the next best point, if it is to be trusted.
    ahead: Option<Vec<f64>>,
    scale: f64,
    /// The square root of the samples' covariance, of determinant 1, and its inverse.
    root: Matrix,
    inverse_root: Matrix,
    /// The latest results, of which the last `fresh` came since the last fit.
    results: Vec<Place>,
    fresh: usize,
    /// The model's steps that have yet to be asked for.
    steps: Vec<Vec<f64>>,
    stagnation: Stagnation,
    /// Fits in a row without a gain worth having.
    idle: u32,
    /// Whether it makes way for a search from a better point, once it stalls.
    cooperates: bool,
    is_over: bool,
}

impl Newton {
    /// The points that a fit needs.
    pub fn points(genes: usize) -> usize {
        (POINTS * quadratic::coefficients(genes, genes <= MOST_FULL) as f64) as usize + 4
    }

    /// It begins at the island's best if no local search has been there, and otherwise afresh.
    pub fn new(cooperates: bool, context: &mut Context, beginning: &Beginning) -> Self {
        let space = &context.domain.space;
        let is_wanted = cooperates && context.is_unrefined || beginning.prior.is_some();
        if let Some(best) = context.best.filter(|_| is_wanted)
            && let Some(covariance) = (beginning.covariance)()
        {
            let mut search = Self::at(Place::of(space, best), &covariance, cooperates);
            let inherited = beginning.prior.iter().flat_map(|prior| &prior.evaluations);
            search.results.extend(
                inherited.take(Self::points(best.genome.len())).map(|one| Place::of(space, one)),
            );
            search.results.reverse();
            search.fresh = search.results.len();
            return search;
        }
        let reach = if beginning.number == 0 { FIRST_REACH } else { LATER_REACH };
        let restarts = beginning.restarts.count.min(start::MOST_WIDENINGS);
        let Initial { mean, deviations, .. } = initial::afresh(context, restarts, reach, 0);
        let covariance = Matrix::diagonal(deviations.iter().map(|d| d * d));
        Self::at(Place { positions: mean, fitness: Fitness::FAILED }, &covariance, cooperates)
    }

    fn at(centre: Place, covariance: &Matrix, cooperates: bool) -> Self {
        let genes = centre.positions.len();
        let mut local = Self {
            centre,
            ahead: None,
            scale: 1.0,
            root: Matrix::scalar(genes, 1.0),
            inverse_root: Matrix::scalar(genes, 1.0),
            results: Vec::new(),
            fresh: 0,
            steps: Vec::new(),
            stagnation: Stagnation::new(genes, usize::MAX),
            idle: 0,
            cooperates,
            is_over: false,
        };
        local.set_covariance(covariance);
        local
    }

    /// `floors` are the least deviations, which keep integers moving.
    fn propose(&mut self, floors: &[f64], stream: &mut Stream) -> Vec<f64> {
        if let Some(step) = self.steps.pop() {
            return step;
        }
        let z: Vec<f64> = self.centre.positions.iter().map(|_| stream.normal()).collect();
        let ahead = self.ahead.as_ref().filter(|_| stream.chance(AHEAD));
        let mut point = ahead.unwrap_or(&self.centre.positions).clone();
        let scale = self.scale * libm::exp(SPREAD * stream.between(-1.0, 1.0));
        add_scaled(&mut point, scale, &self.root.apply(&z));
        for (position, floor) in point.iter_mut().zip(floors).filter(|(_, floor)| **floor > 0.0) {
            *position += floor * stream.normal();
        }
        point
    }

    fn is_due(&self, more: usize) -> bool {
        let points = Self::points(self.centre.positions.len());
        self.results.len() + more >= points && (self.fresh + more) as f64 >= FRESH * points as f64
    }

    /// Moves to the best result, and fits the next model. Returns false once there is no more to find.
    fn update(&mut self, overall: Fitness) -> bool {
        let genes = self.centre.positions.len();
        let kept = Self::points(genes).max(self.fresh);
        self.results.drain(..self.results.len() - kept);
        let mut fresh: Vec<&Place> = self.results[kept - self.fresh..].iter().collect();
        fresh.sort_by_key(|point| point.fitness);
        let (best, typical) = (fresh[0].clone(), fresh[fresh.len() / 4].fitness);
        let is_stuck =
            self.stagnation.is_stuck(best.fitness.min(self.centre.fitness), typical, overall);
        self.fresh = 0;

        let mut change = SHRINK;
        let gain = self.centre.fitness.cost - best.fitness.cost;
        self.idle += 1;
        if best.fitness < self.centre.fitness {
            let step = self.whitened(&best.positions);
            let length = (dot(&step, &step) / genes as f64).sqrt();
            change = length.clamp(CHANGES.0, CHANGES.1);
            if best.fitness.violation < self.centre.fitness.violation
                || gain > WORTHWHILE * (best.fitness.cost - overall.cost)
            {
                self.idle = 0;
            }
            self.centre = best;
        }
        let observations = self.observations();
        (self.ahead, self.steps) = (None, Vec::new());
        if let Some((model, quality)) = regress(&observations, genes <= MOST_FULL)
            && let Some(axes) = model.axes()
        {
            change = self.plan_steps(&axes, quality).unwrap_or(change);
            self.bend(&axes, quality);
        }
        self.scale = (self.scale * change).min(WIDEST);
        !is_stuck && self.scale > NARROWEST && self.idle < PATIENCE
    }

    /// The results as a model sees them: the cost where the centre is feasible, and else the violation.
    fn observations(&self) -> Vec<Observation> {
        let centre = self.centre.fitness;
        let value = |fitness: Fitness| match centre.is_feasible() {
            true => fitness.is_feasible().then_some(fitness.cost - centre.cost),
            false => Some(fitness.violation - centre.violation),
        };
        let valued = self.results.iter().filter_map(|point| {
            Some((point, value(point.fitness).filter(|value| value.is_finite())?))
        });
        let mut values: Vec<f64> = valued.clone().map(|(_, value)| value).collect();
        values.sort_by(f64::total_cmp);
        let Some(&usual) =
            values.get((values.len() as f64 * USUAL) as usize).filter(|&&usual| usual > 0.0)
        else {
            return Vec::new();
        };
        let observe = |(point, value): (&Place, f64)| {
            // Errors count in proportion to a value, or the worst points would decide the fit.
            let value = (value / usual).min(1e12);
            let weight = 1.0 / ((1.0 + value) * (1.0 + value));
            Observation { point: self.whitened(&point.positions), value, weight }
        };
        valued.map(observe).collect()
    }

    /// Queues the model's steps, from the plain Newton step to short ones down the gradient. Returns the
    /// change of scale that its step calls for, if it is to be trusted.
    fn plan_steps(&mut self, axes: &[Axis], quality: f64) -> Option<f64> {
        let genes = axes.len() as f64;
        let mean = axes.iter().map(|axis| axis.curvature).sum::<f64>() / genes;
        let place = |damping: f64, stretch: f64| {
            let mut point = self.centre.positions.clone();
            add_scaled(
                &mut point,
                stretch * self.scale,
                &self.root.apply(&newton_step(axes, damping * mean)),
            );
            point
        };
        let steps = STEPS.iter().map(|&(damping, stretch)| place(damping, stretch)).collect();
        let doubt = (1.0 - quality).sqrt();
        let ahead = place(doubt, 1.0).iter().map(|x| x.clamp(0.0, 1.0)).collect();
        self.steps = steps;
        (quality > TRUSTED).then(|| {
            self.ahead = Some(ahead);
            let step = newton_step(axes, doubt * mean);
            (STEP_SHARE * (dot(&step, &step) / genes).sqrt()).clamp(CHANGES.0, CHANGES.1)
        })
    }

    /// Stretches the samples along the model's flat axes.
    fn bend(&mut self, axes: &[Axis], quality: f64) {
        // Curvatures that are small beside the fit's error mean nothing.
        let floor = (0.1 * (1.0 - quality).sqrt()).max(1e-6);
        let power = -BEND * quality * quality;
        let mut change = Matrix::scalar(axes.len(), 0.0);
        for (axis, log) in axes.iter().zip(log_curvatures(axes, floor)) {
            change.add_outer(libm::exp(power * log), &axis.direction);
        }
        let scale = self.scale;
        self.set_covariance(&self.root.times(&change).times(&self.root));
        self.scale = scale;
    }

    fn set_covariance(&mut self, covariance: &Matrix) {
        let Some(eigen) = covariance.eigen() else { return };
        let longest = eigen.iter().map(|(variance, _)| *variance).fold(1e-300, f64::max).sqrt();
        let length = |variance: f64| variance.max(0.0).sqrt().max(THINNEST * longest);
        let logs = eigen.iter().map(|(variance, _)| libm::log(length(*variance)));
        self.scale = libm::exp(logs.sum::<f64>() / eigen.len() as f64);
        (self.root, self.inverse_root) =
            (Matrix::scalar(eigen.len(), 0.0), Matrix::scalar(eigen.len(), 0.0));
        for (variance, vector) in eigen {
            self.root.add_outer(length(variance) / self.scale, &vector);
            self.inverse_root.add_outer(self.scale / length(variance), &vector);
        }
    }

    /// In the coordinates where a sample of the usual scale is standard normal.
    fn whitened(&self, positions: &[f64]) -> Vec<f64> {
        let offset = positions
            .iter()
            .zip(&self.centre.positions)
            .map(|(x, centre)| (x - centre) / self.scale);
        self.inverse_root.apply(&offset.collect::<Vec<_>>())
    }
}

impl Emitter for Newton {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let space = &context.domain.space;
        let floors = numbers::floors(space).zip(&self.centre.positions);
        let floors: Vec<f64> = floors.map(|(floor, &at)| floor(at)).collect();
        let genomes =
            (0..count).map(|_| numbers::genome(space, &self.propose(&floors, context.stream)));
        genomes.map(|genome| Candidate::new(genome, Ticket::Plain)).collect()
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        self.results
            .extend(told.iter().map(|one| Place::of(&context.domain.space, one.evaluation)));
        self.fresh += told.len();
        if self.is_due(0) {
            let goes_on = self.update(context.best_fitness());
            self.is_over = !goes_on || self.cooperates && context.is_unrefined && self.idle > 0;
        }
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn cost(&self, genes: u64, count: u64) -> Cost {
        let points = Self::points(genes as usize) as u64;
        let fit = points.max(self.fresh as u64 + count) * points * points / 2 + 20 * genes.pow(3);
        Cost { ask: count * genes * genes, tell: if self.is_due(count as usize) { fit } else { 0 } }
    }
}
