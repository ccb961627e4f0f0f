//! A search's computing, packed up so that any thread can do it.

use std::sync::Arc;

use archipel_core::spec::Spec;

use crate::island::{Call, Island, Reply};
use crate::run::finals::Finals;
use crate::run::known::Known;
use crate::run::result::Measurement;

/// It works on a copy, so the search keeps the state from before it, for checkpoints.
pub struct Job {
    pub(crate) spec: Arc<Spec>,
    pub(crate) input: Input,
}

pub(crate) enum Input {
    Island(Box<Island>, Arc<Known>, Call),
    Finals(Arc<Finals>),
}

/// For [`Search::handle_job`](crate::Search::handle_job).
pub struct FinishedJob(pub(crate) Output);

pub(crate) enum Output {
    Island(Box<Island>, Reply),
    Finals { before: Arc<Finals>, after: Arc<Finals>, measurement: Option<Box<Measurement>> },
}

impl Job {
    pub fn run(self) -> FinishedJob {
        FinishedJob(match self.input {
            Input::Island(mut island, known, call) => {
                let reply = island.call(&self.spec, &known, call);
                Output::Island(island, reply)
            }
            Input::Finals(before) => {
                let mut after = Finals::clone(&before);
                let measurement = after.close_round(&self.spec).map(Box::new);
                Output::Finals { before, after: after.into(), measurement }
            }
        })
    }
}
