//! The cross-entropy method: fit a normal distribution to the best samples, gene by gene. Left at
//! that it narrows too soon on a noisy game, so a noise term is added to each variance (Szita and
//! Lőrincz, "Learning Tetris Using the Noisy Cross-Entropy Method", 2006).

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup};
use archipel_core::domain::Domain;
use archipel_core::input::{Invalid, Table};
use archipel_core::space::Space;
use archipel_core::stored_forms;

use super::parts::sampler::{Initial, Model, Sampler};
use super::parts::{check_noisy_population, numbers};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "cem",
    summary: "Cross-entropy method with a noise term, for reals and integers",
    version: 1,
    suits: numbers::suits,
    finds_front: false,
    overlaps: true,
    preprocesses: false,
    min_population: 1,
    default_population: |_| 100,
    create,
    restore: Sampler::<Cem>::restore,
};

/// The least deviation, as a share of a gene's range.
const NARROWEST: f64 = 1e-15;

#[derive(Clone)]
struct CemSettings {
    elite_share: f64,
    noise: f64,
    fade: f64,
}

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 2)?;
    let settings = CemSettings {
        elite_share: table.number(
            "elite_share",
            0.15,
            0.001..=0.9,
            "Share of the samples to which the distribution is fitted; at least two",
        )?,
        noise: table.number(
            "noise",
            if setup.domain.noisy { 0.2 } else { 0.0 },
            0.0..=10.0,
            "The noise term's deviation, over the first generation's",
        )?,
        fade: table.number(
            "fade",
            50.0,
            1.0..=1e12,
            "Updates after which the noise term's variance is a half; after twice as many, a third",
        )?,
    };
    let about =
        "When stuck, start afresh, by turns with more samples and with few; never under noise";
    let restarts = table.boolean("restarts", true, about)?;
    Ok(Box::new(Sampler::<Cem>::new(settings, restarts, setup)))
}

#[derive(Clone)]
struct Cem {
    settings: CemSettings,
    mean: Vec<f64>,
    deviations: Vec<f64>,
    first_deviations: Vec<f64>,
    updates: f64,
}

impl Model for Cem {
    type Settings = CemSettings;
    type StoredSettings = StoredCemSettings;
    type Stored = StoredCem;

    fn least_samples(_: usize) -> usize {
        20
    }

    fn favoured_share(settings: &CemSettings) -> f64 {
        settings.elite_share
    }

    fn new(settings: &CemSettings, _: &Domain, Initial { mean, deviations, .. }: Initial) -> Self {
        let (settings, first_deviations) = (settings.clone(), deviations.clone());
        Self { settings, mean, deviations, first_deviations, updates: 0.0 }
    }

    fn positions(&self, draw: &[f64]) -> Vec<f64> {
        let genes = self.mean.iter().zip(&self.deviations).zip(draw);
        genes.map(|((mean, deviation), z)| mean + deviation * z).collect()
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let genes = self.mean.iter().zip(&self.deviations).zip(positions);
        genes.map(|((mean, deviation), x)| (x - mean) / deviation).collect()
    }

    fn update(&mut self, space: &Space, ranked: &[Vec<f64>], _: &[f64]) -> bool {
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

stored_forms! {
    struct StoredCemSettings for CemSettings { elite_share: f64, noise: f64, fade: f64 }

    struct StoredCem for Cem {
        settings: StoredCemSettings,
        mean: Vec<f64>,
        deviations: Vec<f64>,
        first_deviations: Vec<f64>,
        updates: f64,
    }
}
