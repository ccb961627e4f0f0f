//! A run's status and a worker's figures, as the API's messages.

use archipel_core::notice::Notice;
use archipel_proto::{self as proto, RunState, Worker};

use crate::dispatch::{RunId, WorkerView};
use crate::status::{State, Status};
use crate::{Coordinator, Error};

pub fn describe(coordinator: &Coordinator, run: RunId) -> Result<Option<proto::Run>, Error> {
    Ok(Some(coordinator.queries.status(run)?.into()))
}

impl From<Status> for proto::Run {
    fn from(status: Status) -> Self {
        let state = match status.state {
            State::Running => RunState::Running,
            State::Paused => RunState::Paused,
            State::Finished => RunState::Finished,
            State::Cancelled => RunState::Cancelled,
            State::Failed => RunState::Failed,
        };
        Self {
            json: serde_json::to_string(&status).expect("a status is plain data"),
            score: status.score(),
            state: state.into(),
            generations: status.counts.generations,
            evaluations: status.counts.evaluations,
            id: status.run,
            identity: status.identity,
            name: status.name,
            digest: status.digest,
            notices: status.notice_details.into_iter().map(written).collect(),
            error: status.error_details.map(written),
        }
    }
}

fn written(Notice { kind, statement, text, fields }: Notice) -> proto::Notice {
    let fields = serde_json::Value::from(fields).to_string();
    proto::Notice { kind: kind.name(), statement, text, fields }
}

/// The two have the same fields.
macro_rules! convert {
    ($from:ident => $to:ident) => {
        impl From<$from> for $to {
            fn from(worker: $from) -> Self {
                Self {
                    id: worker.id,
                    name: worker.name,
                    release: worker.release,
                    threads: worker.threads,
                    busy_threads: worker.busy_threads,
                    busy: worker.busy,
                    episodes: worker.episodes,
                    steps_per_second: worker.steps_per_second,
                    silent_seconds: worker.silent_seconds,
                    notices: worker.notices,
                    offers: worker.offers,
                    labels: worker.labels,
                    runs_submitted: worker.runs_submitted,
                }
            }
        }
    };
}

convert!(WorkerView => Worker);
convert!(Worker => WorkerView);
