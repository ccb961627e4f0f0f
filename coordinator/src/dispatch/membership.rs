//! The connected workers: who they are, when they were last heard, and what they have done.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ids::WorkerId;

/// What a worker says of itself when it connects.
#[derive(Clone, Debug)]
pub struct WorkerInfo {
    pub name: String,
    pub release: String,
    pub threads: u32,
    pub offers: Vec<String>,
    pub labels: Vec<String>,
    pub runs_submitted: bool,
    /// A worker inside the process cannot fall silent, and has no latency to hide.
    pub is_remote: bool,
}

/// The work behind results that were used.
#[derive(Clone, Copy, Default)]
pub struct UsefulWork {
    pub thread_seconds: f64,
    pub episodes: u64,
    pub steps: u64,
}

pub struct ConnectedWorker {
    pub info: WorkerInfo,
    pub joined: Duration,
    pub useful: UsefulWork,
    heard: Duration,
}

impl ConnectedWorker {
    pub fn silence(&self, now: Duration) -> Duration {
        if self.info.is_remote { now.saturating_sub(self.heard) } else { Duration::ZERO }
    }
}

#[derive(Default)]
pub struct Membership {
    longest_silence: Duration,
    workers: BTreeMap<WorkerId, ConnectedWorker>,
}

impl Membership {
    pub fn new(longest_silence: Duration) -> Self {
        Self { longest_silence, workers: BTreeMap::new() }
    }

    pub fn add(&mut self, id: WorkerId, info: WorkerInfo, now: Duration) {
        let useful = UsefulWork::default();
        self.workers.insert(id, ConnectedWorker { info, joined: now, useful, heard: now });
    }

    pub fn remove(&mut self, id: WorkerId) {
        self.workers.remove(&id);
    }

    pub fn contains(&self, id: WorkerId) -> bool {
        self.workers.contains_key(&id)
    }

    pub fn get(&self, id: WorkerId) -> Option<&ConnectedWorker> {
        self.workers.get(&id)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (WorkerId, &ConnectedWorker)> {
        self.workers.iter().map(|(&id, worker)| (id, worker))
    }

    pub fn handle_heard(&mut self, id: WorkerId, now: Duration) {
        self.workers.entry(id).and_modify(|worker| worker.heard = now);
    }

    pub fn credit(&mut self, id: WorkerId, work: UsefulWork) {
        if let Some(ConnectedWorker { useful, .. }) = self.workers.get_mut(&id) {
            useful.thread_seconds += work.thread_seconds;
            useful.episodes += work.episodes;
            useful.steps = useful.steps.saturating_add(work.steps);
        }
    }

    /// Returns the workers that have been silent for too long. If more than a second has `elapsed`
    /// since the last tick, the coordinator itself was stalled, and that time does not count.
    pub fn handle_tick(&mut self, elapsed: Duration, now: Duration) -> Vec<WorkerId> {
        let stall = elapsed.saturating_sub(Duration::from_secs(1));
        self.workers.values_mut().for_each(|worker| worker.heard = (worker.heard + stall).min(now));
        let silent = self.iter().filter(|(_, worker)| worker.silence(now) > self.longest_silence);
        silent.map(|(id, _)| id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dispatch::fixtures::{A, B, C, SECOND, START, info};

    #[test]
    fn only_a_remote_worker_falls_silent_and_not_while_the_coordinator_stalls() {
        let mut workers = Membership::new(10 * SECOND);
        workers.add(A, info(1), START);
        workers.add(B, info(1), START);
        workers.add(C, WorkerInfo { is_remote: false, ..info(1) }, START);
        assert_eq!(workers.handle_tick(60 * SECOND, 60 * SECOND), []);
        workers.handle_heard(B, 65 * SECOND);
        assert_eq!(workers.handle_tick(SECOND, 70 * SECOND), [A]);
    }
}
