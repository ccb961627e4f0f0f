//! Weights as whole numbers, so that a rating is the same in any order of addition on any CPU.

use super::feature::{ALL, COUNT, Feature, PerFeature, Values};

/// The largest weight that a genome may hold. A rating then stays far below 2⁶³.
pub const MAX_WEIGHT: f64 = 1e12;

/// The kernels multiply in 16 bits, so larger weights go in as digits of this base.
pub const DIGIT_BASE: i64 = 1 << 15;

#[derive(Clone, Debug, PartialEq)]
pub struct Weights(PerFeature<i64>);

impl Weights {
    /// Whole numbers are kept exactly. Any others are scaled and rounded to 16 bits.
    pub fn new(weights: &PerFeature<f64>) -> Self {
        let mut doubled = *weights;
        for &feature in ALL.iter().filter(|feature| !feature.is_doubled()) {
            doubled[feature] *= 2.0;
        }
        if weights.0.iter().all(|weight| weight.fract() == 0.0 && weight.abs() <= MAX_WEIGHT) {
            return Self(PerFeature(doubled.0.map(|weight| weight as i64)));
        }
        let largest = doubled.0.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
        let scale = |weight: f64| (weight / largest * (DIGIT_BASE - 1) as f64).round() as i64;
        Self(PerFeature(doubled.0.map(scale)))
    }

    pub fn rating(&self, values: &Values) -> i64 {
        self.0.0.iter().zip(values.0).map(|(weight, value)| weight * i64::from(value)).sum()
    }

    /// The last feature of the catalogue that has a weight.
    pub fn last_used(&self) -> Feature {
        *ALL.iter().rfind(|&&feature| self.0[feature] != 0).unwrap_or(&ALL[0])
    }

    /// The weights digit by digit, most significant first. Only large whole numbers need two.
    pub fn digits(&self) -> Vec<[i16; COUNT]> {
        let (mut rest, mut digits) = (self.0.0, Vec::new());
        while digits.is_empty() || rest != [0; COUNT] {
            digits.insert(0, rest.map(|weight| (weight % DIGIT_BASE) as i16));
            rest = rest.map(|weight| weight / DIGIT_BASE);
        }
        digits
    }
}
