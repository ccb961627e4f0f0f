//! The correlation matrix `C` of CMA-ES, kept as its square root and the inverse of that.

use serde::{Deserialize, Serialize};

use crate::model::matrix::Matrix;

/// Rounding swamps the eigenvalues of a correlation matrix below this.
const SINGULAR: f64 = 1e-14;
/// No update takes more than this share off the variance in any direction.
const MOST_SHRINKAGE: f64 = 0.75;

#[derive(Clone, Serialize, Deserialize)]
pub struct Correlation {
    pub root: Matrix,
    pub inverse_root: Matrix,
    /// The longest axis over the shortest.
    pub axis_ratio: f64,
    /// The updates not yet absorbed, in the coordinates where `C` is the identity.
    pub change: Matrix,
    /// The sum of their learning rates.
    waiting: f64,
}

impl Correlation {
    /// The identity unless there is a `known` one.
    pub fn starting_from(genes: usize, known: Option<&Matrix>) -> Self {
        let (identity, change) = (Matrix::scalar(genes, 1.0), Matrix::scalar(genes, 0.0));
        let mut correlation = Self {
            root: identity.clone(),
            inverse_root: identity,
            axis_ratio: 1.0,
            change,
            waiting: 0.0,
        };
        known.and_then(Matrix::eigen).into_iter().for_each(|eigen| _ = correlation.set(eigen));
        correlation
    }

    /// Whether one more update of this learning rate makes them worth their cubic cost.
    pub fn is_due(&self, rate: f64, genes: usize) -> bool {
        (self.waiting + rate) * genes as f64 >= 0.3
    }

    /// Notes an update of this learning rate. Once they are due, applies them, and moves the
    /// change of scale into `d`. Returns false if `C` is singular.
    pub fn absorb(&mut self, rate: f64, d: &mut [f64]) -> bool {
        let genes = d.len();
        if !self.is_due(rate, genes) {
            self.waiting += rate;
            return true;
        }
        self.waiting = 0.0;
        let mut change = std::mem::replace(&mut self.change, Matrix::scalar(genes, 0.0));
        if change.norm() > MOST_SHRINKAGE {
            let Some(eigen) = change.eigen() else { return false };
            let shrinkage = eigen.iter().fold(MOST_SHRINKAGE, |most, (value, _)| most.max(-value));
            change.scale(MOST_SHRINKAGE / shrinkage);
        }
        change.add_identity(1.0);
        let mut c = self.root.times(&change).times(&self.root);
        let deviations = c.normalise();
        let Some(eigen) = c.eigen() else { return false };
        d.iter_mut().zip(deviations).for_each(|(d, deviation)| *d *= deviation);
        self.set(eigen)
    }

    /// Takes the eigenvalues and eigenvectors of `C`. Returns false if it is singular.
    fn set(&mut self, eigen: Vec<(f64, Vec<f64>)>) -> bool {
        let genes = eigen.len();
        (self.root, self.inverse_root) = (Matrix::scalar(genes, 0.0), Matrix::scalar(genes, 0.0));
        let (mut least, mut most) = (f64::MAX, SINGULAR);
        for (value, vector) in eigen {
            let value = value.max(SINGULAR);
            self.root.add_outer(value.sqrt(), &vector);
            self.inverse_root.add_outer(1.0 / value.sqrt(), &vector);
            (least, most) = (least.min(value), most.max(value));
        }
        self.axis_ratio = (most / least).sqrt();
        least > SINGULAR
    }
}
