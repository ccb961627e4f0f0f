//! Bringing runs into the engine: new ones, and stored ones.

use std::sync::Arc;

use archipel_core::episode::catch_panic;
use archipel_core::input::{Files, Source};
use archipel_core::limits;
use archipel_core::spec::Spec;
use archipel_search::Search;

use super::keeper::Keeper;
use super::{Coordinator, salt};
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::{Pins, Run};
use crate::status::State;
use crate::store::{Lock, Origin, SavedSpec, Store, Stored};

impl Coordinator {
    /// Starts a run, which is in the store when this returns.
    pub fn submit(&self, spec: Spec, origin: &Origin) -> Result<RunId, Error> {
        let keeper = &mut *self.0.keeper.lock();
        if let Some(key) = &origin.request_key
            && let Some((run, is_alike)) = keeper.store.requested(key, &spec)?
        {
            let message = format!(
                "this key made run {run}, of another spec\n  help: use a new key for a new run"
            );
            return if is_alike { Ok(run) } else { Err(Error::BadInput(message)) };
        }
        check_room(&keeper.store)?;
        let panicked = |panic| Error::Failed(format!("the search panicked: {panic}"));
        let mut run = catch_panic(|| Run::new(Arc::new(spec), salt())).map_err(panicked)?;
        let (id, claim) = keeper.store.create(&mut run, origin)?;
        self.admit(keeper, id, run, claim);
        Ok(id)
    }

    /// Continues the runs that were running. Nothing is written until all of them have been read.
    pub(super) fn recover(&self) -> Result<(), Error> {
        let keeper = &mut *self.0.keeper.lock();
        let mut orphans = Vec::new();
        for (id, _) in
            keeper.store.states()?.into_iter().filter(|(_, state)| *state == State::Running)
        {
            let Some(claim) = keeper.store.claim(id)? else { continue };
            match self.restore(&keeper.store, id) {
                Err(error @ Error::Store(_)) => return Err(error),
                restored => orphans.push((id, claim, restored)),
            }
        }
        for (id, claim, restored) in orphans {
            let unchanged =
                |run: Run| check_pins(id, &run.ledger.pins, run.search.spec()).map(|()| run);
            match restored.and_then(unchanged) {
                Ok(run) => self.admit(keeper, id, run, claim),
                Err(reason) => {
                    tracing::warn!(run = id.0, "run paused: {reason}");
                    keeper.store.set_state(id, State::Paused, Some(reason.to_string()), &claim)?;
                }
            }
        }
        Ok(())
    }

    /// Refuses a stored run that this release would not continue to the same result.
    pub fn check_pins(&self, id: RunId) -> Result<(), Error> {
        let Stored { spec, ledger, .. } = self.read(|store| store.checkpoint(id))?;
        check_pins(id, &ledger.pins, &*self.rebuild(id, spec)?)
    }

    pub(super) fn admit(&self, keeper: &mut Keeper, id: RunId, run: Run, claim: Lock) {
        tracing::info!(run = id.0, name = ?run.search.spec().name, generations = run.search.frontier().counts.generations, "run started");
        keeper.claims.insert(id, claim);
        self.with_engine(|engine, now| engine.add(id, run, now));
    }

    pub(super) fn restore(&self, store: &Store, id: RunId) -> Result<Run, Error> {
        let Stored { spec, ledger, core } = store.checkpoint(id)?;
        let search = Search::restore(self.rebuild(id, spec)?, core, store.islands(id)?);
        let search = search.map_err(|error| {
            Error::Refused(format!("this release cannot continue run {id}: {error}"))
        })?;
        Ok(Run::restore(search, ledger))
    }

    pub(super) fn rebuild(
        &self,
        id: RunId,
        SavedSpec { text, bundle }: SavedSpec,
    ) -> Result<Arc<Spec>, Error> {
        let source = Source::new(format!("the spec of run {id}"), &text);
        let spec = Spec::read(&source, &[], Files::bundled(bundle), self.registry());
        Ok(Arc::new(spec.map_err(|error| {
            Error::Refused(format!("this program cannot read run {id}: {error}"))
        })?))
    }
}

fn check_pins(id: RunId, pins: &Pins, spec: &Spec) -> Result<(), Error> {
    let Some(difference) = pins.difference(&Pins::of(spec)) else { return Ok(()) };
    Err(Error::Refused(format!(
        "this release would not give the same result: {difference}\n  help: go back to the earlier release, or accept \
         that with `archipel resume {id}`"
    )))
}

pub(super) fn check_room(store: &Store) -> Result<(), Error> {
    if store.states()?.iter().filter(|(_, state)| state.is_open()).count() < limits::OPEN_RUNS {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "the limit of {} running and paused runs is reached\n  help: wait for some to finish, or cancel some",
        limits::OPEN_RUNS
    )))
}
