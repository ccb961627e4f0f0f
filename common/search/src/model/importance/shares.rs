//! The columns' shares in many functions that could have given the scores, and the intervals that follow.

use archipel_core::random::Stream;
use archipel_core::ranks::quantile;
use archipel_core::statistics::mean;

use super::chain::draw_scales;
use super::effects::Terms;
use super::kernel::Design;

/// The scales are learnt from so many points, in so many steps for each scale, and at most.
const SCALE_POINTS: usize = 100;
const SWEEPS: usize = 120;
const MOST_STEPS: usize = 6000;
const FUNCTIONS: usize = 300;
/// Each draw of the scales costs a factorisation, so with more points there are fewer.
const SCALE_DRAWS: (usize, usize) = (10, 100);
const FACTORING_BUDGET: usize = 2_500_000;
/// The draws of the scales on which the fit is measured.
const FIT_DRAWS: usize = 5;
/// The share of the functions beyond each end of an interval.
const TAIL: f64 = 0.05;
/// A score may do anything where the search has not been. So each effect gets an error of its own, with this
/// deviation of its logarithm for a model of fifty points that predicts nothing.
const DOUBT: f64 = 0.8;
const DOUBT_POINTS: f64 = 50.0;

/// One column's share, and an interval that is meant to hold the truth nine times in ten.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub share: f64,
    pub low: f64,
    pub high: f64,
}

pub struct Model {
    /// For each function, each column's share.
    draws: Vec<Vec<f64>>,
    pub fit: f64,
}

impl Model {
    pub fn of(design: &Design, terms: &Terms, scores: impl Iterator<Item = f64> + Clone) -> Self {
        let centre = mean(scores.clone());
        let scores: Vec<f64> = scores.map(|score| score - centre).collect();
        let (points, columns, stream) = (scores.len(), design.bases.len(), &mut Stream::new(0));
        let steps = (SWEEPS * (4 + 2 * columns)).min(MOST_STEPS);
        let cost = points * points * (columns + points / 40);
        let count = (FACTORING_BUDGET / cost).clamp(SCALE_DRAWS.0, SCALE_DRAWS.1);
        let all = draw_scales(design, &scores[..points.min(SCALE_POINTS)], steps, count, stream);
        let (mut draws, mut fits) = (Vec::new(), Vec::new());
        for (at, scales) in all.iter().enumerate() {
            let posterior = terms.posterior(scales, &scores);
            fits.extend((at % (count / FIT_DRAWS) == 0).then(|| posterior.fit()));
            draws.extend((0..FUNCTIONS.div_ceil(count)).map(|_| posterior.draw(stream)));
        }
        let fit = mean(fits.into_iter());
        let doubt =
            DOUBT * ((1.0 - fit).clamp(0.0, 1.0) * DOUBT_POINTS / points as f64).sqrt().sqrt();
        for effects in &mut draws {
            effects.iter_mut().for_each(|effect| *effect *= libm::exp(doubt * stream.normal()));
            let sum: f64 = effects.iter().sum();
            effects.iter_mut().for_each(|effect| *effect /= sum);
        }
        Self { draws, fit }
    }

    /// The medians, scaled to add up to 1.
    pub fn shares(&self) -> Vec<Share> {
        let quantiles = |column: usize| {
            let mut own: Vec<f64> = self.draws.iter().map(|shares| shares[column]).collect();
            own.sort_by(f64::total_cmp);
            [TAIL, 0.5, 1.0 - TAIL].map(|share| quantile(&own, share).unwrap_or(0.0))
        };
        let all: Vec<[f64; 3]> = (0..self.draws[0].len()).map(quantiles).collect();
        let sum: f64 = all.iter().map(|[_, median, _]| median).sum();
        let share = |&[low, median, high]: &[f64; 3]| {
            let share = median / sum;
            // Whole per cents, outwards. An idle parameter's interval could otherwise never reach 0.
            let (low, high) = ((100.0 * low.min(share)).floor(), (100.0 * high.max(share)).ceil());
            Share { share, low: low / 100.0, high: high.min(100.0) / 100.0 }
        };
        all.iter().map(share).collect()
    }
}
