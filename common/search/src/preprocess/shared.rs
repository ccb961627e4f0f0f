//! Results on their way to the other islands, which then need not play those genomes. As with
//! migrants, an island takes in a generation `lag` later, and waits until all have sent it.

use std::collections::BTreeMap;

use archipel_core::fitness::Scored;
use archipel_core::spec::Spec;
use archipel_core::stored::StoredScored;
use archipel_core::stored_forms;

/// By generation and island.
#[derive(Clone, Default)]
pub struct SharedResults {
    sent: BTreeMap<u64, BTreeMap<u32, Vec<Scored>>>,
}

impl SharedResults {
    /// Whether any island of the spec takes them in.
    pub fn are_wanted(spec: &Spec) -> bool {
        spec.groups.iter().any(|group| group.preprocess)
            && !spec.problem.domain.noisy
            && spec.islands().nth(1).is_some()
    }

    /// Says whether all islands have now sent that generation.
    pub fn send(&mut self, islands: u32, generation: u64, from: u32, results: Vec<Scored>) -> bool {
        let sent = self.sent.entry(generation).or_default();
        sent.insert(from, results);
        sent.len() == islands as usize
    }

    /// What an island takes in after `finished` generations, or `None` while it has to wait.
    pub fn collect(
        &self,
        spec: &Spec,
        islands: u32,
        finished: u64,
        to: u32,
    ) -> Option<Vec<Scored>> {
        let generation = finished.saturating_sub(spec.migration.lag);
        // A run that began without them has none from before.
        let is_due = self.sent.first_key_value().is_some_and(|(&first, _)| first <= generation);
        if !is_due || !spec.group_of(to as usize).preprocess {
            return Some(Vec::new());
        }
        let sent = self.sent.get(&generation).filter(|sent| sent.len() == islands as usize)?;
        let others = sent.iter().filter(|(from, _)| **from != to);
        Some(others.flat_map(|(_, results)| results.iter().cloned()).collect())
    }

    /// Empties what is on its way, so that nobody waits for it.
    pub fn forget_results(&mut self) {
        self.sent.values_mut().flat_map(BTreeMap::values_mut).for_each(Vec::clear);
    }

    /// Drops what every island has taken in.
    pub fn forget(&mut self, spec: &Spec, frontier: u64) {
        self.sent.retain(|generation, _| generation + spec.migration.lag >= frontier);
    }
}

stored_forms! {
    #[derive(Default)]
    pub struct StoredShared for SharedResults {
        sent: BTreeMap<u64, BTreeMap<u32, Vec<StoredScored>>>,
    }
}
