//! Learns from an island's curves which episodes to stop early, and how to rank those that have stopped.
//!
//! It is successive halving in which nobody waits for a rung to fill. The constants were chosen on the
//! network of `benches/trainings`, with other seeds than docs/trials.md reports.

use std::collections::VecDeque;

use archipel_core::curve::Thresholds;
use archipel_core::episode::Outcome;
use archipel_core::fitness::{Fitness, Goal};
use archipel_core::spec::Spec;
use archipel_core::statistics::mean_of_any;
use serde::{Deserialize, Serialize};

use crate::island::race::{Race, Tally};

/// Episodes are compared after about each of these shares of the steps that a finished episode usually has.
const RUNGS: [f64; 3] = [0.05, 0.15, 0.4];
/// The share of the episodes that go on at each rung. Under noise a poor beginning may be the seed's fault,
/// and a model that is told many guesses follows them. That share was chosen on both learners.
const KEPT_SHARE: f64 = 0.5;
const KEPT_SHARE_UNDER_NOISE: f64 = 0.85;
/// It keeps so many of the latest finished episodes, and as many pruned ones.
const MEMORY: usize = 64;

/// What is kept of a feasible episode.
#[derive(Clone, Serialize, Deserialize)]
struct Trace {
    /// At each of the [`ladder`]'s steps that it has reached.
    costs: Vec<f64>,
    steps: u64,
    /// That of its outcome.
    cost: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pruner {
    finished: VecDeque<Trace>,
    pruned: VecDeque<Trace>,
    /// Of the candidates that have finished: ever, or under noise in the latest generation.
    best: Option<Fitness>,
}

/// The steps that can be rungs: 2, 3, 4, 6, 8, 12 and so on, so that a curve of any length takes little
/// room. The first step is none, since it tells little besides how fast a training starts.
fn ladder() -> impl Iterator<Item = u32> {
    (1..31).flat_map(|power| [1 << power, 3 << (power - 1)])
}

impl Trace {
    fn of(outcome: &Outcome, goal: Goal) -> Option<Self> {
        let scores = &outcome.curve.as_ref()?.scores;
        let cost = |score: f64| if score.is_nan() { f64::INFINITY } else { goal.cost(score) };
        let reached = ladder().map_while(|step| scores.get(step as usize - 1));
        let costs = reached.map(|&score| cost(score)).collect();
        Some(Self { costs, steps: scores.len() as u64, cost: cost(outcome.score) })
    }
}

/// Between two values, the lower one.
fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let place = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

impl Pruner {
    pub fn thresholds(&self, goal: Goal, is_noisy: bool) -> Thresholds {
        let kept = if is_noisy { KEPT_SHARE_UNDER_NOISE } else { KEPT_SHARE };
        let length = median(self.finished.iter().map(|trace| trace.steps as f64)).unwrap_or(0.0);
        let best = self.finished.iter().min_by(|a, b| a.cost.total_cmp(&b.cost));
        let threshold = |share: &f64| {
            let (rung, step) =
                ladder().enumerate().find(|&(_, step)| f64::from(step) >= share * length)?;
            let at_rung = |trace: &Trace| trace.costs.get(rung).copied();
            let usual =
                quantile(self.finished.iter().chain(&self.pruned).filter_map(at_rung), kept)?;
            // The best episode may have begun slowly, and others like it must get their chance.
            let cost = usual.max(best.and_then(at_rung).unwrap_or(usual));
            (f64::from(step) < length && cost.is_finite()).then(|| (step, goal.score(cost)))
        };
        let mut thresholds: Vec<_> = RUNGS.iter().filter_map(threshold).collect();
        thresholds.dedup();
        Thresholds(thresholds)
    }

    /// Learns from a generation, and replaces the fitness of each pruned candidate with a guess at how it
    /// would have ended. The guess lies behind the best finished candidate, so it never wins.
    pub fn take(&mut self, spec: &Spec, race: &Race, tallies: &[Tally], ranking: &mut [Fitness]) {
        let (domain, goal) = (&spec.problem.domain, spec.problem.goal);
        // Infeasible episodes may all score better, and would then have every feasible one pruned.
        let outcomes = (0..tallies.len()).flat_map(|candidate| race.outcomes_of(candidate));
        for outcome in outcomes.filter(|outcome| outcome.violation == 0.0) {
            let traces = if outcome.is_pruned() { &mut self.pruned } else { &mut self.finished };
            traces.extend(Trace::of(outcome, goal));
            traces.drain(..traces.len().saturating_sub(MEMORY));
        }
        let whole =
            tallies.iter().zip(&*ranking).filter(|(tally, _)| !tally.pruned && !tally.failed);
        let earlier = self.best.filter(|_| !domain.noisy);
        self.best = whole.map(|(_, fitness)| *fitness).chain(earlier).min();

        // No one guess can stand for several objectives, or for a match.
        let best = self.best.filter(|_| !domain.has_front() && !domain.versus);
        for (candidate, fitness) in ranking.iter_mut().enumerate() {
            if tallies[candidate].pruned && !tallies[candidate].failed {
                let costs = race.outcomes_of(candidate).map(|one| self.final_cost(one, goal));
                let guess =
                    costs.collect::<Option<Vec<_>>>().and_then(|all| mean_of_any(all.into_iter()));
                *fitness = match (best, guess.or_else(|| self.worst_cost())) {
                    (None, _) => Fitness::FAILED,
                    (Some(best), guess) => {
                        Fitness { cost: guess.unwrap_or(best.cost), ..*fitness }.max(behind(best))
                    }
                };
            }
        }
    }

    /// A pruned episode is taken to gain as much after its last rung as the finished ones usually have.
    fn final_cost(&self, outcome: &Outcome, goal: Goal) -> Option<f64> {
        if !outcome.is_pruned() {
            return outcome.known_score().map(|score| goal.cost(score));
        }
        let costs = Trace::of(outcome, goal)?.costs;
        let rung = costs.len().checked_sub(1)?;
        let changes = self.finished.iter().filter_map(|one| Some(one.cost - one.costs.get(rung)?));
        Some(costs[rung] + median(changes)?).filter(|cost| cost.is_finite())
    }

    fn worst_cost(&self) -> Option<f64> {
        self.finished.iter().map(|trace| trace.cost).reduce(f64::max)
    }
}

/// The best fitness that ranks behind this one.
fn behind(fitness: Fitness) -> Fitness {
    match fitness.is_feasible() && fitness.cost < f64::MAX {
        true => Fitness { cost: fitness.cost.next_up(), ..fitness },
        false => Fitness { violation: fitness.violation.next_up(), ..fitness },
    }
}

#[cfg(test)]
mod tests {
    use archipel_core::curve::Curve;

    use super::*;

    /// A straight line over 40 steps, or its beginning.
    fn line(first: f64, slope: f64, steps: u32) -> Outcome {
        let scores = Vec::from_iter((1..=steps).map(|step| first + slope * f64::from(step)));
        Outcome::new(scores[scores.len() - 1]).curve(Curve { scores, pruned: steps < 40 })
    }

    fn pruner(finished: &[Outcome]) -> Pruner {
        let finished = finished.iter().filter_map(|one| Trace::of(one, Goal::Minimize)).collect();
        Pruner { finished, ..Pruner::default() }
    }

    #[test]
    fn the_thresholds_are_medians_that_would_not_have_stopped_the_best() {
        let thresholds = |all: &[Outcome]| pruner(all).thresholds(Goal::Minimize, false).0;
        assert_eq!(thresholds(&[]), []);
        let level = [10.0, 30.0, 20.0].map(|first| line(first, 0.0, 40));
        assert_eq!(thresholds(&level), [(2, 20.0), (6, 20.0), (16, 20.0)]);
        let with_slow_start = [&level[..], &[line(50.0, -2.0, 40)]].concat();
        assert_eq!(thresholds(&with_slow_start), [(2, 46.0), (6, 38.0), (16, 18.0)]);
    }

    #[test]
    fn under_noise_only_the_worst_few_stop() {
        let all = Vec::from_iter((0..=30).map(|first| line(first.into(), 0.0, 40)));
        let first = |is_noisy| pruner(&all).thresholds(Goal::Minimize, is_noisy).0[0];
        assert_eq!([false, true].map(first), [(2, 15.0), (2, 25.0)]);
    }

    #[test]
    fn a_pruned_episode_is_taken_to_gain_as_the_finished_ones_have() {
        let pruner = pruner(&[line(100.0, -1.0, 40)]);
        assert_eq!(pruner.final_cost(&line(200.0, 0.0, 6), Goal::Minimize), Some(166.0));
        assert_eq!(pruner.final_cost(&line(200.0, 0.0, 1), Goal::Minimize), None);
    }
}
