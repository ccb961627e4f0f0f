//! The generalised sequential probability ratio test, as Fishtest and OpenBench use it (Wald, 1945;
//! Van den Bergh). It weighs "the true gain is `high`" against "it is `low`" after every episode.

use archipel_core::elo::{self, EloModel};
use serde::{Deserialize, Serialize};

use crate::run::compare::likelihood::ShareCounts;

/// The chance of each wrong decision, where the truth is at the other bound.
pub const ERROR_RATE: f64 = 0.05;
/// A gain has no known limits, so the test waits until so many show how large they may be. Gains of 0
/// show little: it takes far more of those.
const LEAST_GAINS: u32 = 24;
const LEAST_ZEROS: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Better,
    NotBetter,
    Undecided,
}

/// The log-likelihood ratio at which the test stops, on either side of 0.
pub fn threshold() -> f64 {
    libm::log((1.0 - ERROR_RATE) / ERROR_RATE)
}

pub fn decide(ratio: f64) -> Decision {
    match ratio {
        _ if ratio >= threshold() => Decision::Better,
        _ if ratio <= -threshold() => Decision::NotBetter,
        _ => Decision::Undecided,
    }
}

/// With its bounds and what it has seen.
#[derive(Clone)]
pub enum Sprt {
    /// A test of matches, with the bounds as mean shares for logistic Elo, and as t-values for normalized Elo.
    Shares { model: EloModel, bounds: [f64; 2], counts: ShareCounts },
    /// A test of gains in score, taken as normal with an unknown variance.
    Gains { bounds: [f64; 2], count: u32, zeros: u32, squares: [f64; 2] },
}

impl Sprt {
    /// A test of matches that each have this many games.
    pub fn of_matches(elo_bounds: [f64; 2], model: EloModel, games: u32) -> Self {
        let bounds = elo_bounds.map(|bound| match model {
            EloModel::Logistic => elo::share_at(bound),
            EloModel::Normalized => elo::t_value_at(bound, games),
        });
        Self::Shares { model, bounds, counts: ShareCounts::new() }
    }

    pub fn of_gains(bounds: [f64; 2]) -> Self {
        Self::Gains { bounds, count: 0, zeros: 0, squares: [0.0; 2] }
    }

    /// Takes a share, or a gain.
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Shares { counts, .. } => counts.push(value),
            Self::Gains { bounds, count, zeros, squares } => {
                (*count, *zeros) = (*count + 1, *zeros + u32::from(value == 0.0));
                for (sum, bound) in squares.iter_mut().zip(*bounds) {
                    *sum = (*sum + (value - bound) * (value - bound)).min(f64::MAX);
                }
            }
        }
    }

    /// The logarithm of how much more likely the episodes are at the high bound than at the low one.
    pub fn ratio(&self) -> f64 {
        match *self {
            Self::Shares { model, bounds, ref counts } => {
                let [low, high] = bounds.map(|bound| match model {
                    EloModel::Logistic => counts.log_likelihood_of_mean(bound),
                    EloModel::Normalized => counts.log_likelihood_of_t_value(bound),
                });
                high - low
            }
            Self::Gains { count, zeros, .. }
                if count - zeros < LEAST_GAINS && zeros < LEAST_ZEROS =>
            {
                0.0
            }
            Self::Gains { count, squares, .. } => {
                let [low, high] = squares.map(|sum| libm::log(sum.max(f64::MIN_POSITIVE)));
                f64::from(count) / 2.0 * (low - high)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;
    use archipel_core::statistics::Estimate;

    use super::*;

    /// The values are those of Fishtest's `LLR_logistic` and `get_elo`, whose error is a 95% interval.
    #[test]
    fn the_figures_agree_with_fishtests_calculator() {
        let cases: [(&[usize], _, _, _); 5] = [
            (&[39, 2226, 31451, 2412, 40], [0.0, 2.0], -1.6893, Some((0.90298, 0.66253))),
            (&[120, 980, 2100, 1075, 150], [0.0, 5.0], 3.7136, Some((6.08565, 4.30603))),
            (&[10, 60, 140, 45, 5], [-3.0, 1.0], -0.8564, Some((-16.71652, 16.75011))),
            (&[0, 12, 30, 25, 3], [0.0, 10.0], 1.5280, Some((47.43896, 32.91572))),
            (&[410, 800, 470], [0.0, 5.0], 1.3168, None),
        ];
        for (counts, bounds, ratio, rating) in cases {
            let share = |class: usize| class as f64 / (counts.len() - 1) as f64;
            let shares =
                (0..counts.len()).flat_map(|at| std::iter::repeat_n(share(at), counts[at]));
            let mut test = Sprt::of_matches(bounds, EloModel::Logistic, 2);
            shares.clone().for_each(|share| test.push(share));
            assert!((test.ratio() - ratio).abs() < 1e-3, "{} for {counts:?}", test.ratio());
            let Some((mean, interval)) = rating else { continue };
            let ours = elo::of_share(Estimate::of(shares));
            assert!((ours.mean - mean).abs() < 0.01, "{ours:?}");
            assert!((1.96 * ours.stderr.unwrap() / interval - 1.0).abs() < 0.01, "{ours:?}");
        }
    }

    /// The ratios are those of Fishtest's `LLR_normalized`. Five counts are of pairs, and three of games.
    #[test]
    fn normalized_bounds_agree_with_fishtests_calculator() {
        let cases: [(&[usize], _, _); 7] = [
            (&[39, 2226, 31451, 2412, 40], [0.0, 2.0], 2.9369),
            (&[120, 980, 2100, 1075, 150], [0.0, 5.0], 2.8327),
            (&[10, 60, 140, 45, 5], [-1.75, 0.25], -0.2494),
            (&[0, 12, 30, 25, 3], [0.0, 10.0], 0.9090),
            (&[0, 0, 500, 0, 0], [0.0, 5.0], -0.2015),
            (&[0, 0, 0, 0, 50], [0.0, 20.0], 3.9008),
            (&[410, 800, 470], [0.0, 5.0], 1.0192),
        ];
        for (counts, bounds, ratio) in cases {
            let mut test = Sprt::of_matches(bounds, EloModel::Normalized, counts.len() as u32 / 2);
            for (class, &count) in counts.iter().enumerate() {
                (0..count).for_each(|_| test.push(class as f64 / (counts.len() - 1) as f64));
            }
            assert!((test.ratio() - ratio).abs() < 1e-3, "{} for {counts:?}", test.ratio());
        }
    }

    /// Of 1,000 tests at each bound, between 2 and 6.5% must be wrong: 5%, within the error of that count.
    /// A test that stops beyond its threshold errs a little less often.
    fn check_error_rates(new: &Sprt, truths: [f64; 2], draw: impl Fn(f64, &mut Stream) -> f64) {
        for (truth, wrong) in truths.into_iter().zip([Decision::Better, Decision::NotBetter]) {
            let errs = |&seed: &u64| {
                let (mut test, mut stream) = (new.clone(), Stream::new(seed));
                while decide(test.ratio()) == Decision::Undecided {
                    test.push(draw(truth, &mut stream));
                }
                decide(test.ratio()) == wrong
            };
            let errors = (0..1000).filter(errs).count();
            assert!((20..=65).contains(&errors), "{errors} errors at {truth}");
        }
    }

    #[test]
    fn pairs_of_games_err_as_often_as_stated() {
        for draws in [0.2, 0.8] {
            // The opening favours one colour, which both sides get once.
            let pair = |share: f64, luck: &mut Stream| {
                let mut game = |edge: f64| match luck.unit() {
                    roll if roll < draws => 0.5,
                    roll => f64::from(1.0 - roll < share + edge - draws / 2.0),
                };
                (game(0.05) + game(-0.05)) / 2.0
            };
            let test = Sprt::of_matches([0.0, 25.0], EloModel::Logistic, 2);
            check_error_rates(&test, [0.0, 25.0].map(elo::share_at), pair);
        }
    }

    #[test]
    fn normalized_bounds_err_as_often_as_stated() {
        // Without draws, a game's standard deviation follows from its mean.
        let share_at = |t: f64| 0.5 + t / (1.0 + t * t).sqrt() / 2.0;
        let truths = [0.0, 80.0].map(|bound| share_at(elo::t_value_at(bound, 1)));
        let pair = |share, luck: &mut Stream| {
            (f64::from(luck.chance(share)) + f64::from(luck.chance(share))) / 2.0
        };
        check_error_rates(&Sprt::of_matches([0.0, 80.0], EloModel::Normalized, 2), truths, pair);
    }

    #[test]
    fn gains_err_as_often_as_stated() {
        let check = |high: f64, draw: fn(f64, &mut Stream) -> f64| {
            check_error_rates(&Sprt::of_gains([0.0, high]), [0.0, high], draw)
        };
        check(0.2, |gain, luck| gain + luck.normal());
        check(0.2, |gain, luck| {
            libm::log(1.0 - luck.unit()) - (1.0 + gain) * libm::log(1.0 - luck.unit())
        });
        // Most episodes end the same for both.
        check(0.03, |gain, luck| {
            f64::from(luck.chance(0.05 + gain)) - f64::from(luck.chance(0.05))
        });
    }
}
