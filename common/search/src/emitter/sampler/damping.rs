//! How CMA-ES copes with noise. Left alone it narrows until its samples differ by luck only, and
//! its mean wanders. So the samples stay wide enough to tell apart, and the mean takes only a part
//! of each step, unless the steps agree on a direction.

use serde::{Deserialize, Serialize};

use crate::emitter::sampler::path::EvolutionPath;
use crate::model::matrix::dot;

/// A centre that stands no better than this among its samples is lost in the noise.
const DROWNED: f64 = 0.35;
/// One that stands better than this hardly feels it.
const CLEAR: f64 = 0.15;
/// How fast the standing, the trend, the trust and the width follow what is seen.
const RATE: f64 = 0.1;
/// The widest that noise alone makes the first samples, as a share of each range, unless they
/// began wider. Samples per gene, by the [`PATIENCE`], lower that ceiling as their cube root.
const CEILING: f64 = 0.1;
const PATIENCE: f64 = 10.0;
/// The least gain, over the effective samples per gene. Luck then scatters the mean somewhat less
/// widely than the samples.
const LEAST_GAIN: f64 = 0.7;

#[derive(Clone, Serialize, Deserialize)]
pub struct Damping {
    /// The running mean of the centre's standing.
    standing: f64,
    trend: EvolutionPath,
    /// From 0, while the steps look random, to 1.
    trust: f64,
    /// The logarithm of the first ceiling.
    ceiling: f64,
    samples: f64,
}

impl Damping {
    /// `size` is the mean logarithm of the deviations.
    pub fn new(genes: usize, size: f64, is_start: bool) -> Self {
        Self {
            standing: DROWNED,
            trend: EvolutionPath::new(genes, RATE),
            trust: f64::from(!is_start),
            ceiling: size.max(libm::log(CEILING)),
            samples: 0.0,
        }
    }

    pub fn review(&mut self, standing: f64) {
        self.standing += RATE * (standing - self.standing);
    }

    /// Takes the mean's whole step, in the coordinates where samples are standard normal.
    pub fn follow(&mut self, z_w: &[f64], mu_eff: f64, samples: usize) {
        self.trend.follow(z_w, mu_eff, 1.0);
        let (n, square) = (z_w.len() as f64, dot(&self.trend.p, &self.trend.p) / self.trend.gamma);
        let deviations_above_chance = (square - n) / (2.0 * n).sqrt();
        self.trust = (self.trust + RATE * (deviations_above_chance - 1.0)).clamp(0.0, 1.0);
        self.samples += samples as f64;
    }

    pub fn is_felt(&self) -> bool {
        self.standing > CLEAR
    }

    /// From 0, where the ranks are sound or the steps agree, to 1.
    fn doubt(&self) -> f64 {
        ((self.standing - CLEAR) / (DROWNED - CLEAR)).clamp(0.0, 1.0) * (1.0 - self.trust)
    }

    /// The change of `ln σ`, given the one that step-size adaptation proposes.
    pub fn widening(&self, proposed: f64, size: f64) -> f64 {
        // Wide samples find the best region, not the best point, so the ceiling must come down.
        let age = self.samples / (PATIENCE * self.trend.p.len() as f64);
        let headroom = self.ceiling - libm::log1p(age) / 3.0 - size;
        let held = RATE * (2.0 * (self.standing - DROWNED)).min(headroom);
        let change = proposed + self.doubt() * (held - proposed);
        if self.standing > DROWNED { change.max(held) } else { change }
    }

    /// The share of its step that the mean takes.
    pub fn gain(&self, mu_eff: f64) -> f64 {
        libm::pow((LEAST_GAIN * mu_eff / self.trend.p.len() as f64).min(1.0), self.doubt())
    }
}
