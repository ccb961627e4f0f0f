//! `archipel verify`.

use archipel_proto::{VerifyRunRequest, VerifyRunResponse};
use serde_json::json;

use crate::console::Context;
use crate::error::CommandError;
use crate::session::Target;
use crate::show::counted;

pub async fn execute(Target { run, place }: Target, context: &Context) -> Result<(), CommandError> {
    let mut session = place.open(&context.registry)?;
    let reply = session.client.verify_run(VerifyRunRequest { id: run.clone() }).await;
    let VerifyRunResponse { generations, digest } = session.answer(reply)?;
    context.print(&json!({ "run": run, "generations": generations, "digest": digest }), || {
        format!(
            "Run {run} replays in {} to its digest, {digest}.",
            counted(generations, "generation")
        )
    })
}
