//! Checkpoints: by time, off the search's threads, and again and again while the disk is full.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use archipel_core::stored::Form;

use super::{Coordinator, TICK};
use crate::dispatch::RunId;
use crate::engine::Checkpoint;
use crate::status::State;
use crate::store::{Lock, Store, StoreError};

/// The wait between checkpoints, which is three times their cost within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Every so many checkpoints also cover the runs in which nothing but the time has changed.
const THOROUGH_EVERY: u64 = 3;

/// The one writer.
pub(super) struct Checkpointer {
    pub store: Store,
    /// Of the runs in the engine.
    pub claims: BTreeMap<RunId, Lock>,
    /// One that could not be written. Later ones build on it, so it goes first.
    unwritten: Option<Checkpoint>,
    checkpoints: u64,
}

impl Checkpointer {
    pub fn new(store: Store) -> Self {
        Self { store, claims: BTreeMap::new(), unwritten: None, checkpoints: 0 }
    }
}

impl Coordinator {
    /// Saves every run and dismisses the workers. With `pauses`, the next `serve` leaves the runs alone.
    pub fn close(&self, pauses: bool) -> Result<(), StoreError> {
        let checkpointer = &mut *self.0.checkpointer.lock();
        self.with_cluster(|cluster, now| {
            cluster.is_closed = true;
            for &run in checkpointer.claims.keys().filter(|_| pauses) {
                cluster.engine.end(run, State::Paused, None, now);
            }
        });
        checkpointer.checkpoints = 0;
        let saved = self.checkpoint(checkpointer);
        self.0.cluster.lock().sinks.clear();
        saved
    }

    /// The last step before the process ends. Nothing can be read afterwards.
    pub fn release_store(&self) {
        self.0.reader.lock().close();
        self.0.checkpointer.lock().store.close();
    }

    pub(super) fn checkpoint_until_closed(&self) {
        let mut due = Instant::now() + SHORTEST_WAIT;
        loop {
            let is_wanted = {
                let mut cluster = self.0.cluster.lock();
                if !cluster.engine.wants_checkpoint() {
                    self.0.alarm.wait_for(&mut cluster, TICK);
                }
                cluster.engine.wants_checkpoint()
            };
            let checkpointer = &mut *self.0.checkpointer.lock();
            if self.is_closed() {
                return;
            }
            self.answer_requests(checkpointer);
            let began = Instant::now();
            if is_wanted || began >= due {
                // A failure shows in every run's status, and the next turn tries again.
                _ = self.checkpoint(checkpointer);
                due = Instant::now() + (3 * began.elapsed()).clamp(SHORTEST_WAIT, LONGEST_WAIT);
            }
        }
    }

    /// Stores everything that has happened so far.
    pub(super) fn checkpoint(&self, checkpointer: &mut Checkpointer) -> Result<(), StoreError> {
        if let Some(checkpoint) = checkpointer.unwritten.take() {
            checkpointer.store.empty_log();
            self.write(checkpointer, checkpoint, true)?;
            tracing::info!("the store can be written again, and the runs go on");
        }
        let is_thorough = checkpointer.checkpoints.is_multiple_of(THOROUGH_EVERY);
        checkpointer.checkpoints += 1;
        let checkpoint = self.with_engine(|engine, now| engine.take_checkpoint(is_thorough, now));
        self.write(checkpointer, checkpoint, false)
    }

    fn write(
        &self,
        checkpointer: &mut Checkpointer,
        checkpoint: Checkpoint,
        is_retry: bool,
    ) -> Result<(), StoreError> {
        if let Err(error) = checkpointer.store.save(&checkpoint.runs) {
            let reason = format!(
                "paused until the store can be written, and then it goes on by itself: {error}. \
                 Check the disk's free space and the folder's permissions"
            );
            if !is_retry {
                tracing::error!("every run is {reason}");
            }
            self.with_engine(|engine, now| engine.set_hold(Some(reason), now));
            checkpointer.unwritten = Some(checkpoint);
            return Err(error);
        }
        for run in self.with_engine(|engine, now| engine.handle_stored(&checkpoint, now)) {
            checkpointer.claims.remove(&run);
        }
        for changes in checkpoint.runs.iter().filter(|changes| changes.info.state != State::Running)
        {
            let (run, generations) = (changes.snapshot.run.0, changes.snapshot.counts.generations);
            tracing::info!(run, generations, "run {}", changes.info.state.name());
        }
        self.0.saved.send_replace(());
        Ok(())
    }

    fn answer_requests(&self, checkpointer: &mut Checkpointer) {
        if checkpointer.claims.is_empty() || checkpointer.unwritten.is_some() {
            return;
        }
        for (request, run, control) in checkpointer.store.unanswered().unwrap_or_default() {
            if checkpointer.claims.contains_key(&run)
                && let Some(answer) = self.carry_out(checkpointer, run, &control).transpose()
                && let Err(error) =
                    checkpointer.store.answer(request, &answer.map_err(|error| Form::of(&error)))
            {
                tracing::warn!("{error}");
            }
        }
    }
}
