//! A run's search: islands, migration, racing and validation. It is pure. It opens rounds and takes
//! their outcomes in any order, and the result does not depend on that order.

mod algorithms;
mod diversity;
mod finals;
mod frontier;
pub mod history;
mod island;
mod post;
mod race;
mod record;
mod round;
mod saved;
mod stopping;
mod trend;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use algorithms::registry;
use archipel_core::spec::Spec;
use finals::Finals;
pub use finals::{Baseline, Measurement, Validation, most_final_episodes};
pub use frontier::{Counts, Frontier, Leader};
use history::Journal;
use island::Island;
use post::Post;
pub use record::{FailureNote, Recorded};
pub use round::{Lane, Opening, Played, Round};
pub use saved::{IslandSnapshot, SavedIsland};
use serde::{Deserialize, Serialize};
pub use stopping::{Rule, ever_met as rules_ever_met, met as rules_met, progress};

/// How many generations an island may lead the frontier by, on top of the migration's lag.
const LEAD: u64 = 8;

/// What a checkpoint holds besides the islands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Core {
    pub frontier: Frontier,
    post: Post,
    phase: Phase,
    /// Keeps this run's rounds apart from those of its twins. It never reaches a result.
    salt: u64,
}

#[derive(Clone, Serialize, Deserialize)]
enum Phase {
    Searching,
    /// `None` where a user asked for a validation.
    Measuring(Option<Rule>, Finals),
    Done(Option<Rule>, Measurement),
}

pub struct Search {
    spec: Arc<Spec>,
    core: Core,
    islands: Vec<Island>,
    /// Islands without an open round.
    idle: BTreeSet<u32>,
    /// How many islands have yet to finish the generation after the frontier.
    behind: usize,
    openings: Vec<Opening>,
    journal: Journal,
}

impl Search {
    pub fn new(spec: Arc<Spec>, salt: u64) -> Self {
        let islands = (0..)
            .zip(spec.islands())
            .map(|(index, group)| Island::new(&spec, index, group))
            .collect();
        let core = Core {
            frontier: Frontier::default(),
            post: Post::default(),
            phase: Phase::Searching,
            salt,
        };
        Self::assemble(spec, core, islands)
    }

    /// A search that only measures another's best so far. `None` before its first generation ends.
    pub fn validation(spec: Arc<Spec>, of: Core, episodes: u32, salt: u64) -> Option<Self> {
        let Core { frontier, phase, .. } = of;
        let finals = match phase {
            Phase::Done(_, measurement) => {
                Finals::among(vec![measurement.winner], &spec, &frontier, episodes)
            }
            _ => Finals::new(&spec, &frontier, episodes)?,
        };
        let phase = Phase::Measuring(None, finals);
        Some(Self::assemble(
            spec,
            Core { frontier, post: Post::default(), phase, salt },
            Vec::new(),
        ))
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    fn assemble(spec: Arc<Spec>, core: Core, islands: Vec<Island>) -> Self {
        let idle = (0..)
            .zip(&islands)
            .filter(|(_, island)| island.race().is_none())
            .map(|(index, _)| index)
            .collect();
        let behind = islands.iter().filter(|island| !island.has_record()).count();
        Self {
            spec,
            core,
            islands,
            idle,
            behind,
            openings: Vec::new(),
            journal: Journal::default(),
        }
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.spec
    }

    pub fn frontier(&self) -> &Frontier {
        &self.core.frontier
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.core.phase, Phase::Searching)
    }

    pub fn stopped_by(&self) -> Option<Rule> {
        match self.core.phase {
            Phase::Searching => None,
            Phase::Measuring(rule, _) | Phase::Done(rule, _) => rule,
        }
    }

    /// The result, once there is one.
    pub fn measurement(&self) -> Option<&Measurement> {
        match &self.core.phase {
            Phase::Done(_, measurement) => Some(measurement),
            _ => None,
        }
    }

    /// Every round that is wanted now. Any other that was opened earlier is no longer.
    pub fn open_rounds(&mut self) -> Vec<Opening> {
        self.wake(0..self.islands.len() as u32);
        self.openings.clear();
        match &self.core.phase {
            Phase::Searching => self
                .islands
                .iter()
                .filter_map(|island| island.opening(&self.spec, self.core.salt))
                .collect(),
            Phase::Measuring(_, finals) => vec![finals.opening(&self.spec, self.core.salt)],
            Phase::Done(..) => Vec::new(),
        }
    }

    /// A round that has opened since the last call of [`open_rounds`](Self::open_rounds).
    pub fn poll_opening(&mut self) -> Option<Opening> {
        self.openings.pop()
    }

    /// Takes outcomes for slots of a lane's open round, each at most once. `seconds`, the run's
    /// running time, is read only by `stop.time` and the history.
    pub fn handle_played(
        &mut self,
        lane: Lane,
        slots: impl Iterator<Item = (u32, Played)>,
        seconds: f64,
    ) {
        match (lane, &mut self.core.phase) {
            (Lane::Island(index), Phase::Searching) => {
                let is_complete = self.islands[index as usize].fill(slots);
                if is_complete {
                    self.close_island_round(index, seconds);
                }
            }
            (Lane::Finals, Phase::Measuring(rule, finals)) => {
                if !finals.fill(slots) {
                    return;
                }
                match finals.close_round(&self.spec) {
                    Some(measurement) => self.core.phase = Phase::Done(*rule, measurement),
                    None => self.openings.push(finals.opening(&self.spec, self.core.salt)),
                }
            }
            _ => {}
        }
    }

    /// The first generation that no island has begun, from which the evaluation may change.
    pub fn first_unbegun_generation(&self) -> u64 {
        self.islands.iter().map(Island::begun).max().unwrap_or(0) + 1
    }

    /// Goes on under a spec that differs in its stop rules and later evaluations.
    pub fn extend(&mut self, spec: Arc<Spec>, seconds: f64) {
        self.spec = spec;
        self.core.phase = Phase::Searching;
        self.check_stop(seconds);
        self.advance_frontier(seconds);
    }

    pub fn journal(&mut self) -> &mut Journal {
        &mut self.journal
    }

    fn close_island_round(&mut self, index: u32, seconds: f64) {
        let island = &mut self.islands[index as usize];
        let was_behind = !island.has_record();
        let Some(generation) = island.close_round(&self.spec) else {
            self.openings.extend(island.opening(&self.spec, self.core.salt));
            return;
        };
        let count = self.islands.len() as u32;
        let migration = &self.spec.migration;
        let mut receivers = 0..0;
        if post::is_due(migration, count, generation) {
            let emigrants = self.islands[index as usize].emigrants();
            receivers = self.core.post.send(migration, count, generation, index, emigrants);
        }
        self.idle.insert(index);
        self.behind -= usize::from(was_behind);
        if self.advance_frontier(seconds) {
            receivers = 0..count;
        }
        self.wake(index..index + 1);
        self.wake(receivers);
    }

    /// Reads the generations that every island has finished, and says whether there were any.
    fn advance_frontier(&mut self, seconds: f64) -> bool {
        let before = self.core.frontier.counts.generations;
        while self.behind == 0 && self.is_searching() {
            let records = self.islands.iter_mut().filter_map(Island::take_record);
            self.core.frontier.absorb(&self.spec, records, &mut self.journal);
            self.journal.note(&self.core.frontier, &self.spec, seconds);
            self.behind = self.islands.iter().filter(|island| !island.has_record()).count();
            self.core.post.forget(&self.spec.migration, self.core.frontier.counts.generations);
            self.check_stop(seconds);
        }
        self.core.frontier.counts.generations > before
    }

    fn check_stop(&mut self, seconds: f64) {
        let Some(rule) = stopping::met(&self.spec, &self.core.frontier, seconds).next() else {
            return;
        };
        let episodes = self.spec.evaluation.latest().validation_episodes;
        if let Some(finals) = Finals::new(&self.spec, &self.core.frontier, episodes) {
            self.core.phase = Phase::Measuring(Some(rule), finals);
        }
    }

    /// Begins the next generation of those of these islands that are idle and may go on.
    fn wake(&mut self, islands: std::ops::Range<u32>) {
        if !self.is_searching() || self.idle.range(islands.clone()).next().is_none() {
            return;
        }
        let (migration, count) = (&self.spec.migration, self.islands.len() as u32);
        let by_lead = self.core.frontier.counts.generations + migration.lag + LEAD;
        let last = by_lead.min(self.spec.last_generation().unwrap_or(u64::MAX));
        for index in self.idle.range(islands).copied().collect::<Vec<_>>() {
            let island = &mut self.islands[index as usize];
            if island.begun() >= last {
                continue;
            }
            if let Some(migrants) = self.core.post.collect(migration, count, island.begun(), index)
            {
                island.begin(&self.spec, &migrants);
                self.openings.extend(island.opening(&self.spec, self.core.salt));
                self.idle.remove(&index);
            }
        }
    }
}
