//! Tells when a search without noise has nothing more to find where it is.

use std::collections::VecDeque;

use archipel_core::fitness::Fitness;
use serde::{Deserialize, Serialize};

/// Scores that agree to this share of their size are as equal as floats get.
const CONVERGED: f64 = 1e-12;
/// Scores that agree to this share of their distance from the best overall will never reach it.
const HOPELESS: f64 = 1e-2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Stagnation {
    window: usize,
    /// The best and a typical good fitness of the last `window` updates.
    recent: VecDeque<[Fitness; 2]>,
    peaks: [Fitness; 2],
    idle: usize,
}

impl Stagnation {
    /// The window is that of Hansen's CMA-ES tutorial (2016), appendix B.3.
    pub fn new(genes: usize, candidates: usize) -> Self {
        let window = 10 + 30 * genes / candidates;
        Self { window, recent: VecDeque::new(), peaks: [Fitness::FAILED; 2], idle: 0 }
    }

    /// Takes one update. `overall` is the best fitness known, earlier restarts included.
    pub fn is_stuck(&mut self, best: Fitness, typical: Fitness, overall: Fitness) -> bool {
        let peaks = [self.peaks[0].min(best), self.peaks[1].min(typical)];
        self.idle = if peaks == self.peaks { self.idle + 1 } else { 0 };
        self.peaks = peaks;
        self.recent.push_back([best, typical]);
        if self.recent.len() <= self.window {
            return false;
        }
        self.recent.pop_front();
        let (low, high) = (self.recent.iter())
            .fold((best, typical), |(low, high), pair| (low.min(pair[0]), high.max(pair[1])));
        let tolerance = (CONVERGED * low.cost.abs()).max(HOPELESS * (low.cost - overall.cost));
        let is_flat = low.violation == high.violation && high.cost - low.cost <= tolerance;
        is_flat || self.idle > 60 + 2 * self.window
    }
}
