//! How often an emitter has been begun afresh, and how large it is now. Ever larger populations find the
//! trend beneath many local optima. Where there is no trend only luck helps, so small, narrow searches may
//! come between them (after Hansen's BIPOP, 2009).

use serde::{Deserialize, Serialize};

/// The small searches' evaluations, as a share of those of the large ones.
const SMALL_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Restarts {
    pub count: u32,
    /// How often the large searches have doubled in size.
    doublings: u32,
    pub is_small: bool,
    /// The evaluations that small searches have yet to spend.
    credit: f64,
}

impl Restarts {
    pub fn after(doublings: u32) -> Self {
        Self { doublings, ..Self::default() }
    }

    /// The present size of a search that began with `least`, and doubles only within `most`.
    pub fn grown(&self, least: usize, most: usize) -> usize {
        let room = (most / least).checked_ilog2().unwrap_or(0);
        if self.is_small { least } else { least << self.doublings.min(room) }
    }

    pub fn spend(&mut self, evaluations: usize) {
        self.credit += evaluations as f64 * if self.is_small { -1.0 } else { SMALL_SHARE };
    }

    pub fn restart(&mut self, has_small_searches: bool) {
        self.count = self.count.saturating_add(1);
        self.is_small = has_small_searches && self.credit > 0.0 && self.doublings > 0;
        self.doublings = self.doublings.saturating_add((!self.is_small).into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_searches_double_within_their_limit_and_small_ones_spend_a_quarter_as_much() {
        let mut restarts = Restarts::default();
        let next = |_| {
            let size = restarts.grown(10, 50);
            restarts.spend(size);
            restarts.restart(true);
            size
        };
        assert_eq!(Vec::from_iter((0..8).map(next)), [10, 20, 10, 40, 10, 40, 10, 40]);
    }
}
