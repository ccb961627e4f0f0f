//! Cholesky's factorisation `A = L Lᵀ`, which can grow by a row at a time.

use crate::model::matrix::{Matrix, add_scaled, dot};

/// This share of each diagonal entry is added to it for each row so far, which keeps rounding harmless.
const JITTER: f64 = 1e-13;

/// The factor `L`, row by row up to the diagonal.
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Factors a covariance matrix, which may be singular. `covariance` is asked for each pair once, the
    /// later point first.
    pub fn of_covariances(points: usize, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { rows: Vec::with_capacity(points) };
        for point in 0..points {
            let others = factor.whiten((0..point).map(|other| covariance(point, other)).collect());
            factor.push(others, covariance(point, point));
        }
        factor
    }

    /// Factors a matrix with its diagonal raised by the share `ridge`. `None` unless that is positive definite.
    pub fn of(matrix: &Matrix, ridge: f64) -> Option<Self> {
        let mut factor = Self { rows: Vec::with_capacity(matrix.size()) };
        for at in 0..matrix.size() {
            let mut row = factor.whiten((0..at).map(|column| matrix.cell(at, column)).collect());
            let pivot = matrix.cell(at, at) * (1.0 + ridge) + f64::MIN_POSITIVE - dot(&row, &row);
            row.push(Some(pivot).filter(|pivot| *pivot > 0.0 && pivot.is_finite())?.sqrt());
            factor.rows.push(row);
        }
        Some(factor)
    }

    /// Adds a point, given its [whitened](Self::whiten) covariances and its variance. Returns the
    /// deviation that the other points leave it.
    pub fn push(&mut self, mut whitened: Vec<f64>, variance: f64) -> f64 {
        let left = (variance - dot(&whitened, &whitened)).max(0.0);
        let deviation =
            (left + JITTER * variance * (1 + self.rows.len()) as f64).sqrt().max(1e-150);
        whitened.push(deviation);
        self.rows.push(whitened);
        deviation
    }

    /// `L⁻¹ values`
    pub fn whiten(&self, mut values: Vec<f64>) -> Vec<f64> {
        for (at, row) in self.rows.iter().enumerate() {
            values[at] = (values[at] - dot(&row[..at], &values)) / row[at];
        }
        values
    }

    /// `A⁻¹ values`
    pub fn solve(&self, values: Vec<f64>) -> Vec<f64> {
        let mut solution = self.whiten(values);
        for (at, row) in self.rows.iter().enumerate().rev() {
            let value = solution[at] / row[at];
            add_scaled(&mut solution[..at], -value, row);
            solution[at] = value;
        }
        solution
    }

    /// The diagonal of `A⁻¹`.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let of = |first: usize| {
            // A column of `L⁻¹`, from the diagonal down.
            let mut column = Vec::with_capacity(self.rows.len() - first);
            for (at, row) in self.rows.iter().enumerate().skip(first) {
                column.push((f64::from(at == first) - dot(&row[first..], &column)) / row[at]);
            }
            dot(&column, &column)
        };
        (0..self.rows.len()).map(of).collect()
    }

    /// `ln det L`
    pub fn log_determinant(&self) -> f64 {
        self.rows.iter().enumerate().map(|(at, row)| libm::log(row[at])).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_solves_a_positive_definite_system_and_refuses_a_saddle() {
        let factor = Cholesky::of(&Matrix::of_cells(2, vec![4.0, 2.0, 2.0, 10.0]), 0.0).unwrap();
        assert_eq!(factor.solve(vec![2.0, -8.0]), [1.0, -1.0]);
        assert!((factor.log_determinant() - libm::log(6.0)).abs() < 1e-12);
        assert!(Cholesky::of(&Matrix::of_cells(2, vec![1.0, 2.0, 2.0, 1.0]), 0.0).is_none());
    }

    #[test]
    fn equal_points_leave_the_covariances_solvable() {
        let solution = Cholesky::of_covariances(3, |_, _| 1.0).solve(vec![2.0; 3]);
        assert!((solution.iter().sum::<f64>() - 2.0).abs() < 1e-6, "{solution:?}");
    }
}
