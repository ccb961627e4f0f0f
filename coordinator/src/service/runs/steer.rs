//! Pausing, resuming, cancelling, extending and removing a run, whichever process owns it.

use std::time::Duration;

use archipel_search::most_memory;

use super::{Checkpointer, Runs, check_room, restore};
use crate::dispatch::RunId;
use crate::status::State;
use crate::store::{Lock, Refusal};
use crate::{Class, Control, Error};

impl Runs {
    /// Its effect is in the store when this returns.
    pub fn steer(&self, run: RunId, control: &Control) -> Result<(), Error> {
        loop {
            let done = self.carry_out(&mut self.checkpointer.lock(), run, control)?;
            if done.is_some() || self.ask_owner(run, control)?.is_some() {
                return if matches!(control, Control::Remove) {
                    self.queries.prune_programs()
                } else {
                    Ok(())
                };
            }
        }
    }

    /// `None` if another process owns the run.
    pub(in crate::service) fn carry_out(
        &self,
        checkpointer: &mut Checkpointer,
        run: RunId,
        control: &Control,
    ) -> Result<Option<()>, Error> {
        if checkpointer.has_claim(run) {
            // A run that is held shows as paused, and can be removed like any such.
            let is_removed = matches!(control, Control::Remove) && self.cluster.is_held(run);
            let is_done = !is_removed && self.carry_out_on_running(run, control)?.is_some();
            match checkpointer.checkpoint_for(run) {
                Ok(()) if is_done => return Ok(Some(())),
                Ok(()) => {}
                Err(_) if checkpointer.end_without_changes(run, control) => {
                    return Ok(Some(()));
                }
                Err(error) if is_done => return Err(Error::NotYetStored(error)),
                Err(error) => return Err(error.into()),
            }
        }
        let state = |checkpointer: &mut Checkpointer| {
            Ok::<_, Error>(checkpointer.store().status(run)?.ok_or(Error::no_run(run))?.state)
        };
        // No lock is made for a run that is not there.
        state(checkpointer)?;
        // Its owner may be holding it, so even a `remove` is for that process to refuse.
        let Some(claim) = checkpointer.store().claim(run)? else {
            let is_ours = checkpointer.has_claim(run);
            return if is_ours { Err(Error::StillRunning(run.0)) } else { Ok(None) };
        };
        // Only under the claim is the state settled.
        let state = state(checkpointer)?;
        self.carry_out_on_stored(checkpointer, run, state, control, claim).map(Some)
    }

    /// `None` if the run has just ended.
    fn carry_out_on_running(&self, run: RunId, control: &Control) -> Result<Option<()>, Error> {
        let (changes, spare) = (control.changes()?, self.cluster.spare_memory());
        self.cluster.with_engine(|engine, now| {
            let Some(running) = engine.runs().get(&run).filter(|run| run.is_running()) else {
                return Ok(None);
            };
            match control {
                Control::Pause => engine.end(run, State::Paused, None, now),
                Control::Cancel => engine.end(run, State::Cancelled, None, now),
                Control::Resume => {}
                Control::Change(version) | Control::Replace(version)
                    if *version == running.search.spec().program_version() => {}
                Control::Extend(_) => {
                    engine.extend(run, &changes, self.queries.registry(), spare, now)?
                }
                Control::Remove | Control::Change(_) | Control::Replace(_) => {
                    return Err(Error::StillRunning(run.0));
                }
            }
            Ok(Some(()))
        })
    }

    fn carry_out_on_stored(
        &self,
        checkpointer: &mut Checkpointer,
        id: RunId,
        state: State,
        control: &Control,
        claim: Lock,
    ) -> Result<(), Error> {
        let (store, registry) = (checkpointer.store(), self.queries.registry());
        match (control, state) {
            (Control::Remove, _) => store.remove(id, &claim)?,
            (Control::Pause, State::Paused)
            | (Control::Cancel, State::Cancelled)
            | (Control::Resume, State::Finished) => {}
            (Control::Pause, State::Running) => store.set_state(id, State::Paused, None, &claim)?,
            (Control::Cancel, State::Running | State::Paused) => {
                store.set_state(id, State::Cancelled, None, &claim)?
            }
            (Control::Pause | Control::Cancel, _) => {
                return Err(Error::AlreadyEnded(id.0, state));
            }
            (
                Control::Resume | Control::Extend(_) | Control::Change(_) | Control::Replace(_),
                _,
            ) => {
                if !state.is_open() {
                    check_room(store)?;
                }
                let spec = self.queries.rebuild(id, store.spec(id)?)?;
                // A script that moves its study to a cluster sends the function along.
                let is_stranded = spec.needs_its_script()
                    && matches!(control, Control::Resume | Control::Extend(_));
                if is_stranded && !self.cluster.with_engine(|engine, _| engine.is_alone) {
                    return Err(Error::NeedsItsScript(id.0));
                }
                let memory = most_memory(&spec);
                self.cluster.check_memory(memory, 0)?;
                let mut run = restore(store, id, spec)?;
                if matches!(control, Control::Extend(_)) {
                    let spare = self.cluster.spare_memory().saturating_sub(memory);
                    run.extend(&control.changes()?, registry, spare)?;
                }
                let run = self.continue_with(id, run, control)?;
                checkpointer.admit(id, run, claim, None)?;
                checkpointer.checkpoint_for(id).map_err(Error::NotYetStored)?;
            }
        }
        Ok(())
    }

    /// `None` if the owner let go of the run without answering.
    fn ask_owner(&self, run: RunId, control: &Control) -> Result<Option<()>, Error> {
        const POLL: Duration = Duration::from_millis(20);
        const PATIENCE: Duration = Duration::from_secs(60);
        let store = self.queries.reader().reader()?;
        let request = store.request(run, control)?;
        let asked = std::time::Instant::now();
        let answer = loop {
            std::thread::sleep(POLL);
            let is_owned = store.is_claimed(run);
            match store.answer_to(request)? {
                Some(Err(Refusal { class: Class::Refused, .. }))
                    if matches!(control, Control::Remove) =>
                {
                    break Err(Error::StillRunning(run.0));
                }
                Some(answer) => {
                    break answer
                        .map(Some)
                        .map_err(|refusal| Error::FromOwner(refusal.class, refusal.message));
                }
                // The request has gone with its run.
                None if matches!(control, Control::Remove) && !store.has(run)? => {
                    break Ok(Some(()));
                }
                None if !is_owned => break Ok(None),
                None if asked.elapsed() < PATIENCE => {}
                None => break Err(Error::OwnerSilent(run.0)),
            }
        };
        store.withdraw(request)?;
        answer
    }
}
