//! The global search: CMA-ES, with as many samples in an update as it has been given since the last.

use archipel_core::domain::Domain;
use archipel_core::fitness::Fitness;
use archipel_core::random::Stream;
use archipel_core::stored_forms;

use crate::algorithms::cmaes::{Cmaes, Settings, StoredCmaes};
use crate::algorithms::parts::matrix::Matrix;
use crate::algorithms::parts::point::{Point, StoredPoint};
use crate::algorithms::parts::sampler::{Initial, Model, shorten};
use crate::algorithms::parts::stagnation::{Stagnation, StoredStagnation};

/// The share of the samples that the mean follows. Fewer than the usual half get there in fewer updates.
const SELECTED: f64 = 0.2;
/// How fast each gene's own scale learns, over the paper's rate.
const SCALE_PACE: f64 = 0.5;

#[derive(Clone)]
pub struct Global {
    cmaes: Cmaes,
    /// The least samples of an update.
    pub samples: usize,
    results: Vec<Point>,
    pub best: Option<Point>,
    stagnation: Stagnation,
}

impl Global {
    pub fn new(domain: &Domain, initial: Initial) -> Self {
        let (samples, stagnation) =
            (initial.samples, Stagnation::new(initial.mean.len(), initial.samples));
        Self {
            cmaes: Cmaes::new(&Settings::new(false), domain, initial),
            samples,
            results: Vec::new(),
            best: None,
            stagnation,
        }
    }

    pub fn propose(&self, genes: usize, stream: &mut Stream) -> Vec<f64> {
        self.cmaes.positions(&(0..genes).map(|_| stream.normal()).collect::<Vec<_>>())
    }

    pub fn learn(&mut self, result: Point) {
        if self.best.as_ref().is_none_or(|best| result.fitness < best.fitness) {
            self.best = Some(result.clone());
        }
        self.results.push(result);
    }

    pub fn covariance(&self) -> Matrix {
        self.cmaes.covariance()
    }

    pub fn is_due(&self, more: usize) -> bool {
        self.results.len() + more >= self.samples
    }

    /// About the most nanoseconds that an update with so many more results takes.
    pub fn cost(&self, more: usize, genes: u64) -> u64 {
        let samples = (self.results.len() + more) as u64;
        if self.is_due(more) { 3 * samples * genes * genes + 10 * genes.pow(3) } else { 0 }
    }

    /// Returns false once there is no more to find.
    pub fn update(&mut self, domain: &Domain, record: Fitness) -> bool {
        let mut ranked = std::mem::take(&mut self.results);
        ranked.sort_by_key(|point| point.fitness);
        // By where they lie now, since some were drawn before the last update.
        let draws: Vec<_> =
            ranked.iter().map(|point| shorten(self.cmaes.draw_of(&point.positions))).collect();
        let standings: Vec<f64> = (0..ranked.len()).map(|rank| rank as f64).collect();
        self.cmaes.resize(ranked.len(), SELECTED, SCALE_PACE);
        let goes_on = self.cmaes.update(&domain.space, &draws, &standings);
        goes_on
            && !self.stagnation.is_stuck(
                ranked[0].fitness,
                ranked[ranked.len() / 4].fitness,
                record,
            )
    }
}

stored_forms! {
    pub struct StoredGlobal for Global {
        cmaes: StoredCmaes,
        samples: usize,
        results: Vec<StoredPoint>,
        best: Option<StoredPoint>,
        stagnation: StoredStagnation,
    }
}
