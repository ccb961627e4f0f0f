//! Logistic Elo, and the share of the points that it stands for.

use std::f64::consts::LN_10;

use crate::statistics::Estimate;

/// A share counts as no nearer to 0 or 1 than this, which is about 1,200 Elo.
const LEAST_SHARE: f64 = 1e-3;

pub fn share_at(elo: f64) -> f64 {
    1.0 / (1.0 + libm::exp10(-elo / 400.0))
}

/// The error is the share's, times the slope of Elo there.
pub fn of_share(share: Estimate) -> Estimate {
    let mean = share.mean.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
    Estimate {
        mean: 400.0 * libm::log10(mean / (1.0 - mean)),
        stderr: share.stderr.map(|stderr| 400.0 / LN_10 * stderr / (mean * (1.0 - mean))),
    }
}
