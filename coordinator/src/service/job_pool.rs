//! The threads for slow search jobs.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use tokio::runtime::{Builder, Runtime};

use crate::engine::{JobResult, SlowJob};

/// Where the cores are all taken, a job that yields gets a tenth of one.
const NICENESS: i32 = 10;

/// There are two, since a thread cannot raise its priority again.
static POOL: LazyLock<Runtime> = LazyLock::new(|| pool(|| {}));
static YIELDING_POOL: LazyLock<Runtime> = LazyLock::new(|| pool(lower_priority));

/// The result goes to another thread, since one of low priority must not hold the engine's lock.
pub fn spawn(job: SlowJob, results: Sender<JobResult>) {
    let pool = if job.yields { &YIELDING_POOL } else { &POOL };
    pool.spawn_blocking(move || _ = results.send(job.run()));
}

/// Only for its blocking threads, which start when they are needed and end when they are not.
fn pool(on_start: fn()) -> Runtime {
    Builder::new_current_thread()
        .thread_name("search")
        // As large as a main thread's, like those that play episodes.
        .thread_stack_size(8 << 20)
        .on_thread_start(on_start)
        .build()
        .expect("a runtime without drivers opens nothing")
}

/// Only on Linux is niceness a thread's own.
fn lower_priority() {
    if cfg!(target_os = "linux") {
        _ = rustix::process::nice(NICENESS);
    }
}
