//! A Gaussian process over a whole space, and the improvement that it expects of a genome. It models
//! ranks, since the scores of poor options would otherwise hide all differences among good ones.

use archipel_core::genome::Genome;
use archipel_core::random::Stream;

use super::genes::{Genes, Input};
use super::process::{Process, dot, matern};

/// The usual weight of all genes together in a squared distance, and the usual noise.
const WEIGHT: f64 = 40.0;
const NOISE: f64 = 1e-3;
/// How hard the settings are drawn back to those.
const PULL: f64 = 0.2;
/// A process is too sure of the options that it has hardly seen, so its deviations are widened by this.
const CAUTION: f64 = 1.4;
/// That of a point with itself: a constant that all share, and Matérn's kernel.
const VARIANCE: f64 = 2.0;

pub struct Posterior<'a> {
    genes: &'a Genes<'a>,
    inputs: Vec<Input>,
    weights: Vec<f64>,
    noise: f64,
    process: Process,
    /// The results' ranks, whitened.
    values: Vec<f64>,
    /// The unit of a deviation.
    size: f64,
    /// The value to improve on.
    target: f64,
}

pub struct Candidate {
    pub genome: Genome,
    input: Input,
    /// Whitened, with the process's points.
    covariances: Vec<f64>,
    mean: f64,
    variance: f64,
}

impl<'a> Posterior<'a> {
    /// `logs` has the logarithm of each gene's weight and last of the noise, over the usual ones. The fit
    /// tries so many changes of them, and keeps the likelier.
    pub fn fit(
        genes: &'a Genes,
        inputs: Vec<Input>,
        ranks: &[f64],
        logs: &mut Vec<f64>,
        (trials, stream): (usize, &mut Stream),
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
            let process = Process::new(inputs.len(), |a, b| match a == b {
                true => VARIANCE + noise,
                false => 1.0 + matern(dot(&distances[a][b * length..][..length], &weights)),
            });
            let misfit = process.misfit(ranks.to_vec()) + process.complexity();
            (misfit + PULL * dot(&logs, &logs), logs, process)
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
        let ((weights, noise), process) = (settings(&best.1), best.2);
        *logs = best.1;
        let values = process.whiten(ranks.to_vec());
        let size = (dot(&values, &values) / values.len() as f64).sqrt();
        let target = ranks.iter().copied().fold(f64::MAX, f64::min);
        Self { genes, inputs, weights, noise, process, values, size, target }
    }

    fn kernel(&self, a: &Input, b: &Input) -> f64 {
        1.0 + matern(
            self.genes
                .distances(a, b)
                .zip(&self.weights)
                .map(|(square, weight)| square * weight)
                .sum(),
        )
    }

    /// `None` if it is known or forbidden.
    pub fn candidate(&self, genome: Genome) -> Option<Candidate> {
        let input = self.genes.input(&genome);
        let is_new = self.inputs.iter().all(|other| self.genes.differ(&input, other));
        (is_new && self.genes.allows(&genome)).then_some(())?;
        let covariances = self
            .process
            .whiten(self.inputs.iter().map(|other| self.kernel(&input, other)).collect());
        let (mean, variance) =
            (dot(&covariances, &self.values), VARIANCE - dot(&covariances, &covariances));
        Some(Candidate { genome, input, covariances, mean, variance })
    }

    pub fn improvement(&self, candidate: &Candidate) -> f64 {
        let deviation = CAUTION * self.size * candidate.variance.max(1e-12).sqrt();
        let z = (self.target - candidate.mean) / deviation;
        let density = libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt();
        deviation * (density + z * libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0)
    }

    /// Takes a candidate to come out as predicted, which leaves less to expect of the `others` near it.
    pub fn assume(
        &mut self,
        Candidate { genome, input, covariances, mean, .. }: Candidate,
        others: &mut Vec<Candidate>,
    ) -> Genome {
        others.retain(|other| self.genes.differ(&input, &other.input));
        let deviation = self.process.push(covariances.clone(), VARIANCE + self.noise);
        for other in others {
            let shared = (self.kernel(&input, &other.input)
                - dot(&covariances, &other.covariances))
                / deviation;
            other.covariances.push(shared);
            other.variance -= shared * shared;
        }
        self.target = self.target.min(mean);
        self.inputs.push(input);
        genome
    }
}
