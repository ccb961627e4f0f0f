//! A search with what is known of it besides: its state, its running time and its pins.

use std::sync::Arc;
use std::time::Duration;

use archipel_core::spec::Spec;
use archipel_search::history::Journal;
use archipel_search::{self as search, Core, IslandSnapshot, Search};
use serde::{Deserialize, Serialize};

use super::Pins;
use crate::dispatch::{KnownGoodEpisode, RunId};
use crate::status::{Snapshot, State};

/// What a checkpoint holds of a run outside its search.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ledger {
    pub state: State,
    pub error: Option<String>,
    /// Running time, over all restarts.
    pub seconds: f64,
    pub pins: Pins,
    /// Whether it has been continued by a release that behaves differently.
    pub is_repinned: bool,
    pub witness: Option<KnownGoodEpisode>,
}

impl Ledger {
    pub fn new(spec: &Spec) -> Self {
        Self {
            state: State::Running,
            error: None,
            seconds: 0.0,
            pins: Pins::of(spec),
            is_repinned: false,
            witness: None,
        }
    }
}

/// What has changed in a run since its last checkpoint.
pub struct Changes {
    pub snapshot: Snapshot,
    pub ledger: Ledger,
    /// Whether the snapshot's spec is new.
    pub has_new_spec: bool,
    /// `None` after a panic, so that the last sound checkpoint stays.
    pub search: Option<(Core, Vec<IslandSnapshot>, Journal)>,
}

pub struct Run {
    pub search: Search,
    pub ledger: Ledger,
    /// Up to when `ledger.seconds` is counted.
    pub(super) counted_to: Duration,
    pub(super) has_new_spec: bool,
    pub(super) is_dirty: bool,
    pub(super) has_panicked: bool,
    /// Whether nothing has worked so far, and random genomes are being tried.
    pub(super) is_probing: bool,
    pub(super) hints: Vec<String>,
}

impl Run {
    /// `salt` keeps its rounds apart from those of another run of the same spec.
    pub fn new(spec: Arc<Spec>, salt: u64) -> Self {
        let ledger = Ledger::new(&spec);
        Self { has_new_spec: true, ..Self::restore(Search::new(spec, salt), ledger) }
    }

    pub fn restore(search: Search, ledger: Ledger) -> Self {
        Self {
            search,
            ledger,
            counted_to: Duration::ZERO,
            has_new_spec: false,
            is_dirty: true,
            has_panicked: false,
            is_probing: false,
            hints: Vec::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.ledger.state == State::Running
    }

    /// Sets a stored run going again, with the behaviour of this release.
    pub fn revive(&mut self, pins: Pins) {
        let ledger = &mut self.ledger;
        ledger.is_repinned |= ledger.pins != pins;
        (ledger.state, ledger.error, ledger.pins) = (State::Running, None, pins);
        if self.search.measurement().is_some() {
            // Its validation failed, and gets another try.
            self.search.extend(self.search.spec().clone(), ledger.seconds);
        }
    }

    /// Brings the running time up to `now`, and returns it.
    pub(super) fn count_time(&mut self, now: Duration, is_held: bool) -> f64 {
        let elapsed = now.saturating_sub(self.counted_to);
        self.counted_to += elapsed;
        if self.is_running() && !is_held {
            self.ledger.seconds += elapsed.as_secs_f64();
        }
        self.ledger.seconds
    }

    pub fn snapshot(&self, run: RunId, mut notices: Vec<String>) -> Snapshot {
        let (search, ledger) = (&self.search, &self.ledger);
        let (spec, frontier, measurement) =
            (search.spec(), search.frontier(), search.measurement());
        let timed_out =
            frontier.timed_out || measurement.is_some_and(|measurement| measurement.timed_out);
        if ledger.state != State::Finished {
            notices.extend(self.hints.iter().cloned());
        }
        Snapshot {
            run,
            spec: spec.clone(),
            state: ledger.state,
            stopped_by: search.stopped_by(),
            counts: frontier.counts,
            seconds: ledger.seconds,
            digest: frontier.digest(),
            reproducible: !(timed_out || ledger.is_repinned),
            leader: frontier.leader.clone(),
            measurement: measurement.cloned(),
            progress: if search.is_searching() {
                search::progress(spec, frontier, ledger.seconds)
            } else {
                Some(1.0)
            },
            notices,
            recent_failures: frontier.notes.iter().cloned().collect(),
            error: ledger.error.clone(),
        }
    }

    pub fn take_changes(&mut self, run: RunId, notices: Vec<String>) -> Changes {
        self.is_dirty = false;
        Changes {
            snapshot: self.snapshot(run, notices),
            ledger: self.ledger.clone(),
            has_new_spec: std::mem::take(&mut self.has_new_spec),
            search: (!self.has_panicked).then(|| self.search.take_changes()),
        }
    }
}
