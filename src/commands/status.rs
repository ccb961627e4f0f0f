//! `archipel status`.

use archipel_core::input::Source;
use archipel_proto::GetRunRequest;

use crate::console::Context;
use crate::error::CommandError;
use crate::session::{Target, read_status};
use crate::show;

#[derive(clap::Args)]
pub struct Status {
    /// Prints the run's spec instead, with every default and every `extend` in it
    #[arg(long)]
    spec: bool,
    #[command(flatten)]
    target: Target,
}

impl Status {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let mut session = self.target.place.open(&context.registry)?;
        let reply = session
            .client
            .get_run(GetRunRequest { id: self.target.run, ..Default::default() })
            .await;
        let found = session.answer(reply)?;
        if self.spec {
            let document =
                Source::new("the run's spec", &found.spec).read_toml(|root| Ok(root.value))?;
            return context.print(&document, || found.spec);
        }
        let status = read_status(found.run)?;
        context.print(&status, || show::run(&status))
    }
}
