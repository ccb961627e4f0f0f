//! The stop rules, which read only the frontier.

use archipel_core::spec::Spec;
use serde::{Deserialize, Serialize};

use crate::run::frontier::{Counts, Frontier};

/// A key of `[stop]`, the end of the space, or a script's wish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Target,
    Exhausted,
    Generations,
    Evaluations,
    Steps,
    Stall,
    Time,
    Callback,
}

impl Rule {
    pub fn key(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Exhausted => "exhausted",
            Self::Generations => "generations",
            Self::Evaluations => "evaluations",
            Self::Steps => "steps",
            Self::Stall => "stall",
            Self::Time => "time",
            Self::Callback => "callback",
        }
    }
}

/// The rules that the frontier meets. The clock comes last, so it decides only when nothing else does.
pub fn met(spec: &Spec, frontier: &Frontier, seconds: f64) -> impl Iterator<Item = Rule> + use<> {
    met_with(spec, frontier, seconds, frontier.stall(), frontier.claim(spec))
}

/// The rules that it meets or ever met. A stall ends and a noisy score falls back, so these are more.
pub fn ever_met(
    spec: &Spec,
    frontier: &Frontier,
    seconds: f64,
) -> impl Iterator<Item = Rule> + use<> {
    met_with(spec, frontier, seconds, frontier.longest_stall, frontier.best_claim)
}

/// What counts against the budget. In a study, each version of the function has a budget of its own.
fn spent(spec: &Spec, frontier: &Frontier, seconds: f64) -> (Counts, f64) {
    let (mut counts, (before, seconds_before)) = (frontier.counts, frontier.at_last_change);
    if before.generations == 0 || !spec.is_study() {
        return (counts, seconds);
    }
    counts.generations -= before.generations;
    counts.evaluations -= before.evaluations;
    counts.steps -= before.steps;
    (counts, seconds - seconds_before)
}

fn met_with(
    spec: &Spec,
    frontier: &Frontier,
    seconds: f64,
    stalled_for: u64,
    claim: Option<f64>,
) -> impl Iterator<Item = Rule> + use<> {
    let (stop, goal) = (spec.stop, spec.problem.goal);
    let (counts, seconds) = spent(spec, frontier, seconds);
    let reached = |limit: Option<u64>, count: u64| limit.is_some_and(|limit| count >= limit);
    let rules = [
        (
            Rule::Target,
            stop.target.zip(claim).is_some_and(|(target, claim)| claim <= goal.cost(target)),
        ),
        (Rule::Exhausted, frontier.is_exhausted),
        (Rule::Generations, reached(stop.generations, counts.generations)),
        (Rule::Evaluations, reached(spec.evaluation_limit(), counts.evaluations)),
        (Rule::Steps, reached(stop.steps, counts.steps)),
        (Rule::Stall, reached(stop.stall, spec.stall_generations(stalled_for))),
        (Rule::Time, stop.time.is_some_and(|time| seconds >= time.as_secs_f64())),
    ];
    rules.into_iter().filter(|(_, is_met)| *is_met).map(|(rule, _)| rule)
}

/// How far the run is toward the nearest stop, from 0 to 1, where the rules let anyone tell.
pub fn progress(spec: &Spec, frontier: &Frontier, seconds: f64) -> Option<f64> {
    let (stop, (counts, seconds)) = (spec.stop, spent(spec, frontier, seconds));
    let counted = [
        (stop.generations, counts.generations),
        (spec.evaluation_limit(), counts.evaluations),
        (stop.steps, counts.steps),
    ];
    let shares =
        counted.into_iter().filter_map(|(limit, count)| Some(count as f64 / limit? as f64));
    shares
        .chain(stop.time.map(|time| seconds / time.as_secs_f64()))
        .reduce(f64::max)
        .map(|share| share.min(1.0))
}
