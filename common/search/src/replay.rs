//! Old candidates that join one generation of an island: the best, to find out whether old scores still
//! hold, and those that failed before the program was mended.

use std::sync::Arc;

use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::prior::{Prior, StoredPrior};
use archipel_core::stored_forms;

/// So many of the best must score the same again.
const CHECKED: usize = 4;

#[derive(Clone)]
pub struct Replay {
    pub prior: Arc<Prior>,
    /// This island's share of the failed candidates, and of a front.
    pub retries: Vec<Genome>,
    /// Whether the algorithm knows all that the prior does, and has met no failure.
    pub may_go_on: bool,
    /// Whether they have joined the island's oldest open generation.
    pub has_joined: bool,
}

impl Replay {
    pub fn candidates(&self) -> Vec<Genome> {
        let best = self.prior.evaluations.iter().take(CHECKED).map(|scored| &scored.genome);
        best.chain(&self.retries).cloned().collect()
    }

    /// Given the results of its candidates.
    pub fn confirms(&self, results: &[Scored]) -> bool {
        let mut pairs = self.prior.evaluations.iter().take(CHECKED).zip(results);
        pairs.all(|(old, new)| old.fitness == new.fitness && old.values == new.values)
    }

    /// The prior with only scores that hold, given the results of its candidates and of the others.
    pub fn revised(&self, results: &[Scored], others: &[Scored]) -> Prior {
        let holds = self.confirms(results);
        let mut prior = if holds { Prior::clone(&self.prior) } else { self.prior.without_scores() };
        let new = results.iter().chain(others).filter(|scored| !scored.fitness.is_failed());
        prior.evaluations.splice(..prior.evaluations.len().min(CHECKED), new.cloned());
        prior.is_same_program = holds;
        prior.evaluations.sort_by_key(|scored| scored.fitness);
        prior.best = prior.evaluations.first().map_or(prior.best, |best| best.genome.clone());
        prior
    }
}

stored_forms! {
    pub struct StoredReplay for Replay {
        prior: Box<StoredPrior>,
        retries: Vec<Genome>,
        may_go_on: bool,
        has_joined: bool,
    }
}
