//! A search with what is known of it besides: its state, its running time and its pins.

use std::sync::Arc;
use std::time::Duration;

use archipel_core::spec::{ResultOrder, Spec};
use archipel_core::stored::Form;
use archipel_search::{Search, SearchChanges};

use super::Pins;
use crate::dispatch::{KnownGoodEpisode, RunId};
use crate::status::{Snapshot, State};

/// What a checkpoint holds of a run outside its search.
#[derive(Clone)]
pub struct RunInfo {
    pub state: State,
    pub error: Option<String>,
    /// Running time, over all restarts.
    pub seconds: f64,
    pub pins: Pins,
    /// Whether it has been continued by a release that behaves differently.
    pub is_repinned: bool,
    /// Whether its record has a race's ranks, as that of release 0.1.0 has not.
    pub records_ranks: bool,
    pub known_good: Option<KnownGoodEpisode>,
}

impl RunInfo {
    pub fn new(spec: &Spec) -> Self {
        Self {
            state: State::Running,
            error: None,
            seconds: 0.0,
            pins: Pins::of(spec),
            is_repinned: false,
            records_ranks: true,
            known_good: None,
        }
    }

    /// Why its recorded evaluations would not repeat its search, if they would not.
    pub fn obstacle_to_replay(&self, spec: &Spec) -> Option<&'static str> {
        if self.is_repinned {
            Some("releases that behave differently have computed it")
        } else if !self.records_ranks && spec.evaluation.ever_races() {
            Some("the release that began it did not record the ranks of its races")
        } else {
            None
        }
    }
}

/// What has changed in a run since its last checkpoint.
pub struct Changes {
    pub snapshot: Snapshot,
    pub info: RunInfo,
    /// Whether the snapshot's spec is new.
    pub has_new_spec: bool,
    /// `None` after a panic, so that the last sound checkpoint stays.
    pub search: Option<SearchChanges>,
}

pub struct Run {
    pub search: Search,
    pub info: RunInfo,
    /// Up to when `info.seconds` is counted.
    pub(super) counted_to: Duration,
    pub(super) has_new_spec: bool,
    pub(super) is_dirty: bool,
    pub(super) has_panicked: bool,
    /// Whether nothing has worked so far, and random genomes are being tried.
    pub(super) is_probing: bool,
    /// The slow jobs that the engine had started before it took this run in.
    pub(super) jobs_before: u64,
    /// It stays once it is given, so that nobody is told twice.
    pub(super) idle_advice: Option<String>,
    pub(super) hints: Vec<String>,
}

impl Run {
    /// `salt` keeps its rounds apart from those of another run of the same spec.
    pub fn new(spec: Arc<Spec>, salt: u64) -> Self {
        let info = RunInfo::new(&spec);
        Self { has_new_spec: true, ..Self::restore(Search::new(spec, salt), info) }
    }

    pub fn restore(search: Search, info: RunInfo) -> Self {
        Self {
            search,
            info,
            counted_to: Duration::ZERO,
            has_new_spec: false,
            is_dirty: true,
            has_panicked: false,
            is_probing: false,
            jobs_before: 0,
            idle_advice: None,
            hints: Vec::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.info.state == State::Running
    }

    /// Sets a stored run going again, with the behaviour of this release.
    pub fn resume(&mut self, pins: Pins) {
        let info = &mut self.info;
        info.is_repinned |= info.pins != pins;
        (info.state, info.error, info.pins) = (State::Running, None, pins);
        if self.search.measurement().is_some() {
            // Its validation failed, and gets another try.
            self.search.extend(self.search.spec().clone(), info.seconds);
        }
    }

    /// Brings the running time up to `now`, and returns it.
    pub(super) fn count_time(&mut self, now: Duration, is_held: bool) -> f64 {
        let elapsed = now.saturating_sub(self.counted_to);
        self.counted_to += elapsed;
        if self.is_running() && !is_held {
            self.info.seconds += elapsed.as_secs_f64();
        }
        self.info.seconds
    }

    pub fn snapshot(&self, run: RunId, mut notices: Vec<String>) -> Snapshot {
        let (search, info) = (&self.search, &self.info);
        let (spec, frontier, measurement) =
            (search.spec(), search.frontier(), search.measurement());
        let timed_out =
            frontier.timed_out || measurement.is_some_and(|measurement| measurement.timed_out);
        if info.state != State::Finished {
            notices.extend(self.hints.iter().chain(&self.idle_advice).cloned());
        }
        Snapshot {
            run,
            spec: spec.clone(),
            state: info.state,
            stopped_by: Form::of(&search.stopped_by()),
            counts: Form::of(&frontier.counts),
            seconds: info.seconds,
            digest: frontier.digest(),
            reproducible: !(timed_out || info.is_repinned) && spec.order() == ResultOrder::Fixed,
            replayable: info.obstacle_to_replay(spec).is_none() && spec.evaluation.records_all(),
            // While it runs, the frontier soon reads what is beyond it.
            best_seen: if self.is_running() || self.has_panicked {
                None
            } else {
                search.best_seen()
            },
            leader: frontier.leader.clone(),
            measurement: measurement.cloned(),
            progress: if search.is_searching() {
                archipel_search::progress(spec, frontier, info.seconds)
            } else {
                Some(1.0)
            },
            notices,
            recent_failures: Form::of(&frontier.notes),
            error: info.error.clone(),
        }
    }

    pub fn take_changes(&mut self, run: RunId, notices: Vec<String>) -> Changes {
        self.is_dirty = false;
        Changes {
            snapshot: self.snapshot(run, notices),
            info: self.info.clone(),
            has_new_spec: std::mem::take(&mut self.has_new_spec),
            search: (!self.has_panicked).then(|| self.search.take_changes()),
        }
    }
}
