//! `archipel resume`.

use archipel_coordinator::status::{State, Status};
use archipel_proto::{SteerRunRequest, Steering};

use crate::console::Context;
use crate::error::CommandError;
use crate::follow::Follow;
use crate::options::Compute;
use crate::session::{Link, Session, Target, read_status};
use crate::show;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Resume {
    /// With a coordinator, follows the run to its result. Without one, this process computes it
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    pub target: Target,
}

impl Resume {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let (mut session, signals) = self.open(context)?;
        let reply = session
            .client
            .steer_run(SteerRunRequest {
                id: self.target.run.clone(),
                steering: Steering::Resume.into(),
            })
            .await;
        let status = read_status(session.answer(reply)?.run)?;
        self.carry_on(session, signals, status, context).await
    }

    /// Signals are caught before a run can start here, and not before a call that might hang.
    pub fn open(&self, context: &Context) -> Result<(Session, Option<Signals>), CommandError> {
        let session = self.target.open_to_compute(&self.compute, true, &context.registry)?;
        let signals = matches!(session.link, Link::Local(_)).then(Signals::catch).transpose()?;
        Ok((session, signals))
    }

    pub async fn carry_on(
        &self,
        session: Session,
        signals: Option<Signals>,
        status: Status,
        context: &Context,
    ) -> Result<(), CommandError> {
        let is_driving = match &session.link {
            Link::Local(local) => {
                local.coordinator.owns(status.run.parse()?) || status.state != State::Running
            }
            Link::Remote(_) if self.wait => false,
            Link::Remote(_) => return context.print(&status, || show::run(&status)),
        };
        let signals = signals.map_or_else(Signals::catch, Ok)?;
        Follow { session, signals, runs: vec![(&status).into()], is_list: false, is_driving }
            .until_the_end(context)
            .await
    }
}
