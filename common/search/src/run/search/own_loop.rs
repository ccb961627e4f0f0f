//! What a user's own loop may do besides: ask beyond the window, and tell results of its own. No job may be
//! under way.

use std::sync::Arc;

use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;

use crate::island::{Action, Call};
use crate::run::history::Journal;
use crate::run::known::KnownResult;
use crate::run::round::{Round, RoundOwner};
use crate::run::search::Search;
use crate::run::state::Place;

impl Search {
    /// Queues one more generation on the island with the fewest open ones, and says whether any could ask.
    pub fn ask_more(&mut self) -> bool {
        let mut islands = Vec::from_iter(self.waiting.iter().copied());
        islands.retain(|&index| !self.islands[index as usize].island.is_exhausted());
        islands.sort_by_key(|&index| self.islands[index as usize].open.len());
        let Some((index, migrants)) =
            islands.into_iter().find_map(|index| Some((index, self.migrants_for(index)?)))
        else {
            return false;
        };
        self.calls.push_back((index, Call { migrants, action: Action::Ask }));
        self.waiting.remove(&index)
    }

    /// The candidate that plays in a slot of an island's open round.
    pub fn candidate_in(&self, round: &Round, slot: u32) -> Option<(Place, Genome)> {
        let RoundOwner::Island(island, ask) = round.owner else { return None };
        let open = self.islands[island as usize].open.iter().find(|open| open.number == ask)?;
        let candidate = open.race.rounds.last()?.field[slot as usize / round.seeds.len()] as usize;
        let place = Place { generation: ask, island, candidate, ask };
        Some((place, open.race.candidates[candidate].clone()))
    }

    /// In place of a checkpoint.
    pub fn forget_journal(&mut self) {
        self.journal = Journal::default();
    }

    /// Every island learns of results that none has asked for, and none asks for them later.
    pub fn take_known(&mut self, mut results: Vec<Evaluation>) {
        if results.is_empty() {
            return;
        }
        results.sort_by_key(|one| one.fitness);
        let (spec, generation) = (&self.spec, self.state.frontier.counts.generations);
        if !spec.problem.domain.noisy {
            let entries = results.iter().map(|one| KnownResult::entry(generation, one));
            Arc::make_mut(&mut self.state.known).add(entries, 0);
        }
        self.islands.iter_mut().for_each(|one| one.island.take_migrants(spec, &results));
    }
}
