//! Runs that go on from another, and runs whose program has changed.

use std::sync::Arc;

use archipel_core::episode::catch_panic;
use archipel_core::spec::{ProgramVersion, Spec};
use archipel_search::{Frontier, Inheritance};

use super::Coordinator;
use crate::dispatch::RunId;
use crate::engine::{Pins, Run};
use crate::status::State;
use crate::store::StoredRun;
use crate::{Control, Error};

impl Coordinator {
    /// The spec with what another run had learnt at its last checkpoint.
    pub fn with_prior_of(&self, run: RunId, spec: &Spec) -> Result<Spec, Error> {
        self.status(run)?;
        let (StoredRun { spec: old, search, .. }, islands) =
            self.read(|store| store.checkpoint_with_islands(run))?;
        let (old, frontier) = (self.rebuild(run, old)?, &search.frontier);
        let leader = frontier.leader.as_ref().ok_or(Error::NothingToValidate(run.0))?;
        let mut inheritance = self.recorded(run, &old, frontier)?;
        let stored = islands.into_iter().nth(leader.island as usize);
        let island =
            stored.map(|stored| stored.restore(old.group_of(leader.island as usize))).transpose();
        let island = island.map_err(|error| Error::UnreadableState(run.0, error.into()))?;
        let prior = catch_panic(|| {
            island.iter().for_each(|island| inheritance.take_island(island));
            inheritance.into_prior(leader, frontier, spec)
        });
        let prior = prior
            .map_err(Error::SearchPanicked)?
            .map_err(|error| error.within(&format!("--from {run}")))?;
        Ok(spec.with_prior(&prior, self.registry())?)
    }

    fn recorded(
        &self,
        run: RunId,
        spec: &Arc<Spec>,
        frontier: &Frontier,
    ) -> Result<Inheritance, Error> {
        let mut inheritance = Inheritance::new(spec.clone(), frontier);
        self.each_evaluations(run, |evaluations| Ok(inheritance.take_recorded(evaluations)))?;
        Ok(inheritance)
    }

    /// Continues a run with this version of its program, or of this binary's simulator.
    pub fn accept_changes(&self, run: RunId, version: ProgramVersion) -> Result<(), Error> {
        self.resume_with(run, version, Control::Change)
    }

    /// Continues a run with a program that is known to score the same.
    pub fn replace_program(&self, run: RunId, version: ProgramVersion) -> Result<(), Error> {
        self.resume_with(run, version, Control::Replace)
    }

    fn resume_with(
        &self,
        run: RunId,
        version: ProgramVersion,
        control: fn(ProgramVersion) -> Control,
    ) -> Result<(), Error> {
        let (spec, state) = (self.spec(run)?, self.status(run)?.state);
        let is_rebuilt =
            self.read(|store| store.info(run))?.pins.has_other_simulator(&Pins::of(&spec));
        if spec.program_version() == version && !is_rebuilt {
            return self.steer(run, &Control::Resume);
        }
        // A bad version must not leave the run paused.
        spec.with_program(&version, self.registry())?;
        if state == State::Running {
            match self.steer(run, &Control::Pause) {
                Err(Error::AlreadyEnded(..)) => {}
                paused => paused?,
            }
        }
        self.steer(run, &control(version))
    }

    /// For a stored run that this process has claimed.
    pub(super) fn change_program(
        &self,
        id: RunId,
        run: Run,
        version: &ProgramVersion,
    ) -> Result<Run, Error> {
        let spec = run.search.spec().with_program(version, self.registry())?;
        let recorded = self.recorded(id, run.search.spec(), run.search.frontier())?;
        catch_panic(|| run.with_changed_program(spec, recorded)).map_err(Error::SearchPanicked)
    }
}
