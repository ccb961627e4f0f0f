//! A user's episodes are expensive, so the defaults spend few of them beyond those that were asked for.

use super::{Spec, islands};

/// All else together gets one episode for so many that were asked for, and so many more.
const ASKED_PER_EXTRA: u64 = 5;
const FIXED_EXTRAS: u64 = 10;
/// Dispatch plays at most one episode in so many again, to see whether its score repeats.
pub const EPISODES_PER_AUDIT: u64 = 100;
/// A Python script checks its workers with so many.
const SCRIPT_CHECKS: u64 = 2;
/// The episodes of the smallest finals that measure luck: under noise, or on other seeds.
const LEAST_FINALS_WITH_LUCK: u64 = 6;

/// What the last generation and the finals may take beyond so many episodes.
fn extras(asked: u64) -> u64 {
    let allowed = asked / ASKED_PER_EXTRA + FIXED_EXTRAS;
    allowed - asked.saturating_add(allowed) / EPISODES_PER_AUDIT - SCRIPT_CHECKS
}

impl Spec {
    /// The evaluations at which `stop.evaluations` ends the search. That is a generation early, if
    /// generations of the usual size are so large that one more would leave no room for the finals.
    pub fn evaluation_limit(&self) -> Option<u64> {
        let (asked, each, problem) = (self.stop.evaluations?, self.candidates(), &self.problem);
        if !problem.is_own || self.is_widened() || asked < each {
            return Some(asked);
        }
        let has_luck = problem.domain.noisy || problem.uses_seed.is_none();
        let finals = if has_luck { LEAST_FINALS_WITH_LUCK } else { 1 };
        let fits = asked.next_multiple_of(each) - asked + finals <= extras(asked);
        Some(if fits { asked } else { asked - asked % each })
    }

    /// The episodes that the finals may play, unless they have no limit. Where the stop rules name no
    /// number, the episodes that the search has `played` stand in.
    pub fn episodes_for_finals(&self, played: u64) -> Option<u64> {
        let evaluation = Some(self.evaluation.latest()).filter(|own| own.fits_budget)?;
        let Some(planned) = self.most_episodes() else { return Some(extras(played)) };
        let each = self.generation_episodes(evaluation).div_ceil(self.candidates());
        let asked = self.stop.evaluations.map_or(planned, |count| count.saturating_mul(each));
        // Whoever widens a generation has asked for all of it.
        let asked = if self.is_widened() { planned } else { asked.min(planned) };
        Some(extras(asked).saturating_sub(planned - asked))
    }

    /// By its size alone, since a stored spec names its islands even if the user's did not.
    fn is_widened(&self) -> bool {
        islands::candidates(&self.groups) > self.default_candidates
    }
}
