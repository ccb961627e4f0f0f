//! Hands the slots of open rounds to workers in batches, and takes their reports. It is a state
//! machine: `handle_*` takes events, [`poll_instruction`](Dispatch::poll_instruction) yields what to send, and
//! time is an argument. Whatever happens to workers, each slot is settled exactly once.

mod advice;
mod batch;
mod faults;
mod feed;
mod invariants;
mod leases;
mod queue;
mod report;
mod twins;
mod worker;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub use advice::{Load, NO_WORKER, WorkerView};
use archipel_core::episode::Failure;
use archipel_search::{Opening, Round};
pub use faults::KnownGoodEpisode;
use queue::{OpenRound, Queue};
pub use report::{Report, Settled};
pub use worker::Introduction;
use worker::{Admission, Worker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl std::fmt::Display for RunId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Lasts as long as one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub u64);

/// Consecutive slots of one round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub round: u64,
    pub first: u32,
    pub count: u32,
}

impl Span {
    pub fn slots(self) -> std::ops::Range<u32> {
        self.first..self.first.saturating_add(self.count)
    }
}

/// What to tell a worker.
#[derive(Debug)]
pub enum Instruction {
    /// Describe the run, and ask whether the worker can play it.
    Open(RunId),
    Close(RunId),
    Play {
        run: RunId,
        round: Arc<Round>,
        span: Span,
        fresh: bool,
        lease: u64,
    },
    Revoke(Span),
    /// End its connection: it has been silent for too long.
    Dismiss,
}

pub struct Dispatch {
    /// How long a worker may be silent before its work goes to others.
    lease: Duration,
    runs: BTreeMap<RunId, Queue>,
    rounds: BTreeMap<u64, OpenRound>,
    workers: BTreeMap<WorkerId, Worker>,
    /// Workers with a free thread.
    idle: BTreeSet<WorkerId>,
    /// Workers whose threads are taken, with room for a batch to wait.
    spare: BTreeSet<WorkerId>,
    threads: u64,
    /// The share that the last run to be served had used. A run that could not use its turn
    /// catches up only with this, so it cannot save up to starve the others later.
    fair_clock: f64,
    leases_booked: u64,
    last_tick: Duration,
    /// The share of threads without a batch, smoothed over some seconds.
    idle_share: f64,
    load: Load,
    orders: VecDeque<(WorkerId, Instruction)>,
    hopeless: Vec<(RunId, Failure)>,
}

impl Dispatch {
    pub fn new(lease: Duration) -> Self {
        Self {
            lease,
            runs: BTreeMap::new(),
            rounds: BTreeMap::new(),
            workers: BTreeMap::new(),
            idle: BTreeSet::new(),
            spare: BTreeSet::new(),
            threads: 0,
            fair_clock: 0.0,
            leases_booked: 0,
            last_tick: Duration::ZERO,
            idle_share: 0.0,
            load: Load::default(),
            orders: VecDeque::new(),
            hopeless: Vec::new(),
        }
    }

    pub fn poll_instruction(&mut self) -> Option<(WorkerId, Instruction)> {
        self.orders.pop_front()
    }

    /// A run of which no worker has ever completed an episode, and all have given up.
    pub fn poll_hopeless(&mut self) -> Option<(RunId, Failure)> {
        self.hopeless.pop()
    }

    /// `threads` is how many of a worker's threads one of its episodes takes.
    pub fn add_run(&mut self, run: RunId, threads: u32, witness: Option<KnownGoodEpisode>) {
        self.runs.insert(run, Queue::new(threads, self.fair_clock, witness));
    }

    pub fn remove_run(&mut self, run: RunId, now: Duration) {
        self.set_rounds(run, Vec::new(), now);
        for id in self.workers.keys().copied().collect::<Vec<_>>() {
            self.revoke_where(id, now, |lease| lease.run == run);
            if self
                .workers
                .get_mut(&id)
                .is_some_and(|worker| worker.standings.remove(&run).is_some())
            {
                self.orders.push_back((id, Instruction::Close(run)));
            }
        }
        self.runs.remove(&run);
    }

    pub fn add_round(&mut self, run: RunId, opening: Opening) {
        let Some(queue) = self.runs.get_mut(&run) else { return };
        let open = OpenRound::new(run, opening);
        queue.catch_up(self.fair_clock);
        queue.push(&open, 0..open.round.slots());
        self.rounds.insert(open.round.id, open);
    }

    /// Makes these the run's only rounds. Those that were already open keep their leases.
    pub fn set_rounds(&mut self, run: RunId, openings: Vec<Opening>, now: Duration) {
        let wanted: BTreeSet<u64> = openings.iter().map(|opening| opening.round.id).collect();
        let unwanted =
            self.rounds.iter().filter(|(id, open)| open.run == run && !wanted.contains(id));
        for id in unwanted.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.close_round(id, now);
        }
        for opening in openings {
            // A race that has begun again has the same rounds, with nothing played.
            if self.rounds.get(&opening.round.id).is_none_or(|open| open.played != opening.played) {
                self.close_round(opening.round.id, now);
                self.add_round(run, opening);
            }
        }
    }

    pub fn handle_joined(&mut self, id: WorkerId, introduction: Introduction, now: Duration) {
        self.threads += u64::from(introduction.threads);
        self.workers.insert(id, Worker::new(introduction, now));
        self.reclassify(id);
    }

    /// Its work goes back in the queue, however often that happens to it: pre-emption hits the
    /// longest episodes most, and those belong to the best candidates.
    pub fn handle_left(&mut self, id: WorkerId, now: Duration) {
        while let Some(span) =
            self.workers.get(&id).and_then(|worker| worker.leases.last()).map(|lease| lease.span)
        {
            self.load.retries += u64::from(span.count);
            self.release(id, span, None, now);
        }
        if let Some(worker) = self.workers.remove(&id) {
            self.threads -= u64::from(worker.introduction.threads);
        }
        self.reclassify(id);
    }

    pub fn handle_heard(&mut self, id: WorkerId, now: Duration) {
        if let Some(worker) = self.workers.get_mut(&id) {
            worker.heard = now;
        }
    }

    /// The worker wants no more batches.
    pub fn handle_leaving(&mut self, id: WorkerId) {
        if let Some(worker) = self.workers.get_mut(&id) {
            worker.is_leaving = true;
        }
        self.reclassify(id);
    }

    /// The answer to an [`Instruction::Open`].
    pub fn handle_verdict(
        &mut self,
        id: WorkerId,
        run: RunId,
        verdict: Result<(), String>,
        now: Duration,
    ) {
        let standing = self.workers.get_mut(&id).and_then(|worker| worker.standings.get_mut(&run));
        let Some(standing) = standing else { return };
        match (&standing.admission, verdict) {
            (Admission::Asked, verdict) => {
                standing.admission = verdict.map_or_else(Admission::Refused, |()| Admission::Able);
                self.feed_worker(id, now);
            }
            // It withdraws, as it does when a program's files change, which can be undone.
            (Admission::Able | Admission::OnTrial, Err(reason)) => {
                self.set_aside(id, run, reason, now);
            }
            _ => {}
        }
    }

    /// Call it about ten times a second.
    pub fn handle_tick(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.last_tick, now));
        // While we were stalled ourselves nobody could be heard, which is no worker's fault.
        let stall = elapsed.saturating_sub(Duration::from_secs(1));
        let mut silent = Vec::new();
        for (&id, worker) in &mut self.workers {
            worker.heard = (worker.heard + stall).min(now);
            if worker.introduction.is_remote && now - worker.heard > self.lease {
                silent.push(id);
            }
        }
        for id in silent {
            self.handle_left(id, now);
            self.orders.push_back((id, Instruction::Dismiss));
        }
        self.measure_idleness(elapsed);
        self.review_faults(now);
        self.review_laggards(now);
        self.recall_waiting_batches(now);
    }
}
