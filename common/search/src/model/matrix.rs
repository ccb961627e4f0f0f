//! Symmetric matrices. The products are plain loops, since nalgebra's may fuse a multiplication
//! and an addition on some CPUs and so round differently.

use std::sync::Arc;

use nalgebra::{DMatrix, SymmetricEigen};
use serde::{Deserialize, Serialize};

/// The dot product. It keeps four sums side by side, which a CPU adds at once. Their order is fixed, so all CPUs agree.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// `sum += factor * vector`
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, vector: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(vector) {
        *sum += factor * value;
    }
}

/// A square matrix, row by row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Matrix {
    size: usize,
    /// Shared until a clone changes them, since a job copies its island.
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
        for (row, value) in self.cells.chunks_exact(self.size.max(1)).zip(vector) {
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

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.size..][..self.size]
    }

    pub fn cell(&self, row: usize, column: usize) -> f64 {
        self.cells[row * self.size + column]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_is_the_sum_of_its_eigenvectors_products() {
        let matrix = Matrix::of_cells(2, vec![4.0, 2.0, 2.0, 10.0]);
        let mut rest = matrix.clone();
        matrix.eigen().unwrap().iter().for_each(|(value, vector)| rest.add_outer(-value, vector));
        assert!(rest.norm() < 1e-12);
        assert!(Matrix::scalar(2, f64::NAN).eigen().is_none());
        assert_eq!(dot(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[1.0; 5]), 15.0);
    }
}
