//! What dispatch knows of one worker.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{RunId, Span};

/// A worker is slow below this share of the run's usual speed.
const SLOW: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Introduction {
    pub name: String,
    pub release: String,
    pub threads: u32,
    /// A worker inside the process cannot fall silent, and has no latency to hide.
    pub is_remote: bool,
}

/// A batch that a worker holds.
#[derive(Clone, Debug)]
pub struct Lease {
    /// `None` for a batch that began on an earlier connection.
    pub number: Option<u64>,
    pub run: RunId,
    pub span: Span,
    pub threads: u32,
    /// When it got a thread, or was sent if it still waits for one.
    pub since: Duration,
    /// The thread-seconds that were booked to its run in advance.
    pub charged: f64,
    pub is_trial: bool,
    /// Whether it has taken far longer than such a batch usually does.
    pub is_overdue: bool,
    /// How many failures its run had had when it was granted.
    pub failures_before: u64,
    /// Its worker's [`Standing::sound_after`] at that moment.
    pub sound_after: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Admission {
    #[default]
    Asked,
    Able,
    /// It has failed, and must complete a known good episode before it gets anything else.
    OnTrial,
    /// It failed that too, and gets another trial at this time.
    SetAside(Duration, String),
    Refused(String),
}

/// How one worker has done on one run.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub admission: Admission,
    /// How many more of its failures count before it has to prove itself again.
    pub trust: u32,
    /// It has completed an episode that it was given after this many of the run's failures.
    pub sound_after: u64,
    /// Its failures while no episode of the run had ever succeeded.
    pub early_failures: u32,
    /// Its steps per second as a share of the run's, smoothed.
    pub speed: Option<f64>,
}

impl Standing {
    pub fn is_slow(&self) -> bool {
        self.speed.is_some_and(|speed| speed < SLOW)
    }

    /// Whether it may yet play this run's episodes without anyone's help.
    pub fn is_candidate(&self) -> bool {
        matches!(self.admission, Admission::Asked | Admission::Able | Admission::OnTrial)
    }
}

pub struct Worker {
    pub introduction: Introduction,
    /// In the order in which the worker starts them.
    pub leases: Vec<Lease>,
    /// The sum of the leases' threads.
    pub held: u32,
    pub standings: BTreeMap<RunId, Standing>,
    pub joined: Duration,
    pub heard: Duration,
    pub is_leaving: bool,
    /// Thread-seconds, episodes and steps of the results that were used.
    pub useful: (f64, u64, u64),
}

impl Worker {
    pub fn new(introduction: Introduction, now: Duration) -> Self {
        let (leases, standings) = (Vec::new(), BTreeMap::new());
        Self {
            introduction,
            leases,
            held: 0,
            standings,
            joined: now,
            heard: now,
            is_leaving: false,
            useful: (0.0, 0, 0),
        }
    }

    pub fn free_threads(&self) -> u32 {
        self.introduction.threads.saturating_sub(self.held)
    }

    /// The leases that wait for a thread.
    pub fn waiting(&self) -> &[Lease] {
        let mut threads = 0;
        let running = self.leases.iter().take_while(|lease| {
            threads += lease.threads;
            threads <= self.introduction.threads
        });
        &self.leases[running.count()..]
    }
}
