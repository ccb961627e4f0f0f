//! Where a search's jobs run: the cheap ones at once, and the others on threads of their own.

use std::time::Duration;

use archipel_core::episode::catch_panic;
use archipel_search::{FinishedJob, Job, Search};

use crate::dispatch::RunId;

/// A job that may take this long would be felt by every other run.
pub(super) const LONG_JOB: Duration = Duration::from_secs(1);
/// Where only a user's Ctrl-C waits for them, jobs up to this long are not worth moving to another thread.
pub(super) const INLINE_WHILE_WAITING: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub struct JobLimits {
    /// How long the jobs that follow from one event may hold up its thread, by their estimates.
    pub inline: Duration,
    /// How many other jobs of one run are under way at once. Each run has this many, so none waits
    /// for another's.
    pub at_once: usize,
}

impl Default for JobLimits {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { inline: Duration::from_millis(2), at_once: cores }
    }
}

/// A job to run on any thread, with no lock held.
pub struct SlowJob {
    pub run: RunId,
    /// Unique in the engine, so that a run which has been loaded again ignores its earlier jobs.
    pub(super) number: u64,
    pub(super) job: Job,
    /// Whether it should leave the cores to other runs first.
    pub yields: bool,
}

/// For [`Engine::handle_job`](super::Engine::handle_job).
pub struct JobResult {
    pub(super) run: RunId,
    pub(super) number: u64,
    /// `Err` is the message of a panic.
    pub(super) finished: Result<FinishedJob, String>,
}

impl SlowJob {
    pub fn run(self) -> JobResult {
        JobResult { run: self.run, number: self.number, finished: catch_panic(|| self.job.run()) }
    }
}

impl JobLimits {
    /// Runs the due jobs that are cheap, and returns the others that may begin, with their costs.
    pub(super) fn start(
        self,
        search: &mut Search,
        under_way: usize,
        seconds: f64,
    ) -> Vec<(Job, Duration)> {
        let (mut left, mut slow) = (self.inline, Vec::new());
        while let Some(cost) = search.next_job_cost().map(Duration::from_nanos) {
            if let Some(rest) = left.checked_sub(cost) {
                left = rest;
                search.run_job(seconds);
            } else if under_way + slow.len() < self.at_once {
                slow.extend(search.poll_job().map(|job| (job, cost)));
            } else {
                break;
            }
        }
        slow
    }
}
