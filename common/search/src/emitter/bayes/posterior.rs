//! A Gaussian process over a whole space, and the improvement that it expects of a genome. It models
//! ranks, since the scores of poor options would otherwise hide all differences among good ones.

use archipel_core::genome::Genome;
use archipel_core::random::Stream;

use crate::emitter::bayes::genes::{Genes, Input};
use crate::model::cholesky::Cholesky;
use crate::model::gaussian_process::{
    GaussianProcess, Kernel, Uncertainty, matern, negative_log_likelihood,
};
use crate::model::matrix::dot;

/// The usual weight of all genes together in a squared distance, and the usual noise.
const WEIGHT: f64 = 40.0;
const NOISE: f64 = 1e-3;
/// How hard the settings are drawn back to those.
const PULL: f64 = 0.2;
/// A process is too sure of the options that it has hardly seen, so its deviations are widened by this.
const CAUTION: f64 = 1.4;

/// A constant that all genomes share, and Matérn's kernel with a weight for each gene.
struct WholeKernel<'a> {
    genes: &'a Genes<'a>,
    weights: Vec<f64>,
    noise: f64,
}

impl Kernel for WholeKernel<'_> {
    type Input = Input;

    fn covariance(&self, a: &Input, b: &Input) -> f64 {
        let squares = self.genes.distances(a, b).zip(&self.weights);
        1.0 + matern(squares.map(|(square, weight)| square * weight).sum())
    }

    fn noise(&self, _: &Input) -> f64 {
        self.noise
    }
}

pub struct Posterior<'a> {
    process: GaussianProcess<WholeKernel<'a>>,
    /// The results' ranks, whitened.
    values: Vec<f64>,
    /// The unit of a deviation.
    size: f64,
    /// The value to improve on.
    target: f64,
}

/// A genome with what the process expects of it.
pub struct Prediction {
    pub genome: Genome,
    input: Input,
    mean: f64,
    uncertainty: Uncertainty,
}

impl<'a> Posterior<'a> {
    /// `logs` has the logarithm of each gene's weight and last of the noise, divided by the usual ones.
    /// The fit makes `trials` of changes of them, and keeps the likelier.
    pub fn fit(
        genes: &'a Genes,
        inputs: Vec<Input>,
        ranks: &[f64],
        logs: &mut Vec<f64>,
        trials: usize,
        stream: &mut Stream,
    ) -> Self {
        let length = logs.len() - 1;
        let active = inputs.iter().map(Input::active).sum::<usize>() as f64 / inputs.len() as f64;
        let settings = |logs: &[f64]| -> (Vec<f64>, f64) {
            let weight = |log: &f64| WEIGHT / active.max(2.0) * libm::exp(*log);
            (logs[..length].iter().map(weight).collect(), NOISE * libm::exp(2.0 * logs[length]))
        };
        let row = |at: usize| {
            inputs[..at].iter().flat_map(|other| genes.distances(&inputs[at], other)).collect()
        };
        let distances: Vec<Vec<f64>> = (0..inputs.len()).map(row).collect();
        let trial = |logs: Vec<f64>| {
            let (weights, noise) = settings(&logs);
            // The distances are the same in each trial, so this is much faster than a new process.
            let factor = Cholesky::of_covariances(inputs.len(), |a, b| match a == b {
                true => 2.0 + noise,
                false => 1.0 + matern(dot(&distances[a][b * length..][..length], &weights)),
            });
            (negative_log_likelihood(&factor, ranks) + PULL * dot(&logs, &logs), logs)
        };
        let mut best = trial(logs.clone());
        for _ in 0..trials {
            let (mut logs, step) = (best.1.clone(), stream.normal());
            match stream.below(length + 3).checked_sub(2) {
                Some(at) => logs[at] += 1.2 * step,
                None => logs[..length].iter_mut().for_each(|log| *log += 0.4 * step),
            }
            best = std::cmp::min_by(best, trial(logs), |a, b| a.0.total_cmp(&b.0));
        }
        let (weights, noise) = settings(&best.1);
        *logs = best.1;
        let process = GaussianProcess::new(WholeKernel { genes, weights, noise }, inputs);
        let values = process.factor().whiten(ranks.to_vec());
        let size = (dot(&values, &values) / values.len() as f64).sqrt();
        Self { process, values, size, target: ranks.iter().copied().fold(f64::MAX, f64::min) }
    }

    /// `None` if the genome is known or forbidden.
    pub fn candidate(&self, genome: Genome) -> Option<Prediction> {
        let genes = self.process.kernel.genes;
        let input = genes.input(&genome);
        let is_new = self.process.inputs.iter().all(|other| genes.differ(&input, other));
        (is_new && genes.allows(&genome)).then_some(())?;
        let uncertainty = self.process.uncertainty(&input);
        let mean = dot(&uncertainty.covariances, &self.values);
        Some(Prediction { genome, input, mean, uncertainty })
    }

    pub fn improvement(&self, candidate: &Prediction) -> f64 {
        let deviation = CAUTION * self.size * candidate.uncertainty.variance.max(1e-12).sqrt();
        let z = (self.target - candidate.mean) / deviation;
        let density = libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt();
        deviation * (density + z * libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0)
    }

    /// Takes a candidate to come out as predicted, which leaves less to expect of the `others` near it.
    pub fn kriging_believer(&mut self, chosen: Prediction, others: &mut Vec<Prediction>) -> Genome {
        others.retain(|other| self.process.kernel.genes.differ(&chosen.input, &other.input));
        let others = others.iter_mut().map(|other| (&other.input, &mut other.uncertainty));
        self.process.kriging_believer(chosen.input, chosen.uncertainty, others);
        self.target = self.target.min(chosen.mean);
        chosen.genome
    }
}
