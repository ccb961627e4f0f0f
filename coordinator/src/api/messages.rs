//! A run's status, as the API's message.

use archipel_core::notice::Notice;
use archipel_proto::{self as proto, RunState};

use crate::dispatch::RunId;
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
