//! `archipel status`.

use crate::console::Context;
use crate::error::CommandError;
use crate::session::{Target, read_spec, read_status};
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
        let found = session.get_run(&self.target.run).await?;
        if self.spec {
            return context.print(&read_spec(&found.spec)?, || found.spec);
        }
        let status = read_status(found.run)?;
        context.print(&status, || show::run(&status))
    }
}
