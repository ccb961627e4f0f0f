//! Checkpoints: by time, off the search's threads, and again and again while the disk is full.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use archipel_core::notice::{Notice, NoticeKind};

use super::{Coordinator, TICK};
use crate::dispatch::RunId;
use crate::engine::{Changes, Checkpoint};
use crate::status::{State, Status};
use crate::store::{Lock, Loss, LossWatch, Refusal, Registration, Store, StoreError};

/// The wait between checkpoints, which is three times their cost within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Every so many checkpoints also cover the runs in which nothing but the time has changed.
const THOROUGH_EVERY: u64 = 3;

/// The one writer.
pub(super) struct Checkpointer {
    pub store: Store,
    /// Of the runs in the engine.
    pub claims: BTreeMap<RunId, Claim>,
    pub serving: Option<Lock>,
    /// The changes that could not be written. Their runs are held until they are.
    pub unwritten: BTreeMap<RunId, Changes>,
    pub watch: LossWatch,
    /// Set while the store is lost, and has no successor.
    pub loss: Option<Loss>,
    pub rescues: u32,
    pub endings: Option<Sender<Status>>,
    checkpoints: u64,
}

pub(super) struct Claim {
    pub lock: Lock,
    pub registration: Registration,
}

/// Why changes are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attempt {
    First,
    Retry,
    Rescue,
}

impl Checkpointer {
    pub fn new(store: Store, serving: Option<Lock>) -> Self {
        Self {
            watch: LossWatch::new(&store),
            store,
            claims: BTreeMap::new(),
            serving,
            unwritten: BTreeMap::new(),
            loss: None,
            rescues: 0,
            endings: None,
            checkpoints: 0,
        }
    }

    fn tell_ending(&self, run: RunId) {
        if let Some(endings) = &self.endings
            && let Ok(Some(status)) = self.store.status(run)
            && !status.state.is_open()
        {
            _ = endings.send(status);
        }
    }

    fn follow_a_run(&mut self) {
        self.watch.follow(&self.store, self.claims.keys().next().copied());
    }
}

impl Coordinator {
    /// Saves every run and dismisses the workers. With `pauses`, the next `serve` leaves the runs alone.
    pub fn close(&self, pauses: bool) -> Result<(), StoreError> {
        let saved = self.save_last(pauses);
        // Python users fork afterwards. A thread that still waited on a condition would leave a dangling
        // entry in parking_lot's table there.
        self.0.alarm.notify_all();
        self.0.jobs.interrupt();
        self.0.threads.lock().drain(..).for_each(|thread| drop(thread.join()));
        saved
    }

    fn save_last(&self, pauses: bool) -> Result<(), StoreError> {
        let checkpointer = &mut *self.0.checkpointer.lock();
        self.with_cluster(|cluster, now| {
            cluster.is_closed = true;
            for &run in checkpointer.claims.keys().filter(|_| pauses) {
                cluster.engine.end(run, State::Paused, None, now);
            }
        });
        checkpointer.checkpoints = 0;
        let saved = self.checkpoint(checkpointer);
        checkpointer.endings = None;
        let cluster = &mut *self.0.cluster.lock();
        cluster.sinks.clear();
        cluster.strikes.clear();
        saved
    }

    /// The last step before the process ends. Nothing can be read afterwards.
    pub fn release_store(&self) {
        self.0.reader.lock().close();
        self.0.checkpointer.lock().store.close();
    }

    pub(super) fn checkpoint_until_closed(&self) {
        let (mut due, mut is_lost) = (Instant::now() + SHORTEST_WAIT, false);
        loop {
            let is_wanted = {
                let mut cluster = self.0.cluster.lock();
                if !cluster.engine.wants_checkpoint() && !cluster.is_closed {
                    self.0.alarm.wait_for(&mut cluster, TICK);
                }
                cluster.engine.wants_checkpoint()
            };
            // Without a store the wish stays, and must not make this a busy loop.
            if is_lost {
                std::thread::sleep(SHORTEST_WAIT);
            }
            let checkpointer = &mut *self.0.checkpointer.lock();
            if self.is_closed() {
                return;
            }
            if checkpointer.watch.mend_index(&checkpointer.store) {
                checkpointer.loss = Some(Loss::Overwritten);
            }
            self.answer_requests(checkpointer);
            let began = Instant::now();
            if is_wanted || began >= due {
                // A failure shows in its runs' status, and the next turn tries again.
                _ = self.checkpoint(checkpointer);
                due = Instant::now() + (3 * began.elapsed()).clamp(SHORTEST_WAIT, LONGEST_WAIT);
                is_lost = checkpointer.loss.is_some();
            }
        }
    }

    /// Stores everything that has happened so far. A run that cannot be stored keeps no other from it.
    pub(super) fn checkpoint(&self, checkpointer: &mut Checkpointer) -> Result<(), StoreError> {
        self.check_store(checkpointer)?;
        let unwritten = std::mem::take(&mut checkpointer.unwritten).into_values().collect();
        let retried = self.write(checkpointer, unwritten, Attempt::Retry);
        let is_thorough = checkpointer.checkpoints.is_multiple_of(THOROUGH_EVERY);
        checkpointer.checkpoints += 1;
        let Checkpoint { runs, receipts } =
            self.with_engine(|engine, now| engine.take_checkpoint(is_thorough, now));
        self.write(checkpointer, runs, Attempt::First)?;
        self.with_engine(|engine, _| engine.confirm(receipts));
        retried
    }

    /// The same, where only one run matters.
    pub(super) fn checkpoint_for(
        &self,
        checkpointer: &mut Checkpointer,
        run: RunId,
    ) -> Result<(), StoreError> {
        self.checkpoint(checkpointer)
            .or_else(|error| if self.is_held(run) { Err(error) } else { Ok(()) })
    }

    pub(super) fn is_held(&self, run: RunId) -> bool {
        self.0.cluster.lock().engine.runs().get(&run).is_some_and(|run| run.hold.is_some())
    }

    /// In one transaction, or failing that in one for each run.
    pub(super) fn write(
        &self,
        checkpointer: &mut Checkpointer,
        runs: Vec<Changes>,
        attempt: Attempt,
    ) -> Result<(), StoreError> {
        if runs.is_empty() {
            return Ok(());
        }
        // After a rescue, the store may have no row for them yet.
        let rows = runs.iter().filter(|_| attempt != Attempt::First).filter_map(|changes| {
            Some((
                changes.snapshot.run,
                &checkpointer.claims.get(&changes.snapshot.run)?.registration,
            ))
        });
        let saved = checkpointer.store.save(rows, &runs);
        checkpointer.store.empty_log();
        match saved {
            Ok(()) => {
                if attempt == Attempt::Retry {
                    runs.iter().for_each(|changes| {
                        tracing::info!(
                            run = changes.snapshot.run.0,
                            "the store can be written again"
                        )
                    });
                }
                self.after_saving(checkpointer, &runs);
                Ok(())
            }
            Err(StoreError::Rejected(..) | StoreError::Unusable(..)) if runs.len() > 1 => {
                let each = runs.into_iter().map(|one| self.write(checkpointer, vec![one], attempt));
                each.collect::<Vec<_>>().into_iter().collect()
            }
            Err(error) => {
                runs.into_iter()
                    .for_each(|one| self.handle_unwritten(checkpointer, one, &error, attempt));
                Err(error)
            }
        }
    }

    fn after_saving(&self, checkpointer: &mut Checkpointer, runs: &[Changes]) {
        for Changes { snapshot, info, has_progressed, .. } in runs {
            let run = snapshot.run;
            let is_over = self.with_cluster(|cluster, now| {
                if let Some(strikes) = cluster.strikes.get_mut(&run).filter(|_| *has_progressed) {
                    strikes.forgive(0);
                }
                cluster.engine.handle_stored(run, now)
            });
            if is_over {
                self.let_go(checkpointer, run);
                checkpointer.tell_ending(run);
            }
            if info.state != State::Running {
                let generations = snapshot.counts.generations;
                tracing::info!(run = run.0, generations, "run {}", info.state.name());
            }
        }
        checkpointer.follow_a_run();
        checkpointer.store.keep_reserve();
        self.0.saved.send_replace(());
    }

    fn handle_unwritten(
        &self,
        checkpointer: &mut Checkpointer,
        changes: Changes,
        error: &StoreError,
        attempt: Attempt,
    ) {
        let run = changes.snapshot.run;
        if let (StoreError::Rejected(..), Some(claim)) = (error, checkpointer.claims.get(&run)) {
            let error = format!("its checkpoint cannot be stored: {error}");
            tracing::error!(run = run.0, "run failed: {error}");
            let error = Notice::new(NoticeKind::NotStored, error);
            if let Err(error) =
                checkpointer.store.set_state(run, State::Failed, Some(error), &claim.lock)
            {
                tracing::error!(run = run.0, "{error}");
            }
            checkpointer.tell_ending(run);
            return self.let_go(checkpointer, run);
        }
        if let StoreError::Damaged(..) = error {
            checkpointer.loss = Some(Loss::Overwritten);
        }
        let advice = match error {
            StoreError::Unusable(..) => {
                ". Check the disk's free space and the folder's permissions"
            }
            _ => "",
        };
        let reason = format!(
            "paused until the store can be written, and then it goes on by itself: {error}{advice}"
        );
        if attempt != Attempt::Retry {
            tracing::error!("run {run} is {reason}");
        }
        self.with_engine(|engine, now| engine.set_hold(run, Some(reason), now));
        checkpointer.unwritten.insert(run, changes);
    }

    /// Gives up a run, with whatever is not stored of it.
    pub(super) fn let_go(&self, checkpointer: &mut Checkpointer, run: RunId) {
        self.with_cluster(|cluster, now| {
            cluster.engine.forget(run, now);
            cluster.strikes.remove(&run);
        });
        checkpointer.unwritten.remove(&run);
        checkpointer.claims.remove(&run);
        checkpointer.follow_a_run();
    }

    fn answer_requests(&self, checkpointer: &mut Checkpointer) {
        if checkpointer.claims.is_empty() || checkpointer.loss.is_some() {
            return;
        }
        for (request, run, control) in checkpointer.store.unanswered().unwrap_or_default() {
            if checkpointer.claims.contains_key(&run)
                && let Some(answer) = self.carry_out(checkpointer, run, &control).transpose()
                && let Err(error) = checkpointer.store.answer(
                    request,
                    &answer.map_err(|error| Refusal {
                        class: error.class(),
                        message: error.to_string(),
                    }),
                )
            {
                tracing::warn!("{error}");
            }
        }
    }
}
