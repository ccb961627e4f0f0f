//! What a sampler does at each restart. Ever larger populations find the trend beneath many local
//! optima. Where there is no trend only luck helps, so small, narrow searches come between them
//! (after Hansen's BIPOP, 2009).

use archipel_core::stored_forms;

/// The population stops growing at this many samples, or genes in all.
const MOST_SAMPLES: usize = 4096;
const MOST_GENES: usize = 4_000_000;
/// The small searches' evaluations, over those of the large ones.
const SMALL_SHARE: f64 = 0.25;

#[derive(Clone)]
pub struct Restarts {
    /// Samples per update, of a small search and of the latest large one.
    least: usize,
    grown: usize,
    /// The evaluations that small searches have yet to spend.
    credit: f64,
    pub is_small: bool,
    pub count: u32,
}

impl Restarts {
    pub fn new(samples: usize) -> Self {
        Self { least: samples, grown: samples, credit: 0.0, is_small: false, count: 0 }
    }

    /// Begins as if so many restarts had doubled the samples.
    pub fn skip(&mut self, doublings: u32) {
        for _ in 0..doublings {
            self.grown *= if 2 * self.grown <= MOST_SAMPLES { 2 } else { 1 };
        }
    }

    /// Samples per update: those of a whole number of generations.
    pub fn samples(&self) -> usize {
        if self.is_small { self.least } else { self.grown }
    }

    pub fn spend(&mut self, evaluations: usize) {
        self.credit += evaluations as f64 * if self.is_small { -1.0 } else { SMALL_SHARE };
    }

    pub fn restart(&mut self, genes: usize) {
        self.count = self.count.saturating_add(1);
        self.is_small = self.credit > 0.0 && self.grown > self.least;
        if !self.is_small && 2 * self.grown <= MOST_SAMPLES.min(MOST_GENES / genes) {
            self.grown *= 2;
        }
    }
}

stored_forms! {
    pub struct StoredRestarts for Restarts {
        least: usize,
        grown: usize,
        credit: f64,
        is_probe as is_small: bool,
        restarts as count: u32,
    }
}
