//! An annealer's temperature: the problem's own scale times a heat that falls, and rises again.

use archipel_core::fitness::Fitness;
use serde::{Deserialize, Serialize};

/// The share of worsening moves that are smaller than the scale.
const QUANTILE: f64 = 0.2;
/// How fast the scale follows them.
const TRACKING: f64 = 0.05;
/// The heat at the end of a cooling, over that at its start.
const COLD: f64 = 0.04;
/// A quench ends after this share of its cooling without a gain, and this many evaluations.
const QUENCH: f64 = 0.1;
const LEAST_QUENCH: f64 = 300.0;
/// Each cooling is this much longer than the last, so some cooling suits any budget.
const GROWTH: f64 = 1.6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Temperature {
    /// A small worsening of the violation, and of the cost. 0 until one is seen.
    scales: [f64; 2],
    first_heat: f64,
    heat: f64,
    /// These three count evaluations of the present cooling.
    length: f64,
    spent: f64,
    peak_at: f64,
    peak: Fitness,
}

/// Which of the violation and the cost decides between two fitnesses, and by how much it rises.
pub fn rise(from: Fitness, to: Fitness) -> (usize, f64) {
    if from.violation != to.violation {
        (0, to.violation - from.violation)
    } else {
        (1, if from.cost == to.cost { 0.0 } else { to.cost - from.cost })
    }
}

impl Temperature {
    pub fn new(heat: f64, length: f64) -> Self {
        let (scales, peak) = ([0.0; 2], Fitness::FAILED);
        Self { scales, first_heat: heat, heat, length, spent: 0.0, peak_at: 0.0, peak }
    }

    /// Metropolis's rule, with `luck` drawn from an exponential distribution. Feasibility, once
    /// won, is never given up.
    pub fn accepts(&self, from: Fitness, to: Fitness, luck: f64) -> bool {
        let (part, rise) = rise(from, to);
        let loses_feasibility = from.is_feasible() && !to.is_feasible();
        !loses_feasibility && rise <= luck * self.heat * self.scales[part]
    }

    /// Learns the scale from one proposal.
    pub fn observe(&mut self, from: Fitness, to: Fitness) {
        let (part, rise) = rise(from, to);
        if rise > 0.0 && rise.is_finite() {
            let scale = &mut self.scales[part];
            let pull = if rise < *scale { QUANTILE - 1.0 } else { QUANTILE };
            *scale =
                if *scale == 0.0 { rise } else { (*scale * (1.0 + TRACKING * pull)).min(1e300) };
        }
    }

    /// Cools by some evaluations, and says whether it has reheated. A cooling ends in a quench,
    /// which lasts while it gains.
    pub fn cool(&mut self, evaluations: usize, current: Fitness) -> bool {
        self.spent += evaluations as f64;
        if self.spent <= self.length || current < self.peak {
            (self.peak, self.peak_at) = (current, self.spent);
        }
        let is_frozen = self.spent > self.peak_at + (QUENCH * self.length).max(LEAST_QUENCH);
        if is_frozen {
            *self =
                Self { scales: self.scales, ..Self::new(self.first_heat, self.length * GROWTH) };
        }
        let share = self.spent / self.length;
        self.heat = if share < 1.0 { self.first_heat * libm::pow(COLD, share) } else { 0.0 };
        is_frozen
    }
}
