//! Draws the kernel's scales from their posterior, by Metropolis' method. Fifty scores leave the scales
//! uncertain, and intervals from their likeliest values alone would be far too narrow.

use archipel_core::random::Stream;

use super::kernel::{Design, SOURCES, Scales, Source, Sums, covariances_of};
use crate::model::gaussian_process::negative_log_likelihood;

/// The model is never quite right, so the likelihood counts only to this power.
const TEMPERING: f64 = 0.55;
/// A proposal's deviation, in widths of its prior.
const STEP: f64 = 1.5;
/// How far a source's logarithm may stray from its centre, and a column's in widths. The latter bound lets sums be
/// changed in place without losing their digits.
const FARTHEST: f64 = 18.0;
const FARTHEST_WIDTHS: f64 = 6.0;
/// The products' logarithm, at which they are held for this part of the steps. Where one parameter has hardly moved, its
/// products can stand in for the others' main effects, and a chain that has begun so seldom finds its way back.
const FIRST_PRODUCTS: f64 = -5.0;
const HELD_PART: usize = 7;
/// The widths of a column's three logarithms.
const COLUMN_WIDTHS: [f64; 3] = [1.2, 0.7, 0.7];

/// A Laplace distribution of a logarithm.
#[derive(Clone, Copy)]
struct Prior {
    centre: f64,
    width: f64,
    farthest: f64,
}

impl Prior {
    fn of_source(source: Source, is_noisy: bool) -> Self {
        let (centre, width) = match source {
            Source::Rough => (-2.0, 1.0),
            Source::Products => (-1.0, 1.0),
            Source::Noise if is_noisy => (-2.0, 2.0),
            Source::Noise => (-5.0, 3.0),
            Source::SharedNoise => (-1.0, 3.0),
        };
        Self { centre, width, farthest: FARTHEST }
    }

    fn of_column(part: usize) -> Self {
        let width = COLUMN_WIDTHS[part];
        Self { centre: 0.0, width, farthest: FARTHEST_WIDTHS * width }
    }

    /// Moves a value, and returns by how much that lowers the logarithm of its density.
    fn step(self, value: &mut f64, stream: &mut Stream) -> f64 {
        let before = (*value - self.centre).abs();
        *value += STEP * self.width * stream.normal();
        let after = (*value - self.centre).abs();
        if after > self.farthest { f64::INFINITY } else { (after - before) / self.width }
    }
}

/// So many draws for the design's first scores, within so many steps.
pub fn draw_scales(
    design: &Design,
    scores: &[f64],
    steps: usize,
    draws: usize,
    stream: &mut Stream,
) -> Vec<Scales> {
    let (points, columns) = (scores.len(), design.bases.len());
    let covariances: Vec<_> =
        design.bases.iter().map(|basis| covariances_of(basis, points)).collect();
    let mut scales = Scales {
        sources: SOURCES.map(|source| Prior::of_source(source, design.is_noisy).centre),
        columns: vec![[0.0; 3]; columns],
    };
    scales.sources[Source::Products as usize] = FIRST_PRODUCTS;
    let mut sums = Sums::new(points);
    (0..columns).for_each(|at| sums.reweigh(&covariances[at], [0.0; 3], scales.weights(at)));
    let misfit_of = |sums: &Sums, scales: &Scales| {
        TEMPERING
            * negative_log_likelihood(
                &sums.factor(design, scales, |at| &covariances[at][2]),
                scores,
            )
    };
    let (mut misfit, mut drawn) = (misfit_of(&sums, &scales), Vec::new());
    let sources = SOURCES.len() - usize::from(!design.is_noisy);
    // The first third is left out, since the chain is still on its way.
    let stride = (2 * steps / 3 / draws).max(1);
    for left in (0..steps).rev() {
        let (mut next, pick) = (scales.clone(), stream.below(sources + 2 * columns));
        if pick == Source::Products as usize && steps - left <= steps / HELD_PART {
            continue;
        }
        let (cost, changed) = if pick < sources {
            let prior = Prior::of_source(SOURCES[pick], design.is_noisy);
            (prior.step(&mut next.sources[pick], stream), None)
        } else {
            // A column's size matters most, so it moves twice as often.
            let (column, part) = ((pick - sources) / 2, [0, 0, 1, 2][stream.below(4)]);
            (Prior::of_column(part).step(&mut next.columns[column][part], stream), Some(column))
        };
        if cost.is_finite() {
            let moved = changed.map(|column| {
                let mut moved = sums.clone();
                moved.reweigh(&covariances[column], scales.weights(column), next.weights(column));
                moved
            });
            let own = misfit_of(moved.as_ref().unwrap_or(&sums), &next);
            if stream.unit() < libm::exp(misfit - own - cost) {
                (scales, misfit, sums) = (next, own, moved.unwrap_or(sums));
            }
        }
        if left % stride == 0 && left / stride < draws {
            drawn.push(scales.clone());
        }
    }
    drawn
}
