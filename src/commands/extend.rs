//! `archipel extend`.

use archipel_proto::ExtendRunRequest;

use super::resume::Resume;
use crate::console::Context;
use crate::error::CommandError;
use crate::session::read_status;

#[derive(clap::Args)]
pub struct Extend {
    /// A change, such as stop.generations=200 or evaluation.episodes=32
    #[arg(long = "set", value_name = "KEY=VALUE", required = true)]
    changes: Vec<String>,
    #[command(flatten)]
    resume: Resume,
}

impl Extend {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let (mut session, signals) = self.resume.open(context).await?;
        let request =
            ExtendRunRequest { id: self.resume.job.target.run.clone(), overrides: self.changes };
        let reply = session.client.extend_run(request).await;
        let status = read_status(session.answer(reply)?.run)?;
        self.resume.carry_on(session, signals, status, context).await
    }
}
