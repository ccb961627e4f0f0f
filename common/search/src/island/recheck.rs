//! Old candidates that join one generation of an island: the best, to find out whether old scores still
//! hold, and those that failed before the program was mended.

use std::collections::HashSet;
use std::sync::Arc;

use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;
use archipel_core::statistics::Rounding;
use serde::{Deserialize, Serialize};

/// This many of the best must score the same again, and as many from among the rest.
pub const CHECKED: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Recheck {
    pub prior: Arc<Prior>,
    /// What is played besides the best: a few of the other evaluations, and this island's share of the
    /// failed candidates and of a front.
    pub retries: Vec<Genome>,
    /// Whether the algorithm knows all that the prior does, and has met no failure.
    pub may_go_on: bool,
    /// Whether they have joined the island's oldest open generation.
    pub has_joined: bool,
}

impl Recheck {
    pub fn new(prior: Arc<Prior>, mut retries: Vec<Genome>) -> Self {
        // The best lie close together, and an edit may have changed scores only elsewhere.
        let rest = prior.evaluations.get(CHECKED..).unwrap_or_default();
        let spread = rest.iter().rev().step_by(rest.len().div_ceil(CHECKED).max(1));
        retries.extend(spread.map(|scored| scored.genome.clone()));
        Self { prior, retries, may_go_on: false, has_joined: false }
    }

    pub fn candidates(&self) -> Vec<Genome> {
        let best = self.prior.evaluations.iter().take(CHECKED).map(|scored| &scored.genome);
        best.chain(&self.retries).cloned().collect()
    }

    /// Given the results of its candidates.
    pub fn confirms(&self, results: &[Evaluation]) -> bool {
        let (known, rounding) = (&self.prior.evaluations, rounding_of(&self.prior.evaluations));
        let old_of = |new: &Evaluation| known.iter().find(|old| old.genome == new.genome);
        results.iter().all(|new| old_of(new).is_none_or(|old| agree(old, new, rounding)))
    }

    /// The prior with only scores that hold, given the results of its candidates and of the others.
    pub fn revised(&self, results: &[Evaluation], others: &[Evaluation]) -> Prior {
        let holds = self.confirms(results);
        let mut prior = if holds { Prior::clone(&self.prior) } else { self.prior.without_scores() };
        let new = results.iter().chain(others).filter(|scored| !scored.fitness.is_failed());
        let mut seen = HashSet::new();
        prior.evaluations.splice(..0, new.cloned());
        prior.evaluations.retain(|scored| seen.insert(scored.genome.hash()));
        prior.is_same_program = holds;
        prior.evaluations.sort_by_key(|scored| scored.fitness);
        prior.best = prior.evaluations.first().map_or(prior.best, |best| best.genome.clone());
        prior
    }
}

/// What counts as rounding among these evaluations.
pub fn rounding_of(evaluations: &[Evaluation]) -> Rounding {
    let costs = evaluations.iter().filter_map(|one| one.fitness.known(one.fitness.cost));
    Rounding { usual_size: costs.map(f64::abs).fold(0.0, f64::max) }
}

/// Whether an evaluation gave the same again. An old one may lack its values.
pub fn agree(old: &Evaluation, new: &Evaluation, rounding: Rounding) -> bool {
    let values = old.values.iter().copied().zip(new.values.iter().copied());
    let (old, new) = (old.fitness, new.fitness);
    let mut pairs =
        [(old.cost, new.cost), (old.violation, new.violation)].into_iter().chain(values);
    old.is_feasible() == new.is_feasible()
        && !new.is_failed()
        && pairs.all(|(a, b)| rounding.explains(a, b))
}
