//! `archipel serve`.

use archipel_coordinator::store::Intent;
use archipel_worker::Capabilities;

use crate::console::{Context, print_json};
use crate::error::CommandError;
use crate::network::Network;
use crate::notify::NotifyFlag;
use crate::options::{Compute, Labels, StoreFolder};
use crate::session::Local;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    store: StoreFolder,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    notify: NotifyFlag,
    #[command(flatten)]
    network: Network,
}

impl Serve {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let (listeners, offers) =
            (self.network.check(true)?, self.compute.offers(&context.registry)?);
        let threads = self.compute.threads.asked.unwrap_or(0);
        if threads == 0 && !offers.is_empty() {
            return Err(CommandError::input(
                "without compute threads an --offer does nothing",
                "add --threads N, or offer it on a worker",
            ));
        }
        let mut signals = Signals::catch()?;
        let options = self.network.options(&self.store, Intent::Serve);
        let mut local = Local::open(options, &context.registry)?;
        let addresses = local.serve(listeners, &self.notify, self.network.lease)?;
        local.compute(
            threads,
            Capabilities { labels: Some(self.labels.labels), ..local.alone_with(offers) },
        )?;
        if context.json {
            print_json(&addresses)?;
        }
        let ending = signals.next().await;
        local.close()?;
        tracing::info!("saved and stopped");
        ending
    }
}
