//! Simultaneous perturbation stochastic approximation (Spall, 1992): every gene moves up or down at
//! once, in opposite pairs, and the centre creeps towards the better of each pair.
//!
//! Its gain is not a setting. How much better the centre plays than the pairs gives the curvature,
//! the spread says how far off the start may be, and from these two a Kalman filter has the gain.

use archipel_core::domain::Domain;
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::space::{Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::initial::Initial;
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::ticket::Shared;
use crate::emitter::{numbers, start};
use crate::model::matrix::add_scaled;

/// The name of the algorithm, by which a prior tells that SPSA has made it.
pub const NAME: &str = "spsa";
/// No perturbation is wider than this share of its gene's range.
pub const WIDEST: f64 = 0.25;
/// The deviation of a standing among many, `1 / √12`.
const STANDING_DEVIATION: f64 = 0.289;
/// The centre's lead until it is measured, which counts as this many generations, and its least.
const FIRST_LEAD: f64 = 0.5;
const FIRST_REVIEWS: f64 = 30.0;
const LEAST_LEAD: f64 = 0.1;
/// The curvature is a mean over the genes. Flatter ones need the gain to fall more slowly.
const FALL: f64 = 0.75;

/// The nearest size to `wanted` at which the two sides differ even after an integer is rounded.
pub fn perturbation(gene: Gene, position: f64, wanted: f64) -> f64 {
    wanted.min(WIDEST).max(0.6 * numbers::cell(gene, position))
}

pub fn episodes_by_gene(prior: &Prior) -> Vec<f64> {
    let mut episodes = vec![prior.episodes_for(NAME); prior.best.len()];
    prior.unknown.iter().for_each(|&gene| episodes[gene] = 0.0);
    episodes
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Spsa {
    centre: Vec<f64>,
    widths: Vec<f64>,
    /// One over the variance of the centre's error, which is measured in widths.
    precision: f64,
    /// By how many deviations the centre stands ahead of the samples, as a mean of `reviews`.
    lead: f64,
    reviews: f64,
    /// The sum, over the next update's draws, of the way back to the centre that each was made round.
    origins: Option<Vec<f64>>,
    /// For each gene, the episodes that an earlier search has spent on it. Empty if there was none.
    #[serde(default)]
    inherited: Vec<f64>,
}

impl Spsa {
    pub fn new(width: f64, domain: &Domain, initial: Initial) -> Self {
        let genes = numbers::genes(&domain.space).zip(&initial.mean).zip(&initial.deviations);
        let widths = genes.map(|(((gene, _), &position), deviation)| {
            perturbation(gene, position, width * deviation)
        });
        let widths: Vec<_> = widths.collect();
        let errors =
            initial.deviations.iter().zip(&widths).map(|(d, width)| d * d / (width * width));
        let precision = widths.len() as f64 / errors.sum::<f64>();
        Self {
            centre: initial.mean,
            widths,
            precision,
            lead: FIRST_LEAD,
            reviews: FIRST_REVIEWS,
            origins: None,
            inherited: Vec::new(),
        }
    }

    /// The samples are as far apart as perturbations are, which says nothing of the centre's error.
    pub fn inherited(width: f64, domain: &Domain, initial: Initial, prior: &Prior) -> Self {
        let deviations = start::deviations(&domain.space, &prior.best, 0);
        Self {
            inherited: episodes_by_gene(prior),
            ..Self::new(width, domain, Initial { deviations, ..initial })
        }
    }
}

impl Distribution for Spsa {
    const LEARNS_DIRECTIONS: bool = true;

    fn draw(genes: usize, block: &mut Vec<Shared>, stream: &mut Stream) -> Shared {
        if let Some(twin) = block.pop() {
            return twin.iter().map(|sign| -sign).collect();
        }
        block.push((0..genes).map(|_| if stream.chance(0.5) { 1.0 } else { -1.0 }).collect());
        block[0].clone()
    }

    fn positions(&self, draw: &[f64]) -> Vec<f64> {
        let genes = self.centre.iter().zip(&self.widths).zip(draw);
        genes.map(|((centre, width), sign)| centre + width * sign).collect()
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let genes = self.centre.iter().zip(&self.widths).zip(positions);
        genes.map(|((centre, width), x)| (x - centre) / width).collect()
    }

    fn update(&mut self, _: &Space, ranked: &[Shared], standings: &[f64]) -> bool {
        let (genes, samples) = (self.centre.len(), ranked.len() as f64);
        // On a bowl that costs `lead` at a width in every gene, this is the slope per unit of error.
        let slope = 2.0 * self.lead.max(LEAST_LEAD) / genes as f64;
        self.precision += FALL * samples * slope * slope;
        let (mean, mut step) = (standings.iter().sum::<f64>() / samples, vec![0.0; genes]);
        for (draw, standing) in ranked.iter().zip(standings) {
            let merit = (mean - standing) / STANDING_DEVIATION;
            add_scaled(&mut step, merit * slope / self.precision, draw);
        }
        // An old slope tells the way from an old centre. Without this, the steps would overshoot.
        if let Some(origins) = self.origins.take() {
            add_scaled(&mut step, FALL * slope * slope / self.precision, &origins);
        }
        for (step, episodes) in step.iter_mut().zip(&self.inherited) {
            *step *= self.precision / (self.precision + FALL * episodes * slope * slope);
        }
        self.centre = self.positions(&step).iter().map(|x| x.clamp(0.0, 1.0)).collect();
        true
    }

    fn note_origin(&mut self, centre: &[f64]) {
        let way = self.draw_of(centre);
        add_scaled(self.origins.get_or_insert_with(|| vec![0.0; way.len()]), 1.0, &way);
    }

    fn review(&mut self, standing: f64) {
        self.reviews += 1.0;
        self.lead += ((0.5 - standing) / STANDING_DEVIATION - self.lead) / self.reviews;
    }
}
