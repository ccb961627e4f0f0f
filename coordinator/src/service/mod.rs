//! The engine with a clock and a store. Workers' connections and compute threads call the engine
//! directly, under one lock, so a result costs no hop between threads.
//!
//! Locks are taken in one order: the keeper, the hub, and last whatever a worker's sink takes.

mod connection;
mod keeper;
mod load;
mod look;
mod steer;
mod validate;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use archipel_core::registry::Registry;
use connection::TurnedAway;
pub use connection::{Connection, Sink};
use keeper::Keeper;
use parking_lot::{Condvar, Mutex};
pub use steer::Order;
use tokio::sync::watch;
pub use validate::Guest;

use crate::Error;
use crate::dispatch::WorkerId;
use crate::engine::Engine;
use crate::store::{Intent, Lock, Store};

const TICK: Duration = Duration::from_millis(100);

pub struct Options {
    pub store: PathBuf,
    pub intent: Intent,
    /// How long a worker may be silent before its work goes to others.
    pub lease: Duration,
    /// Whether no worker can join from outside the process.
    pub is_alone: bool,
}

/// Clones share one coordinator. Its methods may block on the store.
#[derive(Clone)]
pub struct Coordinator(Arc<Shared>);

struct Shared {
    registry: Registry,
    started: Instant,
    hub: Mutex<Hub>,
    /// Wakes the keeper's thread early.
    alarm: Condvar,
    keeper: Mutex<Keeper>,
    reader: Mutex<Store>,
    saved: watch::Sender<()>,
    _serving: Option<Lock>,
}

struct Hub {
    engine: Engine,
    sinks: BTreeMap<WorkerId, Sink>,
    turned_away: Vec<TurnedAway>,
    workers_seen: u64,
    guests_seen: u64,
    is_closed: bool,
}

impl Coordinator {
    /// To serve, it also continues every run that was running. It works until [`close`](Self::close).
    pub fn open(options: Options, registry: Registry) -> Result<Self, Error> {
        let store = Store::open(&options.store, options.intent)?;
        let serving =
            (options.intent == Intent::Serve).then(|| store.claim_to_serve()).transpose()?;
        let engine = Engine::new(options.lease, options.is_alone);
        let coordinator = Self(Arc::new(Shared {
            registry,
            started: Instant::now(),
            hub: Mutex::new(Hub {
                engine,
                sinks: BTreeMap::new(),
                turned_away: Vec::new(),
                workers_seen: 0,
                guests_seen: 0,
                is_closed: false,
            }),
            alarm: Condvar::new(),
            reader: Mutex::new(store.reader()?),
            keeper: Mutex::new(Keeper::new(store)),
            saved: watch::Sender::new(()),
            _serving: serving,
        }));
        if options.intent == Intent::Serve {
            coordinator.recover()?;
        }
        let (ticker, keeper) = (coordinator.clone(), coordinator.clone());
        std::thread::spawn(move || ticker.tick_until_closed());
        std::thread::spawn(move || keeper.keep_until_closed());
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
        self.0.hub.lock().is_closed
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
    fn tick_until_closed(&self) {
        while !self.is_closed() {
            std::thread::sleep(TICK);
            self.with_engine(Engine::handle_tick);
        }
    }

    fn with_engine<T>(&self, call: impl FnOnce(&mut Engine, Duration) -> T) -> T {
        self.with_hub(|hub, now| call(&mut hub.engine, now))
    }

    /// Afterwards sends whatever the engine has to say.
    fn with_hub<T>(&self, call: impl FnOnce(&mut Hub, Duration) -> T) -> T {
        let hub = &mut *self.0.hub.lock();
        let result = call(hub, self.0.started.elapsed());
        while let Some((id, message)) = hub.engine.poll_message() {
            match (hub.sinks.get(&id), message) {
                (Some(sink), Some(message)) => sink(message),
                _ => drop(hub.sinks.remove(&id)),
            }
        }
        if hub.engine.wants_checkpoint() {
            self.0.alarm.notify_one();
        }
        result
    }
}

/// Keeps apart the rounds of runs that are otherwise alike.
fn salt() -> u64 {
    getrandom::u64().expect("the system has a source of randomness")
}
