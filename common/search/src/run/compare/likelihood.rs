//! How likely the shares of some matches are at a given strength, when nothing else is assumed of their
//! distribution. The method is Van den Bergh's, on which Fishtest's test rests.

use std::collections::BTreeMap;

/// Shares are counted in so many classes, which holds those of up to 6 games exactly.
const CLASSES: f64 = 1200.0;
/// A whole loss and a whole win count as having happened this often, since neither can be ruled out.
const UNSEEN: f64 = 1e-3;
const MOST_ITERATIONS: usize = 100;

/// How often each share of the points has occurred. Its log-likelihoods are those of the likeliest
/// distribution that meets a condition, less that of the likeliest of all.
#[derive(Clone)]
pub struct ShareCounts(BTreeMap<u16, f64>);

impl ShareCounts {
    pub fn new() -> Self {
        Self([(0, UNSEEN), (CLASSES as u16, UNSEEN)].into())
    }

    pub fn push(&mut self, share: f64) {
        *self.0.entry((share * CLASSES).round() as u16).or_default() += 1.0;
    }

    pub fn log_likelihood_of_mean(&self, mean: f64) -> f64 {
        self.fit(|share| share - mean).0
    }

    /// Where the mean lies `t` standard deviations above a half. `t` must be between -1 and 1.
    pub fn log_likelihood_of_t_value(&self, t: f64) -> f64 {
        // Near a known mean and deviation, the condition is linear in the probabilities. Each fit
        // gives the next such point. The first is one at which any `t` can be met.
        let (mut mean, mut deviation, mut log_likelihood) = (0.5, 0.5, f64::NEG_INFINITY);
        for _ in 0..MOST_ITERATIONS {
            let excess = move |share: f64| {
                let square = (share - mean) * (share - mean);
                share - 0.5 - t * (deviation + square / deviation) / 2.0
            };
            let (next, tilt) = self.fit(excess);
            if (next - std::mem::replace(&mut log_likelihood, next)).abs() < 1e-7 {
                break;
            }
            let weights = || {
                self.classes().map(|(share, count)| (share, count / (1.0 + tilt * excess(share))))
            };
            let total: f64 = weights().map(|(_, weight)| weight).sum();
            mean = weights().map(|(share, weight)| share * weight).sum::<f64>() / total;
            let squares = weights().map(|(share, weight)| (share - mean) * (share - mean) * weight);
            deviation = (squares.sum::<f64>() / total).sqrt();
        }
        log_likelihood
    }

    fn classes(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().map(|(&class, &count)| (f64::from(class) / CLASSES, count))
    }

    /// The likeliest distribution in which `excess` has a mean of 0 gives each class its frequency over
    /// `1 + tilt * excess(share)`. Returns its log-likelihood and that tilt.
    fn fit(&self, excess: impl Fn(f64) -> f64) -> (f64, f64) {
        let classes = || self.classes().map(|(share, count)| (excess(share), count));
        let (lowest, highest) = classes()
            .fold((0.0f64, 0.0f64), |(low, high), (excess, _)| (low.min(excess), high.max(excess)));
        // Beyond these a probability would be negative.
        let (mut tilt, mut least, mut most) = (0.0, -1.0 / highest, 1.0 / lowest.abs());
        for _ in 0..MOST_ITERATIONS {
            let (slope, curvature) = classes().fold((0.0, 0.0), |sums, (excess, count)| {
                let term = excess / (1.0 + tilt * excess);
                (sums.0 + count * term, sums.1 + count * term * term)
            });
            if slope * slope < 1e-14 * curvature {
                break;
            }
            *(if slope > 0.0 { &mut least } else { &mut most }) = tilt;
            // Newton's step, or bisection where that would leave the bracket.
            let next = tilt + slope / curvature;
            tilt = if least < next && next < most { next } else { (least + most) / 2.0 };
        }
        (-classes().map(|(excess, count)| count * libm::log1p(tilt * excess)).sum::<f64>(), tilt)
    }
}
