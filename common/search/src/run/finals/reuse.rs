//! The outcomes of a run's last validation, so that an extended run does not pay for them again.

use archipel_core::episode::Outcome;
use archipel_core::spec::Spec;
use serde::{Deserialize, Serialize};

use crate::run::finals::Finals;

/// For the hash of each genome, its outcome in each validation episode that did not fail.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Validated(Vec<(u64, Vec<Option<Outcome>>)>);

impl Finals {
    /// `None` unless its round is a validation of a user's own problem.
    pub fn validated(&self, spec: &Spec) -> Option<Validated> {
        let outcomes = |at| self.race.played_by(at).map(|played| played.clone().ok()).collect();
        let candidates = self.race.candidates.iter().enumerate();
        let of_each = candidates.map(|(at, genome)| (genome.hash(), outcomes(at)));
        (spec.problem.is_own && self.is_validating()).then(|| Validated(of_each.collect()))
    }

    /// Enters them, if its round is a validation.
    pub fn reuse(&mut self, spec: &Spec, Validated(earlier): &Validated) {
        if !self.is_validating() {
            return;
        }
        // The winner's files come only from playing it.
        let (first, episodes) = (usize::from(spec.problem.keeps_files()), self.episodes);
        let mut slots = Vec::new();
        for (at, genome) in self.race.candidates.iter().enumerate().skip(first) {
            let own = earlier.iter().find(|(hash, _)| *hash == genome.hash());
            let outcomes = (0..episodes).zip(own.into_iter().flat_map(|(_, outcomes)| outcomes));
            slots.extend(outcomes.filter_map(|(index, outcome)| {
                Some((at as u32 * episodes + index, Ok(outcome.clone()?)))
            }));
        }
        self.race.fill(slots.into_iter());
    }

    fn is_validating(&self) -> bool {
        !self.is_selecting() && self.seed_check.is_none()
    }
}
