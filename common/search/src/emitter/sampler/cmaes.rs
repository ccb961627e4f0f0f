//! CMA-ES with the active update and diagonal decoding, in the symbols of Akimoto and Hansen,
//! "Diagonal Acceleration for Covariance Matrix Adaptation Evolution Strategies" (2020). A sample
//! is `m + σ D √C z`. The scales `D` learn faster than the correlations `C`, and the diagonal form
//! is the same without `C`.

use archipel_core::domain::Domain;
use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

use crate::emitter::initial::Initial;
use crate::emitter::numbers;
use crate::emitter::sampler::correlation::Correlation;
use crate::emitter::sampler::damping::Damping;
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::sampler::fold::{fold, slope, unfold};
use crate::emitter::sampler::path::EvolutionPath;
use crate::emitter::ticket::Shared;
use crate::model::matrix::{Matrix, add_scaled, dot};

/// Genomes longer than this get the diagonal form by default, and longer than that always.
pub const LONG: usize = 200;
pub const TOO_LONG: usize = 2000;
/// The bounds of a gene's deviation, as a share of its range, and of their geometric mean.
const NARROWEST: f64 = 1e-15;
const WIDEST: f64 = 0.5;
const NOISY_WIDEST: f64 = 0.2;
const WIDEST_MEAN: f64 = 0.2;
/// The smallest population learns its shape this much faster than in the paper.
const EXTRA_PACE: f64 = 0.3;
/// Under noise, the shape learns at this share of its usual rates, and they fall this fast.
const NOISY_PACE: f64 = 0.5;
const SLOWING: f64 = 0.5;
/// The share of a range at each end in which [`fold`] bends.
const MARGIN: f64 = 0.01;

pub fn default_population(domain: &Domain) -> usize {
    let least = Cmaes::least_samples(domain.space.max_genes());
    if domain.noisy { 2 * least } else { least }
}

#[derive(Clone, Copy)]
pub struct CmaesSettings {
    /// Whether it learns no correlations.
    pub diagonal: bool,
    /// Whether it has a [`Damping`], on a noisy problem.
    pub is_damped: bool,
}

/// How an update of any number of samples weighs them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Selectivity {
    /// The share of the samples that the mean follows.
    pub share: f64,
    /// How fast each gene's own scale learns, as a share of the paper's rate.
    pub scale_pace: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cmaes {
    m: Vec<f64>,
    sigma: f64,
    d: Vec<f64>,
    c: Option<(Correlation, Adaptation)>,
    d_adaptation: Adaptation,
    sigma_path: EvolutionPath,
    /// By rank. The positive ones sum to 1 and the negative ones to -1.
    weights: Vec<f64>,
    mu_eff: f64,
    /// Each gene's margin for [`fold`].
    margins: Vec<f64>,
    noise: Option<Damping>,
    /// If it is set, the weights and the rates follow the size of each update.
    selectivity: Option<Selectivity>,
}

/// The rates and the path with which `C` or `D` learns.
#[derive(Clone, Serialize, Deserialize)]
struct Adaptation {
    c_1: f64,
    c_mu: f64,
    /// The sum of the negative weights' sizes.
    active: f64,
    path: EvolutionPath,
}

impl Adaptation {
    /// For a matrix with `freedom` free entries. `pace` scales the rates.
    fn new(genes: usize, freedom: f64, weights: &[f64], pace: f64) -> Self {
        let (n, lambda) = (genes as f64, weights.len() as f64);
        let (mu_eff, mu_eff_negative) = (effective(weights, 1.0), effective(weights, -1.0));
        let c_1 = 1.0 / (2.0 * (freedom / n + 1.0) * libm::pow(n + 1.0, 0.75) + mu_eff / 2.0);
        let mu_prime = mu_eff + 1.0 / mu_eff - 2.0 + lambda / (2.0 * (lambda + 5.0));
        let c_mu = (mu_prime * c_1).min(1.0 - c_1);
        let active = (1.0 + c_1 / c_mu).min(1.0 + 2.0 * mu_eff_negative / (mu_eff + 2.0));
        let path = EvolutionPath::new(genes, (mu_eff * c_1).sqrt() / 2.0);
        let pace = pace.min(1.0 / (c_1 + c_mu));
        Self { c_1: pace * c_1, c_mu: pace * c_mu, active, path }
    }

    /// Makes the rates fall as 1 over the number of calls, which averages the noise of all of them.
    fn slow_down(&mut self) {
        let factor = 1.0 / (1.0 + SLOWING * (self.c_1 + self.c_mu));
        (self.c_1, self.c_mu) = (factor * self.c_1, factor * self.c_mu);
    }

    /// The update is `Σ factor · z zᵀ − shrink · I`. Gives `add` each term, and returns `shrink`.
    fn terms(
        &self,
        path: &[f64],
        weights: &[f64],
        ranked: &[Shared],
        mut add: impl FnMut(f64, &[f64]),
    ) -> f64 {
        add(self.c_1, path);
        for (&weight, z) in weights.iter().zip(ranked) {
            // A bad sample counts by its direction alone, or a long one could zero a variance.
            let scale =
                if weight < 0.0 { self.active * z.len() as f64 / dot(z, z).max(1e-9) } else { 1.0 };
            add(self.c_mu * weight * scale, z);
        }
        self.c_1 * self.path.gamma + self.c_mu * (1.0 - self.active)
    }
}

/// The best `share` of the samples get positive ones.
fn weights_by_rank(samples: usize, share: f64) -> Vec<f64> {
    let middle = (samples as f64 + 1.0) * share;
    let raw: Vec<_> = (1..=samples).map(|rank| libm::log(middle / rank as f64)).collect();
    let sums = [-1.0, 1.0].map(|sign| raw.iter().map(|w| (w * sign).max(0.0)).sum::<f64>());
    raw.iter().map(|&w| w / sums[usize::from(w > 0.0)]).collect()
}

/// How many equal weights those of one sign amount to.
fn effective(weights: &[f64], sign: f64) -> f64 {
    1.0 / weights.iter().filter(|&w| w * sign > 0.0).map(|w| w * w).sum::<f64>()
}

/// The mean logarithm of some deviations.
fn size(deviations: &[f64]) -> f64 {
    deviations.iter().map(|&d| libm::log(d)).sum::<f64>() / deviations.len() as f64
}

impl Cmaes {
    pub fn least_samples(genes: usize) -> usize {
        4 + (3.0 * libm::log(genes.max(1) as f64)) as usize
    }

    pub fn new(
        CmaesSettings { diagonal, is_damped }: CmaesSettings,
        domain: &Domain,
        initial: Initial,
    ) -> Self {
        let (genes, n) = (initial.mean.len(), initial.mean.len() as f64);
        let weights = weights_by_rank(initial.samples, 0.5);
        let mu_eff = effective(&weights, 1.0);
        let growth = (initial.samples as f64 / default_population(domain) as f64).max(1.0);
        // Noisy ranks teach less, and at full pace would only distort the shape.
        let pace = if domain.noisy { NOISY_PACE } else { 1.0 + EXTRA_PACE / growth };
        // A large population is there to see the lie of the land. With `C` and `D` both narrowing
        // at its rates, it would settle too soon.
        let d_pace = if diagonal { pace } else { pace / growth };
        let adaptation = |freedom, pace| Adaptation::new(genes, freedom, &weights, pace);
        let noise = (domain.noisy && is_damped)
            .then(|| Damping::new(genes, size(&initial.deviations), initial.is_start));
        let margins: Vec<_> = initial.deviations.iter().map(|d| (d / 2.0).min(MARGIN)).collect();
        Self {
            m: initial
                .mean
                .iter()
                .zip(&margins)
                .map(|(&x, &margin)| unfold(x, margin, 0.5))
                .collect(),
            sigma: 1.0,
            d: initial.deviations,
            c: (!diagonal).then(|| {
                (
                    Correlation::starting_from(genes, initial.correlation.as_ref()),
                    adaptation(n * (n + 1.0) / 2.0, pace),
                )
            }),
            d_adaptation: adaptation(n, d_pace),
            sigma_path: EvolutionPath::new(genes, (mu_eff + 2.0) / (n + mu_eff + 5.0)),
            weights,
            mu_eff,
            margins,
            noise,
            selectivity: None,
        }
    }

    pub fn with_selectivity(self, selectivity: Selectivity) -> Self {
        Self { selectivity: Some(selectivity), ..self }
    }

    /// Sets the weights and rates for an update of this many samples.
    fn resize(&mut self, samples: usize, Selectivity { share, scale_pace: d_pace }: Selectivity) {
        let (genes, n) = (self.m.len(), self.m.len() as f64);
        self.weights = weights_by_rank(samples, share.max(2.5 / samples as f64).min(0.5));
        self.mu_eff = effective(&self.weights, 1.0);
        self.sigma_path.rate = (self.mu_eff + 2.0) / (n + self.mu_eff + 5.0);
        let d_pace = d_pace.max(Self::least_samples(genes) as f64 / samples as f64);
        let c = self.c.iter_mut().map(|(_, c)| (c, n * (n + 1.0) / 2.0, 1.0));
        for (adaptation, freedom, pace) in c.chain([(&mut self.d_adaptation, n, d_pace)]) {
            let old =
                std::mem::replace(adaptation, Adaptation::new(genes, freedom, &self.weights, pace));
            (adaptation.path.p, adaptation.path.gamma) = (old.path.p, old.path.gamma);
        }
    }

    /// A linear map of the cube, under which samples are standard normal away from its walls.
    pub fn whiten(&self, positions: &[f64]) -> Vec<f64> {
        let genes = positions.iter().zip(&self.m).zip(&self.margins);
        let step =
            genes.map(|((x, &m), &margin)| slope(m, margin) * (x - fold(m, margin)) / self.sigma);
        self.z_of(&step.collect::<Vec<_>>())
    }

    pub fn unwhiten(&self, z: &[f64]) -> Vec<f64> {
        let genes = self.step_of(z).into_iter().zip(&self.m).zip(&self.margins);
        genes
            .map(|((step, &m), &margin)| fold(m, margin) + slope(m, margin) * self.sigma * step)
            .collect()
    }

    /// With its next update, changes the variance along a [whitened](Self::whiten) axis by this share.
    pub fn stretch(&mut self, axis: &[f64], share: f64) {
        self.c.iter_mut().for_each(|(c, _)| c.change.add_outer(share, axis));
    }

    /// `D √C z`
    fn step_of(&self, z: &[f64]) -> Vec<f64> {
        let mut step = self.c.as_ref().map_or_else(|| z.to_vec(), |(c, _)| c.root.apply(z));
        step.iter_mut().zip(&self.d).for_each(|(y, d)| *y *= d);
        step
    }

    fn z_of(&self, step: &[f64]) -> Vec<f64> {
        let y: Vec<_> = step.iter().zip(&self.d).map(|(step, d)| step / d).collect();
        self.c.as_ref().map(|(c, _)| c.inverse_root.apply(&y)).unwrap_or(y)
    }

    /// Cumulative step-size adaptation. Returns `h_σ`: 0 while `σ` is far too small, else 1.
    fn adapt_sigma(&mut self, z_w: &[f64]) -> f64 {
        let (n, path) = (z_w.len() as f64, &mut self.sigma_path);
        path.follow(z_w, self.mu_eff, 1.0);
        let chi_n = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let excess = ((self.mu_eff - 1.0) / (n + 1.0)).sqrt() - 1.0;
        let d_sigma = 1.0 + path.rate + 2.0 * excess.max(0.0);
        let square = dot(&path.p, &path.p);
        let mut change = path.rate / d_sigma * (square.sqrt() / chi_n - path.gamma.sqrt());
        if let Some(noise) = &mut self.noise {
            noise.follow(z_w, self.mu_eff, self.weights.len());
            change = noise.widening(change, libm::log(self.sigma) + size(&self.d));
        }
        self.sigma *= libm::exp(change.min(1.0));
        f64::from(square / path.gamma < (2.0 + 4.0 / (n + 1.0)) * n)
    }

    /// Returns false if `C` has become singular.
    fn adapt_shape(&mut self, step: &[f64], h_sigma: f64, ranked: &[Shared]) -> bool {
        self.d_adaptation.path.follow(step, self.mu_eff, h_sigma);
        self.c
            .iter_mut()
            .for_each(|(_, adaptation)| adaptation.path.follow(step, self.mu_eff, h_sigma));
        let c_path = self.c.as_ref().map(|(_, adaptation)| self.z_of(&adaptation.path.p));

        let mut squares = vec![0.0; step.len()];
        let add = |factor, z: &[f64]| {
            squares.iter_mut().zip(z).for_each(|(sum, z)| *sum += factor * z * z)
        };
        let shrink = self.d_adaptation.terms(
            &self.z_of(&self.d_adaptation.path.p),
            &self.weights,
            ranked,
            add,
        );
        // Among strong correlations, a fast change of scale would undo what `C` has learnt.
        let beta = self.c.as_ref().map_or(1.0, |(c, _)| (c.axis_ratio - 1.0).max(1.0));
        for (d, square) in self.d.iter_mut().zip(squares) {
            *d *= libm::exp(((square - shrink) / (2.0 * beta)).min(1.0));
        }

        let (Some((c, adaptation)), Some(path)) = (&mut self.c, c_path) else { return true };
        let shrink = adaptation
            .terms(&path, &self.weights, ranked, |factor, z| c.change.add_outer(factor, z));
        c.change.add_identity(-shrink);
        c.absorb(adaptation.c_1 + adaptation.c_mu, &mut self.d)
    }

    /// Holds each deviation within its bounds. Returns false if all are at the least.
    fn bound_deviations(&mut self, space: &Space) -> bool {
        // Wider samples would see mostly the mirror images that folding makes.
        self.sigma = self.sigma.min(WIDEST_MEAN / libm::exp(size(&self.d)));
        let mut is_open = false;
        for (((d, floor), m), margin) in
            self.d.iter_mut().zip(numbers::floors(space)).zip(&self.m).zip(&self.margins)
        {
            is_open |= self.sigma * *d > NARROWEST;
            let least = floor(fold(*m, *margin)).clamp(NARROWEST, WIDEST);
            let widest = if self.noise.is_some() { NOISY_WIDEST } else { WIDEST };
            *d = (self.sigma * *d).min(widest).max(least) / self.sigma;
        }
        // A `σ` that pushes against these bounds for ever would overflow.
        if !(1e-50..1e50).contains(&self.sigma) {
            let adaptations =
                self.c.iter_mut().map(|(_, adaptation)| adaptation).chain([&mut self.d_adaptation]);
            let paths = adaptations.flat_map(|adaptation| &mut adaptation.path.p);
            self.d.iter_mut().chain(paths).for_each(|value| *value *= self.sigma);
            self.sigma = 1.0;
        }
        is_open
    }
}

impl Distribution for Cmaes {
    fn positions(&self, z: &[f64]) -> Vec<f64> {
        let mut point = self.step_of(z);
        for ((x, m), margin) in point.iter_mut().zip(&self.m).zip(&self.margins) {
            *x = fold(m + self.sigma * *x, *margin);
        }
        point
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let genes = positions.iter().zip(&self.m).zip(&self.margins);
        let step = genes.map(|((&x, &m), &margin)| (unfold(x, margin, m) - m) / self.sigma);
        self.z_of(&step.collect::<Vec<_>>())
    }

    fn update(&mut self, space: &Space, ranked: &[Shared], standings: &[f64]) -> bool {
        if let Some(selectivity) = self.selectivity {
            self.resize(ranked.len(), selectivity);
        } else if let surplus @ 1.. = ranked.len().saturating_sub(self.weights.len()) {
            // Those in the middle would weigh least.
            let (ahead, behind) = (..self.weights.len() / 2, self.weights.len() / 2 + surplus..);
            let standings = [&standings[ahead], &standings[behind.clone()]].concat();
            return self.update(space, &[&ranked[ahead], &ranked[behind]].concat(), &standings);
        }
        let mut z_w = vec![0.0; self.m.len()];
        let mut samples = self.weights.iter().zip(ranked);
        // Wins, draws and losses tie all the time, and their order among themselves means nothing.
        for tied in standings.chunk_by(|a, b| a == b) {
            let weights = samples.clone().take(tied.len()).map(|(weight, _)| weight.max(0.0));
            let shared = weights.sum::<f64>() / tied.len() as f64;
            samples.by_ref().take(tied.len()).for_each(|(_, z)| add_scaled(&mut z_w, shared, z));
        }
        let (step, sigma) = (self.step_of(&z_w), self.sigma);
        let h_sigma = self.adapt_sigma(&z_w);
        let c_m = self.noise.as_ref().map_or(1.0, |noise| noise.gain(self.mu_eff));
        add_scaled(&mut self.m, c_m * sigma, &step);
        if self.noise.as_ref().is_some_and(Damping::is_felt) {
            self.d_adaptation.slow_down();
            self.c.iter_mut().for_each(|(_, adaptation)| adaptation.slow_down());
        }
        let is_regular = self.adapt_shape(&step, h_sigma, ranked);
        self.bound_deviations(space) && is_regular
    }

    fn covariance(&self) -> Option<Matrix> {
        let genes = self.m.len();
        let mut covariance = Matrix::scalar(genes, 0.0);
        for axis in 0..genes {
            let z: Vec<f64> = (0..genes).map(|gene| f64::from(gene == axis)).collect();
            covariance.add_outer(self.sigma * self.sigma, &self.step_of(&z));
        }
        Some(covariance)
    }

    fn costs(&self) -> (u64, u64) {
        let Some((c, rates)) = &self.c else { return (0, 0) };
        let (genes, is_due) = (self.m.len() as u64, c.is_due(rates.c_1 + rates.c_mu, self.m.len()));
        (genes * genes, if is_due { 10 * genes.pow(3) } else { 0 })
    }

    fn review(&mut self, standing: f64) {
        self.noise.iter_mut().for_each(|noise| noise.review(standing));
    }
}
