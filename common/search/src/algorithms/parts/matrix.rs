//! Symmetric matrices. The products are plain loops, since nalgebra's may fuse a multiplication
//! and an addition on some CPUs and so round differently.

use std::sync::Arc;

use archipel_core::stored_forms;
use nalgebra::{DMatrix, SymmetricEigen};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `sum += factor * vector`
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, vector: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(vector) {
        *sum += factor * value;
    }
}

/// A square matrix, row by row.
#[derive(Clone)]
pub struct Matrix {
    size: usize,
    /// Shared until a clone changes them, since a job copies its whole algorithm.
    cells: Arc<Vec<f64>>,
}

impl Matrix {
    /// The identity times `value`.
    pub fn scalar(size: usize, value: f64) -> Self {
        let mut matrix = Self { size, cells: vec![0.0; size * size].into() };
        matrix.add_identity(value);
        matrix
    }

    pub fn add_identity(&mut self, factor: f64) {
        Arc::make_mut(&mut self.cells)
            .iter_mut()
            .step_by(self.size + 1)
            .for_each(|cell| *cell += factor);
    }

    /// Adds `factor * vector * vectorᵀ`.
    pub fn add_outer(&mut self, factor: f64, vector: &[f64]) {
        for (row, value) in Arc::make_mut(&mut self.cells).chunks_exact_mut(self.size).zip(vector) {
            add_scaled(row, factor * value, vector);
        }
    }

    pub fn scale(&mut self, factor: f64) {
        Arc::make_mut(&mut self.cells).iter_mut().for_each(|cell| *cell *= factor);
    }

    /// `vectorᵀ * self`, which for a symmetric matrix is also `self * vector`.
    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.size];
        for (row, value) in self.cells.chunks_exact(self.size).zip(vector) {
            add_scaled(&mut product, *value, row);
        }
        product
    }

    pub fn times(&self, right: &Self) -> Self {
        let cells = self.cells.chunks_exact(self.size).flat_map(|row| right.apply(row)).collect();
        Self { size: self.size, cells: Arc::new(cells) }
    }

    /// Turns a covariance into a correlation, and returns the deviations.
    pub fn normalise(&mut self) -> Vec<f64> {
        let deviations: Vec<_> =
            self.cells.iter().step_by(self.size + 1).map(|v| v.sqrt()).collect();
        for (row, of_row) in
            Arc::make_mut(&mut self.cells).chunks_exact_mut(self.size).zip(&deviations)
        {
            row.iter_mut()
                .zip(&deviations)
                .for_each(|(cell, of_column)| *cell /= of_row * of_column);
        }
        deviations
    }

    /// An upper bound on the size of every eigenvalue.
    pub fn norm(&self) -> f64 {
        dot(&self.cells, &self.cells).sqrt()
    }

    /// The eigenvalues with their vectors, unless rounding has ruined the matrix.
    pub fn eigen(&self) -> Option<Vec<(f64, Vec<f64>)>> {
        if !self.norm().is_finite() {
            return None;
        }
        let matrix = DMatrix::from_column_slice(self.size, self.size, &self.cells);
        let eigen = SymmetricEigen::try_new(matrix, f64::EPSILON, 100 * self.size)?;
        let vectors = eigen.eigenvectors.as_slice().chunks_exact(self.size).map(<[f64]>::to_vec);
        Some(eigen.eigenvalues.iter().copied().zip(vectors).collect())
    }
}

stored_forms! {
    pub struct StoredMatrix for Matrix { size: usize, cells: Box<Vec<f64>> }
}
