//! Where each new [attempt](super) begins.

use archipel_core::genome::Genome;
use archipel_core::space::Gene;

use crate::emitter::contract::{Beginning, Context};
use crate::emitter::initial::{self, Initial};
use crate::emitter::sampler::cmaes::Cmaes;
use crate::emitter::{flips, numbers, start};
use crate::model::matrix::Matrix;

/// The samples of an update, as a multiple of those of plain CMA-ES. Few of them are played.
const SAMPLES: f64 = 2.1;
/// The usual deviation without a start, as a share of each range.
const DEVIATION: f64 = 0.16;
/// The deviation of each kind of attempt, as a share of the usual one: the first, if results came before it;
/// one with a flipped choice; a narrow fresh one; and one that refines another emitter's find.
const AFTER_RESULTS: f64 = 0.7;
const FLIPPED: f64 = 0.5;
const NARROW: f64 = 0.4;
const REFINING: f64 = 0.1;
/// The share of each range, round its middle, in which the first attempt begins, and a later one.
const FIRST_REACH: f64 = 0.3;
const LATER_REACH: f64 = 0.8;
/// Where there are flips, one attempt in this many still begins afresh.
const AFRESH_EVERY: u32 = 4;
/// One attempt in this many models no constraint, since a trust region copes less well with a score that is
/// badly scaled or not smooth.
const UNMODELLED_EVERY: u32 = 6;

pub struct Origin {
    pub genome: Genome,
    /// For each gene, as a share of its range.
    pub deviations: Vec<f64>,
    pub correlation: Option<Matrix>,
    /// The samples of an update of CMA-ES.
    pub samples: usize,
    /// Whether it is to model each constraint, if there are any.
    pub models_constraints: bool,
}

impl Origin {
    /// The first attempt is at the best genome so far. A later one refines the best if another emitter has
    /// found it, or else takes it with a flip, or else begins afresh: by turns wide with more samples, and narrow.
    pub fn choose(context: &mut Context, beginning: &Beginning) -> Self {
        let (domain, start, number) = (context.domain, context.starts.first(), beginning.number);
        let (genes, is_constrained) =
            (domain.space.max_genes(), context.slopes.any_is_graded(domain));
        let usual = (SAMPLES * Cmaes::least_samples(genes) as f64) as usize;
        let models_constraints = number % UNMODELLED_EVERY != UNMODELLED_EVERY / 2;
        if let Some(prior) = beginning.prior {
            let Initial { deviations, correlation, .. } = initial::inherited(domain, prior, usual);
            return Self {
                genome: prior.best.clone(),
                deviations,
                correlation,
                samples: usual,
                models_constraints,
            };
        }
        let best = context.best.filter(|best| !best.fitness.is_failed()).map(|best| &best.genome);
        let turn = (number - number / AFRESH_EVERY) as usize;
        let flipped =
            best.filter(|_| !number.is_multiple_of(AFRESH_EVERY) && !context.is_unrefined);
        let flipped =
            flipped.and_then(|best| flips::of(domain, is_constrained, best, turn, 1).pop());
        let unless_started = |narrowing| if start.is_some() { 1.0 } else { narrowing };
        let (genome, restarts, narrowing, samples) = match (best, flipped) {
            (_, Some(flipped)) => (flipped, 0, FLIPPED, usual),
            (Some(best), _) if number == 0 => {
                (best.clone(), 0, unless_started(AFTER_RESULTS), usual)
            }
            (Some(best), _) if context.is_unrefined => (best.clone(), 0, REFINING, usual),
            _ if number == 0 => (afresh(context, number), 0, 1.0, usual),
            _ if number % 2 == 1 => (afresh(context, number), number, 1.0, 2 * usual),
            _ => (afresh(context, number), number, unless_started(NARROW), usual),
        };
        let mut deviations = match start {
            Some(start) => {
                start::deviations(&domain.space, start, restarts.min(start::MOST_WIDENINGS))
            }
            None => vec![DEVIATION; genes],
        };
        deviations.iter_mut().for_each(|deviation| *deviation *= narrowing);
        Self { genome, deviations, correlation: None, samples, models_constraints }
    }
}

/// The start, with any choices after the first attempt. Without one, anywhere, at first near the middle.
fn afresh(context: &mut Context, number: u32) -> Genome {
    let reach = match number {
        0 => FIRST_REACH,
        _ if context.slopes.any_is_graded(context.domain) => 1.0,
        _ => LATER_REACH,
    };
    let anywhere = context.domain.sample(context.stream);
    let value = |at: usize, gene: Gene, value: f64| match context.starts.first() {
        Some(start) if gene.is_number() || number == 0 => start[at],
        _ if gene.is_number() => gene.value_at(0.5 + reach * (gene.position_of(value) - 0.5)),
        _ => value,
    };
    numbers::map(&context.domain.space, &anywhere, value).into()
}
