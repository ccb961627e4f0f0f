//! What an earlier search has learnt, in the genes of the one that goes on from it.

use serde::{Deserialize, Serialize};

use crate::encoding::Encoding;
use crate::fitness::Evaluation;
use crate::genome::Genome;

#[derive(Clone, Serialize, Deserialize)]
pub struct Prior {
    pub best: Genome,
    /// Where the search was last looking. Without noise, the best evaluations stand in if it is empty.
    pub samples: Vec<Genome>,
    /// Without noise: those that did not fail, the best first. Their scores count only once the first
    /// few have scored the same again.
    pub evaluations: Vec<Evaluation>,
    /// The places of the numbers of which nothing is known: new ones, and those that a bound held back.
    pub unknown: Vec<usize>,
    /// Whether the simulator's files, its settings and any seed that it reads are as they were.
    pub is_same_program: bool,
    /// The algorithm that found the best, and the episodes that have gone into it.
    pub algorithm: String,
    pub episodes: u64,
}

impl Prior {
    /// In the searched space.
    pub fn encoded(&self, encoding: &Encoding) -> Self {
        Self {
            best: encoding.encode(&self.best),
            samples: self.samples.iter().map(|genome| encoding.encode(genome)).collect(),
            evaluations: self.evaluations.iter().map(|one| encoding.encoded(one)).collect(),
            unknown: encoding.searched_places(&self.unknown),
            algorithm: self.algorithm.clone(),
            ..*self
        }
    }

    /// With its evaluations only as samples, for as long as their scores may not hold.
    pub fn without_scores(&self) -> Self {
        let mut prior = self.clone();
        let genomes = prior.evaluations.drain(..).map(|scored| scored.genome).collect();
        if prior.samples.is_empty() {
            prior.samples = genomes;
        }
        prior
    }

    /// What its episodes are worth to an algorithm that grows surer with each. Another algorithm has
    /// used them less well, and another program has its optimum elsewhere.
    pub fn episodes_for(&self, algorithm: &str) -> f64 {
        let of_other = if self.algorithm == algorithm { 1.0 } else { 0.1 };
        self.episodes as f64 * of_other * if self.is_same_program { 1.0 } else { 0.25 }
    }
}
