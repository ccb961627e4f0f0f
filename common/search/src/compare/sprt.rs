//! The generalised sequential probability ratio test, as Fishtest and OpenBench use it (Wald, 1945;
//! Van den Bergh). It weighs "the true gain is `high`" against "it is `low`" after every episode.

use std::collections::BTreeMap;

use archipel_core::elo;
use serde::{Deserialize, Serialize};

/// The chance of each wrong decision, where the truth is at the other bound.
pub const ERROR_RATE: f64 = 0.05;
/// Shares are counted in so many classes, which holds those of up to 6 games exactly.
const CLASSES: f64 = 1200.0;
/// A whole loss and a whole win count as having happened this often, since neither can be ruled out.
const UNSEEN: f64 = 1e-3;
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
    /// Of matches, with the bounds as shares too. It assumes nothing of how shares are distributed.
    Shares { bounds: [f64; 2], counts: BTreeMap<u16, f64> },
    /// Of gains in score, taken as normal with an unknown variance.
    Gains { bounds: [f64; 2], count: u32, zeros: u32, squares: [f64; 2] },
}

impl Sprt {
    pub fn of_matches(elo_bounds: [f64; 2]) -> Self {
        let counts = [(0, UNSEEN), (CLASSES as u16, UNSEEN)].into();
        Self::Shares { bounds: elo_bounds.map(elo::share_at), counts }
    }

    pub fn of_gains(bounds: [f64; 2]) -> Self {
        Self::Gains { bounds, count: 0, zeros: 0, squares: [0.0; 2] }
    }

    /// Takes a share, or a gain.
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Shares { counts, .. } => {
                *counts.entry((value * CLASSES).round() as u16).or_default() += 1.0
            }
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
            Self::Shares { bounds: [low, high], ref counts } => {
                misfit(counts, low) - misfit(counts, high)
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

/// By how much the likeliest distribution with this mean falls short of the likeliest of all. It has
/// each class's own frequency over `1 + tilt * (share - mean)`, at the tilt that makes this greatest.
fn misfit(counts: &BTreeMap<u16, f64>, mean: f64) -> f64 {
    let classes =
        || counts.iter().map(|(&class, &count)| (f64::from(class) / CLASSES - mean, count));
    let (mut tilt, mut least, mut most) = (0.0, -1.0 / (1.0 - mean), 1.0 / mean);
    for _ in 0..100 {
        let (slope, bend) = classes().fold((0.0, 0.0), |(slope, bend), (lead, count)| {
            let term = lead / (1.0 + tilt * lead);
            (slope + count * term, bend + count * term * term)
        });
        if slope * slope < 1e-14 * bend {
            break;
        }
        *(if slope > 0.0 { &mut least } else { &mut most }) = tilt;
        // Newton's step, unless that leaves what is known.
        let next = tilt + slope / bend;
        tilt = if least < next && next < most { next } else { (least + most) / 2.0 };
    }
    classes().map(|(lead, count)| count * libm::log1p(tilt * lead)).sum()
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
            let mut test = Sprt::of_matches(bounds);
            shares.clone().for_each(|share| test.push(share));
            assert!((test.ratio() - ratio).abs() < 1e-3, "{} for {counts:?}", test.ratio());
            let Some((mean, interval)) = rating else { continue };
            let ours = elo::of_share(Estimate::of(shares));
            assert!((ours.mean - mean).abs() < 0.01, "{ours:?}");
            assert!((1.96 * ours.stderr.unwrap() / interval - 1.0).abs() < 0.01, "{ours:?}");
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
            check_error_rates(&Sprt::of_matches([0.0, 25.0]), [0.0, 25.0].map(elo::share_at), pair);
        }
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
