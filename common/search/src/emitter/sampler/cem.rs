//! The cross-entropy method: fit a normal distribution to the best samples, gene by gene. Left at
//! that it narrows too soon on a noisy game, so a noise term is added to each variance (Szita and
//! Lőrincz, "Learning Tetris Using the Noisy Cross-Entropy Method", 2006).

use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

use crate::emitter::initial::Initial;
use crate::emitter::numbers;
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::ticket::Shared;

/// The least deviation, as a share of a gene's range.
const NARROWEST: f64 = 1e-15;

#[derive(Clone, Serialize, Deserialize)]
pub struct CemSettings {
    pub elite_share: f64,
    pub noise: f64,
    pub fade: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cem {
    settings: CemSettings,
    mean: Vec<f64>,
    deviations: Vec<f64>,
    first_deviations: Vec<f64>,
    updates: f64,
}

impl Cem {
    pub fn new(settings: &CemSettings, Initial { mean, deviations, .. }: Initial) -> Self {
        let (settings, first_deviations) = (settings.clone(), deviations.clone());
        Self { settings, mean, deviations, first_deviations, updates: 0.0 }
    }
}

impl Distribution for Cem {
    fn positions(&self, draw: &[f64]) -> Vec<f64> {
        let genes = self.mean.iter().zip(&self.deviations).zip(draw);
        genes.map(|((mean, deviation), z)| mean + deviation * z).collect()
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let genes = self.mean.iter().zip(&self.deviations).zip(positions);
        genes.map(|((mean, deviation), x)| (x - mean) / deviation).collect()
    }

    fn update(&mut self, space: &Space, ranked: &[Shared], _: &[f64]) -> bool {
        let CemSettings { elite_share, noise, fade } = self.settings;
        let count = (elite_share * ranked.len() as f64).round().max(2.0);
        let elite = &ranked[..count as usize];
        for (gene, floor) in numbers::floors(space).enumerate() {
            let (old, deviation) = (self.mean[gene], self.deviations[gene]);
            let values = || elite.iter().map(|draw| (old + deviation * draw[gene]).clamp(0.0, 1.0));
            let mean = values().sum::<f64>() / count;
            let fitted = values().map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
            let term = noise * self.first_deviations[gene];
            let variance = if noise > 0.0 {
                fitted + term * term * fade / (fade + self.updates)
            } else {
                // Only the mean's own step keeps it wide on a slope, and few samples need smoothing.
                (fitted + (mean - old) * (mean - old) + deviation * deviation) / 2.0
            };
            self.mean[gene] = mean;
            self.deviations[gene] = variance.sqrt().max(floor(mean)).max(NARROWEST);
        }
        self.updates += 1.0;
        self.deviations.iter().any(|&deviation| deviation > NARROWEST)
    }
}
