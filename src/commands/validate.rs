//! `archipel validate`.

use archipel_common::limits;
use archipel_proto::ValidateRunRequest;

use crate::console::{Context, tell};
use crate::fault::Fault;
use crate::options::Compute;
use crate::session::{Target, read_status};
use crate::show;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Validate {
    /// Held-out episodes to play [default: the spec's validation_episodes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::EPISODES)))]
    episodes: Option<u32>,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    target: Target,
}

impl Validate {
    pub async fn execute(self, context: &Context) -> Result<(), Fault> {
        let mut session = self.target.open_to_compute(&self.compute, &context.registry)?;
        let run = session.status(&self.target.run).await?;
        let mut signals = Signals::catch()?;
        tell(&format!("Validating the best of run {}.", run.run));
        run.notices.iter().for_each(|notice| tell(&format!("Note: {notice}")));
        let reply = tokio::select! {
            reply = session.client.validate_run(ValidateRunRequest { id: run.run, episodes: self.episodes.unwrap_or(0) }) => reply,
            _ = signals.next() => return Err(Fault::Interrupted(String::new())),
        };
        let status = read_status(session.answer(reply)?.run)?;
        context.print(&status, || show::run(&status))
    }
}
