//! The engine with a clock, a store and threads for its slow jobs. Workers' connections and compute
//! threads call the engine directly, under one lock, so a result costs no hop between threads.
//!
//! Locks are taken in one order: the checkpointer, the cluster, and last whatever a worker's sink takes.

mod change;
mod checkpointer;
mod compare;
mod connection;
mod crashes;
mod events;
mod files;
mod find;
mod job_pool;
mod load;
mod look;
mod memory;
mod names;
mod rescue;
mod steer;
mod temporary;
mod validate;
mod verify;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use archipel_core::registry::Registry;
use archipel_proto::work_response::Message as Outgoing;
use checkpointer::Checkpointer;
pub use compare::{ComparisonRun, ComparisonStatus, Elo};
use connection::TurnedAway;
pub use connection::{Connection, Sink};
use crashes::{Risk, Strikes};
use job_pool::JobPool;
pub use memory::memory_for_runs;
use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;
pub use validate::ValidationRun;

use crate::Error;
use crate::dispatch::{RunId, WorkerId};
use crate::engine::{Engine, JobLimits, JobResult};
use crate::store::{Intent, Store};

const TICK: Duration = Duration::from_millis(100);

pub struct Options {
    pub store: PathBuf,
    pub intent: Intent,
    /// How long a worker may be silent before its work goes to others.
    pub lease: Duration,
    /// Whether no worker can join from outside the process.
    pub is_alone: bool,
}

impl Options {
    /// For a coordinator that no other process can reach, and that writes no file.
    pub fn in_memory() -> Self {
        Self {
            store: "memory".into(),
            intent: Intent::InMemory,
            lease: Duration::MAX,
            is_alone: true,
        }
    }
}

/// Clones share one coordinator. Its methods may block on the store.
#[derive(Clone)]
pub struct Coordinator(Arc<Shared>);

struct Shared {
    registry: Registry,
    started: Instant,
    cluster: Mutex<Cluster>,
    /// Wakes the checkpointer's thread early.
    alarm: Condvar,
    checkpointer: Mutex<Checkpointer>,
    reader: Mutex<Store>,
    jobs: JobPool,
    /// The ticker and the checkpointer.
    threads: Mutex<Vec<JoinHandle<()>>>,
    saved: watch::Sender<()>,
    /// The bytes that all running runs together may take.
    memory: u64,
}

/// The engine, and the workers that are connected to it.
struct Cluster {
    engine: Engine,
    sinks: BTreeMap<WorkerId, Sink>,
    /// The worker inside this process.
    local_worker: Option<WorkerId>,
    strikes: BTreeMap<RunId, Strikes>,
    turned_away: Vec<TurnedAway>,
    workers_seen: u64,
    temporary_runs_seen: u64,
    is_closed: bool,
}

impl Coordinator {
    /// To serve, it also continues every run that was running. It works until [`close`](Self::close).
    pub fn open(options: Options, registry: Registry) -> Result<Self, Error> {
        let store = Store::open(&options.store, options.intent)?;
        for folder in store.successors() {
            let folder = folder.display();
            tracing::warn!(
                "this store was once lost while in use, and the runs of that time are in `{folder}`: open that with --store, or move it away"
            );
        }
        let serving =
            (options.intent == Intent::Serve).then(|| store.claim_to_serve()).transpose()?;
        let engine = Engine::new(options.lease, options.is_alone, JobLimits::default());
        let (job_results, finished_jobs) = mpsc::channel();
        let coordinator = Self(Arc::new(Shared {
            registry,
            started: Instant::now(),
            cluster: Mutex::new(Cluster {
                engine,
                sinks: BTreeMap::new(),
                local_worker: None,
                strikes: BTreeMap::new(),
                turned_away: Vec::new(),
                workers_seen: 0,
                temporary_runs_seen: 0,
                is_closed: false,
            }),
            alarm: Condvar::new(),
            reader: Mutex::new(store.reader()?),
            checkpointer: Mutex::new(Checkpointer::new(store, serving)),
            jobs: JobPool::new(job_results),
            threads: Mutex::default(),
            saved: watch::Sender::new(()),
            memory: memory_for_runs(),
        }));
        if options.intent == Intent::Serve {
            coordinator.recover()?;
        }
        let (ticker, checkpointer) = (coordinator.clone(), coordinator.clone());
        *coordinator.0.threads.lock() = vec![
            std::thread::spawn(move || ticker.tick_until_closed(&finished_jobs)),
            std::thread::spawn(move || checkpointer.checkpoint_until_closed()),
        ];
        Ok(coordinator)
    }

    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Changes after each checkpoint, which is when a run's end shows.
    pub fn checkpoints(&self) -> watch::Receiver<()> {
        self.0.saved.subscribe()
    }

    pub fn is_closed(&self) -> bool {
        self.0.cluster.lock().is_closed
    }

    /// Runs a call that may block on a thread where that does no harm.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let coordinator = self.clone();
        match tokio::task::spawn_blocking(move || call(&coordinator)).await {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and will drop this task too.
            Err(_) => std::future::pending().await,
        }
    }

    /// Its own thread, so that leases run out on time however slow the disk is.
    fn tick_until_closed(&self, finished_jobs: &Receiver<Option<JobResult>>) {
        while !self.is_closed() {
            let due = Instant::now() + TICK;
            while let Some(left) = due.checked_duration_since(Instant::now())
                && let Ok(Some(result)) = finished_jobs.recv_timeout(left)
            {
                self.with_engine(|engine, now| engine.handle_job(result, now));
            }
            self.with_engine(Engine::handle_tick);
        }
    }

    fn with_engine<T>(&self, call: impl FnOnce(&mut Engine, Duration) -> T) -> T {
        self.with_cluster(|cluster, now| call(&mut cluster.engine, now))
    }

    /// Afterwards sends the engine's messages, and starts its slow jobs.
    fn with_cluster<T>(&self, call: impl FnOnce(&mut Cluster, Duration) -> T) -> T {
        let cluster = &mut *self.0.cluster.lock();
        let result = call(cluster, self.0.started.elapsed());
        while let Some((id, message)) = cluster.engine.poll_message() {
            if let Some(Outgoing::Batch(batch)) = &message
                && cluster.local_worker == Some(id)
            {
                cluster
                    .strikes
                    .entry(RunId(batch.run))
                    .and_modify(|strikes| strikes.add(Risk::Episodes));
            }
            match (cluster.sinks.get(&id), message) {
                (Some(sink), Some(message)) => sink(message),
                _ => drop(cluster.sinks.remove(&id)),
            }
        }
        while let Some(job) = cluster.engine.poll_job() {
            cluster.strikes.entry(job.run).and_modify(|strikes| strikes.add(Risk::Search));
            self.0.jobs.spawn(job);
        }
        if cluster.engine.wants_checkpoint() {
            self.0.alarm.notify_one();
        }
        result
    }
}
