//! The part of a search that outlives its process.

use std::collections::VecDeque;
use std::sync::Arc;

use archipel_core::episode::Purpose;
use archipel_core::fitness::Evaluation;
use archipel_core::spec::{ResultOrder, Spec};
use archipel_core::statistics::Rounding;
use serde::{Deserialize, Serialize};

use crate::island::race::RaceSetup;
use crate::island::{Action, Island, OpenGeneration};
use crate::run::compare::Comparing;
use crate::run::finals::Finals;
use crate::run::frontier::Frontier;
use crate::run::history::Journal;
use crate::run::known::Known;
use crate::run::mailbox::Mailbox;
use crate::run::record::{Record, Recorded};
use crate::run::result::Measurement;
use crate::run::round::{PendingRound, RoundOwner};
use crate::run::stopping::Rule;

/// What a checkpoint holds besides the islands.
#[derive(Clone, Serialize, Deserialize)]
pub struct SearchState {
    pub frontier: Frontier,
    pub(crate) mailbox: Mailbox,
    #[serde(default)]
    pub(crate) known: Arc<Known>,
    pub(crate) phase: Phase,
    /// Keeps this run's rounds apart from those of another run of the same spec. It never reaches
    /// a result.
    pub(crate) salt: u64,
    /// The largest mean score of a generation so far, without its sign. See [`Rounding`].
    #[serde(default)]
    pub(crate) usual_size: f64,
    pub(crate) earlier_result: Option<Box<EarlierResult>>,
}

/// The result that a run had before it was extended, until the search has got further.
#[derive(Clone, Serialize, Deserialize)]
pub struct EarlierResult {
    pub(crate) measurement: Measurement,
    /// Whether an episode has been completed since.
    pub(crate) has_played: bool,
}

impl SearchState {
    pub(crate) fn new(phase: Phase, salt: u64) -> Self {
        let (frontier, mailbox, known) = Default::default();
        Self { frontier, mailbox, known, phase, salt, usual_size: 0.0, earlier_result: None }
    }

    /// The result to show: its own, or else the one that an extension has not yet made obsolete.
    pub fn latest_result(&self) -> Option<&Measurement> {
        self.measurement().or(self.earlier_result.as_ref().map(|earlier| &earlier.measurement))
    }

    pub fn rounding(&self) -> Rounding {
        Rounding { usual_size: self.usual_size }
    }

    /// Goes back to searching.
    pub(crate) fn reopen(&mut self) {
        if let Phase::Done(_, measurement) = std::mem::replace(&mut self.phase, Phase::Searching)
            && measurement.validation.is_some()
        {
            self.earlier_result =
                Some(EarlierResult { measurement: *measurement, has_played: false }.into());
        }
    }

    /// The result, once there is one.
    pub fn measurement(&self) -> Option<&Measurement> {
        let Phase::Done(_, measurement) = &self.phase else { return None };
        Some(measurement)
    }

    /// Outcomes that an earlier program has played find no round.
    pub(crate) fn round_salt(&self) -> u64 {
        self.salt.wrapping_add(self.frontier.changes.len() as u64)
    }

    /// The last generation that is wanted.
    pub(crate) fn last_generation(&self, spec: &Spec) -> u64 {
        let earlier = if spec.is_study() { self.frontier.at_last_change.0.generations } else { 0 };
        let last = spec.last_generation().filter(|_| self.frontier.awaited_rechecks == 0);
        last.map_or(u64::MAX, |last| last.saturating_add(earlier))
    }
}

/// The rule is the one that stopped the search, and `None` where a user asked for a validation.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Phase {
    Searching,
    Measuring(Option<Rule>, Arc<Finals>),
    Done(Option<Rule>, Box<Measurement>),
    /// There is no search at all. A comparison is never stored.
    #[serde(skip)]
    Comparing(Box<Comparing>),
}

/// What a checkpoint holds of an island.
#[derive(Clone, Serialize, Deserialize)]
pub struct IslandState {
    pub(crate) island: Island,
    /// Asked for and not yet told, the oldest first.
    pub(crate) open: VecDeque<OpenGeneration>,
    /// The records of its generations beyond the frontier.
    pub(crate) records: VecDeque<Record>,
}

/// What has changed since the last checkpoint.
pub struct SearchChanges {
    pub state: SearchState,
    pub islands: Vec<IslandState>,
    pub journal: Journal,
}

impl IslandState {
    /// What its algorithm can do now, if anything. `last` is the last generation that is wanted.
    pub(crate) fn next_action(&self, spec: &Spec, last: u64) -> Option<Action> {
        let group = spec.group_of(self.island.index as usize);
        let tell = |position: usize| Action::Tell(position, self.open[position].clone());
        match spec.order() {
            ResultOrder::Fixed if self.island.is_exhausted() => {
                self.open.front()?.race.is_complete().then(|| tell(0))
            }
            // Even beyond `last` it asks, so that an extended run makes the calls of a longer one.
            ResultOrder::Fixed if self.open.len() < group.window => Some(Action::Ask),
            ResultOrder::Fixed => self.open[0].race.is_complete().then(|| tell(0)),
            ResultOrder::Arrival => {
                let complete = self.open.iter().position(|open| open.race.is_complete());
                complete.map(tell).or_else(|| {
                    let missing: u64 = self.open.iter().map(|open| open.race.missing()).sum();
                    let each = spec.evaluation.at(self.island.asked + 1).episodes_after(0);
                    let room = ((group.window - 1) * group.population) as u64 * u64::from(each);
                    let has_more = self.island.asked < last && !self.island.is_exhausted();
                    (missing <= room && has_more).then_some(Action::Ask)
                })
            }
        }
    }

    /// Its evaluations that the frontier has not read, each with its generation and its place there:
    /// the recorded ones of told generations, and the finished ones of open generations.
    pub fn beyond_frontier(&self, spec: &Spec) -> impl Iterator<Item = (u64, usize, Recorded)> {
        let told = self.told().flat_map(|(generation, record)| {
            let candidates = record.recorded.iter().cloned().enumerate();
            candidates.map(move |(candidate, recorded)| (generation, candidate, recorded))
        });
        let goal = spec.problem.goal;
        let open =
            (self.island.finished + 1..).zip(&self.open).flat_map(move |(generation, open)| {
                let tallies = open.race.tallies().into_iter().enumerate();
                tallies.filter(|(candidate, _)| open.race.has_played(*candidate)).map(
                    move |(candidate, tally)| {
                        (generation, candidate, Recorded::new(&open.race, candidate, &tally, goal))
                    },
                )
            });
        told.chain(open)
    }

    /// Without noise: the best of those, recorded or not.
    pub(crate) fn best_beyond_frontier(&self, spec: &Spec) -> Option<Evaluation> {
        let told = self.records.back().map(|record| record.summary.best.clone());
        let seen = self.beyond_frontier(spec);
        let seen =
            seen.map(|(.., Recorded { genome, fitness, .. })| Evaluation::new(genome, fitness));
        told.into_iter().chain(seen).min_by_key(|scored| scored.fitness)
    }

    fn told(&self) -> impl Iterator<Item = (u64, &Record)> {
        (self.island.finished + 1 - self.records.len() as u64..).zip(&self.records)
    }

    pub fn index(&self) -> u32 {
        self.island.index
    }
}

impl OpenGeneration {
    /// Its round, if that still lacks outcomes.
    pub(crate) fn pending_round(
        &self,
        island: u32,
        spec: &Spec,
        state: &SearchState,
    ) -> Option<PendingRound> {
        let (generation, evaluation) = (self.number, *spec.evaluation.at(self.number));
        let is_wanted =
            spec.order() == ResultOrder::Arrival || generation <= state.last_generation(spec);
        let owner = RoundOwner::Island(island, generation);
        let setup = RaceSetup { owner, purpose: Purpose::Search, generation, evaluation };
        (is_wanted && !self.race.is_complete())
            .then(|| self.race.pending_round(spec, setup, state.round_salt()))
    }
}
