//! The genomes that an island knows to have been played, with their results.

use std::collections::VecDeque;
use std::sync::Arc;

use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::stored_forms;

/// Each bucket forgets its oldest genome once it is full. With 16,384 genomes in all, none is.
const BUCKETS: usize = 256;
const BUCKET_SIZE: usize = 128;
pub const CAPACITY: usize = BUCKETS * BUCKET_SIZE;

/// A genome's hash as its key, with the violation, the cost and the other values, or with nothing while it is being played.
type Entry = (u64, Box<[f64]>);

/// A search step works on a copy of its island, which shares the buckets that it does not change.
#[derive(Clone, Default)]
pub struct Seen {
    buckets: Vec<Arc<VecDeque<Entry>>>,
}

impl Seen {
    pub fn has(&self, key: u64) -> bool {
        self.find(key).is_some()
    }

    /// The result for a key, as that of `genome`.
    pub fn recall(&self, key: u64, genome: &Genome) -> Option<Scored> {
        let (&[violation, cost], values) = self.find(key)?.split_first_chunk()?;
        let fitness = Fitness { violation, cost };
        Some(Scored { genome: genome.clone(), fitness, values: values.into() })
    }

    /// Notes that it is about to be played.
    pub fn reserve(&mut self, key: u64) {
        self.entry(key);
    }

    pub fn insert(&mut self, Scored { genome, fitness, values }: &Scored) {
        let all = [fitness.violation, fitness.cost].into_iter().chain(values.iter().copied());
        *self.entry(genome.hash()) = all.collect();
    }

    fn find(&self, key: u64) -> Option<&[f64]> {
        let bucket = self.buckets.get(key as usize % BUCKETS)?;
        Some(&bucket.iter().rfind(|(known, _)| *known == key)?.1)
    }

    fn entry(&mut self, key: u64) -> &mut Box<[f64]> {
        self.buckets.resize_with(BUCKETS, Arc::default);
        let bucket = Arc::make_mut(&mut self.buckets[key as usize % BUCKETS]);
        let place = bucket.iter().rposition(|(known, _)| *known == key).unwrap_or_else(|| {
            if bucket.len() == BUCKET_SIZE {
                bucket.pop_front();
            }
            bucket.push_back((key, Box::default()));
            bucket.len() - 1
        });
        &mut bucket[place].1
    }
}

stored_forms! {
    pub struct StoredSeen for Seen { buckets: Vec<Box<Vec<Entry>>> }
}
