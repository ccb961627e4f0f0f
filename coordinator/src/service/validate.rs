//! An honest score for a run's best so far. A guest run plays it, and the run itself never knows.

use archipel_core::limits;
use archipel_search::Search;

use super::{Coordinator, salt};
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::{Ledger, Run};
use crate::status::{State, Status};

/// A validation under way. Dropping it stops that.
pub struct Guest {
    coordinator: Coordinator,
    id: RunId,
    host: Status,
}

impl Coordinator {
    /// Without `episodes`, as many as the run's own validation has.
    pub fn validate(&self, run: RunId, episodes: Option<u32>) -> Result<Guest, Error> {
        if episodes.is_some_and(|episodes| episodes > limits::EPISODES) {
            return Err(Error::BadInput(format!(
                "a validation has at most the limit of {} episodes",
                limits::EPISODES
            )));
        }
        let host = self.status(run)?;
        let running = self.with_engine(|engine, _| {
            let search = &engine.runs().get(&run)?.search;
            Some((
                search.spec().clone(),
                search.core().clone(),
                engine.dispatch().known_good(run).cloned(),
            ))
        });
        let (spec, core, witness) = match running {
            Some(running) => running,
            None => {
                let stored = self.read(|store| store.checkpoint(run))?;
                (self.rebuild(run, stored.spec)?, stored.core, stored.ledger.witness)
            }
        };
        let episodes = episodes.unwrap_or(spec.evaluation.latest().validation_episodes);
        let ledger = Ledger { witness, ..Ledger::new(&spec) };
        let too_early = || {
            Error::Refused(format!(
                "run {run} has no best yet\n  help: wait for its first generation to end"
            ))
        };
        let guest = Run::restore(
            Search::validation(spec, core, episodes, salt()).ok_or_else(too_early)?,
            ledger,
        );
        let id = self.with_hub(|hub, now| {
            hub.guests_seen += 1;
            let id = RunId(RunId::FIRST_GUEST.0 + hub.guests_seen);
            hub.engine.add(id, guest, now);
            id
        });
        Ok(Guest { coordinator: self.clone(), id, host })
    }
}

impl Guest {
    /// Once it is over, the run's status with the validated genome as its best.
    pub fn result(&self) -> Option<Result<Status, Error>> {
        let snapshot = self.coordinator.with_engine(|engine, now| engine.snapshot(self.id, now))?;
        match snapshot.state {
            State::Running => None,
            State::Finished => {
                let Status { counts, digest, best, baselines, notices, .. } =
                    snapshot.into_status();
                Some(Ok(Status { counts, digest, best, baselines, notices, ..self.host.clone() }))
            }
            _ => Some(Err(Error::Failed(format!(
                "the validation failed: {}",
                snapshot.error.unwrap_or_default()
            )))),
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.coordinator.with_engine(|engine, now| engine.forget(self.id, now));
    }
}
