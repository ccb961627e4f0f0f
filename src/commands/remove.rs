//! `archipel remove`.

use archipel_proto::RemoveRunRequest;
use serde_json::json;

use crate::console::Context;
use crate::error::CommandError;
use crate::session::Target;

pub async fn execute(Target { run, place }: Target, context: &Context) -> Result<(), CommandError> {
    let mut session = place.open(&context.registry)?;
    let reply = session.client.remove_run(RemoveRunRequest { id: run.clone() }).await;
    session.answer(reply)?;
    context.print(&json!({ "run": run, "removed": true }), || format!("Run {run} is removed."))
}
