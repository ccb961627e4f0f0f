//! `archipel pause` and `archipel cancel`.

use archipel_proto::Steering;

use crate::console::Context;
use crate::error::CommandError;
use crate::session::{Target, read_status};
use crate::show::count;

pub async fn execute(
    target: Target,
    steering: Steering,
    context: &Context,
) -> Result<(), CommandError> {
    let mut session = target.place.open(&context.registry)?;
    let reply = session.steer(target.run, steering, None).await;
    let status = read_status(reply.map_err(|status| session.explain(status))?)?;
    context.print(&status, || {
        format!(
            "Run {} is {} at generation {}.",
            status.run,
            status.state.name(),
            count(status.counts.generations)
        )
    })
}
