//! The stop rules, which read only the frontier.

use archipel_common::spec::Spec;
use serde::{Deserialize, Serialize};

use super::Frontier;

/// A key of `[stop]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Target,
    Generations,
    Evaluations,
    Steps,
    Stall,
    Time,
}

impl Rule {
    pub fn key(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Generations => "generations",
            Self::Evaluations => "evaluations",
            Self::Steps => "steps",
            Self::Stall => "stall",
            Self::Time => "time",
        }
    }
}

/// The rules that the frontier meets. The clock comes last, so it decides only when nothing else does.
pub fn met(spec: &Spec, frontier: &Frontier, seconds: f64) -> impl Iterator<Item = Rule> + use<> {
    let (stop, counts) = (spec.stop, frontier.counts);
    let reached = |limit: Option<u64>, count: u64| limit.is_some_and(|limit| count >= limit);
    let stalled_for =
        frontier.last_gain.map_or(0, |(generation, _)| counts.generations - generation);
    let rules = [
        (Rule::Target, stop.target.is_some_and(|target| is_on_target(spec, frontier, target))),
        (Rule::Generations, reached(stop.generations, counts.generations)),
        (Rule::Evaluations, reached(stop.evaluations, counts.evaluations)),
        (Rule::Steps, reached(stop.steps, counts.steps)),
        (Rule::Stall, reached(stop.stall, stalled_for)),
        (Rule::Time, stop.time.is_some_and(|time| seconds >= time.as_secs_f64())),
    ];
    rules.into_iter().filter(|(_, is_met)| *is_met).map(|(rule, _)| rule)
}

fn is_on_target(spec: &Spec, frontier: &Frontier, target: f64) -> bool {
    let problem = &spec.problem.problem;
    frontier.leader.as_ref().is_some_and(|leader| {
        let margin =
            if problem.noisy() { frontier.trends[leader.island as usize].margin() } else { 0.0 };
        let fitness = leader.scored.fitness;
        fitness.is_feasible() && fitness.cost + margin <= problem.goal().cost(target)
    })
}

/// How far the run is toward the nearest stop, from 0 to 1, where the rules let anyone tell.
pub fn progress(spec: &Spec, frontier: &Frontier, seconds: f64) -> Option<f64> {
    let (stop, counts) = (spec.stop, frontier.counts);
    let counted = [
        (stop.generations, counts.generations),
        (stop.evaluations, counts.evaluations),
        (stop.steps, counts.steps),
    ];
    let shares =
        counted.into_iter().filter_map(|(limit, count)| Some(count as f64 / limit? as f64));
    shares
        .chain(stop.time.map(|time| seconds / time.as_secs_f64()))
        .reduce(f64::max)
        .map(|share| share.min(1.0))
}
