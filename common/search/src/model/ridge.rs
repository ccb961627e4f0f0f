//! Bayesian linear regression in which each group of coefficients has one prior variance. Those variances
//! and the noise are chosen by their evidence (MacKay, "Bayesian Interpolation", 1992).

use serde::{Deserialize, Serialize};

use crate::model::cholesky::Cholesky;
use crate::model::matrix::{add_scaled, dot};

/// A group's usual variance counts as much as this many coefficients that the observations determine.
const USUAL_WEIGHT: f64 = 0.6;
/// Values have a variance of about 1, and this much of it always counts as noise.
const LEAST_NOISE: f64 = 1e-4;

/// The normal equations of weighted observations.
pub struct Equations {
    /// The sums of the terms' products, row by row up to the diagonal.
    products: Vec<Vec<f64>>,
    /// The sums of each term times the value, and of the value's square.
    right: Vec<f64>,
    squares: f64,
    /// How many observations they are worth.
    pub count: f64,
}

/// A coefficient with its standard error.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    pub fn scaled(self, factor: f64) -> Self {
        Self { value: factor * self.value, error: factor * self.error }
    }
}

impl Equations {
    pub fn new(terms: usize) -> Self {
        let products = (1..=terms).map(|length| vec![0.0; length]).collect();
        Self { products, right: vec![0.0; terms], squares: 0.0, count: 0.0 }
    }

    pub fn terms(&self) -> usize {
        self.right.len()
    }

    pub fn add(&mut self, weight: f64, terms: &[f64], value: f64) {
        for (row, term) in self.products.iter_mut().zip(terms).filter(|(_, term)| **term != 0.0) {
            add_scaled(row, weight * term, terms);
        }
        add_scaled(&mut self.right, weight * value, terms);
        self.squares += weight * value * value;
    }

    /// The coefficients, in units of the noise. `groups` has each term's place in `variances`, which are in
    /// that unit too. They move towards their likeliest values, and are drawn a little towards the `usual` ones.
    pub fn solve(&self, groups: &[usize], variances: &mut [f64], usual: &[f64]) -> Vec<Estimate> {
        let first = self.estimates(groups, variances);
        for (group, (variance, usual)) in variances.iter_mut().zip(usual).enumerate() {
            let members = first.iter().zip(groups).filter(|(_, own)| **own == group);
            let (mut squares, mut determined) = (USUAL_WEIGHT * usual, USUAL_WEIGHT);
            for (Estimate { value, error }, _) in members {
                squares += value * value;
                determined += (1.0 - error * error / *variance).max(0.0);
            }
            *variance = squares / determined;
        }
        self.estimates(groups, variances)
    }

    /// With one prior variance for all, and a noise of 1.
    pub fn coefficients(&self, variance: f64) -> Vec<f64> {
        self.factor(|_| variance).solve(self.right.clone())
    }

    fn factor(&self, variance: impl Fn(usize) -> f64) -> Cholesky {
        Cholesky::of_covariances(self.terms(), |row, column| {
            self.products[row][column] + f64::from(row == column) / variance(row)
        })
    }

    fn estimates(&self, groups: &[usize], variances: &[f64]) -> Vec<Estimate> {
        let factor = self.factor(|term| variances[groups[term]]);
        let coefficients = factor.solve(self.right.clone());
        let left = self.squares - dot(&coefficients, &self.right);
        let noise = (left / self.count).max(LEAST_NOISE).sqrt();
        let estimate = |(coefficient, variance): (&f64, f64)| Estimate {
            value: coefficient / noise,
            error: variance.sqrt(),
        };
        coefficients.iter().zip(factor.inverse_diagonal()).map(estimate).collect()
    }
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    #[test]
    fn it_finds_the_group_that_matters_and_shrinks_the_other() {
        let (mut stream, mut equations) = (Stream::new(1), Equations::new(42));
        for _ in 0..100 {
            let terms: Vec<f64> = (0..42).map(|_| stream.normal()).collect();
            equations.add(1.0, &terms, 2.0 * terms[0] - terms[1] + 0.5 * stream.normal());
            equations.count += 1.0;
        }
        let groups: Vec<usize> = (0..42).map(|term| usize::from(term >= 2)).collect();
        let mut variances = [0.01; 2];
        let estimates = (0..5).map(|_| equations.solve(&groups, &mut variances, &[0.01; 2])).last();
        let estimates = estimates.unwrap();
        assert!(
            (estimates[0].value - 4.0).abs() < 0.7 && (0.08..0.15).contains(&estimates[0].error)
        );
        // Least squares would leave these about 0.13 each.
        assert!(estimates[2..].iter().all(|idle| idle.value.abs() < 0.1));
        assert!(variances[0] > 1000.0 * variances[1], "{variances:?}");
    }
}
