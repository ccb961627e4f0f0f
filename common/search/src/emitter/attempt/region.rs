//! A trust-region search under constraints. It fits a quadratic to the score and to each constraint,
//! and plays the best point that those allow within a box, which grows while they predict well. It
//! goes by a merit that weighs the score against the violations, as Ragonneau and Zhang's COBYQA does.

use std::collections::VecDeque;

use archipel_core::constraints::Constraints;
use archipel_core::fitness::Fitness;
use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

use crate::emitter::attempt::slice::Sample;
use crate::emitter::draws::orthogonal_draw;
use crate::emitter::ticket::Shared;
use crate::model::matrix::dot;
use crate::model::quadratic::{Interpolation, Quadratic};
use crate::model::slopes::Slopes;
use crate::model::subproblem::solve;

/// Above this many genes, a step takes too long and a model needs too many points.
pub const MOST_GENES: usize = 60;
const MOST_POINTS: usize = 120;
/// The bounds of the radius, as a share of a range.
const RADIUS: (f64, f64) = (1e-9, 0.5);
/// How far the points that only serve the models lie from the centre or the step, over its length.
const SCATTER: f64 = 0.7;
/// It aims inside each constraint by this share of a step times the root of the radius, so that its
/// last steps are feasible and lose next to nothing.
const MARGIN: f64 = 5e-4;
/// After this many steps into a flat constraint, the optimum probably lies on its edge, which no model sees.
const MOST_BLOCKED: usize = 2;
/// A constraint further away than this many steps counts as this far, since only its direction matters.
const FAR: f64 = 10.0;
/// The shares of its predicted gain above which a step counts as fair and as good, as in COBYQA.
const FAIR_RATIO: f64 = 0.1;
const GOOD_RATIO: f64 = 0.7;
/// After such a step the radius follows its length, but falls to no less than this share.
const LEAST_CHANGE: f64 = 0.3;
/// After any other step the radius is this share of its length, which counts as at least this much.
const SHRINKAGE: f64 = 0.55;
const LEAST_FAILED_LENGTH: f64 = 0.4;
/// The points for each gene that then renew the models before the next step.
const OWED_PER_GENE: f64 = 0.3;
/// The asks after which a step's result is no longer waited for.
const STEP_PATIENCE: usize = 32;
/// It ends after this many points for each gene and two more, by whether it has the best of all searches.
const POINTS_WHILE_BEHIND: usize = 150;
const POINTS_WHILE_AHEAD: usize = 600;

/// The constraints as it sees them. A flat one has no model, and a result that violates it is of no use.
#[derive(Clone, Copy)]
pub struct Modelled<'a> {
    pub constraints: Constraints,
    pub slopes: &'a Slopes,
}

impl Modelled<'_> {
    fn excesses(self, values: &[f64]) -> impl Iterator<Item = f64> {
        let excesses = self.constraints.excesses(values).enumerate();
        excesses.map(move |(at, excess)| if self.slopes.is_flat(at) { 0.0 } else { excess })
    }

    pub fn violates_flat(self, values: &[f64]) -> bool {
        let mut excesses = self.constraints.excesses(values).enumerate();
        excesses.any(|(at, excess)| excess > 0.0 && self.slopes.is_flat(at))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Region {
    /// Where it began.
    origin: Vec<f64>,
    /// The result with the best merit.
    centre: Option<Sample>,
    /// Each gene's half-width of the box, over the radius.
    units: Vec<f64>,
    radius: f64,
    results: VecDeque<Sample>,
    /// The step that is under way.
    step: Option<Step>,
    /// How many points it is to play round the centre before the next step.
    owed: usize,
    /// Its latest directions, to which the next are orthogonal.
    directions: Vec<Shared>,
    /// `None` before its first step.
    merit: Option<Merit>,
    pub best: Option<Fitness>,
    /// Points so far.
    asked: usize,
    /// Its steps that have violated a flat constraint.
    blocked: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Step {
    positions: Vec<f64>,
    /// Its longest move, over the radius.
    length: f64,
    /// The centre's merit, and by how much the models expect it to fall.
    merit: f64,
    gain: f64,
    /// Once this many points have been asked for, it is no longer waited for.
    deadline: usize,
}

/// The weight of the score, and of each constraint's excess.
#[derive(Clone, Serialize, Deserialize)]
struct Merit {
    score: f64,
    constraints: Vec<f64>,
}

impl Merit {
    fn of_excesses(&self, declared: Modelled, values: &[f64]) -> f64 {
        let excesses = declared
            .excesses(values)
            .zip(&self.constraints)
            .map(|(excess, weight)| excess * weight);
        excesses.map(|excess| excess * excess).sum::<f64>().sqrt()
    }

    fn of(&self, declared: Modelled, sample: &Sample) -> f64 {
        match is_usable(declared, sample) {
            true => {
                self.score * sample.fitness.cost + self.of_excesses(declared, &sample.constraints)
            }
            false => f64::INFINITY,
        }
    }
}

/// Whether it has a score and constraints, and no other violation that the models would miss.
fn is_usable(declared: Modelled, Sample { fitness, constraints, .. }: &Sample) -> bool {
    constraints.len() == declared.constraints.count()
        && fitness.known(fitness.cost).is_some()
        && fitness.violation <= (1.0 + 1e-9) * declared.excesses(constraints).sum::<f64>()
}

fn inverse_steepness(model: &Quadratic) -> f64 {
    1.0 / model.steepness().max(1e-100)
}

impl Region {
    /// The first box reaches `deviations` from the origin.
    pub fn new(origin: Vec<f64>, deviations: &[f64]) -> Self {
        let radius = deviations.iter().copied().fold(0.0, f64::max);
        let units = deviations.iter().map(|deviation| deviation / radius).collect();
        Self { owed: origin.len() + 1, origin, units, radius, ..Self::default() }
    }

    /// Takes over from another search, whose results stand in for its first points.
    pub fn take_over(&mut self, declared: Modelled, results: Vec<Sample>) {
        let usable = results.iter().filter(|sample| is_usable(declared, sample)).count();
        (self.asked, self.owed) = (results.len(), self.owed.saturating_sub(usable));
        self.learn(declared, results);
    }

    pub fn results(&self) -> &VecDeque<Sample> {
        &self.results
    }

    /// Whether a flat constraint is in its way.
    pub fn is_blocked(&self, declared: Modelled) -> bool {
        let centre = self.centre.as_ref().or(self.results.back());
        self.blocked >= MOST_BLOCKED
            || centre.is_some_and(|centre| declared.violates_flat(&centre.constraints))
    }

    /// The most results that its models are fitted to.
    fn points(&self) -> usize {
        let genes = self.origin.len();
        ((genes + 1) * (genes + 2) / 2 + genes).min(MOST_POINTS)
    }

    /// Each gene's half-width of the box.
    pub fn sizes(&self) -> impl Iterator<Item = f64> {
        self.units.iter().map(|unit| unit * self.radius)
    }

    fn moved(&self, from: &[f64], offset: &[f64]) -> Vec<f64> {
        let genes = from.iter().zip(offset).zip(self.sizes());
        genes.map(|((from, step), size)| (from + step * size).clamp(0.0, 1.0)).collect()
    }

    /// Its steps if they are due, and then points that keep the models well informed.
    pub fn ask(&mut self, declared: Modelled, count: usize, stream: &mut Stream) -> Vec<Vec<f64>> {
        let mut asked = Vec::from_iter((self.asked == 0).then(|| self.origin.clone()));
        self.asked += count;
        let genes = self.origin.len();
        let mut around =
            self.centre.as_ref().map_or(&self.origin, |centre| &centre.positions).clone();
        let mut distance = SCATTER;
        let is_due =
            self.step.is_none() && self.owed < count && self.results.len() > genes.min(count);
        if let Some(centre) = self.centre.clone().filter(|_| is_due)
            && let Some(models) = self.fit(declared, &centre)
        {
            let (step, others) = self.plan(declared, &centre, &models, count);
            (around, distance) = (step.positions.clone(), SCATTER * step.length.max(0.1));
            asked.extend([around.clone()].into_iter().chain(others));
            self.step = Some(step);
        }
        while asked.len() < count {
            self.owed = self.owed.saturating_sub(1);

            let direction = orthogonal_draw(genes, &mut self.directions, stream);
            let scale = distance / dot(&direction, &direction).sqrt();
            // At a wall it goes the other way, or the models would learn nothing of that gene.
            let inward =
                direction.iter().zip(&around).zip(self.sizes()).map(|((step, position), size)| {
                    let is_inside = (0.0..=1.0).contains(&(position + scale * step * size));
                    if is_inside { scale * step } else { -scale * step }
                });
            asked.push(self.moved(&around, &inward.collect::<Vec<_>>()));
        }
        asked
    }

    /// The score's model and each constraint's, with the box as their unit.
    fn fit(&self, declared: Modelled, centre: &Sample) -> Option<Vec<Quadratic>> {
        let offset = |sample: &Sample| -> Vec<f64> {
            let genes = sample.positions.iter().zip(&centre.positions).zip(self.sizes());
            genes.map(|((to, from), size)| (to - from) / size).collect()
        };
        let usable = self.results.iter().filter(|sample| is_usable(declared, sample));
        let mut near: Vec<_> = usable.map(|sample| (offset(sample), sample)).collect();
        near.retain(|(x, _)| (1e-12..1e8).contains(&dot(x, x)));
        near.sort_by(|a, b| dot(&a.0, &a.0).total_cmp(&dot(&b.0, &b.0)));
        let (points, samples): (Vec<_>, Vec<_>) = near.into_iter().take(self.points()).unzip();
        let interpolation = Interpolation::new(points, (0.5 * self.radius).max(1e-3));
        let model = |output: usize| {
            let value = |sample: &Sample| match output.checked_sub(1) {
                None => sample.fitness.cost,
                Some(at) if declared.slopes.is_flat(at) => 0.0,
                Some(at) => sample.constraints[at],
            };
            interpolation.fit(value(centre), samples.iter().map(|sample| value(sample)))
        };
        (0..=declared.constraints.count()).map(model).collect()
    }

    /// What the subproblem keeps at most 0, each with a slope of about 1. An equality gives two.
    fn limits(&self, declared: Constraints, models: &[Quadratic]) -> Vec<Quadratic> {
        let mut limits = Vec::new();
        for (at, model) in models.iter().enumerate().filter(|(_, model)| model.steepness() > 1e-100)
        {
            let margin = MARGIN * self.radius.sqrt() * model.steepness();
            let (signs, room) = match at < declared.inequalities {
                true => (&[1.0][..], -margin),
                false => (&[1.0, -1.0][..], (declared.tolerance - margin).max(0.0)),
            };
            for sign in signs {
                let value = ((sign * model.value - room) / model.steepness()).min(FAR);
                // No step reaches one that is this far inside.
                if value > -4.0 * self.origin.len() as f64 {
                    limits.push(Quadratic {
                        value,
                        ..model.clone().scaled(sign / model.steepness())
                    });
                }
            }
        }
        limits
    }

    /// The step, and a shorter and a longer one if the ask has room. It also weighs the merit anew.
    fn plan(
        &mut self,
        declared: Modelled,
        centre: &Sample,
        models: &[Quadratic],
        count: usize,
    ) -> (Step, Vec<Vec<f64>>) {
        let (score, constraints) = (&models[0], &models[1..]);
        let objective = Quadratic { value: 0.0, ..score.clone().scaled(inverse_steepness(score)) };
        let limits = self.limits(declared.constraints, constraints);
        let solve_within = |reach: f64| {
            let walls = centre.positions.iter().zip(self.sizes());
            let walls =
                walls.map(|(at, size)| ((-at / size).max(-reach), ((1.0 - at) / size).min(reach)));
            solve(&objective, &limits, &walls.collect::<Vec<_>>())
        };
        let (offset, multipliers) = solve_within(1.0);
        let length = offset.iter().fold(0.0, |most: f64, step| most.max(step.abs()));
        let reaches = [0.3 * length, 2.5]
            .into_iter()
            .take(count / 4)
            .filter(|&reach| reach < 1.0 || length > 0.99);
        let others =
            reaches.map(|reach| self.moved(&centre.positions, &solve_within(reach).0)).collect();

        let mut merit =
            Merit { score: 0.0, constraints: constraints.iter().map(inverse_steepness).collect() };
        let predicted: Vec<f64> = constraints.iter().map(|model| model.at(&offset)).collect();
        let mended = merit.of_excesses(declared, &centre.constraints)
            - merit.of_excesses(declared, &predicted);
        let rise = objective.at(&offset);
        // The violations weigh more than their multipliers, and enough for the step to be a gain.
        let enough = if mended > 0.0 { 2.0 * rise / mended } else { 0.0 };
        let penalty = (1.5 * dot(&multipliers, &multipliers).sqrt()).max(enough).max(1.0);
        merit.score = inverse_steepness(score) / penalty;
        let step = Step {
            positions: self.moved(&centre.positions, &offset),
            length,
            merit: merit.of(declared, centre),
            gain: mended - rise / penalty,
            deadline: self.asked + STEP_PATIENCE * count,
        };
        self.merit = Some(merit);
        (step, others)
    }

    /// Takes the results of one ask.
    pub fn learn(&mut self, declared: Modelled, results: Vec<Sample>) {
        let is_step = |step: &Step, result: &Sample| {
            result.positions.iter().zip(&step.positions).all(|(a, b)| (a - b).abs() < 1e-9)
        };
        let first = results
            .first()
            .filter(|first| self.step.as_ref().is_some_and(|step| is_step(step, first)));
        self.blocked +=
            usize::from(first.is_some_and(|one| declared.violates_flat(&one.constraints)));
        // Another genome may have been played in the step's place.
        let step = self.step.take_if(|step| first.is_some() || self.asked > step.deadline);
        if let Some((step, merit)) = step.zip(self.merit.as_ref()) {
            let reached = first.map_or(f64::INFINITY, |result| merit.of(declared, result));
            self.resize(&step, reached);
        }
        for result in results {
            let is_better = |centre: &Sample| match &self.merit {
                Some(merit) => merit.of(declared, &result) < merit.of(declared, centre),
                None => result.fitness < centre.fitness,
            };
            if is_usable(declared, &result) && self.centre.as_ref().is_none_or(is_better) {
                self.centre = Some(result.clone());
            }
            self.best = Some(self.best.map_or(result.fitness, |best| best.min(result.fitness)));
            if self.results.len() >= 2 * self.points() {
                self.results.pop_front();
            }
            self.results.push_back(result);
        }
    }

    /// By the share of its predicted gain that a step has made.
    fn resize(&mut self, &Step { length, merit, gain, .. }: &Step, reached: f64) {
        let change = match if gain > 0.0 { (merit - reached) / gain } else { 0.0 } {
            GOOD_RATIO.. => (2.0 * length).max(LEAST_CHANGE),
            FAIR_RATIO..GOOD_RATIO => length.max(LEAST_CHANGE),
            _ => {
                self.owed = (OWED_PER_GENE * self.origin.len() as f64).ceil() as usize;
                SHRINKAGE * length.max(LEAST_FAILED_LENGTH)
            }
        };
        self.radius = (self.radius * change).min(RADIUS.1);
    }

    /// Whether it has no more to find. `overall` is the best fitness of all searches.
    pub fn is_over(&self, overall: Fitness) -> bool {
        let genes = self.origin.len();
        let Some(centre) = &self.centre else { return self.results.len() > genes + 2 };
        let recent = self.results.iter().rev().take(genes + 4);
        let spread =
            recent.map(|one| (one.fitness.cost - centre.fitness.cost).abs()).fold(0.0, f64::max);
        let is_hopeless = overall.is_feasible()
            && self.radius < 1e-3
            && spread < 0.1 * (centre.fitness.cost - overall.cost);
        let is_too_long = self.asked
            > (genes + 2)
                * if self.best.unwrap_or(Fitness::FAILED) > overall {
                    POINTS_WHILE_BEHIND
                } else {
                    POINTS_WHILE_AHEAD
                };
        is_hopeless || is_too_long || self.radius < RADIUS.0
    }
}
