//! Logistic and normalized Elo, and the shares of the points that they stand for.

use std::f64::consts::LN_10;

use serde::{Deserialize, Serialize};

use crate::statistics::Estimate;

/// A share counts as no nearer to 0 or 1 than this, which is about 1,200 Elo.
const LEAST_SHARE: f64 = 1e-3;
/// The normalized Elo of a lead of one standard deviation of a game. With this factor the two kinds
/// agree for a small lead where no game is drawn.
const NORMALIZED_PER_DEVIATION: f64 = 800.0 / LN_10;
/// The games of a match where nobody says: one opening in both colours.
pub const USUAL_GAMES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EloModel {
    /// It depends only on the share of the points.
    Logistic,
    /// The lead over a half, in standard deviations of one game. Fishtest's and OpenBench's bounds are this.
    Normalized,
}

pub fn share_at(elo: f64) -> f64 {
    1.0 / (1.0 + libm::exp10(-elo / 400.0))
}

/// The inverse of [`share_at`].
pub fn logistic(share: f64) -> f64 {
    let share = share.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
    400.0 * libm::log10(share / (1.0 - share))
}

/// Logistic Elo. The error is the share's, times the slope of Elo there.
pub fn of_share(share: Estimate) -> Estimate {
    let mean = share.mean.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
    Estimate {
        mean: logistic(mean),
        stderr: share.stderr.map(|stderr| 400.0 / LN_10 * stderr / (mean * (1.0 - mean))),
    }
}

/// The lead at this normalized Elo, in standard deviations of a match of so many games.
pub fn t_value_at(normalized: f64, games: u32) -> f64 {
    normalized / NORMALIZED_PER_DEVIATION * f64::from(games).sqrt()
}

/// Normalized Elo from the mean share of some matches. `None` until two of them have ended differently.
pub fn normalized(share: Estimate, matches: u32, games: u32) -> Option<Estimate> {
    let share_stderr = share.stderr.filter(|&stderr| stderr > 0.0)?;
    let (matches, games) = (f64::from(matches), f64::from(games));
    let deviation_of_game = share_stderr * ((matches - 1.0) * games).sqrt();
    Some(Estimate {
        mean: NORMALIZED_PER_DEVIATION * (share.mean - 0.5) / deviation_of_game,
        stderr: Some(NORMALIZED_PER_DEVIATION / (matches * games).sqrt()),
    })
}
