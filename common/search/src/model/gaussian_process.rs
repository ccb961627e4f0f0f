//! A Gaussian process (Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006,
//! algorithm 2.1). Its kernel is known up to a factor, which is always taken at its likeliest.

use crate::model::cholesky::Cholesky;
use crate::model::matrix::dot;

pub trait Kernel {
    type Input;

    fn covariance(&self, a: &Self::Input, b: &Self::Input) -> f64;

    /// The variance of an observation there, beyond that of the function.
    fn noise(&self, at: &Self::Input) -> f64;
}

/// Matérn's kernel with ν = 5/2, at a squared distance in length scales.
#[inline]
pub fn matern(square: f64) -> f64 {
    let r = (5.0 * square.max(0.0)).sqrt();
    (1.0 + r + r * r / 3.0) * libm::exp(-r)
}

pub struct GaussianProcess<K: Kernel> {
    pub kernel: K,
    pub inputs: Vec<K::Input>,
    factor: Cholesky,
}

/// What the observations leave unknown of the function at one input.
pub struct Uncertainty {
    /// Its covariances with the observations, whitened.
    pub covariances: Vec<f64>,
    pub variance: f64,
}

/// Minus the logarithm of the likelihood of some values, given the factor of their covariances.
pub fn negative_log_likelihood(factor: &Cholesky, values: &[f64]) -> f64 {
    let whitened = factor.whiten(values.to_vec());
    0.5 * whitened.len() as f64 * libm::log(dot(&whitened, &whitened).max(1e-300))
        + factor.log_determinant()
}

impl<K: Kernel> GaussianProcess<K> {
    pub fn new(kernel: K, inputs: Vec<K::Input>) -> Self {
        let factor = Cholesky::of_covariances(inputs.len(), |a, b| {
            let noise = if a == b { kernel.noise(&inputs[a]) } else { 0.0 };
            kernel.covariance(&inputs[a], &inputs[b]) + noise
        });
        Self { kernel, inputs, factor }
    }

    pub fn factor(&self) -> &Cholesky {
        &self.factor
    }

    /// The posterior mean, given the factor's [solution](Cholesky::solve) for the observed values.
    pub fn mean(&self, weights: &[f64], at: &K::Input) -> f64 {
        let terms = self.inputs.iter().zip(weights);
        terms.map(|(input, weight)| weight * self.kernel.covariance(at, input)).sum()
    }

    pub fn uncertainty(&self, at: &K::Input) -> Uncertainty {
        let covariances = self.inputs.iter().map(|input| self.kernel.covariance(at, input));
        let covariances = self.factor.whiten(covariances.collect());
        let variance = self.kernel.covariance(at, at) - dot(&covariances, &covariances);
        Uncertainty { covariances, variance }
    }

    /// Takes an input to have been observed at its mean (Ginsbourger, Le Riche and Carraro, 2010). That
    /// changes no mean, and makes the `others` near it more certain.
    pub fn kriging_believer<'a>(
        &mut self,
        input: K::Input,
        own: Uncertainty,
        others: impl Iterator<Item = (&'a K::Input, &'a mut Uncertainty)>,
    ) where
        K::Input: 'a,
    {
        let variance = self.kernel.covariance(&input, &input) + self.kernel.noise(&input);
        let deviation = self.factor.push(own.covariances.clone(), variance);
        for (at, other) in others {
            let explained = dot(&own.covariances, &other.covariances);
            let shared = (self.kernel.covariance(&input, at) - explained) / deviation;
            other.covariances.push(shared);
            other.variance -= shared * shared;
        }
        self.inputs.push(input);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Matérn's kernel on a line, with this length scale.
    struct Line(f64);

    impl Kernel for Line {
        type Input = f64;

        fn covariance(&self, a: &f64, b: &f64) -> f64 {
            matern((a - b) * (a - b) / (self.0 * self.0))
        }

        fn noise(&self, _: &f64) -> f64 {
            1e-8
        }
    }

    fn inputs() -> Vec<f64> {
        (0..12).map(|at| f64::from(at) / 2.0).collect()
    }

    #[test]
    fn it_interpolates_a_wave_and_finds_its_length_scale_likeliest() {
        let values: Vec<f64> = inputs().into_iter().map(libm::sin).collect();
        let [short, right] = [0.1, 3.0].map(|scale| GaussianProcess::new(Line(scale), inputs()));
        let weights = right.factor().solve(values.clone());
        assert!((right.mean(&weights, &2.25) - libm::sin(2.25)).abs() < 1e-3);
        assert!(
            right.uncertainty(&2.25).variance < 1e-3 && right.uncertainty(&40.0).variance > 0.99
        );
        let [short, right] =
            [short, right].map(|one| negative_log_likelihood(one.factor(), &values));
        assert!(right < short - 10.0, "{right} {short}");
    }

    #[test]
    fn believing_an_input_leaves_the_uncertainty_that_observing_it_would() {
        let mut process = GaussianProcess::new(Line(1.0), inputs());
        let mut near = process.uncertainty(&9.2);
        process.kriging_believer(9.0, process.uncertainty(&9.0), [(&9.2, &mut near)].into_iter());
        let observed = GaussianProcess::new(Line(1.0), [inputs(), vec![9.0]].concat());
        assert!(
            near.variance < 0.1
                && (near.variance - observed.uncertainty(&9.2).variance).abs() < 1e-9
        );
    }
}
