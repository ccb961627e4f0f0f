//! What dispatch can tell people: who is there, how busy they are, and why a run waits.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::worker::{Admission, Worker};
use super::{Dispatch, RunId};

pub const NO_WORKER: &str = "no worker is connected: start one with `archipel worker`";

/// With lengths that vary as much as their mean, threads stay 90% busy from this many episodes each in a
/// round over all islands.
const EPISODES_PER_THREAD: u64 = 13;
const MOST_REASONS: usize = 3;

/// The cluster in figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Load {
    pub workers: u64,
    pub threads: u64,
    pub busy_threads: u64,
    /// Episodes of open rounds that are not played yet, whether queued or leased.
    pub backlog: u64,
    /// The threads that would play all of those at once, but none for less than a second.
    pub wanted_threads: u64,
    /// Episodes whose results were used, since the start.
    pub episodes: u64,
    /// Episodes that were handed out again because of a fault or a slow worker, since the start.
    pub retries: u64,
    /// Reports that were malformed.
    pub refused_reports: u64,
    /// Reports that were late, doubled, or for nothing that we know.
    pub ignored_reports: u64,
}

/// A worker as `archipel workers` shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerView {
    pub id: u64,
    pub name: String,
    pub release: String,
    pub threads: u32,
    pub busy_threads: u32,
    /// The share of its threads' time, since it joined, that went into results that were used.
    pub busy: f64,
    pub episodes: u64,
    /// For each second of a thread's work.
    pub steps_per_second: f64,
    pub silent_seconds: f64,
    /// Why it gets no work from some runs.
    pub notices: Vec<String>,
}

impl Admission {
    fn obstacle(&self) -> Option<String> {
        match self {
            Self::Refused(reason) => Some(reason.clone()),
            Self::SetAside(_, reason) => Some(format!("set aside, as {reason}")),
            _ => None,
        }
    }
}

impl Dispatch {
    pub fn load(&self) -> Load {
        Load {
            workers: self.workers.len() as u64,
            threads: self.threads,
            busy_threads: self.busy_threads(),
            backlog: self.rounds.values().map(|open| u64::from(open.missing)).sum(),
            wanted_threads: self.wanted_threads(),
            ..self.load
        }
    }

    fn wanted_threads(&self) -> u64 {
        let wanted = |open: &super::OpenRound| {
            let queue = &self.runs[&open.run];
            f64::from(open.missing)
                * f64::from(queue.threads)
                * queue.cost.of_episode().map_or(0.0, |cost| cost.min(1.0))
        };
        // A run whose cost is not known yet needs one thread to find it out.
        (self.rounds.values().map(wanted).sum::<f64>().ceil() as u64).max(self.runs.len() as u64)
    }

    pub fn workers(&self, now: Duration) -> Vec<WorkerView> {
        let ratio = |amount: f64, whole: f64| if whole > 0.0 { amount / whole } else { 0.0 };
        let views = self.workers.iter().map(|(id, worker)| {
            let (threads, (seconds, episodes, steps)) =
                (worker.introduction.threads, worker.useful);
            let obstacles = worker
                .standings
                .iter()
                .filter_map(|(run, standing)| Some((run, standing.admission.obstacle()?)));
            WorkerView {
                id: id.0,
                name: worker.introduction.name.clone(),
                release: worker.introduction.release.clone(),
                threads,
                busy_threads: threads - worker.free_threads(),
                busy: ratio(
                    seconds,
                    now.saturating_sub(worker.joined).as_secs_f64() * f64::from(threads),
                )
                .min(1.0),
                episodes,
                steps_per_second: ratio(steps as f64, seconds),
                silent_seconds: if worker.introduction.is_remote {
                    now.saturating_sub(worker.heard).as_secs_f64()
                } else {
                    0.0
                },
                notices: obstacles
                    .map(|(run, obstacle)| match run.is_validation() {
                        true => format!("a validation: {obstacle}"),
                        false => format!("run {run}: {obstacle}"),
                    })
                    .take(MOST_REASONS)
                    .collect(),
            }
        });
        views.collect()
    }

    /// Whether there are workers, and none of them will ever play this run.
    pub fn is_refused_by_all(&self, run: RunId) -> bool {
        !self.workers.is_empty()
            && self.workers.values().all(|worker| {
                worker
                    .standings
                    .get(&run)
                    .is_some_and(|standing| matches!(standing.admission, Admission::Refused(_)))
            })
    }

    /// Why the run is not going as fast as it might. `round_episodes` is the size of a round over
    /// all of its islands, while it has any.
    pub fn notices(&self, run: RunId, round_episodes: Option<u64>) -> Vec<String> {
        if self.workers.is_empty() {
            return vec![NO_WORKER.into()];
        }
        let mut obstacles = BTreeMap::<String, Vec<&str>>::new();
        for worker in self.workers.values() {
            if let Some(obstacle) =
                worker.standings.get(&run).and_then(|standing| standing.admission.obstacle())
            {
                obstacles.entry(obstacle).or_default().push(&worker.introduction.name);
            }
        }
        let describe = |(obstacle, names): (String, Vec<&str>)| match names[..] {
            [name] => format!("worker {name} gets no work: {obstacle}"),
            _ => format!("{} workers get no work: {obstacle}", names.len()),
        };
        let mut notices: Vec<String> =
            obstacles.into_iter().take(MOST_REASONS).map(describe).collect();
        let is_behind = |worker: &&Worker| {
            worker.leases.iter().any(|lease| lease.run == run && lease.is_overdue)
        };
        notices.extend(self.workers.values().find(is_behind).map(|worker| {
            format!(
                "an episode on worker {} is taking far longer than most",
                worker.introduction.name
            )
        }));
        if notices.is_empty() {
            notices.extend(round_episodes.and_then(|episodes| self.starvation(run, episodes)));
        }
        notices
    }

    fn starvation(&self, run: RunId, round_episodes: u64) -> Option<String> {
        let wanted = EPISODES_PER_THREAD * self.threads / u64::from(self.runs.get(&run)?.threads);
        (self.idle_share > 0.15 && round_episodes < wanted).then(|| {
            format!(
                "this spec is too small to feed {} threads: a round has {round_episodes} episodes, and about {wanted} \
                 would keep them busy. Raise the islands' `count` or `population`, or `evaluation.episodes`",
                self.threads
            )
        })
    }

    pub(super) fn measure_idleness(&mut self, elapsed: Duration) {
        const MEMORY_SECONDS: f64 = 5.0;
        let is_wanted = self.threads > 0 && !self.rounds.is_empty();
        let idle =
            if is_wanted { 1.0 - self.busy_threads() as f64 / self.threads as f64 } else { 0.0 };
        self.idle_share +=
            (idle - self.idle_share) * (elapsed.as_secs_f64() / MEMORY_SECONDS).min(1.0);
    }

    fn busy_threads(&self) -> u64 {
        self.workers
            .values()
            .map(|worker| u64::from(worker.held.min(worker.introduction.threads)))
            .sum()
    }
}
