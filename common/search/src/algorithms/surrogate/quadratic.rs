//! A quadratic fitted to some points by weighted least squares.

use crate::algorithms::parts::matrix::{Matrix, add_scaled, dot};

/// Keeps the equations solvable where the points span too few directions.
const RIDGE: f64 = 1e-11;

pub struct Quadratic {
    /// The Hessian's eigenvalues with their vectors, and the gradient along each at the origin.
    pub axes: Vec<Axis>,
    /// The share of the values' variance that it would explain in new points, from 0 to 1.
    pub quality: f64,
}

pub struct Axis {
    pub direction: Vec<f64>,
    pub curvature: f64,
    pub slope: f64,
}

pub struct Observation {
    pub point: Vec<f64>,
    pub value: f64,
    pub weight: f64,
}

/// Without `is_full` there are no products of two genes.
pub fn coefficients(genes: usize, is_full: bool) -> usize {
    if is_full { (genes + 1) * (genes + 2) / 2 } else { 2 * genes + 1 }
}

impl Quadratic {
    /// `None` if the points do not determine one.
    pub fn fit(observations: &[Observation], is_full: bool) -> Option<Self> {
        let genes = observations.first()?.point.len();
        let size = coefficients(genes, is_full);
        let spare = observations.len().checked_sub(size).filter(|&spare| spare > 0)?;
        let rows: Vec<Vec<f64>> =
            observations.iter().map(|one| terms(&one.point, is_full)).collect();
        let (mut normal, mut right) = (Matrix::scalar(size, 0.0), vec![0.0; size]);
        for (row, one) in rows.iter().zip(observations) {
            normal.add_outer(one.weight, row);
            add_scaled(&mut right, one.weight * one.value, row);
        }
        let solution = normal.solve(right, RIDGE)?;

        let weighted = |term: &dyn Fn(usize) -> f64| -> f64 {
            observations.iter().enumerate().map(|(at, one)| one.weight * term(at)).sum()
        };
        let mean = weighted(&|at| observations[at].value) / weighted(&|_| 1.0);
        let square = |x: f64| x * x;
        let total = weighted(&|at| square(observations[at].value - mean));
        let left = weighted(&|at| square(observations[at].value - dot(&rows[at], &solution)));
        // Generalised cross-validation: a fit is better on its own points than on new ones.
        let optimism = square(observations.len() as f64 / spare as f64);
        let quality = (1.0 - optimism * left / total).max(0.0);

        let (gradient, mut products) = (&solution[1..=genes], solution[genes + 1..].iter());
        let mut hessian = vec![0.0; genes * genes];
        for (row, column) in pairs(genes, is_full) {
            let coefficient = products.next()?;
            hessian[row * genes + column] += coefficient;
            hessian[column * genes + row] += coefficient;
        }
        let axis = |(curvature, direction): (f64, Vec<f64>)| Axis {
            slope: dot(gradient, &direction),
            direction,
            curvature,
        };
        let axes = Matrix::of_cells(genes, hessian).eigen()?.into_iter().map(axis).collect();
        Some(Self { axes, quality })
    }

    /// The Newton step from the origin, with `damping` added to the size of each curvature. Where the
    /// quadratic curves down it still goes downhill.
    pub fn step(&self, damping: f64) -> Vec<f64> {
        let mut step = vec![0.0; self.axes.len()];
        for Axis { direction, curvature, slope } in &self.axes {
            add_scaled(&mut step, -slope / (curvature.abs() + damping).max(1e-300), direction);
        }
        step
    }
}

fn pairs(genes: usize, is_full: bool) -> impl Iterator<Item = (usize, usize)> {
    (0..genes)
        .flat_map(move |row| (if is_full { 0 } else { row }..=row).map(move |column| (row, column)))
}

fn terms(point: &[f64], is_full: bool) -> Vec<f64> {
    let products = pairs(point.len(), is_full).map(|(row, column)| point[row] * point[column]);
    [1.0].into_iter().chain(point.iter().copied()).chain(products).collect()
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    fn fit(points: usize, value: impl Fn(&[f64], &mut Stream) -> f64) -> Option<Quadratic> {
        let mut stream = Stream::new(1);
        let observe = |_| {
            let point: Vec<f64> = (0..3).map(|_| stream.normal()).collect();
            Observation { value: value(&point, &mut stream), point, weight: 1.0 }
        };
        Quadratic::fit(&(0..points).map(observe).collect::<Vec<_>>(), true)
    }

    #[test]
    fn one_step_reaches_the_bottom_of_a_tilted_bowl() {
        let bowl = |x: &[f64], _: &mut Stream| {
            let (a, b, c) = (x[0] + x[1] - 3.0, x[0] - x[1] + 1.0, x[2] + 4.0);
            100.0 * a * a + b * b + c * c
        };
        let model = fit(20, bowl).unwrap();
        let errors = model.step(0.0).into_iter().zip([1.0, 2.0, -4.0]).map(|(x, best)| x - best);
        assert!(errors.map(f64::abs).sum::<f64>() < 1e-6 && model.quality > 0.999_999);
        assert!(fit(coefficients(3, true), bowl).is_none());
    }

    #[test]
    fn a_fit_to_noise_claims_nothing() {
        assert_eq!(fit(20, |_, stream| stream.normal()).unwrap().quality, 0.0);
    }
}
