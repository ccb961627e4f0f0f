//! Pausing, resuming, cancelling, extending and removing a run, whichever process owns it.

use std::time::Duration;

use archipel_core::spec::Override;
use serde::{Deserialize, Serialize};

use super::Coordinator;
use super::keeper::Keeper;
use super::load::check_room;
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::Pins;
use crate::status::State;
use crate::store::Lock;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Pause,
    Resume,
    Cancel,
    /// Each as `KEY=VALUE`.
    Extend(Vec<String>),
    Remove,
}

impl Order {
    fn changes(&self) -> Result<Vec<Override>, Error> {
        let Self::Extend(changes) = self else { return Ok(Vec::new()) };
        Ok(changes.iter().map(|change| change.parse()).collect::<Result<_, _>>()?)
    }
}

impl Coordinator {
    /// Its effect is in the store when this returns.
    pub fn steer(&self, run: RunId, order: &Order) -> Result<(), Error> {
        loop {
            let obeyed = self.obey(&mut self.0.keeper.lock(), run, order)?;
            if obeyed.is_some() || self.ask_owner(run, order)?.is_some() {
                return Ok(());
            }
        }
    }

    /// `None` if another process owns the run.
    pub(super) fn obey(
        &self,
        keeper: &mut Keeper,
        run: RunId,
        order: &Order,
    ) -> Result<Option<()>, Error> {
        if keeper.claims.contains_key(&run) {
            let obeyed = self.obey_running(run, order)?;
            if obeyed.is_some() {
                return self.checkpoint(keeper).map(Some).map_err(unstored);
            }
            self.checkpoint(keeper)?;
        }
        let state = |keeper: &Keeper| {
            Ok::<_, Error>(keeper.store.status(run)?.ok_or(Error::no_run(run))?.state)
        };
        state(keeper)?;
        let Some(claim) = keeper.store.claim(run)? else { return Ok(None) };
        // Only under the claim is the state settled.
        self.obey_stored(keeper, run, state(keeper)?, order, claim).map(Some)
    }

    /// `None` if the run has just ended.
    fn obey_running(&self, run: RunId, order: &Order) -> Result<Option<()>, Error> {
        let changes = order.changes()?;
        self.with_engine(|engine, now| {
            if !engine.runs().get(&run).is_some_and(|run| run.is_running()) {
                return Ok(None);
            }
            match order {
                Order::Pause => engine.end(run, State::Paused, None, now),
                Order::Cancel => engine.end(run, State::Cancelled, None, now),
                Order::Resume => {}
                Order::Extend(_) => engine.extend(run, &changes, self.registry(), now)?,
                Order::Remove => {
                    return Err(Error::Refused(format!(
                        "run {run} is running\n  help: end it first with `archipel cancel {run}`"
                    )));
                }
            }
            Ok(Some(()))
        })
    }

    fn obey_stored(
        &self,
        keeper: &mut Keeper,
        id: RunId,
        state: State,
        order: &Order,
        claim: Lock,
    ) -> Result<(), Error> {
        match (order, state) {
            (Order::Remove, _) => keeper.store.remove(id, claim)?,
            (Order::Pause, State::Paused)
            | (Order::Cancel, State::Cancelled)
            | (Order::Resume, State::Finished) => {}
            (Order::Pause, State::Running) => {
                keeper.store.set_state(id, State::Paused, None, &claim)?
            }
            (Order::Cancel, State::Running | State::Paused) => {
                keeper.store.set_state(id, State::Cancelled, None, &claim)?
            }
            (Order::Pause | Order::Cancel, _) => {
                return Err(Error::Refused(format!(
                    "run {id} has already ended: its state is `{}`",
                    state.name()
                )));
            }
            (Order::Resume | Order::Extend(_), _) => {
                if !state.is_open() {
                    check_room(&keeper.store)?;
                }
                let mut run = self.restore(&keeper.store, id)?;
                if matches!(order, Order::Extend(_)) {
                    run.extend(&order.changes()?, self.registry())?;
                }
                run.revive(Pins::of(run.search.spec()));
                self.admit(keeper, id, run, claim);
                self.checkpoint(keeper).map_err(unstored)?;
            }
        }
        Ok(())
    }

    /// `None` if the owner let go of the run without answering.
    fn ask_owner(&self, run: RunId, order: &Order) -> Result<Option<()>, Error> {
        const POLL: Duration = Duration::from_millis(20);
        const PATIENCE: Duration = Duration::from_secs(60);
        let store = self.0.reader.lock().reader()?;
        let request = store.post(run, order)?;
        let asked = std::time::Instant::now();
        let answer = loop {
            std::thread::sleep(POLL);
            let is_owned = store.is_claimed(run);
            match store.answer_to::<Result<(), Error>>(request)? {
                Some(answer) => break answer.map(Some),
                None if !is_owned => break Ok(None),
                None if asked.elapsed() < PATIENCE => {}
                None => {
                    break Err(Error::Store(format!(
                        "the process that has run {run} does not answer: is it suspended?"
                    )));
                }
            }
        };
        store.withdraw(request)?;
        answer
    }
}

fn unstored(error: Error) -> Error {
    Error::Store(format!("the order is accepted, and takes effect once it can be stored: {error}"))
}
