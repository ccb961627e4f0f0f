//! `archipel worker`.

use archipel_worker::{Capabilities, Pool, work_for};

use crate::console::Context;
use crate::error::CommandError;
use crate::options::{Compute, Remote};
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    compute: Compute,
    /// What `archipel workers` calls it [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
}

impl Worker {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let (dialer, threads) = (self.remote.dialer()?, self.compute.threads.at_least_one()?);
        let abilities = Capabilities {
            registry: context.registry.clone(),
            offers: self.compute.offers(&context.registry)?,
        };
        let name = self.name.unwrap_or_else(|| {
            format!(
                "{}/{}",
                rustix::system::uname().nodename().to_string_lossy(),
                std::process::id()
            )
        });
        let (mut signals, mut ending) = (Signals::catch()?, Ok(()));
        tracing::info!(?name, threads, "worker started");
        let shutdown = async { ending = signals.next().await };
        work_for(&dialer, &name, Pool::new(threads, abilities), shutdown).await?;
        ending
    }
}
