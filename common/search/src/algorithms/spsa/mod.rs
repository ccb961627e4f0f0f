//! Simultaneous perturbation stochastic approximation (Spall, 1992): every gene moves up or down at
//! once, in opposite pairs, and the centre creeps towards the better of each pair.
//!
//! Its gain is not a setting. How much better the centre plays than the pairs gives the curvature,
//! the spread says how far off the start may be, and from these two a Kalman filter has the gain.

mod head_to_head;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup};
use archipel_core::domain::Domain;
use archipel_core::input::{Invalid, Table};
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::space::{Gene, Space};
use archipel_core::stored_forms;
use head_to_head::HeadToHead;

use super::parts::matrix::add_scaled;
use super::parts::sampler::{Initial, Model, Sampler};
use super::parts::{check_noisy_population, numbers, start};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "spsa",
    summary: "SPSA that sets its own gain: refines a good start under heavy noise, as in engine tuning",
    version: 1,
    suits: numbers::suits,
    finds_front: false,
    overlaps: true,
    preprocesses: false,
    min_population: 2,
    default_population: |domain| 32 + usize::from(domain.noisy),
    create,
    // Each has stored keys that the other lacks.
    restore: |bytes| HeadToHead::restore(bytes).or_else(|_| Sampler::<Spsa>::restore(bytes)),
};

/// No perturbation is wider than this share of its gene's range.
const WIDEST: f64 = 0.25;
/// The deviation of a standing among many, `1 / √12`.
const STANDING_DEVIATION: f64 = 0.289;
/// The centre's lead until it is measured, which counts as this many generations, and its least.
const FIRST_LEAD: f64 = 0.5;
const FIRST_REVIEWS: f64 = 30.0;
const LEAST_LEAD: f64 = 0.1;
/// The curvature is a mean over the genes. Flatter ones need the gain to fall more slowly.
const FALL: f64 = 0.75;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 3)?;
    let width = table.number("width", 2.0, 0.01..=100.0, "A perturbation's size, in spreads")?;
    if setup.domain.versus {
        return Ok(Box::new(HeadToHead::new(width, setup)));
    }
    Ok(Box::new(Sampler::<Spsa>::new(width, false, setup)))
}

/// The nearest size to `wanted` at which the two sides differ even after an integer is rounded.
fn perturbation(gene: Gene, position: f64, wanted: f64) -> f64 {
    wanted.min(WIDEST).max(0.6 * numbers::cell(gene, position))
}

fn episodes_by_gene(prior: &Prior) -> Vec<f64> {
    let mut episodes = vec![prior.episodes_for(KIND.name); prior.best.len()];
    prior.unknown.iter().for_each(|&gene| episodes[gene] = 0.0);
    episodes
}

#[derive(Clone)]
struct Spsa {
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
    inherited: Vec<f64>,
}

impl Model for Spsa {
    /// The width, in spreads.
    type Settings = f64;
    type StoredSettings = f64;
    type Stored = StoredSpsa;

    const LEARNS_DIRECTIONS: bool = true;

    fn least_samples(_: usize) -> usize {
        2
    }

    fn new(width: &f64, domain: &Domain, initial: Initial) -> Self {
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
    fn inherited(width: &f64, domain: &Domain, initial: Initial, prior: &Prior) -> Self {
        let deviations = start::deviations(&domain.space, &prior.best, 0);
        Self {
            inherited: episodes_by_gene(prior),
            ..Self::new(width, domain, Initial { deviations, ..initial })
        }
    }

    fn draw(genes: usize, earlier: &[Vec<f64>], stream: &mut Stream) -> Vec<f64> {
        match earlier.last().filter(|_| earlier.len() % 2 == 1) {
            Some(twin) => twin.iter().map(|sign| -sign).collect(),
            None => (0..genes).map(|_| if stream.chance(0.5) { 1.0 } else { -1.0 }).collect(),
        }
    }

    fn positions(&self, draw: &[f64]) -> Vec<f64> {
        let genes = self.centre.iter().zip(&self.widths).zip(draw);
        genes.map(|((centre, width), sign)| centre + width * sign).collect()
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let genes = self.centre.iter().zip(&self.widths).zip(positions);
        genes.map(|((centre, width), x)| (x - centre) / width).collect()
    }

    fn update(&mut self, _: &Space, ranked: &[Vec<f64>], standings: &[f64]) -> bool {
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

    fn note_origin(&mut self, centre: &[f64], draws: usize) {
        let way = self.draw_of(centre);
        add_scaled(self.origins.get_or_insert_with(|| vec![0.0; way.len()]), draws as f64, &way);
    }

    fn review(&mut self, standing: f64) {
        self.reviews += 1.0;
        self.lead += ((0.5 - standing) / STANDING_DEVIATION - self.lead) / self.reviews;
    }
}

stored_forms! {
    struct StoredSpsa for Spsa {
        centre: Vec<f64>,
        widths: Vec<f64>,
        precision: f64,
        lead: f64,
        reviews: f64,
        #[serde(default)]
        origins: Option<Vec<f64>>,
        #[serde(default)]
        inherited: Vec<f64>,
    }
}
