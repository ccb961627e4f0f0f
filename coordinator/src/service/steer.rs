//! Pausing, resuming, cancelling, extending and removing a run, whichever process owns it.

use std::time::Duration;

use archipel_search::most_memory;

use super::Coordinator;
use super::checkpointer::Checkpointer;
use super::load::{check_room, restore};
use crate::dispatch::RunId;
use crate::status::State;
use crate::store::{Lock, Refusal};
use crate::{Class, Control, Error};

impl Coordinator {
    /// Its effect is in the store when this returns.
    pub fn steer(&self, run: RunId, control: &Control) -> Result<(), Error> {
        loop {
            let done = self.carry_out(&mut self.0.checkpointer.lock(), run, control)?;
            if done.is_some() || self.ask_owner(run, control)?.is_some() {
                return if matches!(control, Control::Remove) {
                    self.prune_programs()
                } else {
                    Ok(())
                };
            }
        }
    }

    /// `None` if another process owns the run.
    pub(super) fn carry_out(
        &self,
        checkpointer: &mut Checkpointer,
        run: RunId,
        control: &Control,
    ) -> Result<Option<()>, Error> {
        if checkpointer.claims.contains_key(&run) {
            // A run that is held shows as paused, and can be removed like any such.
            let is_removed = matches!(control, Control::Remove) && self.is_held(run);
            let is_done = !is_removed && self.carry_out_on_running(run, control)?.is_some();
            match self.checkpoint_for(checkpointer, run) {
                Ok(()) if is_done => return Ok(Some(())),
                Ok(()) => {}
                Err(_) if self.end_without_changes(checkpointer, run, control) => {
                    return Ok(Some(()));
                }
                Err(error) if is_done => return Err(Error::NotYetStored(error)),
                Err(error) => return Err(error.into()),
            }
        }
        let state = |checkpointer: &Checkpointer| {
            Ok::<_, Error>(checkpointer.store.status(run)?.ok_or(Error::no_run(run))?.state)
        };
        // No lock is made for a run that is not there.
        state(checkpointer)?;
        // Its owner may be holding it, so even a `remove` is for that process to refuse.
        let Some(claim) = checkpointer.store.claim(run)? else {
            let is_ours = checkpointer.claims.contains_key(&run);
            return if is_ours { Err(Error::StillRunning(run.0)) } else { Ok(None) };
        };
        // Only under the claim is the state settled.
        self.carry_out_on_stored(checkpointer, run, state(checkpointer)?, control, claim).map(Some)
    }

    /// Cancels or removes a run whose changes cannot be stored, and says whether that worked. It
    /// stays as of its last checkpoint.
    fn end_without_changes(
        &self,
        checkpointer: &mut Checkpointer,
        run: RunId,
        control: &Control,
    ) -> bool {
        let Checkpointer { store, claims, loss: None, .. } = checkpointer else { return false };
        let is_done = match (control, claims.get(&run)) {
            (Control::Cancel, Some(claim)) => {
                store.set_state(run, State::Cancelled, None, &claim.lock).is_ok()
            }
            (Control::Remove, Some(claim)) => store.remove(run, &claim.lock).is_ok(),
            _ => false,
        };
        if is_done {
            self.let_go(checkpointer, run);
        }
        is_done
    }

    /// `None` if the run has just ended.
    fn carry_out_on_running(&self, run: RunId, control: &Control) -> Result<Option<()>, Error> {
        let (changes, spare) = (control.changes()?, self.spare_memory());
        self.with_engine(|engine, now| {
            let Some(running) = engine.runs().get(&run).filter(|run| run.is_running()) else {
                return Ok(None);
            };
            match control {
                Control::Pause => engine.end(run, State::Paused, None, now),
                Control::Cancel => engine.end(run, State::Cancelled, None, now),
                Control::Resume => {}
                Control::Change(version) | Control::Replace(version)
                    if *version == running.search.spec().program_version() => {}
                Control::Extend(_) => engine.extend(run, &changes, self.registry(), spare, now)?,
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
        match (control, state) {
            (Control::Remove, _) => checkpointer.store.remove(id, &claim)?,
            (Control::Pause, State::Paused)
            | (Control::Cancel, State::Cancelled)
            | (Control::Resume, State::Finished) => {}
            (Control::Pause, State::Running) => {
                checkpointer.store.set_state(id, State::Paused, None, &claim)?
            }
            (Control::Cancel, State::Running | State::Paused) => {
                checkpointer.store.set_state(id, State::Cancelled, None, &claim)?
            }
            (Control::Pause | Control::Cancel, _) => {
                return Err(Error::AlreadyEnded(id.0, state));
            }
            (
                Control::Resume | Control::Extend(_) | Control::Change(_) | Control::Replace(_),
                _,
            ) => {
                if !state.is_open() {
                    check_room(&checkpointer.store)?;
                }
                let spec = self.rebuild(id, checkpointer.store.spec(id)?)?;
                // A script that moves its study to a cluster sends the function along.
                let is_stranded = spec.needs_its_script()
                    && matches!(control, Control::Resume | Control::Extend(_));
                if is_stranded && !self.with_engine(|engine, _| engine.is_alone) {
                    return Err(Error::NeedsItsScript(id.0));
                }
                let memory = most_memory(&spec);
                self.check_memory(memory, 0)?;
                let mut run = restore(&checkpointer.store, id, spec)?;
                if matches!(control, Control::Extend(_)) {
                    run.extend(
                        &control.changes()?,
                        self.registry(),
                        self.spare_memory().saturating_sub(memory),
                    )?;
                }
                let run = self.continue_with(id, run, control)?;
                self.admit(checkpointer, id, run, claim, None)?;
                self.checkpoint_for(checkpointer, id).map_err(Error::NotYetStored)?;
            }
        }
        Ok(())
    }

    /// `None` if the owner let go of the run without answering.
    fn ask_owner(&self, run: RunId, control: &Control) -> Result<Option<()>, Error> {
        const POLL: Duration = Duration::from_millis(20);
        const PATIENCE: Duration = Duration::from_secs(60);
        let store = self.0.reader.lock().reader()?;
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
