//! The threads for slow search jobs.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use tokio::runtime::{Builder, Runtime};

use crate::engine::{JobResult, SlowJob};

/// Where the cores are all taken, a job gets a tenth of one. Other runs' messages and episodes then
/// hardly notice it, and its own run's idle workers leave it more.
const NICENESS: i32 = 10;

/// Only for its blocking threads, which start when they are needed and end when they are not.
static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("search")
        // As large as a main thread's, like those that play episodes.
        .thread_stack_size(8 << 20)
        .on_thread_start(lower_priority)
        .build()
        .expect("a runtime without drivers opens nothing")
});

/// The result goes to another thread, since one of low priority must not hold the engine's lock.
pub fn spawn(job: SlowJob, results: Sender<JobResult>) {
    POOL.spawn_blocking(move || _ = results.send(job.run()));
}

/// Only on Linux is niceness a thread's own.
fn lower_priority() {
    if cfg!(target_os = "linux") {
        _ = rustix::process::nice(NICENESS);
    }
}
