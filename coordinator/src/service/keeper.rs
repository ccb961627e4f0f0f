//! Checkpoints: by time, off the search's threads, and again and again while the disk is full.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Coordinator, Order, TICK};
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::Checkpoint;
use crate::status::State;
use crate::store::{Lock, Store};

/// The wait between checkpoints, which is three times their cost within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Every so many checkpoints also cover the runs in which nothing but the time has changed.
const THOROUGH_EVERY: u64 = 3;

/// The one writer.
pub(super) struct Keeper {
    pub store: Store,
    /// Of the runs in the engine.
    pub claims: BTreeMap<RunId, Lock>,
    /// One that could not be written. Later ones build on it, so it goes first.
    unwritten: Option<Checkpoint>,
    checkpoints: u64,
}

impl Keeper {
    pub fn new(store: Store) -> Self {
        Self { store, claims: BTreeMap::new(), unwritten: None, checkpoints: 0 }
    }
}

impl Coordinator {
    /// Saves every run and dismisses the workers. With `pauses`, the next `serve` leaves the runs alone.
    pub fn close(&self, pauses: bool) -> Result<(), Error> {
        let keeper = &mut *self.0.keeper.lock();
        self.with_hub(|hub, now| {
            hub.is_closed = true;
            for &run in keeper.claims.keys().filter(|_| pauses) {
                hub.engine.end(run, State::Paused, None, now);
            }
        });
        keeper.checkpoints = 0;
        let saved = self.checkpoint(keeper);
        self.0.hub.lock().sinks.clear();
        saved
    }

    /// The last step before the process ends. Nothing can be read afterwards.
    pub fn release_store(&self) {
        self.0.reader.lock().close();
        self.0.keeper.lock().store.close();
    }

    pub(super) fn keep_until_closed(&self) {
        let mut due = Instant::now() + SHORTEST_WAIT;
        loop {
            let is_wanted = {
                let mut hub = self.0.hub.lock();
                if !hub.engine.wants_checkpoint() {
                    self.0.alarm.wait_for(&mut hub, TICK);
                }
                hub.engine.wants_checkpoint()
            };
            let keeper = &mut *self.0.keeper.lock();
            if self.is_closed() {
                return;
            }
            self.answer_requests(keeper);
            let began = Instant::now();
            if is_wanted || began >= due {
                // A failure shows in every run's status, and the next turn tries again.
                _ = self.checkpoint(keeper);
                due = Instant::now() + (3 * began.elapsed()).clamp(SHORTEST_WAIT, LONGEST_WAIT);
            }
        }
    }

    /// Stores everything that has happened so far.
    pub(super) fn checkpoint(&self, keeper: &mut Keeper) -> Result<(), Error> {
        if let Some(checkpoint) = keeper.unwritten.take() {
            keeper.store.empty_log();
            self.write(keeper, checkpoint, true)?;
            tracing::info!("the store can be written again, and the runs go on");
        }
        let is_thorough = keeper.checkpoints.is_multiple_of(THOROUGH_EVERY);
        keeper.checkpoints += 1;
        let checkpoint = self.with_engine(|engine, now| engine.take_checkpoint(is_thorough, now));
        self.write(keeper, checkpoint, false)
    }

    fn write(
        &self,
        keeper: &mut Keeper,
        checkpoint: Checkpoint,
        is_retry: bool,
    ) -> Result<(), Error> {
        if let Err(error) = keeper.store.save(&checkpoint.runs) {
            let reason = format!(
                "paused until the store can be written, and then it goes on by itself: {error}"
            );
            if !is_retry {
                tracing::error!("every run is {reason}");
            }
            self.with_engine(|engine, now| engine.set_hold(Some(reason), now));
            keeper.unwritten = Some(checkpoint);
            return Err(error.into());
        }
        for run in self.with_engine(|engine, now| engine.handle_stored(&checkpoint, now)) {
            keeper.claims.remove(&run);
        }
        for changes in
            checkpoint.runs.iter().filter(|changes| changes.ledger.state != State::Running)
        {
            let (run, generations) = (changes.snapshot.run.0, changes.snapshot.counts.generations);
            tracing::info!(run, generations, "run {}", changes.ledger.state.name());
        }
        self.0.saved.send_replace(());
        Ok(())
    }

    fn answer_requests(&self, keeper: &mut Keeper) {
        if keeper.claims.is_empty() || keeper.unwritten.is_some() {
            return;
        }
        for (request, run, order) in keeper.store.unanswered::<Order>().unwrap_or_default() {
            if keeper.claims.contains_key(&run)
                && let Some(answer) = self.obey(keeper, run, &order).transpose()
                && let Err(error) = keeper.store.answer(request, &answer)
            {
                tracing::warn!("{error}");
            }
        }
    }
}
