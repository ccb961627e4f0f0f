//! Quadratic functions, fitted by least squares to many points or interpolated between few.

use crate::model::cholesky::Cholesky;
use crate::model::matrix::{Matrix, add_scaled, dot};

/// Keeps the equations solvable where the points span too few directions.
const RIDGE: f64 = 1e-11;
/// The variance of what a quadratic leaves out, beyond that of the next derivative.
const REMAINDER: f64 = 1e-3;

#[derive(Clone)]
pub struct Quadratic {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

impl Quadratic {
    pub fn at(&self, x: &[f64]) -> f64 {
        self.value + dot(&self.gradient, x) + 0.5 * dot(&self.hessian.apply(x), x)
    }

    pub fn gradient_at(&self, x: &[f64]) -> Vec<f64> {
        let mut gradient = self.hessian.apply(x);
        add_scaled(&mut gradient, 1.0, &self.gradient);
        gradient
    }

    /// About how much it changes over a step of length 1.
    pub fn steepness(&self) -> f64 {
        dot(&self.gradient, &self.gradient).sqrt() + 0.25 * self.hessian.norm()
    }

    /// `None` if rounding has ruined the Hessian.
    pub fn axes(&self) -> Option<Vec<Axis>> {
        let axis = |(curvature, direction): (f64, Vec<f64>)| Axis {
            curvature: curvature.abs(),
            slope: dot(&direction, &self.gradient),
            direction,
        };
        Some(self.hessian.eigen()?.into_iter().map(axis).collect())
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.gradient.iter_mut().for_each(|slope| *slope *= factor);
        self.hessian.scale(factor);
        Self { value: factor * self.value, ..self }
    }
}

/// One of the Hessian's eigenvectors, with the size of its eigenvalue and the slope along it at the origin.
pub struct Axis {
    pub direction: Vec<f64>,
    pub curvature: f64,
    pub slope: f64,
}

/// The Newton step from the origin, with `damping` added to each curvature. Where the quadratic curves
/// down it still goes downhill.
pub fn newton_step(axes: &[Axis], damping: f64) -> Vec<f64> {
    let mut step = vec![0.0; axes.len()];
    for Axis { direction, curvature, slope } in axes {
        add_scaled(&mut step, -slope / (curvature + damping).max(1e-300), direction);
    }
    step
}

/// The Newton step, damped until it is no longer than `radius`. `None` if there is no slope.
pub fn newton_step_within(axes: &[Axis], radius: f64) -> Option<Vec<f64>> {
    let length =
        |of: &dyn Fn(&Axis) -> f64| axes.iter().map(|axis| of(axis) * of(axis)).sum::<f64>().sqrt();
    let least =
        Some(1e-12 * length(&|axis| axis.slope) / radius).filter(|least| least.is_normal())?;
    let mut dampings = std::iter::successors(Some(least), |damping| Some(1.5 * damping)).take(70);
    let fits = |damping: &f64| length(&|axis| axis.slope / (axis.curvature + damping)) <= radius;
    Some(newton_step(axes, dampings.find(fits)?))
}

/// The logarithm of each curvature as a share of the greatest, but no less than the share `flattest`.
pub fn log_curvatures(axes: &[Axis], flattest: f64) -> Vec<f64> {
    let steepest = axes.iter().map(|axis| axis.curvature).fold(1e-300, f64::max);
    axes.iter().map(|axis| libm::log((axis.curvature / steepest).max(flattest))).collect()
}

/// Fits quadratics that share their points and pass through a known value at the origin. With too
/// few points it takes the flattest, as Powell's NEWUOA does, and far points count for little.
pub struct Interpolation {
    points: Vec<Vec<f64>>,
    factor: Cholesky,
    /// The variance of a curvature, divided by that of a slope.
    curved: f64,
}

impl Interpolation {
    /// Each derivative is expected to be `fading` times the one before.
    pub fn new(points: Vec<Vec<f64>>, fading: f64) -> Self {
        let curved = fading * fading;
        let factor = Cholesky::of_covariances(points.len(), |a, b| {
            let product = dot(&points[a], &points[b]);
            let rest = if a == b { REMAINDER * curved * product } else { 0.0 };
            product + curved * product * product * (1.0 + rest)
        });
        Self { points, factor, curved }
    }

    /// `None` if the values are too large for one.
    pub fn fit(&self, at_origin: f64, values: impl Iterator<Item = f64>) -> Option<Quadratic> {
        let genes = self.points.first()?.len();
        let (mut gradient, mut hessian) = (vec![0.0; genes], Matrix::scalar(genes, 0.0));
        let weights = self.factor.solve(values.map(|value| value - at_origin).collect());
        for (x, weight) in self.points.iter().zip(weights) {
            add_scaled(&mut gradient, weight, x);
            hessian.add_outer(2.0 * self.curved * weight, x);
        }
        Some(Quadratic { value: at_origin, gradient, hessian })
            .filter(|fit| fit.steepness().is_finite())
    }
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

/// Fits a quadratic by weighted least squares. It comes with the share of the values' variance that it would
/// explain in new points, from 0 to 1. `None` if the points do not determine one.
pub fn regress(observations: &[Observation], is_full: bool) -> Option<(Quadratic, f64)> {
    let genes = observations.first()?.point.len();
    let size = coefficients(genes, is_full);
    let spare = observations.len().checked_sub(size).filter(|&spare| spare > 0)?;
    let rows: Vec<Vec<f64>> = observations.iter().map(|one| terms(&one.point, is_full)).collect();
    let (mut normal, mut right) = (Matrix::scalar(size, 0.0), vec![0.0; size]);
    for (row, one) in rows.iter().zip(observations) {
        normal.add_outer(one.weight, row);
        add_scaled(&mut right, one.weight * one.value, row);
    }
    let solution = Cholesky::of(&normal, RIDGE)?.solve(right);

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
    let (value, hessian) = (solution[0], Matrix::of_cells(genes, hessian));
    Some((Quadratic { value, gradient: gradient.into(), hessian }, quality))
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

    fn fit(points: usize, value: impl Fn(&[f64], &mut Stream) -> f64) -> Option<(Quadratic, f64)> {
        let mut stream = Stream::new(1);
        let observe = |_| {
            let point: Vec<f64> = (0..3).map(|_| stream.normal()).collect();
            Observation { value: value(&point, &mut stream), point, weight: 1.0 }
        };
        regress(&(0..points).map(observe).collect::<Vec<_>>(), true)
    }

    #[test]
    fn one_step_reaches_the_bottom_of_a_tilted_bowl() {
        let bowl = |x: &[f64], _: &mut Stream| {
            let (a, b, c) = (x[0] + x[1] - 3.0, x[0] - x[1] + 1.0, x[2] + 4.0);
            100.0 * a * a + b * b + c * c
        };
        let (model, quality) = fit(20, bowl).unwrap();
        let axes = model.axes().unwrap();
        let short = newton_step_within(&axes, 1.0).unwrap();
        assert!((0.4..=1.0).contains(&dot(&short, &short)) && model.at(&short) < model.value);
        let errors =
            newton_step(&axes, 0.0).into_iter().zip([1.0, 2.0, -4.0]).map(|(x, best)| x - best);
        assert!(errors.map(f64::abs).sum::<f64>() < 1e-6 && quality > 0.999_999);
        assert!(fit(coefficients(3, true), bowl).is_none());
    }

    #[test]
    fn a_fit_to_noise_claims_nothing() {
        assert_eq!(fit(20, |_, stream| stream.normal()).unwrap().1, 0.0);
    }

    #[test]
    fn an_interpolation_passes_near_its_points_and_finds_a_plane_from_few() {
        let points = vec![vec![1.0, 0.0], vec![0.0, 1.0], vec![-1.0, -1.0]];
        let plane = |x: &Vec<f64>| 5.0 + 2.0 * x[0] - x[1];
        let fitted =
            Interpolation::new(points.clone(), 0.001).fit(5.0, points.iter().map(plane)).unwrap();
        assert!((fitted.at(&[0.5, -2.0]) - 8.0).abs() < 1e-3);
    }
}
