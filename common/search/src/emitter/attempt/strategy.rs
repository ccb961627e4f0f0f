//! CMA-ES whose samples are ranked by a [model](super::fit), so that only the most promising are
//! played, beside the model's own optimum. The worse the model has predicted, the more are played, up
//! to all. The ideas are those of Hansen's lq-CMA-ES (2019) and of Bajer, Pitra, Repický and Holeňa's
//! DTS-CMA-ES (2019).

use std::collections::VecDeque;

use archipel_core::domain::Domain;
use archipel_core::fitness::Fitness;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

use crate::emitter::attempt::fit::{Fit, Measure};
use crate::emitter::attempt::slice::Sample;
use crate::emitter::draws::{orthogonal_draw, shorten};
use crate::emitter::initial::Initial;
use crate::emitter::numbers;
use crate::emitter::sampler::cmaes::{Cmaes, CmaesSettings, Selectivity};
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::ticket::Shared;

use crate::model::quadratic::log_curvatures;

/// The share of the samples that is played after perfect predictions.
const LEAST_SHARE: f64 = 0.04;
/// The share rises this fast with a small error, and then with its square.
const SHARE_PER_ERROR: f64 = 0.3;
/// The error before any prediction, and how fast it follows them.
const FIRST_ERROR: f64 = 0.1;
const ERROR_RATE: f64 = 0.17;
/// An ask takes about this many updates, all on one model. A larger one gets more samples instead.
const UPDATES: f64 = 1.8;
const SELECTIVITY: Selectivity = Selectivity { share: 0.5, scale_pace: 0.35 };
/// For each gene's worth of evaluations, the samples go this share of the way to the model's shape.
/// The share falls to none at this error.
const BEND: f64 = 0.6;
const UNTRUSTED: f64 = 1.3;
/// The model has no shape to follow until it has this share of its points.
const POINTS_TO_BEND: f64 = 0.4;
/// A curvature below this share of the greatest is too uncertain to follow.
const FLATTEST: f64 = 0.06;
/// The bounds of `Strategy::reach`.
const REACH: (f64, f64) = (0.35, 100.0);
/// Scores that agree to this share of their distance from the best of all will never reach it.
const HOPELESS: f64 = 0.02;
const MOST_FORECASTS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Strategy {
    cmaes: Cmaes,
    /// The least samples of an update.
    samples: usize,
    /// The latest results.
    results: VecDeque<Sample>,
    /// The draws of the next update, with their places, those to be played first.
    draws: Vec<(Shared, Vec<f64>)>,
    /// How many of those have been asked for, and are to be.
    asked: usize,
    wanted: usize,
    /// What the model expected of those that are under way.
    forecasts: VecDeque<Forecast>,
    /// The running mean of how far off they were, over their `spread`, and 1 at most.
    error: f64,
    /// How far the model's optimum may lie from the best point, in lengths of a sample.
    reach: f64,

    pub best: Fitness,
    /// The results since the best one.
    idle: usize,
    is_narrow: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Forecast {
    positions: Vec<f64>,
    measure: Measure,
    value: f64,
    /// How far the median sample was predicted to be behind the best.
    spread: f64,
    /// For the model's optimum: how far it lay.
    step: Option<f64>,
}

/// Where a place is played, once its integers are rounded.
fn played(space: &Space, positions: &[f64]) -> Vec<f64> {
    numbers::positions(space, &numbers::genome(space, positions))
}

impl Strategy {
    pub fn new(space: &Space, initial: Initial) -> Self {
        Self {
            samples: initial.samples,
            cmaes: Cmaes::new(
                CmaesSettings { diagonal: false, is_damped: false },
                &Domain::new(space.clone(), false),
                initial,
            )
            .with_selectivity(SELECTIVITY),
            results: VecDeque::new(),
            draws: Vec::new(),
            asked: 0,
            wanted: 0,
            forecasts: VecDeque::new(),
            error: FIRST_ERROR,
            reach: 1.0,

            best: Fitness::FAILED,
            idle: 0,
            is_narrow: false,
        }
    }

    pub fn results(&self) -> &VecDeque<Sample> {
        &self.results
    }

    /// The share of the samples that is played.
    fn share(&self) -> f64 {
        (LEAST_SHARE + self.error * (SHARE_PER_ERROR + self.error)).min(1.0)
    }

    pub fn ask(&mut self, space: &Space, count: usize, stream: &mut Stream) -> Vec<Vec<f64>> {
        let (mut asked, mut fit) = (Vec::with_capacity(count), None);
        while asked.len() < count {
            if self.asked >= self.wanted {
                let is_new = fit.is_none();
                let refit = || Fit::new(&self.cmaes, self.results.iter());
                let fit = fit.get_or_insert_with(refit).as_ref();
                fit.filter(|_| is_new).inspect(|fit| self.bend(fit, count));
                self.update(space, fit);
                match fit {
                    Some(fit) => self.screen(space, fit, is_new, count, &asked, stream),
                    None => self.draw_blindly(space, stream),
                }
            }
            asked.push(self.draws[self.asked].1.clone());
            self.asked += 1;
        }
        asked
    }

    /// Stretches the samples along the model's flat axes, as far as it has predicted well.
    fn bend(&mut self, fit: &Fit, count: usize) {
        let Some(axes) = fit.axes_at_centre() else { return };
        let genes = axes.len();
        if (fit.points as f64) < POINTS_TO_BEND * Fit::most_points(genes) as f64 {
            return;
        }
        let evaluations = count.max(self.wanted).min(genes) as f64;
        let rate = BEND * (1.0 - self.error / UNTRUSTED) * evaluations / genes as f64;
        let logs = log_curvatures(&axes, FLATTEST);
        let mean = logs.iter().sum::<f64>() / genes as f64;
        for (axis, log) in axes.iter().zip(logs) {
            self.cmaes.stretch(&axis.direction, libm::expm1(rate * (mean - log)));
        }
    }

    fn result_at(&self, positions: &[f64]) -> Option<Fitness> {
        Some(self.results.iter().rfind(|result| result.positions == positions)?.fitness)
    }

    /// Ranks the draws by their results, and where there is none by the model.
    fn update(&mut self, space: &Space, fit: Option<&Fit>) {
        let rank = |positions: &[f64]| match (self.result_at(positions), fit) {
            (known, None) => known,
            (None, Some(fit)) => Some(Fitness { violation: 0.0, cost: fit.predict(positions) }),
            (Some(known), Some(fit)) => Some(match fit.measure.of(known) {
                f64::MAX => known,
                cost => Fitness { violation: 0.0, cost },
            }),
        };
        let mut ranked: Vec<_> = self
            .draws
            .iter()
            .filter_map(|(draw, place)| Some((rank(place)?, draw.clone())))
            .collect();
        if ranked.len() < self.samples.min(6) {
            return;
        }
        ranked.sort_by_key(|(fitness, _)| *fitness);
        let standings: Vec<f64> = (0..ranked.len()).map(|rank| rank as f64).collect();
        let draws: Vec<_> = ranked.into_iter().map(|(_, draw)| draw).collect();

        self.is_narrow |= !self.cmaes.update(space, &draws, &standings);
        self.draws.clear();
    }

    /// Draws with their places.
    fn sample(&self, space: &Space, count: usize, stream: &mut Stream) -> Vec<(Shared, Vec<f64>)> {
        let mut block = Vec::new();
        let draws = (0..count).map(|_| orthogonal_draw(space.max_genes(), &mut block, stream));
        draws.map(|draw| (draw.clone(), played(space, &self.cmaes.positions(&draw)))).collect()
    }

    /// Without a model, all are played. Those of an update that had too few results stay for the next.
    fn draw_blindly(&mut self, space: &Space, stream: &mut Stream) {
        self.draws.drain(..self.draws.len().saturating_sub(4 * self.samples));
        self.asked = self.draws.len();
        self.draws.extend(self.sample(space, self.samples.min(space.max_genes() + 2), stream));
        self.wanted = self.draws.len();
    }

    /// Draws the next update's samples for an ask of `count`, and picks those to play.
    fn screen(
        &mut self,
        space: &Space,
        fit: &Fit,
        is_new: bool,
        count: usize,
        asked: &[Vec<f64>],
        stream: &mut Stream,
    ) {
        let for_ask = (count as f64 / self.share() / UPDATES) as usize;
        let samples = for_ask.clamp(self.samples, 3 * self.samples.max(count));
        let predict = |(draw, place): (_, Vec<f64>)| (fit.predict(&place), None, draw, place);
        let mut ranked: Vec<_> =
            self.sample(space, samples, stream).into_iter().map(predict).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let spread = (ranked[samples / 2].0 - ranked[0].0).max(1e-300);
        let wanted = ((self.share() * samples as f64 + stream.unit()) as usize).clamp(1, samples);
        // The optimum alone would never show the model anything else.
        let has_room = count > 1 || wanted > 1 || stream.chance(0.5);
        if is_new
            && has_room
            && let Some((place, step)) = fit.optimum(self.reach)
        {
            let place = played(space, &place);
            ranked.pop();
            ranked.insert(
                0,
                (
                    fit.predict(&place),
                    Some(step),
                    shorten(self.cmaes.draw_of(&place)).into(),
                    place,
                ),
            );
        }
        let mut others = Vec::new();
        self.draws.clear();
        for (value, step, draw, place) in ranked {
            let is_picked = self.draws.len() < wanted
                && self.result_at(&place).is_none()
                && !asked
                    .iter()
                    .chain(self.draws.iter().map(|(_, own)| own))
                    .any(|other| *other == place);
            if is_picked {
                self.forecasts.push_back(Forecast {
                    positions: place.clone(),
                    measure: fit.measure,
                    value,
                    spread,
                    step,
                });
            }
            if is_picked { &mut self.draws } else { &mut others }.push((draw, place));
        }
        self.forecasts.drain(..self.forecasts.len().saturating_sub(MOST_FORECASTS));
        (self.asked, self.wanted) = (0, self.draws.len().max(1));
        self.draws.append(&mut others);
    }

    pub fn learn(&mut self, result: Sample) {
        let found =
            self.forecasts.iter().position(|forecast| forecast.positions == result.positions);
        if let Some(forecast) = found.and_then(|at| self.forecasts.remove(at)) {
            self.review(forecast, result.fitness);
        }
        let (old, new) = (self.best, result.fitness);
        let is_gain = new < old
            && (new.violation < old.violation || old.cost - new.cost > 1e-13 * old.cost.abs());
        (self.best, self.idle) = (old.min(new), if is_gain { 0 } else { self.idle + 1 });
        if self.results.len() >= 2 * Fit::most_points(result.positions.len()).max(self.samples) {
            self.results.pop_front();
        }
        self.results.push_back(result);
    }

    fn review(&mut self, Forecast { measure, value, spread, step, .. }: Forecast, result: Fitness) {
        match step {
            Some(step) if result < measure.scale.best => {
                self.reach = self.reach.max(2.0 * step).min(REACH.1)
            }
            Some(step) => self.reach = (self.reach.min(step) / 2.0).max(REACH.0),
            None => {
                let error = ((measure.of(result) - value).abs() / spread).min(1.0);
                self.error += ERROR_RATE * (error - self.error);
            }
        }
    }

    /// Changes every score so far by as much as makes the best one this.
    pub fn shift_to(&mut self, best: Fitness) {
        let change = best.cost - self.best.cost;
        let feasible = self.results.iter_mut().filter(|result| result.fitness.is_feasible());
        feasible
            .for_each(|result| result.fitness.cost = (result.fitness.cost + change).max(f64::MIN));
        self.forecasts.clear();
        (self.best, self.idle) = (best, 0);
    }

    /// Whether it has no more to find. `overall` is the best fitness of all searches.
    pub fn is_over(&self, overall: Fitness) -> bool {
        let Some(first) = self.results.front() else { return false };
        let window = (10 + 2 * first.positions.len() + self.samples)
            .min(2 * Fit::most_points(first.positions.len()));
        let mut recent: Vec<Fitness> =
            self.results.iter().rev().take(window).map(|one| one.fitness).collect();
        recent.sort_unstable();
        let (low, typical) = (self.best, recent[recent.len() / 2]);
        let tolerance = (1e-12 * low.cost.abs()).max(HOPELESS * (low.cost - overall.cost));
        let is_flat = low.violation == typical.violation
            && (low.is_failed() || typical.cost - low.cost <= tolerance);
        self.is_narrow || recent.len() == window && is_flat || self.idle > 10 * window
    }
}
