//! A search with no coordinator round it, for the user's own loop.

use std::collections::HashMap;
use std::time::Instant;

use archipel_coordinator::dispatch::RunId;
use archipel_coordinator::engine::{Outlook, Run};
use archipel_core::program::Program;
use archipel_search::{PendingRound, Round};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::episodes::{Episodes, Reply};
use crate::spec::Spec;

/// A round's id, and a slot of it.
type Slot = (u64, u32);

#[pyclass(frozen, module = "archipel._engine")]
pub struct Search {
    program: Program,
    began: Instant,
    run: Mutex<Run>,
}

#[pymethods]
impl Search {
    #[new]
    fn new(spec: &Spec) -> PyResult<Self> {
        // The salt keeps the slots of two searches apart.
        let run = Run::new(spec.checked.clone(), rand::random()).into();
        Ok(Self { program: spec.program()?.clone(), began: Instant::now(), run })
    }

    /// Every episode that waits for its reply.
    fn ask(&self, py: Python) -> (Vec<Slot>, Episodes) {
        py.detach(|| {
            let rounds = self.advance(&mut self.run.lock());
            let open: Vec<(&Round, u32)> = rounds.iter().flat_map(unplayed).collect();
            let episodes = open
                .iter()
                .map(|(round, slot)| round.slot(*slot))
                .map(|(genome, episode)| (&genome[..], episode));
            (
                open.iter().map(|(round, slot)| (round.id, *slot)).collect(),
                Episodes::of(&self.program, episodes),
            )
        })
    }

    /// Takes all of them, or none if one slot does not wait for a reply. Says whether it did.
    fn tell(&self, py: Python, slots: Vec<Slot>, replies: Vec<Reply>) -> bool {
        py.detach(|| {
            let run = &mut *self.run.lock();
            let rounds = run.search.open_rounds();
            let mut owners: HashMap<_, _> = rounds
                .iter()
                .flat_map(unplayed)
                .map(|(round, slot)| ((round.id, slot), round.owner))
                .collect();
            let Some(owners) =
                slots.iter().map(|slot| owners.remove(slot)).collect::<Option<Vec<_>>>()
            else {
                return false;
            };
            for ((owner, (_, slot)), reply) in owners.into_iter().zip(slots).zip(replies) {
                run.search.handle_played(
                    owner,
                    [(slot, reply.read(&self.program).map_err(Box::new))].into_iter(),
                );
            }
            self.advance(run);
            true
        })
    }

    fn status(&self) -> String {
        let status = self.run.lock().snapshot(RunId(0), Outlook::default()).into_status();
        serde_json::to_string(&status).expect("a status is plain data")
    }
}

impl Search {
    fn advance(&self, run: &mut Run) -> Vec<PendingRound> {
        run.info.seconds = self.began.elapsed().as_secs_f64();
        while run.search.run_job(run.info.seconds) {}
        run.search.open_rounds()
    }
}

fn unplayed(pending: &PendingRound) -> impl Iterator<Item = (&Round, u32)> {
    (0..pending.round.slots())
        .filter(|&slot| !pending.played[slot as usize])
        .map(|slot| (&*pending.round, slot))
}
