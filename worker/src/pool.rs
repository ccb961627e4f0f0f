//! The compute threads. They never touch the network, so no episode can delay a heartbeat.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use archipel_core::episode::Cancel;
use archipel_proto::work_request::Message as Outgoing;
use archipel_proto::work_response::Message as Incoming;
use archipel_proto::{Batch, Hello, Hint, Open, PROTOCOL, RELEASE, Span, Verdict};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Abilities, Player, batch};

/// Takes the messages for the coordinator. No lock of the pool is held while it is called.
pub type Outlet = Box<dyn Fn(Outgoing) + Send + Sync>;

/// Clones share the threads, which work until [`stop`](Self::stop).
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    threads: u32,
    abilities: Abilities,
    state: Mutex<State>,
    /// For the threads: there may be a job.
    work: Condvar,
    /// For `stop`: a thread has ended.
    ended: Condvar,
}

#[derive(Default)]
struct State {
    runs: BTreeMap<u64, Arc<Opened>>,
    queue: VecDeque<Job>,
    running: Vec<Arc<Ticket>>,
    /// The threads that running episodes take, which for a command may be several each.
    taken: u32,
    alive: u32,
    is_stopping: bool,
}

struct Opened {
    open: Open,
    /// Built by a compute thread, since that may take a while.
    player: OnceLock<(Option<Player>, Verdict)>,
}

struct Job {
    run: Arc<Opened>,
    /// `None` to open the run.
    batch: Option<Batch>,
}

struct Ticket {
    span: Option<Span>,
    cancel: Cancel,
    is_revoked: AtomicBool,
}

impl Pool {
    /// Its threads begin with [`start`](Self::start), and until then messages wait.
    pub fn new(threads: u32, abilities: Abilities) -> Self {
        Self(Arc::new(Shared {
            threads,
            abilities,
            state: Mutex::default(),
            work: Condvar::new(),
            ended: Condvar::new(),
        }))
    }

    pub fn start(&self, outlet: Outlet) -> std::io::Result<()> {
        let outlet = Arc::new(outlet);
        for _ in 0..self.0.threads {
            let (pool, outlet) = (self.clone(), outlet.clone());
            // As large as a main thread's, on which users will have tried their simulators.
            let builder = std::thread::Builder::new().name("compute".into()).stack_size(8 << 20);
            builder.spawn(move || pool.0.compute(&outlet))?;
            self.0.state.lock().alive += 1;
        }
        Ok(())
    }

    /// Begins a connection. What an earlier one sent is forgotten, but for batches under way.
    pub fn hello(&self, name: &str) -> Hello {
        let mut state = self.0.state.lock();
        let _forgotten = (std::mem::take(&mut state.runs), std::mem::take(&mut state.queue));
        let running = state
            .running
            .iter()
            .filter(|ticket| !ticket.cancel.is_set())
            .filter_map(|ticket| ticket.span)
            .collect();
        drop(state);
        Hello {
            protocol: PROTOCOL,
            release: RELEASE.into(),
            name: name.into(),
            threads: self.0.threads,
            running,
            unstored: Vec::new(),
        }
    }

    /// Takes a message from the coordinator, without blocking.
    pub fn handle(&self, message: Incoming) {
        let mut state = self.0.state.lock();
        match message {
            Incoming::Open(open) => {
                let run = Arc::new(Opened { open, player: OnceLock::new() });
                state.runs.insert(run.open.run, run.clone());
                state.queue.push_front(Job { run, batch: None });
            }
            Incoming::Batch(batch) => {
                let unknown =
                    || Arc::new(Opened { open: Open::default(), player: OnceLock::new() });
                let run = state.runs.get(&batch.run).cloned().unwrap_or_else(unknown);
                state.queue.push_back(Job { run, batch: Some(batch) });
            }
            Incoming::Revoke(span) => {
                state
                    .queue
                    .retain(|job| job.batch.as_ref().is_none_or(|batch| batch.span != Some(span)));
                for ticket in state.running.iter().filter(|ticket| ticket.span == Some(span)) {
                    ticket.is_revoked.store(true, Ordering::Relaxed);
                    ticket.cancel.set();
                }
            }
            Incoming::Close(close) => {
                state.queue.retain(|job| job.run.open.run != close.run);
                let _closed = state.runs.remove(&close.run);
                return drop(state);
            }
            Incoming::Welcome(_) | Incoming::Stored(_) => return,
        }
        self.0.work.notify_one();
    }

    /// Ends the episodes under way, and reports what their batches have finished. It waits that
    /// long at most, for a simulator that ignores a cancellation.
    pub fn stop(&self, patience: Duration) {
        let deadline = Instant::now() + patience;
        let mut state = self.0.state.lock();
        state.is_stopping = true;
        state.running.iter().for_each(|ticket| ticket.cancel.set());
        self.0.work.notify_all();
        self.0.ended.wait_while_until(&mut state, |state| state.alive > 0, deadline);
        state.runs.clear();
        state.queue.clear();
    }
}

impl Shared {
    fn compute(&self, outlet: &Outlet) {
        let mut state = self.state.lock();
        while !state.is_stopping {
            let needed = state.queue.front().map(|job| job.threads().min(self.threads));
            let Some((threads, job)) = needed
                .filter(|needed| state.taken + needed <= self.threads)
                .and_then(|needed| Some((needed, state.queue.pop_front()?)))
            else {
                self.work.wait(&mut state);
                continue;
            };
            let span = job.batch.as_ref().and_then(|batch| batch.span);
            let ticket = Arc::new(Ticket {
                span,
                cancel: Cancel::default(),
                is_revoked: AtomicBool::new(false),
            });
            state.running.push(ticket.clone());
            state.taken += threads;
            if !state.queue.is_empty() {
                self.work.notify_one();
            }
            let answer =
                MutexGuard::unlocked(&mut state, || self.answer(job, &ticket.cancel, outlet));
            // Off the list before it is reported, or a Hello could promise a report that has gone.
            state.running.retain(|other| !Arc::ptr_eq(other, &ticket));
            state.taken -= threads;
            if !ticket.is_revoked.load(Ordering::Relaxed) {
                MutexGuard::unlocked(&mut state, || outlet(answer));
            }
        }
        state.alive -= 1;
        self.ended.notify_all();
    }

    fn answer(&self, Job { run, batch }: Job, cancel: &Cancel, outlet: &Outlet) -> Outgoing {
        let (player, verdict) = run.player.get_or_init(|| self.abilities.open(&run.open));
        let Some(batch) = batch else { return Outgoing::Verdict(verdict.clone()) };
        let hint = |text: &str| outlet(Outgoing::Hint(Hint { run: batch.run, text: text.into() }));
        let report = batch::play(player.as_ref(), &batch, cancel, &hint);
        // Reported as a failure, an edit of the program would count against a candidate.
        match report.failure.as_ref().and_then(|_| player.as_ref()?.evaluator()?.outdated()) {
            Some(refusal) => Outgoing::Verdict(Verdict { refusal, ..verdict.clone() }),
            None => Outgoing::Report(report),
        }
    }
}

impl Job {
    fn threads(&self) -> u32 {
        let player = self.run.player.get().and_then(|(player, _)| player.as_ref());
        if self.batch.is_some() { player.map_or(1, Player::threads) } else { 0 }
    }
}
