//! How much memory a run takes in its coordinator, told from the spec alone.

use archipel_core::random::Stream;
use archipel_core::spec::{IslandGroup, Spec};

use crate::search::LEAD;

/// Bytes of a played episode, of a candidate besides its genes, and of an island besides both.
const EPISODE: u64 = 64;
const CANDIDATE: u64 = 100;
const ISLAND: u64 = 4_000;

/// About the most bytes. It leaves out the metrics of episodes, which only the simulator knows.
pub fn most_memory(spec: &Spec) -> u64 {
    let (mut all, mut largest) = (0, 0);
    for group in &spec.groups {
        let one = of_island(spec, group);
        (all, largest) = (all + group.count as u64 * one, largest.max(one));
    }
    let validation = u64::from(spec.evaluation.latest().validation_episodes) * EPISODE;
    let finals = validation * (8 + spec.starts.len() as u64);
    // A checkpoint keeps each island's earlier state until it is written, and encodes one at a time.
    // The allocator was measured to take up to a quarter more.
    5 * (all + finals) / 2 + 2 * largest + 3 * spec.bundle.bytes() as u64
}

fn of_island(spec: &Spec, group: &IslandGroup) -> u64 {
    let (domain, evaluation) = (&spec.problem.domain, spec.evaluation.latest());
    let (genes, window) = (domain.space.max_genes() as u64, group.window as u64);
    let state = 8 * group.create(domain, Stream::new(0), &[]).state_size(genes);
    let candidates = group.population as u64 * (8 * genes + CANDIDATE);
    // An algorithm keeps its own copy of what it has asked for. `state` has the first generation's.
    let open = window * (candidates + evaluation.most_episodes(group.population) * EPISODE)
        + (window - 1) * candidates;
    let ahead = if spec.islands().nth(1).is_some() { spec.migration.lag + LEAD } else { 0 };
    let ahead = ahead.min(spec.last_generation().unwrap_or(u64::MAX));
    let record = 16 * genes + if evaluation.record { candidates } else { 0 };
    ISLAND + state + open + (1 + ahead) * record + spec.migration.migrants as u64 * 8 * genes
}
