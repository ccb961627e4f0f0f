//! The distance to keep from each declared inequality, by its noise.

use archipel_core::fitness::Evaluation;
use serde::{Deserialize, Serialize};

/// A margin is this many deviations of one episode's value. An estimate from a few pairs of plays may be too
/// low, so this over their number is added.
const DEVIATIONS: f64 = 3.5;
const FEW: f64 = 4.0;
/// Skewed noise needs more, so a margin is also this many times the largest difference, which fades with each pair.
const OF_LARGEST: f64 = 1.3;
const FADING: f64 = 0.99;
/// A variance is the mean over about this many pairs.
const MEMORY: u32 = 32;
/// With noise it wants so many pairs at once, and then one in so many generations.
const FIRST_PAIRS: u32 = 8;
const INTERVAL: u32 = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Margins {
    /// For each inequality, once a genome has played twice.
    noises: Vec<Noise>,
    pairs: u32,
    /// The generations since the last pair.
    idle: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Noise {
    variance: f64,
    /// The largest difference between two episodes.
    largest: f64,
}

impl Margins {
    /// It is asked once in each generation.
    pub fn wants_pair(&mut self) -> bool {
        self.idle = self.idle.saturating_add(1);
        let is_noisy = self.noises.iter().any(|noise| noise.variance > 0.0);
        self.pairs == 0 || is_noisy && (self.pairs < FIRST_PAIRS || self.idle >= INTERVAL)
    }

    /// Takes two plays of one genome.
    pub fn learn(&mut self, inequalities: usize, first: &Evaluation, second: &Evaluation) {
        if first.values.len().min(second.values.len()) < inequalities {
            return;
        }
        (self.pairs, self.idle) = ((self.pairs + 1).min(MEMORY), 0);
        self.noises.resize(inequalities, Noise::default());
        // A value is a mean over episodes, and one of them varies more.
        let share: f64 =
            [first, second].iter().map(|one| 1.0 / f64::from(one.episodes.max(1))).sum();
        let differences = first.values.iter().zip(&second.values).map(|(a, b)| a - b);
        for (Noise { variance, largest }, difference) in self.noises.iter_mut().zip(differences) {
            let square = difference * difference / share;
            *variance += (square - *variance) / f64::from(self.pairs);
            *largest = (FADING * *largest).max((2.0 * square).sqrt());
        }
    }

    /// How deep some values lie in the margins. With squares, the middle is best where two margins overlap.
    pub fn excess(&self, values: &[f64]) -> f64 {
        let deviations = DEVIATIONS + FEW / f64::from(self.pairs);
        let depth = |(noise, value): (&Noise, &f64)| {
            let margin = (deviations * noise.variance.sqrt()).max(OF_LARGEST * noise.largest);
            let depth = (1.0 + value / margin).clamp(0.0, 1.0);
            depth * depth
        };
        self.noises.iter().zip(values).filter(|(noise, _)| noise.variance > 0.0).map(depth).sum()
    }
}
