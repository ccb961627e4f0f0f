//! Pausing, resuming, cancelling, extending and removing a run, whichever process owns it.

use std::time::Duration;

use archipel_core::stored::Form;

use super::Coordinator;
use super::checkpointer::Checkpointer;
use super::load::check_room;
use crate::dispatch::RunId;
use crate::engine::Pins;
use crate::status::State;
use crate::store::Lock;
use crate::{Control, Error};

impl Coordinator {
    /// Its effect is in the store when this returns.
    pub fn steer(&self, run: RunId, control: &Control) -> Result<(), Error> {
        loop {
            let done = self.carry_out(&mut self.0.checkpointer.lock(), run, control)?;
            if done.is_some() || self.ask_owner(run, control)?.is_some() {
                return Ok(());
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
            let done = self.carry_out_on_running(run, control)?;
            if done.is_some() {
                return self.checkpoint(checkpointer).map(Some).map_err(Error::NotYetStored);
            }
            self.checkpoint(checkpointer)?;
        }
        let state = |checkpointer: &Checkpointer| {
            Ok::<_, Error>(checkpointer.store.status(run)?.ok_or(Error::no_run(run))?.state)
        };
        let is_running = state(checkpointer)? == State::Running;
        let Some(claim) = checkpointer.store.claim(run)? else {
            let is_refused = is_running && matches!(control, Control::Remove);
            return if is_refused { Err(Error::StillRunning(run.0)) } else { Ok(None) };
        };
        // Only under the claim is the state settled.
        self.carry_out_on_stored(checkpointer, run, state(checkpointer)?, control, claim).map(Some)
    }

    /// `None` if the run has just ended.
    fn carry_out_on_running(&self, run: RunId, control: &Control) -> Result<Option<()>, Error> {
        let changes = control.changes()?;
        self.with_engine(|engine, now| {
            if !engine.runs().get(&run).is_some_and(|run| run.is_running()) {
                return Ok(None);
            }
            match control {
                Control::Pause => engine.end(run, State::Paused, None, now),
                Control::Cancel => engine.end(run, State::Cancelled, None, now),
                Control::Resume => {}
                Control::Extend(_) => engine.extend(run, &changes, self.registry(), now)?,
                Control::Remove => return Err(Error::StillRunning(run.0)),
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
            (Control::Remove, _) => checkpointer.store.remove(id, claim)?,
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
            (Control::Resume | Control::Extend(_), _) => {
                if !state.is_open() {
                    check_room(&checkpointer.store)?;
                }
                let mut run = self.restore(&checkpointer.store, id)?;
                if matches!(control, Control::Extend(_)) {
                    run.extend(&control.changes()?, self.registry())?;
                }
                run.resume(Pins::of(run.search.spec()));
                self.admit(checkpointer, id, run, claim);
                self.checkpoint(checkpointer).map_err(Error::NotYetStored)?;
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
                Some(answer) => break answer.map(Some).map_err(Form::into_live),
                None if !is_owned => break Ok(None),
                None if asked.elapsed() < PATIENCE => {}
                None => break Err(Error::OwnerSilent(run.0)),
            }
        };
        store.withdraw(request)?;
        answer
    }
}
