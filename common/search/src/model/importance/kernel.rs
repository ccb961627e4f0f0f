//! The model: a Gaussian process that is a sum of main effects, products of two parameters, and noise, which also
//! stands for all else. Variances are relative to that of the smooth main effects together.

use super::basis::{Basis, PARTS, Part};
use crate::model::cholesky::Cholesky;
use crate::model::matrix::add_scaled;

/// The variance of the level round which the scores vary. A search's own mean is far better than that of the whole range.
const LEVEL: f64 = 10.0;
/// A parameter that matters by itself is likelier to matter with others, by this power of its size.
const HEREDITY: f64 = 0.7;
/// The least noise, as a share of the signal. Without it, exact scores would favour whichever explanation lets the
/// other variances fall furthest.
const LEAST_NOISE: f64 = 1e-5;

/// The points that the model is fitted to.
pub struct Design {
    pub bases: Vec<Basis>,
    /// For each point, the generation and island whose seeds it played.
    pub seeds: Vec<(u64, u32)>,
    /// For each point, how many lie about there. Its noise counts so many times, since what the model misses
    /// is the same for all of them.
    pub crowds: Vec<f64>,
    pub is_noisy: bool,
    /// Whether the model has products. It has none of these pairs, whose terms would not be uncorrelated with others.
    pub has_products: bool,
    pub dependent_pairs: Vec<[usize; 2]>,
}

/// A part of the model that has one variance for all parameters.
#[derive(Clone, Copy)]
pub enum Source {
    Rough,
    Products,
    Noise,
    /// The luck that candidates share who play the same seeds, relative to the other noise.
    SharedNoise,
}

pub const SOURCES: [Source; 4] =
    [Source::Rough, Source::Products, Source::Noise, Source::SharedNoise];

/// The kernel's hyperparameters, as logarithms.
#[derive(Clone)]
pub struct Scales {
    pub sources: [f64; 4],
    /// Each column's size, and how far its rough and its paired part differ from what that suggests.
    pub columns: Vec<[f64; 3]>,
}

impl Scales {
    pub fn variance(&self, source: Source) -> f64 {
        libm::exp(self.sources[source as usize])
    }

    pub fn level(&self) -> f64 {
        LEVEL * self.signal()
    }

    fn signal(&self) -> f64 {
        1.0 + self.variance(Source::Rough) + self.variance(Source::Products)
    }

    pub fn noise(&self) -> f64 {
        self.variance(Source::Noise) + LEAST_NOISE * self.signal()
    }

    pub fn shared_noise(&self, design: &Design) -> f64 {
        if design.is_noisy { self.variance(Source::SharedNoise) * self.noise() } else { 0.0 }
    }

    /// A column's weight in each part, up to the part's [total](Self::totals).
    pub fn weights(&self, column: usize) -> [f64; 3] {
        let [size, rough, paired] = self.columns[column];
        [size, size + rough, HEREDITY * size + paired].map(libm::exp)
    }

    pub fn totals(&self) -> [f64; 3] {
        let total =
            |part: Part| (0..self.columns.len()).map(|at| self.weights(at)[part as usize]).sum();
        let smooth = total(Part::Smooth);
        [smooth, smooth, total(Part::Paired)]
    }
}

/// One column's covariances in each part.
pub fn covariances_of(basis: &Basis, points: usize) -> [Vec<f64>; 3] {
    PARTS.map(|part| basis.covariances(part, points))
}

/// The columns' weighted covariances. One column's weights can change without a new sum over all.
#[derive(Clone)]
pub struct Sums {
    points: usize,
    parts: [Vec<f64>; 3],
    /// Of the paired part's squares.
    squares: Vec<f64>,
}

impl Sums {
    pub fn new(points: usize) -> Self {
        let zeros = vec![0.0; points * (points + 1) / 2];
        Self { points, parts: PARTS.map(|_| zeros.clone()), squares: zeros }
    }

    pub fn reweigh(&mut self, covariances: &[Vec<f64>; 3], old: [f64; 3], new: [f64; 3]) {
        for part in (0..3).filter(|&part| old[part] != new[part]) {
            add_scaled(&mut self.parts[part], new[part] - old[part], &covariances[part]);
        }
        let paired = Part::Paired as usize;
        let change = new[paired] * new[paired] - old[paired] * old[paired];
        self.squares
            .iter_mut()
            .zip(&covariances[paired])
            .for_each(|(sum, one)| *sum += change * one * one);
    }

    /// Factors the scores' covariances. `paired` gives a column's covariances in that part.
    pub fn factor<'a>(
        &self,
        design: &Design,
        scales: &Scales,
        paired: impl Fn(usize) -> &'a [f64],
    ) -> Cholesky {
        let (mut all, totals) = (vec![0.0; self.squares.len()], scales.totals());
        let [smooth, rough, paired_sum] = &self.parts;
        add_scaled(&mut all, 1.0 / totals[0], smooth);
        add_scaled(&mut all, scales.variance(Source::Rough) / totals[1], rough);
        if design.has_products {
            // A sum's square, less the squares, is twice the products of all pairs.
            let factor = scales.variance(Source::Products) / (totals[2] * totals[2]);
            for ((sum, one), square) in all.iter_mut().zip(paired_sum).zip(&self.squares) {
                *sum += factor * (one * one - square);
            }
            for &[a, b] in &design.dependent_pairs {
                let both = 2.0 * factor * scales.weights(a)[2] * scales.weights(b)[2];
                all.iter_mut()
                    .zip(paired(a))
                    .zip(paired(b))
                    .for_each(|((sum, a), b)| *sum -= both * a * b);
            }
        }
        let (level, noise, shared) = (scales.level(), scales.noise(), scales.shared_noise(design));
        Cholesky::of_covariances(self.points, |row, column| {
            let own = if row == column { noise * design.crowds[row] } else { 0.0 };
            let luck = if design.seeds[row] == design.seeds[column] { shared } else { 0.0 };
            all[row * (row + 1) / 2 + column] + level + own + luck
        })
    }
}
