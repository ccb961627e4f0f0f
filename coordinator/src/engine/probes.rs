//! A last look before a run is given up. Its first candidates may lie close together and share
//! one seed, so their failing does not show that the program fails everywhere.

use std::collections::HashSet;
use std::sync::Arc;

use archipel_core::episode::{Episode, Purpose};
use archipel_core::random::{Stream, derive};
use archipel_core::spec::Spec;
use archipel_search::{PendingRound, Round};

use crate::dispatch::RunId;

/// If a tenth of the space works, one run in 20,000 or fewer misses it.
const PROBES: usize = 128;

/// The starts and then random genomes, under noise each on a seed of its own. Their scores reach no result.
pub fn pending_rounds(run: RunId, spec: &Spec) -> Vec<PendingRound> {
    let (encoding, mut stream) = (&spec.encoding, Stream::new(spec.seed));
    let first = spec.starts.first().map(|start| encoding.encode(&start.centre));
    let random =
        (0..PROBES).map(|_| encoding.decode(&encoding.scatter(first.as_ref(), &mut stream)));
    let mut seen = HashSet::new();
    let genomes = spec
        .starts
        .iter()
        .map(|start| start.centre.clone())
        .chain(random)
        .filter(|genome| spec.problem.domain.noisy || seen.insert(genome.hash()));
    let probe = |(genome, index): (_, u32)| {
        let episode = match spec.problem.has_one_seed() {
            true => Episode::validation(spec.seed, 0),
            // No search plays generation 0.
            false => Episode::derive(spec.seed, Purpose::Search, 0, 0, index),
        };
        let (id, timeout) = (derive(&[run.0, index.into()]), spec.evaluation.latest().timeout);
        let round = Arc::new(Round::probe(id, spec.to_play(&genome), episode, timeout));
        PendingRound { round, played: vec![false] }
    };
    genomes.zip(0..).map(probe).collect()
}
