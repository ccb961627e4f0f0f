//! `--parallel`.

use std::time::{Duration, Instant};

use archipel_core::limits;
use archipel_core::spec::Spec;
use archipel_proto::{ListWorkersRequest, Worker};

use crate::console::tell;
use crate::error::CommandError;
use crate::session::Session;
use crate::show::counted;

/// The workers have settled once their threads have been the same for this long.
const SETTLING: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(200);

/// Waits for the workers that could play the spec to settle, and counts their threads. A coordinator
/// that does not answer is given `patience`.
pub async fn count_threads(
    session: &mut Session,
    spec: &Spec,
    patience: Duration,
) -> Result<u32, CommandError> {
    let program = spec.problem.program().map(|program| &program.name);
    let which = program.map_or(String::new(), |name| format!(" that offer `{name}`"));
    let labelled: String =
        spec.problem.needs.iter().map(|need| format!(" with `{need}`")).collect();
    tell(&format!(
        "Waiting for workers{labelled}{which} to join and settle, to count their threads."
    ));
    let threads_of = |worker: &Worker| {
        let has_program =
            worker.runs_submitted || program.is_none_or(|name| worker.offers.contains(name));
        if has_program && spec.problem.needs.iter().all(|need| worker.labels.contains(need)) {
            worker.threads
        } else {
            0
        }
    };
    let (began, mut last) = (Instant::now(), (0, Instant::now()));
    loop {
        let threads = match session.client.list_workers(ListWorkersRequest {}).await {
            Ok(reply) => reply.into_inner().workers.iter().map(threads_of).sum(),
            Err(status) if session.outage(&status).is_some() && began.elapsed() < patience => 0,
            Err(status) => return Err(session.explain(status)),
        };
        if threads != last.0 {
            last = (threads, Instant::now());
        } else if threads > 0 && last.1.elapsed() >= SETTLING {
            return Ok(threads.min(limits::PARALLEL));
        }
        tokio::time::sleep(POLL).await;
    }
}

pub fn announce(threads: u32) {
    let counted = counted(threads.into(), "thread");
    tell(&format!(
        "Searching for {counted}. To repeat this run anywhere, give --parallel {threads}."
    ));
}
