//! Where each new [attempt](super::attempt) begins.

use archipel_core::domain::Domain;
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::stored_forms;

use super::flips;
use crate::algorithms::cmaes::Cmaes;
use crate::algorithms::parts::matrix::Matrix;
use crate::algorithms::parts::sampler::Model;
use crate::algorithms::parts::{numbers, start};

/// The samples of an update, over those of plain CMA-ES. Few of them are played.
const SAMPLES: f64 = 2.1;
/// The usual deviation without a start, as a share of each range.
const DEVIATION: f64 = 0.16;
/// That of each kind of attempt, over the usual one.
const AFTER_OPENING: f64 = 0.7;
const FLIPPED: f64 = 0.5;
const NARROW: f64 = 0.4;
const REFINING: f64 = 0.1;

pub struct Origin {
    pub genome: Genome,
    /// For each gene, as a share of its range.
    pub deviations: Vec<f64>,
    pub correlation: Option<Matrix>,
    /// Of an update of CMA-ES.
    pub samples: usize,
    /// Whether it is to model each constraint, if there are any. Now and then one does not, since a
    /// trust region copes less well with a score that is badly scaled or not smooth.
    pub models_constraints: bool,
}

#[derive(Clone)]
pub struct Origins {
    start: Option<Genome>,
    /// The attempts so far, and the flips that they began with.
    pub count: u32,
    flips: usize,
}

impl Origins {
    pub fn new(start: Option<Genome>) -> Self {
        Self { start, count: 0, flips: 0 }
    }

    /// The first is at the best genome so far. Later ones refine that if `is_unrefined`, or else take
    /// it with another choice, or else begin afresh, by turns wide with more samples and narrow.
    pub fn next(
        &mut self,
        domain: &Domain,
        best: Option<&Scored>,
        is_unrefined: bool,
        is_constrained: bool,
        stream: &mut Stream,
    ) -> Origin {
        let (attempt, genes) = (self.count, domain.space.max_genes());
        self.count += 1;
        let usual = (SAMPLES * Cmaes::least_samples(genes) as f64) as usize;
        let best = best.filter(|best| !best.fitness.is_failed()).map(|best| &best.genome);
        let flipped = best.filter(|_| attempt % 4 != 0 && !is_unrefined);
        let flipped = flipped
            .and_then(|best| flips::from(domain, is_constrained, best, &mut self.flips, 1).pop());
        let (genome, restarts, narrowing, samples) = match (best, flipped) {
            (_, Some(flipped)) => (flipped, 0, FLIPPED, usual),
            (Some(best), _) if attempt == 0 => {
                (best.clone(), 0, if self.start.is_some() { 1.0 } else { AFTER_OPENING }, usual)
            }
            (Some(best), _) if is_unrefined => (best.clone(), 0, REFINING, usual),
            _ if attempt % 2 == 1 => {
                (self.afresh(domain, attempt, is_constrained, stream), attempt, 1.0, 2 * usual)
            }
            _ => {
                let narrowing = if attempt == 0 || self.start.is_some() { 1.0 } else { NARROW };
                (self.afresh(domain, attempt, is_constrained, stream), attempt, narrowing, usual)
            }
        };
        let mut deviations = match &self.start {
            Some(start) => {
                start::deviations(&domain.space, start, restarts.min(start::MOST_WIDENINGS))
            }
            None => vec![DEVIATION; genes],
        };
        deviations.iter_mut().for_each(|deviation| *deviation *= narrowing);
        Origin {
            genome,
            deviations,
            correlation: None,
            samples,
            models_constraints: attempt % 6 != 3,
        }
    }

    /// The start, with any choices after the first attempt. Without one, anywhere, at first near the
    /// middle.
    fn afresh(
        &self,
        domain: &Domain,
        attempt: u32,
        is_constrained: bool,
        stream: &mut Stream,
    ) -> Genome {
        let reach = match attempt {
            0 => 0.3,
            _ if is_constrained => 1.0,
            _ => 0.8,
        };
        let mut genes = domain.sample(stream);
        for (at, (gene, _)) in numbers::genes(&domain.space).enumerate() {
            genes[at] = match &self.start {
                Some(start) if gene.is_number() || attempt == 0 => start[at],
                _ if gene.is_number() => {
                    gene.value_at(0.5 + reach * (gene.position_of(genes[at]) - 0.5))
                }
                _ => genes[at],
            };
        }
        genes.into()
    }
}

stored_forms! {
    pub struct StoredOrigins for Origins { start: Option<Genome>, count: u32, flips: usize }
}
