//! `archipel resume`.

use archipel_coordinator::status::{State, Status};
use archipel_core::spec::ProgramVersion;
use archipel_proto::{ChangedProgram, Steering};
use archipel_worker::evaluator::{Offer, OfferError, ProcessPool, choose};

use crate::changes::{PresentProgram, present_program};
use crate::console::Context;
use crate::error::CommandError;
use crate::follow::Follow;
use crate::programs::upload;
use crate::session::{Job, Session, read_json, read_status};
use crate::show;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Resume {
    /// With a coordinator, follows the run to its result. Without one, this process computes it
    #[arg(long)]
    wait: bool,
    /// Goes on even though the program has been edited. The run is then not reproducible
    #[arg(long)]
    accept_changes: bool,
    #[command(flatten)]
    pub job: Job,
}

impl Resume {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let (mut session, signals) = self.open(context).await?;
        let status = self.steer(&mut session, None).await?;
        self.carry_on(session, signals, status, context).await
    }

    async fn steer(
        &self,
        session: &mut Session,
        changed_program: Option<ChangedProgram>,
    ) -> Result<Status, CommandError> {
        let reply =
            session.steer(self.job.target.run.clone(), Steering::Resume, changed_program).await;
        read_status(reply.map_err(|status| session.explain(status))?)
    }

    /// Signals are caught before a run can start here, and not before a call that might hang.
    pub async fn open(
        &self,
        context: &Context,
    ) -> Result<(Session, Option<Signals>), CommandError> {
        let (Job { compute, target, .. }, registry) = (&self.job, &context.registry);
        let catch = |session: &Session| session.here().map(|_| Signals::catch()).transpose();
        if !self.accept_changes {
            let session = self.job.open(true, registry)?;
            return catch(&session).map(|signals| (session, signals));
        }
        let mut session = target.place.open(registry)?;
        let PresentProgram { changed, command } =
            present_program(&mut session, &target.run, compute, registry).await?;
        if let Some(local) = session.here_mut() {
            let offers: Vec<_> = command
                .iter()
                .filter_map(|(problem, folder)| Offer::new(problem, folder))
                .collect();
            let run = local.queries().find_run(&target.run)?;
            let version =
                ProgramVersion::new(&read_json(&changed.problem)?, changed.hashes.clone());
            let spec = local.queries().spec(run)?.with_program(&version, registry)?;
            // Before the run is changed for good.
            if let Some(program) = spec.problem.program() {
                choose(&offers, program, &ProcessPool::new(1)).map_err(|error| {
                    let help = match error {
                        OfferError::NotOffered { .. } => "add --offer SPEC to this command".into(),
                        _ => format!("only the program may change in a run: start a new one with `--from {run}`"),
                    };
                    CommandError::input(format!("run {run} cannot be computed here: {}", error.reason()), help)
                })?;
            }
            local.compute(compute.threads.at_least_one()?, local.alone_with(offers))?;
        }
        if let Some((problem, folder)) = &command {
            upload(&mut session, problem, folder).await?;
        }
        let signals = catch(&session)?;
        self.steer(&mut session, Some(changed)).await?;
        Ok((session, signals))
    }

    pub async fn carry_on(
        &self,
        session: Session,
        signals: Option<Signals>,
        status: Status,
        context: &Context,
    ) -> Result<(), CommandError> {
        let is_driving = match session.here() {
            Some(local) => {
                local.cluster().owns(status.run.parse()?) || status.state != State::Running
            }
            None if self.wait => false,
            None => return context.print(&status, || show::run(&status)),
        };
        let signals = signals.map_or_else(Signals::catch, Ok)?;
        Follow { session, signals, runs: vec![(&status).into()], is_list: false, is_driving }
            .until_the_end(context)
            .await
    }
}
