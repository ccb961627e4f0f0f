//! The results that a surface is fitted to, generation by generation.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// It keeps no more results than this, and no more genes in all.
const MOST_RESULTS: usize = 1 << 15;
const MOST_GENES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Observation {
    /// Its numbers' positions in the unit cube, and its choices' options. `None` for an inactive gene.
    pub positions: Vec<Option<f64>>,
    pub options: Vec<Option<usize>>,
    /// The [normal score](normal_score) of its rank in its generation.
    pub value: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    /// The oldest first. A generation has played the same seeds, so only differences within it count.
    pub generations: VecDeque<Arc<[Observation]>>,
}

impl Results {
    pub fn capacity(genes: usize) -> usize {
        MOST_RESULTS.min(MOST_GENES / genes)
    }

    pub fn count(&self) -> usize {
        self.generations.iter().map(|generation| generation.len()).sum()
    }

    /// Drops the oldest generations that there is no room for, and returns the number of their results.
    pub fn trim(&mut self, genes: usize) -> usize {
        let before = self.count();
        let mut left = before;
        while left > Self::capacity(genes) && self.generations.len() > 1 {
            left -= self.generations.pop_front().map_or(0, |oldest| oldest.len());
        }
        before - left
    }
}

/// About the normal quantile of a [standing](crate::emitter::contract::standings) among so many, by Tukey's lambda
/// distribution. Ranks make skewed, heavy-tailed, infeasible and failed results as easy to fit as any.
pub fn normal_score(standing: f64, among: usize) -> f64 {
    let share = (standing * (among - 1) as f64 + 0.5) / among as f64;
    4.91 * (libm::pow(share, 0.14) - libm::pow(1.0 - share, 0.14))
}
