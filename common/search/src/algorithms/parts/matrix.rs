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

    pub fn of_cells(size: usize, cells: Vec<f64>) -> Self {
        Self { size, cells: cells.into() }
    }

    pub fn diagonal(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut matrix = Self::scalar(values.len(), 0.0);
        matrix.add_diagonal(values);
        matrix
    }

    pub fn add_identity(&mut self, factor: f64) {
        self.add_diagonal(std::iter::repeat(factor));
    }

    /// Adds `factor * vector * vectorᵀ`.
    pub fn add_outer(&mut self, factor: f64, vector: &[f64]) {
        self.add_product(factor, vector, vector);
    }

    /// Adds `factor * left * rightᵀ`.
    pub fn add_product(&mut self, factor: f64, left: &[f64], right: &[f64]) {
        for (row, value) in Arc::make_mut(&mut self.cells).chunks_exact_mut(self.size).zip(left) {
            add_scaled(row, factor * value, right);
        }
    }

    pub fn add_diagonal(&mut self, values: impl Iterator<Item = f64>) {
        let cells = Arc::make_mut(&mut self.cells).iter_mut().step_by(self.size + 1);
        cells.zip(values).for_each(|(cell, value)| *cell += value);
    }

    pub fn add(&mut self, factor: f64, other: &Self) {
        add_scaled(Arc::make_mut(&mut self.cells).as_mut_slice(), factor, &other.cells);
    }

    /// Only the rows and columns at these places.
    pub fn part(&self, places: &[usize]) -> Self {
        let row =
            |&row: &usize| places.iter().map(move |column| self.cells[row * self.size + column]);
        Self::of_cells(places.len(), places.iter().flat_map(row).collect())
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

    /// Solves `self * x = right` by Cholesky's method, with the diagonal raised by the share `ridge`.
    /// `None` unless that is positive definite.
    pub fn solve(self, mut right: Vec<f64>, ridge: f64) -> Option<Vec<f64>> {
        let (size, mut cells) = (self.size, Arc::unwrap_or_clone(self.cells));
        for row in 0..size {
            let (above, own) = cells.split_at_mut(row * size);
            for (column, other) in above.chunks_exact(size).enumerate() {
                own[column] = (own[column] - dot(&own[..column], other)) / other[column];
            }
            let pivot = own[row] * (1.0 + ridge) + f64::MIN_POSITIVE - dot(&own[..row], own);
            own[row] = Some(pivot).filter(|pivot| *pivot > 0.0 && pivot.is_finite())?.sqrt();
            right[row] = (right[row] - dot(&own[..row], &right)) / own[row];
        }
        for (row, own) in cells.chunks_exact(size).enumerate().rev() {
            let value = right[row] / own[row];
            right[row] = value;
            add_scaled(&mut right[..row], -value, own);
        }
        Some(right)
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
