//! Bringing runs into the engine: new ones, and stored ones.

use std::sync::Arc;

use archipel_core::episode::catch_panic;
use archipel_core::input::{Files, Source};
use archipel_core::limits;
use archipel_core::spec::Spec;
use archipel_core::stored::Form;
use archipel_search::Search;

use super::Coordinator;
use super::checkpointer::Checkpointer;
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::{Pins, Run};
use crate::status::State;
use crate::store::{Lock, Store, StoredRun, StoredSpec, Submission};

impl Coordinator {
    /// Starts a run, which is in the store when this returns.
    pub fn submit(&self, spec: Spec, submission: &Submission) -> Result<RunId, Error> {
        let checkpointer = &mut *self.0.checkpointer.lock();
        if let Some(key) = &submission.request_key
            && let Some((run, is_alike)) = checkpointer.store.requested(key, &spec)?
        {
            return if is_alike { Ok(run) } else { Err(Error::KeyTaken(run.0)) };
        }
        check_room(&checkpointer.store)?;
        let mut run = catch_panic(|| Run::new(Arc::new(spec), rand::random()))
            .map_err(Error::SearchPanicked)?;
        let (id, claim) = checkpointer.store.create(&mut run, submission)?;
        self.admit(checkpointer, id, run, claim);
        Ok(id)
    }

    /// The newest running or paused run that began from the same input, in whichever release.
    pub fn unfinished(&self, spec: &Spec) -> Result<Option<RunId>, Error> {
        let former = spec.formerly(self.registry());
        let found =
            former.iter().chain([spec]).map(|spec| self.read(|store| store.unfinished(spec)));
        Ok(found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().max())
    }

    /// Continues the runs that were running. Nothing is written until all of them have been read.
    pub(super) fn recover(&self) -> Result<(), Error> {
        let checkpointer = &mut *self.0.checkpointer.lock();
        let mut orphans = Vec::new();
        for (id, _) in
            checkpointer.store.states()?.into_iter().filter(|(_, state)| *state == State::Running)
        {
            let Some(claim) = checkpointer.store.claim(id)? else { continue };
            match self.restore(&checkpointer.store, id) {
                Err(error @ Error::Store(_)) => return Err(error),
                restored => orphans.push((id, claim, restored)),
            }
        }
        for (id, claim, restored) in orphans {
            let unchanged =
                |run: Run| refuse_other_pins(id, &run.info.pins, run.search.spec()).map(|()| run);
            match restored.and_then(unchanged) {
                Ok(run) => self.admit(checkpointer, id, run, claim),
                Err(reason) => {
                    let reason = match reason {
                        Error::BehaviourChanged(..) => format!(
                            "{reason}. Go back to the earlier release, or accept that with `archipel resume {id}`"
                        ),
                        _ => reason.to_string(),
                    };
                    tracing::warn!(run = id.0, "run paused: {reason}");
                    checkpointer.store.set_state(id, State::Paused, Some(reason), &claim)?;
                }
            }
        }
        Ok(())
    }

    /// Refuses a stored run that this release would not continue to the same result.
    pub fn check_pins(&self, id: RunId) -> Result<(), Error> {
        let StoredRun { spec, info, .. } = self.read(|store| store.checkpoint(id))?;
        refuse_other_pins(id, &info.pins, &*self.rebuild(id, spec)?)
    }

    pub(super) fn admit(&self, checkpointer: &mut Checkpointer, id: RunId, run: Run, claim: Lock) {
        tracing::info!(run = id.0, name = ?run.search.spec().name, generations = run.search.frontier().counts.generations, "run started");
        checkpointer.claims.insert(id, claim);
        self.with_engine(|engine, now| engine.add(id, run, now));
    }

    pub(super) fn restore(&self, store: &Store, id: RunId) -> Result<Run, Error> {
        let StoredRun { spec, info, search } = store.checkpoint(id)?;
        let search = Search::restore(self.rebuild(id, spec)?, search, store.islands(id)?);
        Ok(Run::restore(search.map_err(|error| Error::UnreadableState(id.0, error))?, info))
    }

    pub(super) fn rebuild(
        &self,
        id: RunId,
        StoredSpec { text, bundle }: StoredSpec,
    ) -> Result<Arc<Spec>, Error> {
        let source = Source::new(format!("the spec of run {id}"), &text);
        let spec = Spec::read(&source, &[], Files::bundled(bundle.into_live()), self.registry());
        Ok(Arc::new(spec.map_err(|error| Error::UnreadableSpec(id.0, error))?))
    }
}

fn refuse_other_pins(id: RunId, pins: &Pins, spec: &Spec) -> Result<(), Error> {
    let difference = pins.difference(&Pins::of(spec));
    difference.map_or(Ok(()), |difference| Err(Error::BehaviourChanged(id.0, difference)))
}

pub(super) fn check_room(store: &Store) -> Result<(), Error> {
    let open = store.states()?.iter().filter(|(_, state)| state.is_open()).count();
    if open < limits::OPEN_RUNS { Ok(()) } else { Err(Error::TooManyRuns) }
}
