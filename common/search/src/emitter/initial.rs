//! Where a distribution begins: afresh, at a start, or where an earlier search was.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;

use crate::emitter::contract::Context;
use crate::emitter::{numbers, start};
use crate::model::matrix::{Matrix, add_scaled};

/// Without noise, this many of the best evaluations for each gene show the shape of the valley.
const BEST_PER_GENE: usize = 6;
/// Correlations need this many samples for each gene, and no more genes than this.
const SAMPLES_PER_GENE: usize = 3;
const MOST_CORRELATED: usize = 200;
/// Where the optimum may have moved, the widest deviation is at least this share of a start's.
const REOPENED: f64 = 0.5;
/// There, correlations keep this share of their size, so that a search can leave the old valley.
const TRUSTED: f64 = 0.9;

/// Where a distribution begins, in the unit cube.
pub struct Initial {
    pub mean: Vec<f64>,
    pub deviations: Vec<f64>,
    /// The correlation of the genes, if an earlier search has found it.
    pub correlation: Option<Matrix>,
    /// Samples per update.
    pub samples: usize,
    /// Whether the mean is a user's start, and so likely to be good already.
    pub is_start: bool,
}

/// At a start, twice as wide with each restart, or else within the share `reach` of the cube round its middle.
/// `samples` is for [`Initial::samples`].
pub fn afresh(context: &mut Context, restarts: u32, reach: f64, samples: usize) -> Initial {
    let (space, starts) = (&context.domain.space, context.starts);
    let (mean, deviations) = if starts.is_empty() {
        let anywhere = numbers::positions(space, &context.domain.sample(context.stream));
        let mean = anywhere.iter().map(|x| 0.5 + reach * (x - 0.5));
        (mean.collect(), vec![start::WIDE; anywhere.len()])
    } else {
        let start = &starts[context.stream.below(starts.len())];
        (numbers::positions(space, start), start::deviations(space, start, restarts))
    };
    Initial { mean, deviations, correlation: None, samples, is_start: !starts.is_empty() }
}

/// Round an earlier search's best, in the shape of its samples.
pub fn inherited(domain: &Domain, prior: &Prior, samples: usize) -> Initial {
    let (space, genes) = (&domain.space, prior.best.len());
    let best = prior.evaluations.iter().map(|scored| &scored.genome);
    let mut cloud: Vec<&Genome> =
        if prior.samples.is_empty() { best.collect() } else { prior.samples.iter().collect() };
    cloud.truncate(if domain.noisy { usize::MAX } else { BEST_PER_GENE * genes });
    let (centre, count) = (numbers::centre(space, cloud.iter().copied()), cloud.len() as f64);
    let steps = cloud.iter().map(|genome| {
        let mut step = numbers::positions(space, genome);
        add_scaled(&mut step, -1.0, &centre);
        prior.unknown.iter().for_each(|&gene| step[gene] = 0.0);
        step
    });
    let steps: Vec<Vec<f64>> = steps.collect();
    let deviation = |gene: usize| {
        (steps.iter().map(|step| step[gene] * step[gene] / count).sum::<f64>()).sqrt()
    };
    let (found, usual) =
        ((0..genes).map(deviation).collect::<Vec<_>>(), start::deviations(space, &prior.best, 0));

    let is_number: Vec<bool> = numbers::genes(space).map(|(gene, _)| gene.is_number()).collect();
    let ratios = (0..genes).filter(|&gene| is_number[gene]).map(|gene| found[gene] / usual[gene]);
    let widest = ratios.fold(0.0, f64::max);
    let has_moved = !prior.unknown.is_empty() || !prior.is_same_program;
    let growth = if has_moved { (REOPENED / widest).max(1.0) } else { 1.0 };
    let deviation = |gene: usize| match found[gene] {
        _ if widest == 0.0 || prior.unknown.binary_search(&gene).is_ok() => usual[gene],
        0.0 => (growth * widest).min(1.0) * usual[gene],
        own => (growth * own).clamp(1e-14, start::WIDE.max(usual[gene])),
    };
    let correlation =
        (genes <= MOST_CORRELATED && steps.len() >= SAMPLES_PER_GENE * genes).then(|| {
            // Noisy samples are drawn, not selected, so part of their correlation is chance.
            let trusted = if domain.noisy {
                1.0 - genes as f64 / count
            } else if has_moved {
                TRUSTED
            } else {
                1.0 - 1e-8
            };
            let mut correlation = Matrix::scalar(genes, 0.0);
            for step in &steps {
                let scaled =
                    step.iter().zip(&found).map(|(x, &own)| if own > 0.0 { x / own } else { 0.0 });
                correlation.add_outer(trusted / count, &scaled.collect::<Vec<_>>());
            }
            correlation
                .add_diagonal(found.iter().map(|&own| if own > 0.0 { 1.0 - trusted } else { 1.0 }));
            correlation
        });
    Initial {
        mean: numbers::positions(space, &prior.best),
        deviations: (0..genes).map(deviation).collect(),
        correlation,
        samples,
        is_start: true,
    }
}
