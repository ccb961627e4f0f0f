//! One run's slots that no worker holds, and what its episodes cost.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use archipel_search::{Lane, Opening, Round};

use super::faults::Faults;
use super::{KnownGoodEpisode, RunId, Span, WorkerId};

/// The thread-seconds that a run may save up while it has nothing to hand out.
const MOST_CREDIT: f64 = 2.0;

pub struct OpenRound {
    pub run: RunId,
    pub round: Arc<Round>,
    pub played: Vec<bool>,
    pub missing: u32,
    pub holders: BTreeSet<(Span, WorkerId)>,
    /// Slots that have failed once: where, and as which of the run's failures.
    pub failed_on: BTreeMap<u32, (WorkerId, u64)>,
}

impl OpenRound {
    pub fn new(run: RunId, Opening { round, played }: Opening) -> Self {
        let missing = played.iter().filter(|played| !**played).count() as u32;
        Self { run, round, played, missing, holders: BTreeSet::new(), failed_on: BTreeMap::new() }
    }

    /// Marks a slot as played, and says whether this was the first time.
    pub fn settle(&mut self, slot: u32) -> bool {
        let is_first = !std::mem::replace(&mut self.played[slot as usize], true);
        self.missing -= u32::from(is_first);
        is_first
    }

    pub fn holders_of(&self, span: Span) -> impl Iterator<Item = WorkerId> {
        self.holders.range((span, WorkerId(0))..=(span, WorkerId(u64::MAX))).map(|&(_, id)| id)
    }

    fn key(&self, slot: u32) -> Key {
        (self.round.generation, self.round.lane, self.round.id, slot)
    }
}

/// The order of service, and last the first slot of a range.
type Key = (u64, Lane, u64, u32);

/// Sums of recent reports, in which old ones fade.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    seconds: f64,
    episodes: f64,
    steps: f64,
}

impl Cost {
    pub fn add(&mut self, seconds: f64, episodes: usize, steps: u64) {
        const KEPT: f64 = 0.95;
        self.seconds = self.seconds * KEPT + seconds;
        self.episodes = self.episodes * KEPT + episodes as f64;
        self.steps = self.steps * KEPT + steps as f64;
    }

    /// Seconds per episode.
    pub fn of_episode(&self) -> Option<f64> {
        (self.episodes > 0.0).then(|| (self.seconds / self.episodes).max(1e-9))
    }

    pub fn of_step(&self) -> Option<f64> {
        (self.steps > 0.0).then(|| self.seconds / self.steps)
    }
}

pub struct Queue {
    /// How many of a worker's threads one episode takes.
    pub threads: u32,
    /// Ranges of slots that do not overlap, each with its end.
    ranges: BTreeMap<Key, u32>,
    /// The slots in those ranges.
    pub queued: u64,
    pub leases: u64,
    /// Thread-seconds that it has had, for sharing the workers equally.
    pub used: f64,
    pub cost: Cost,
    /// Batches that are overdue or on slow workers, which an idle one may play too.
    pub laggards: VecDeque<(WorkerId, Span)>,
    pub faults: Faults,
}

impl Queue {
    pub fn new(threads: u32, used: f64, witness: Option<KnownGoodEpisode>) -> Self {
        let (ranges, laggards, faults) = (BTreeMap::new(), VecDeque::new(), Faults::new(witness));
        Self {
            threads,
            ranges,
            queued: 0,
            leases: 0,
            used,
            cost: Cost::default(),
            laggards,
            faults,
        }
    }

    pub fn has_work(&self) -> bool {
        self.queued > 0 || self.faults.has_work()
    }

    pub fn catch_up(&mut self, fair_clock: f64) {
        self.used = self.used.max(fair_clock - MOST_CREDIT);
    }

    /// Queues those of these slots that are not played.
    pub fn push(&mut self, open: &OpenRound, slots: Range<u32>) {
        self.remove(open, slots.clone());
        let mut first = slots.start;
        for stretch in open.played[slots.start as usize..slots.end as usize].chunk_by(|a, b| a == b)
        {
            let end = first + stretch.len() as u32;
            if !stretch[0] {
                self.insert(open.key(first), end);
            }
            first = end;
        }
    }

    /// Takes these slots out, as far as they are queued.
    pub fn remove(&mut self, open: &OpenRound, slots: Range<u32>) {
        while let Some((&key, &end)) =
            self.ranges.range(open.key(0)..open.key(slots.end)).next_back()
        {
            let first = key.3;
            if end <= slots.start || slots.is_empty() {
                break;
            }
            self.ranges.remove(&key);
            self.queued -= u64::from(end - first);
            self.insert(open.key(slots.end), end);
            self.insert(key, slots.start);
        }
    }

    /// The round that is served next.
    pub fn next_round(&self) -> Option<u64> {
        self.ranges.first_key_value().map(|(key, _)| key.2)
    }

    /// Takes at most `most` slots of that round.
    pub fn pop(&mut self, most: u32) -> Option<Span> {
        let ((generation, lane, round, first), end) = self.ranges.pop_first()?;
        let count = most.min(end - first);
        self.queued -= u64::from(end - first);
        self.insert((generation, lane, round, first + count), end);
        Some(Span { round, first, count })
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.ranges.iter().map(|(&(_, _, round, first), &end)| Span {
            round,
            first,
            count: end - first,
        })
    }

    fn insert(&mut self, key: Key, end: u32) {
        if key.3 < end {
            self.queued += u64::from(end - key.3);
            self.ranges.insert(key, end);
        }
    }
}
