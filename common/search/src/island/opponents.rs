//! Whom an island's candidates play, where episodes are matches and its algorithm does not say.

use std::collections::VecDeque;

use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::random::{Stream, derive};
use archipel_core::spec::Spec;
use serde::{Deserialize, Serialize};

/// Older opponents keep a search from going round in circles, and much older ones always lose.
const KEPT: usize = 16;
/// The most that one generation plays.
pub const MOST_OPPONENTS: usize = 4;

/// A good candidate of each of the last generations, the newest first. These keep up with the
/// search, and are known to work.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Opponents {
    recent: VecDeque<Genome>,
}

impl Opponents {
    /// Takes the one at the end of the best quarter, so that a match against it tells who is in that.
    pub fn learn(&mut self, generation: &[Evaluation]) {
        let mut ranked: Vec<_> = generation.iter().filter(|one| !one.fitness.is_failed()).collect();
        ranked.sort_by_key(|one| one.fitness);
        if let Some(chosen) = ranked.get(ranked.len() / 4) {
            self.recent.push_front(chosen.genome.clone());
            self.recent.truncate(KEPT);
        }
    }

    /// For an island's ask of this number: by turns the newest, and any. None before it has learnt.
    pub fn choose(&self, spec: &Spec, island: u32, number: u64) -> Vec<Genome> {
        let count = MOST_OPPONENTS.min(spec.evaluation.at(number).episodes as usize);
        let mut stream = Stream::new(derive(&[spec.seed, island.into(), number]));
        let choose = |turn: u64| {
            let is_newest = (number + turn).is_multiple_of(2);
            let age = if is_newest { 0 } else { stream.below(self.recent.len().max(1)) };
            self.recent.get(age).cloned()
        };
        (0..count as u64).filter_map(choose).collect()
    }
}
