//! What the cluster's threads were doing over a run's running time. It is sampled at each tick, so it
//! costs nothing for an episode, and also sees workers that never get one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::dispatch::{RunId, ThreadUse};

/// Workers with a lane of their own.
pub const MOST_LANES: usize = 8;
/// Whenever there would be more spans than this, each two become one.
const MOST_SPANS: usize = 96;
const FIRST_SPAN_SECONDS: f64 = 0.1;

/// For each span, the thread-seconds that went to this run, to other runs, and to none.
pub type Lane = Vec<[f64; 3]>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// The running time that is accounted for.
    pub seconds: f64,
    /// How often the spans have doubled in length.
    pub doublings: u32,
    pub cluster: Lane,
    pub workers: BTreeMap<String, Lane>,
}

impl Timeline {
    pub fn span_seconds(&self) -> f64 {
        FIRST_SPAN_SECONDS * libm::exp2(self.doublings.into())
    }

    /// Takes the present use for all the time since the last call.
    pub fn record(
        &mut self,
        run: RunId,
        seconds: f64,
        (cluster, workers): &(ThreadUse, BTreeMap<String, ThreadUse>),
    ) {
        while seconds >= MOST_SPANS as f64 * self.span_seconds() {
            self.doublings += 1;
            let join = |pair: &[[f64; 3]]| {
                std::array::from_fn(|part| pair.iter().map(|span| span[part]).sum())
            };
            for lane in self.workers.values_mut().chain([&mut self.cluster]) {
                *lane = lane.chunks(2).map(join).collect();
            }
        }
        let (length, since) = (self.span_seconds(), std::mem::replace(&mut self.seconds, seconds));
        let add = |lane: &mut Lane, ThreadUse { threads, busy }: &ThreadUse| {
            let (own, all) = (busy.get(&run).copied().unwrap_or(0), busy.values().sum::<u64>());
            let parts = [own, all - own, threads.saturating_sub(all)];
            lane.resize((seconds / length) as usize + 1, [0.0; 3]);
            for (at, span) in lane.iter_mut().enumerate().skip((since / length) as usize) {
                let overlap = seconds.min((at + 1) as f64 * length) - since.max(at as f64 * length);
                span.iter_mut()
                    .zip(parts)
                    .for_each(|(sum, threads)| *sum += overlap.max(0.0) * threads as f64);
            }
        };
        add(&mut self.cluster, cluster);
        for (name, threads) in workers {
            if !self.workers.contains_key(name) && self.workers.len() < MOST_LANES {
                self.workers.insert(name.clone(), Lane::new());
            }
            self.workers.get_mut(name).into_iter().for_each(|lane| add(lane, threads));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_thread_second_is_counted_once_in_bounded_room() {
        let threads = || ThreadUse { threads: 8, busy: [(RunId(1), 3), (RunId(2), 1)].into() };
        let mut timeline = Timeline::default();
        for tick in 1..=10_000 {
            let workers = [(format!("worker {}", tick / 100), threads())].into();
            timeline.record(RunId(1), 0.13 * f64::from(tick), &(threads(), workers));
        }
        let sums = [0, 1, 2]
            .map(|part| timeline.cluster.iter().map(|span| span[part]).sum::<f64>().round());
        assert_eq!(sums, [3900.0, 1300.0, 5200.0]);
        assert!(timeline.cluster.len() <= MOST_SPANS && timeline.workers.len() == MOST_LANES);
    }
}
