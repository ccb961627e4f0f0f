//! `archipel validate`.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use archipel_coordinator::dispatch::no_worker;
use archipel_core::limits;
use archipel_proto::{ListWorkersRequest, ValidateRunRequest};

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::session::{Client, Job, read_status};
use crate::show;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Validate {
    /// Held-out episodes to play [default: the spec's validation_episodes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::EPISODES)))]
    episodes: Option<u32>,
    #[command(flatten)]
    job: Job,
}

impl Validate {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let mut session = self.job.open(false, &context.registry)?;
        let run = session.status(&self.job.target.run).await?;
        let mut signals = Signals::catch()?;
        tell(&format!("Validating the best of run {}.", run.run));
        let onlooker = session.client.clone();
        let reply = tokio::select! {
            reply = session.client.validate_run(ValidateRunRequest { id: run.run, episodes: self.episodes.unwrap_or(0) }) => reply,
            never = explain_waits(onlooker) => match never {},
            _ = signals.next() => return Err(CommandError::Interrupted(String::new())),
        };
        let status = read_status(session.answer(reply)?.run)?;
        context.print(&status, || show::run(&status))
    }
}

/// A validation has no status of its own, so the workers are asked why it waits.
async fn explain_waits(mut client: Client) -> Infallible {
    let mut told = BTreeSet::new();
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let Ok(reply) = client.list_workers(ListWorkersRequest {}).await else { continue };
        let workers = reply.into_inner().workers;
        let nobody = workers.is_empty().then(|| no_worker().text);
        let refusals = workers
            .into_iter()
            .flat_map(|worker| worker.notices)
            .map(|notice| format!("a worker gets no work from {notice}"));
        for notice in refusals.chain(nobody).filter(|notice| told.insert(notice.clone())) {
            tell(&format!("Note: {notice}"));
        }
    }
}
