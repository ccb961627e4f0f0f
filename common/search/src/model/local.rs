//! A model of the score round a search's centre: a quadratic, and a smooth remainder that grows with
//! the distance. Its points are in coordinates where a sample has a length of about 1.

use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

use crate::model::gaussian_process::{GaussianProcess, Kernel, matern};
use crate::model::matrix::{Matrix, add_scaled, dot};
use crate::model::quadratic::Quadratic;
use crate::model::warp::{Warp, Warped};

/// The variances of the constant, and of the curvature that all directions share, over the slope's.
const CONSTANT: f64 = 10.0;
const SHARED: f64 = 2.5;
/// How hard the settings are drawn back to their first values.
const PULL: f64 = 0.2;

/// The logarithms of the kernel's settings. Each fit tries a few changes, and keeps the likelier.
#[derive(Clone, Serialize, Deserialize)]
pub struct KernelSettings {
    logs: [f64; 6],
    turn: usize,
}

/// The first value of each, its bounds, and the usual size of a change.
const SETTINGS: [[f64; 4]; 6] = [
    [-3.0, -25.0, 8.0, 3.0], // the remainder's variance
    [0.7, -1.5, 3.0, 0.6],   // its length scale
    [-1.0, -20.0, 6.0, 2.5], // the variance of products of two genes
    [0.0, -20.0, 8.0, 2.5],  // that of their squares
    [-8.0, -25.0, 3.0, 3.0], // the noise, over the remainder
    [-1.0, -4.0, 2.0, 1.0],  // how fast the remainder grows
];

impl Default for KernelSettings {
    fn default() -> Self {
        Self { logs: SETTINGS.map(|[first, ..]| first), turn: 0 }
    }
}

#[derive(Clone, Copy)]
struct LocalKernel {
    remainder: f64,
    inverse_square_length: f64,
    products: f64,
    squares: f64,
    noise: f64,
    growth: f64,
}

/// A point with what a kernel needs of it.
#[derive(Clone)]
struct Input {
    x: Vec<f64>,
    squares: Vec<f64>,
    norm: f64,
}

impl Input {
    fn new(x: Vec<f64>) -> Self {
        let squares: Vec<f64> = x.iter().map(|x| x * x).collect();
        Self { norm: squares.iter().sum(), squares, x }
    }
}

impl LocalKernel {
    fn new(logs: [f64; 6]) -> Self {
        let [remainder, length, products, squares, noise, growth] = logs.map(libm::exp);
        Self {
            remainder,
            inverse_square_length: 1.0 / (length * length),
            products,
            squares,
            noise,
            growth,
        }
    }

    fn size(self, point: &Input) -> f64 {
        1.0 + self.growth * point.norm
    }
}

impl Kernel for LocalKernel {
    type Input = Input;

    #[inline]
    fn covariance(&self, a: &Input, b: &Input) -> f64 {
        let product = dot(&a.x, &b.x);
        let distance = (a.norm + b.norm - 2.0 * product) * self.inverse_square_length;
        CONSTANT
            + product
            + SHARED * a.norm * b.norm
            + self.products * product * product
            + self.squares * dot(&a.squares, &b.squares)
            + self.remainder * self.size(a) * self.size(b) * matern(distance)
    }

    fn noise(&self, at: &Input) -> f64 {
        self.noise * self.remainder * self.size(at) * self.size(at)
    }
}

pub struct LocalModel {
    process: GaussianProcess<LocalKernel>,
    weights: Vec<f64>,
    pub warp: Warp,
}

impl LocalModel {
    /// Fits the points' gaps, after some `trials` of other settings.
    pub fn fit(
        points: Vec<Vec<f64>>,
        gaps: &[f64],
        settings: &mut KernelSettings,
        trials: usize,
        stream: &mut Stream,
    ) -> Self {
        let inputs: Vec<Input> = points.into_iter().map(Input::new).collect();
        let warped = Warped::new(gaps);
        let trial = |logs: [f64; 6]| {
            let process = GaussianProcess::new(LocalKernel::new(logs), inputs.clone());
            let (warp, values, likelihood) = warped.likeliest(process.factor());
            let pull = logs
                .iter()
                .zip(SETTINGS)
                .map(|(log, [first, .., step])| (log - first).abs() / step);
            (likelihood + PULL * pull.sum::<f64>(), logs, process, warp, values)
        };
        let mut best = trial(settings.logs);
        for _ in 0..crate::knob("TRIALS", trials as f64) as usize {
            settings.turn = (settings.turn + 1) % SETTINGS.len();
            let (mut logs, [_, least, most, step]) = (best.1, SETTINGS[settings.turn]);
            logs[settings.turn] = (logs[settings.turn] + step * stream.normal()).clamp(least, most);
            best = std::cmp::min_by(best, trial(logs), |a, b| a.0.total_cmp(&b.0));
        }
        let (_, logs, process, warp, values) = best;
        settings.logs = logs;
        Self { weights: process.factor().solve(values.to_vec()), process, warp }
    }

    pub fn predict(&self, x: Vec<f64>) -> f64 {
        self.process.mean(&self.weights, &Input::new(x))
    }

    /// The quadratic with the gradient and the Hessian that its prediction has at `x`.
    pub fn derivatives(&self, x: &[f64]) -> Quadratic {
        let (kernel, point, genes) = (self.process.kernel, Input::new(x.to_vec()), x.len());
        let (mut hessian, mut diagonal) = (Matrix::scalar(genes, 0.0), vec![0.0; genes]);
        let mut gradient = vec![0.0; genes];
        // The remainder is `size(x) * smooth(x)`.
        let (mut smooth, mut smooth_gradient, mut shared) = (0.0, vec![0.0; genes], 0.0);
        let size = kernel.size(&point);
        for (input, &weight) in self.process.inputs.iter().zip(&self.weights) {
            let product = dot(x, &input.x);
            add_scaled(&mut gradient, weight * (1.0 + 2.0 * kernel.products * product), &input.x);
            hessian.add_outer(2.0 * weight * kernel.products, &input.x);
            for (sum, square) in diagonal.iter_mut().zip(&input.squares) {
                *sum += 2.0 * weight * (kernel.squares * square + SHARED * input.norm);
            }
            let offset: Vec<f64> = x.iter().zip(&input.x).map(|(a, b)| a - b).collect();
            let (scale, square) = (kernel.inverse_square_length, dot(&offset, &offset));
            let (r, own) =
                ((5.0 * scale * square).sqrt(), weight * kernel.remainder * kernel.size(input));
            let slope = -own * 5.0 / 3.0 * scale * libm::exp(-r);
            smooth += own * matern(scale * square);
            add_scaled(&mut smooth_gradient, slope * (1.0 + r), &offset);
            shared += size * slope * (1.0 + r);
            hessian.add_outer(-size * slope * 5.0 * scale, &offset);
        }
        for (gene, sum) in gradient.iter_mut().enumerate() {
            *sum += (diagonal[gene] + 2.0 * kernel.growth * smooth) * x[gene]
                + size * smooth_gradient[gene];
        }
        hessian
            .add_diagonal(diagonal.iter().map(|own| own + shared + 2.0 * kernel.growth * smooth));
        hessian.add_product(2.0 * kernel.growth, x, &smooth_gradient);
        hessian.add_product(2.0 * kernel.growth, &smooth_gradient, x);
        Quadratic { value: 0.0, gradient, hessian }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(points: usize, gap: impl Fn(&[f64]) -> f64) -> LocalModel {
        let mut stream = Stream::new(1);
        let points: Vec<Vec<f64>> =
            (0..points).map(|_| (0..3).map(|_| stream.normal()).collect()).collect();
        let gaps: Vec<f64> = points.iter().map(|x| gap(x)).collect();
        LocalModel::fit(points, &gaps, &mut KernelSettings::default(), 200, &mut stream)
    }

    #[test]
    fn a_quadratic_is_predicted_exactly_and_left_unwarped() {
        let bowl = |x: &[f64]| 9.0 * (x[0] - x[1]) * (x[0] - x[1]) + x[1] * x[1] + x[2] * x[2];
        let (model, x) = (fit(25, bowl), [0.3, -1.0, 2.0]);
        assert_eq!(model.warp.0, 1.0);
        assert!((model.predict(x.into()) - bowl(&x)).abs() < 1e-4);
    }

    #[test]
    fn its_derivatives_are_those_of_its_predictions() {
        let model = fit(40, |x| 2.0 + libm::sin(2.0 * x[0]) * libm::cos(x[1]) + x[2].abs());
        let (x, h) = ([0.4, -0.2, 0.7], 1e-5);
        let Quadratic { gradient, hessian, .. } = model.derivatives(&x);
        for axis in 0..3 {
            let unit: Vec<f64> = (0..3).map(|at| f64::from(at == axis)).collect();
            let [up, down] =
                [h, -h].map(|step| Vec::from_iter((0..3).map(|at| x[at] + step * unit[at])));
            let slope = (model.predict(up.clone()) - model.predict(down.clone())) / (2.0 * h);
            assert!((slope - gradient[axis]).abs() < 1e-5, "{slope} {gradient:?}");
            let [up, down] = [up, down].map(|x| model.derivatives(&x).gradient);
            for (at, curvature) in hessian.apply(&unit).into_iter().enumerate() {
                assert!(((up[at] - down[at]) / (2.0 * h) - curvature).abs() < 1e-4);
            }
        }
    }
}
