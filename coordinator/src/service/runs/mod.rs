//! Starting runs, new or stored, and steering them.

mod change;
mod steer;
pub(super) mod validate;

use std::sync::Arc;

use archipel_core::episode::catch_panic;
use archipel_core::limits;
use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::spec::Spec;
use archipel_search::{Search, most_memory};
use parking_lot::Mutex;

use super::checkpointer::Checkpointer;
use super::cluster::crashes::{MOST_STRIKES, Risk, Strikes};
use super::{Cluster, Queries};
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::{Pins, Run};
use crate::status::State;
use crate::store::{Store, StoredRun, Submission};

/// Clones share one writer. Its methods may block on the store.
#[derive(Clone)]
pub struct Runs {
    cluster: Cluster,
    queries: Queries,
    checkpointer: Arc<Mutex<Checkpointer>>,
}

impl Runs {
    pub(super) fn new(queries: Queries, checkpointer: Arc<Mutex<Checkpointer>>) -> Self {
        Self { cluster: queries.cluster().clone(), queries, checkpointer }
    }

    /// Starts a run, which is in the store when this returns.
    pub fn submit(&self, spec: Spec, submission: &Submission) -> Result<RunId, Error> {
        // Before the lock, since reading a long record takes a while. A key's run needs no prior.
        let is_repeated = |key: &String| {
            self.queries.read(|store| store.keyed(key)).is_ok_and(|run| run.is_some())
        };
        let spec = match submission
            .from
            .filter(|_| !submission.request_key.as_ref().is_some_and(is_repeated))
        {
            Some(earlier) => self.queries.with_prior_of(earlier, &spec)?,
            None => spec,
        };
        let checkpointer = &mut *self.checkpointer.lock();
        checkpointer.check_store()?;
        if let Some(key) = &submission.request_key
            && let Some(run) = self.queries.keyed(key, &spec)?
        {
            return Ok(run);
        }
        check_room(checkpointer.store())?;
        self.cluster.check_memory(most_memory(&spec), 0)?;
        let mut run = catch_panic(|| Run::new(Arc::new(spec), rand::random()))
            .map_err(Error::SearchPanicked)?;
        run.info.owner = submission.owner.clone();
        let (id, claim) = checkpointer.store().create(&mut run, submission)?;
        checkpointer.admit(id, run, claim, None)?;
        Ok(id)
    }

    /// Continues the runs that were running. Nothing is written until all of them have been read.
    pub(super) fn recover(&self) -> Result<(), Error> {
        let checkpointer = &mut *self.checkpointer.lock();
        let (store, mut orphans) = (&*checkpointer.store(), Vec::new());
        for (id, _) in store.states()?.into_iter().filter(|(_, state)| *state == State::Running) {
            let spec = self.queries.rebuild(id, store.spec(id)?);
            if spec.as_deref().is_ok_and(Spec::needs_its_script) {
                continue;
            }
            let Some(claim) = store.claim(id)? else { continue };
            let memory = spec.as_deref().map_or(0, most_memory);
            orphans.push((id, Strikes::left(&claim), memory, spec, claim));
        }
        // One at a time, since the others may only have been there when it happened.
        let suspects =
            orphans.iter().map(|(id, strikes, memory, ..)| (strikes.earlier, *memory, *id));
        let culprit =
            suspects.filter(|(strikes, ..)| *strikes >= MOST_STRIKES).max().map(|(.., id)| id);
        let (mut loaded, mut promised) = (Vec::new(), 0);
        for (id, mut strikes, memory, spec, claim) in orphans {
            let load = || {
                if culprit == Some(id) {
                    return Err(Error::KeepsCrashing(id.0));
                }
                self.cluster.check_memory(memory, promised)?;
                strikes.forgive(MOST_STRIKES - 1);
                let spec = spec?;
                let mut run = strikes.during(Risk::Search, || restore(store, id, spec))?;
                refuse_other_build(id, &run.info.pins, run.search.spec())?;
                self.continue_in_this_release(id, &mut run)?;
                if run.info.is_recheck_due && run.can_be_rechecked() {
                    run.begin_recheck(None, false, rand::random());
                }
                Ok(run)
            };
            match load() {
                Err(error @ Error::Store(_)) => return Err(error),
                run => {
                    promised += if run.is_ok() { memory } else { 0 };
                    loaded.push((id, run, strikes, claim));
                }
            }
        }
        for (id, run, strikes, claim) in loaded {
            match run {
                Ok(run) => checkpointer.admit(id, run, claim, Some(strikes))?,
                Err(reason) => {
                    let advice = match reason {
                        Error::BehaviourChanged(..) => format!(
                            ". Go back to the earlier build, or go on with `archipel resume {id} --accept-changes`"
                        ),
                        Error::KeepsCrashing(_)
                        | Error::TooLarge { .. }
                        | Error::NoSpareMemory { .. } => {
                            format!(". With more memory, `archipel resume {id}` tries again")
                        }
                        _ => String::new(),
                    };
                    let reason =
                        Notice::new(NoticeKind::NotLoaded, reason.to_string()).advice(&advice);
                    tracing::warn!(run = id.0, "run paused: {}", reason.text);
                    checkpointer.store().set_state(id, State::Paused, Some(reason), &claim)?;
                }
            }
        }
        Ok(())
    }
}

fn restore(store: &Store, id: RunId, spec: Arc<Spec>) -> Result<Run, Error> {
    let (StoredRun { info, search, .. }, islands) = store.checkpoint_with_islands(id)?;
    let search = Search::restore(spec, search, islands);
    Ok(Run::restore(search.map_err(|error| Error::UnreadableState(id.0, error))?, info))
}

/// Refuses a stored run that began in another build of the user's own Rust problem.
fn refuse_other_build(id: RunId, pins: &Pins, spec: &Spec) -> Result<(), Error> {
    let present = Pins::of(spec);
    let is_rebuilt = spec.problem.is_own && pins.has_other_simulator(&present);
    let difference = pins.difference(&present).filter(|_| is_rebuilt);
    difference.map_or(Ok(()), |difference| Err(Error::BehaviourChanged(id.0, difference)))
}

fn check_room(store: &Store) -> Result<(), Error> {
    let open = store.states()?.iter().filter(|(_, state)| state.is_open()).count();
    if open < limits::OPEN_RUNS { Ok(()) } else { Err(Error::TooManyRuns) }
}
