//! The genomes that an island knows to have been played, with their results.

use std::collections::VecDeque;
use std::sync::Arc;

use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::stored::Form;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Each bucket forgets its oldest genome once it is full. With 16,384 genomes in all, none is.
const BUCKETS: usize = 256;
const BUCKET_SIZE: usize = 128;
pub const CAPACITY: usize = BUCKETS * BUCKET_SIZE;

/// The violation, the cost and the other values. Empty while the genome is being played.
type Numbers = SmallVec<[f64; 4]>;

/// A search step works on a copy of its island, which shares the buckets that it does not change.
#[derive(Clone, Default)]
pub struct Seen {
    buckets: Vec<Arc<Bucket>>,
}

/// The oldest first. The keys, which are genomes' hashes, lie apart so that they are quick to search.
#[derive(Clone, Default)]
struct Bucket {
    keys: VecDeque<u64>,
    results: VecDeque<Numbers>,
}

impl Bucket {
    fn place_of(&self, key: u64) -> Option<usize> {
        self.keys.iter().rposition(|&known| known == key)
    }

    fn push(&mut self, key: u64, result: Numbers) {
        if self.keys.len() == BUCKET_SIZE {
            self.keys.pop_front();
            self.results.pop_front();
        }
        self.keys.push_back(key);
        self.results.push_back(result);
    }
}

impl Seen {
    pub fn has(&self, key: u64) -> bool {
        self.buckets.get(key as usize % BUCKETS).is_some_and(|bucket| bucket.keys.contains(&key))
    }

    /// The result for a key, as that of `genome`.
    pub fn recall(&self, key: u64, genome: &Genome) -> Option<Scored> {
        let bucket = self.buckets.get(key as usize % BUCKETS)?;
        let (&[violation, cost], values) =
            bucket.results[bucket.place_of(key)?].split_first_chunk()?;
        let fitness = Fitness { violation, cost };
        Some(Scored { genome: genome.clone(), fitness, values: values.into() })
    }

    /// Notes that it is about to be played, unless it is known. Says whether it was new.
    pub fn reserve(&mut self, key: u64) -> bool {
        let is_new = !self.has(key);
        if is_new {
            self.bucket(key).push(key, Numbers::new());
        }
        is_new
    }

    pub fn insert(&mut self, Scored { genome, fitness, values }: &Scored) {
        let all = [fitness.violation, fitness.cost].into_iter().chain(values.iter().copied());
        let key = genome.hash();
        let bucket = self.bucket(key);
        match bucket.place_of(key) {
            Some(place) => bucket.results[place] = all.collect(),
            None => bucket.push(key, all.collect()),
        }
    }

    fn bucket(&mut self, key: u64) -> &mut Bucket {
        self.buckets.resize_with(BUCKETS, Arc::default);
        Arc::make_mut(&mut self.buckets[key as usize % BUCKETS])
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredSeen {
    buckets: Vec<Vec<(u64, Vec<f64>)>>,
}

impl Form<Seen> for StoredSeen {
    fn of(live: &Seen) -> Self {
        let entries = |bucket: &Arc<Bucket>| {
            bucket.keys.iter().copied().zip(bucket.results.iter().map(|one| one.to_vec())).collect()
        };
        Self { buckets: live.buckets.iter().map(entries).collect() }
    }

    fn into_live(self) -> Seen {
        let bucket = |entries: Vec<(u64, Vec<f64>)>| {
            let (keys, results) =
                entries.into_iter().map(|(key, one)| (key, Numbers::from_slice(&one))).unzip();
            Arc::new(Bucket { keys, results })
        };
        Seen { buckets: self.buckets.into_iter().map(bucket).collect() }
    }
}
