//! What a sampler does at each restart. Ever larger populations find the trend beneath many local
//! optima. Where there is no trend only luck helps, so small, narrow *probes* come between them
//! (after Hansen's BIPOP, 2009).

use serde::{Deserialize, Serialize};

/// The population stops growing at this many samples, or genes in all.
const MOST_SAMPLES: usize = 4096;
const MOST_GENES: usize = 4_000_000;
/// The probes' evaluations, over those of the other attempts.
const PROBING: f64 = 0.25;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Samples per update, of a probe and of the latest other attempt.
    least: usize,
    grown: usize,
    /// The evaluations that probes have yet to spend.
    credit: f64,
    pub is_probe: bool,
    pub restarts: u32,
}

impl Plan {
    pub fn new(samples: usize) -> Self {
        Self { least: samples, grown: samples, credit: 0.0, is_probe: false, restarts: 0 }
    }

    /// Samples per update: those of a whole number of generations.
    pub fn samples(&self) -> usize {
        if self.is_probe { self.least } else { self.grown }
    }

    pub fn spend(&mut self, evaluations: usize) {
        self.credit += evaluations as f64 * if self.is_probe { -1.0 } else { PROBING };
    }

    pub fn restart(&mut self, genes: usize) {
        self.restarts = self.restarts.saturating_add(1);
        self.is_probe = self.credit > 0.0 && self.grown > self.least;
        if !self.is_probe && 2 * self.grown <= MOST_SAMPLES.min(MOST_GENES / genes) {
            self.grown *= 2;
        }
    }
}
