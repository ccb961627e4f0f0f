//! A last look before a run is given up. Its first candidates may lie close together and share
//! one seed, so their failing does not show that the program fails everywhere.

use std::sync::Arc;

use archipel_core::episode::{Episode, Purpose};
use archipel_core::random::{Stream, derive};
use archipel_core::spec::Spec;
use archipel_search::{PendingRound, Round};

use crate::dispatch::RunId;

/// If a tenth of the space works, one run in 20,000 or fewer misses it.
const PROBES: u32 = 128;

/// Random genomes, each on a seed of its own. Their scores reach no result.
pub fn pending_rounds(run: RunId, spec: &Spec) -> Vec<PendingRound> {
    let mut stream = Stream::new(spec.seed);
    let start = spec.starts.first().map(|start| spec.encoding.encode(&start.centre));
    let probe = |index: u32| {
        // No search plays generation 0.
        let episode = Episode::derive(spec.seed, Purpose::Search, 0, 0, index);
        let genome = spec.encoding.decode(&spec.encoding.scatter(start.as_ref(), &mut stream));
        Round::probe(
            derive(&[run.0, index.into()]),
            genome,
            episode,
            spec.evaluation.latest().timeout,
        )
    };
    (0..PROBES)
        .map(probe)
        .map(|round| PendingRound { round: Arc::new(round), played: vec![false] })
        .collect()
}
