//! Draws from a distribution until there are enough results for an update.

use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

use crate::emitter::average::Average;
use crate::emitter::contract::{Beginning, Context, Cost, Emitter, Told};
use crate::emitter::draws::shorten;
use crate::emitter::initial::{self, Initial};
use crate::emitter::numbers;
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::stagnation::Stagnation;
use crate::emitter::ticket::{Candidate, Shared, Ticket};
use crate::model::matrix::Matrix;

/// Restarts stop doubling the samples of an update at this many, or at this many genes in all.
const MOST_SAMPLES: usize = 4096;
const MOST_GENES: usize = 4_000_000;
/// The share of each range, round its middle, in which a search begins. A small search between two
/// large ones also begins nearer the walls, and up to this many times as narrow (Hansen's BIPOP, 2009).
const REACH: f64 = 0.5;
const SMALL_REACH: f64 = 0.9;
const SMALL_NARROWING: f64 = 20.0;

#[derive(Clone, Copy)]
pub struct SamplerSettings {
    /// The results of an update, before any restart.
    pub samples: usize,
    /// Under noise: whether the distribution's centre plays beside the recommendation.
    pub plays_centre: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sampler<D> {
    distribution: D,
    /// The least results of an update.
    samples: usize,
    plays_centre: bool,
    /// The latest draws that were asked for, as [`Distribution::draw`] needs them.
    block: Vec<Shared>,
    /// The draws that have been told since the last update, with their ranks.
    results: Vec<(Fitness, Shared)>,
    updates: u64,
    /// Under noise: the average of its centres, which it recommends.
    average: Option<Average>,
    stagnation: Stagnation,
    is_over: bool,
}

impl<D: Distribution> Sampler<D> {
    pub fn new(
        settings: SamplerSettings,
        context: &mut Context,
        beginning: &Beginning,
        distribution: impl FnOnce(Initial) -> D,
    ) -> Self {
        let (domain, restarts) = (context.domain, beginning.restarts);
        let genes = domain.space.max_genes();
        let samples = restarts.grown(settings.samples, MOST_SAMPLES.min(MOST_GENES / genes));
        let initial = match beginning.prior {
            Some(prior) => initial::inherited(domain, prior, samples),
            None if restarts.is_small && context.starts.is_empty() => {
                let mut small = initial::afresh(context, 0, SMALL_REACH, samples);
                let narrowing = SMALL_NARROWING * libm::exp10(context.stream.unit() - 1.0);
                small.deviations.iter_mut().for_each(|deviation| *deviation /= narrowing);
                small
            }
            None => initial::afresh(context, restarts.count, REACH, samples),
        };
        let prior = beginning.prior.filter(|prior| prior.unknown.is_empty());
        let age = prior.map_or(0.0, |prior| prior.episodes_for(&prior.algorithm) / samples as f64);
        Self {
            average: domain.noisy.then(|| Average::after(initial.mean.clone(), age)),
            distribution: distribution(initial),
            samples,
            plays_centre: settings.plays_centre,
            block: Vec::new(),
            results: Vec::new(),
            updates: 0,
            stagnation: Stagnation::new(genes, samples),
            is_over: false,
        }
    }

    fn centre(&self, space: &Space) -> Vec<f64> {
        self.distribution.positions(&vec![0.0; space.max_genes()])
    }

    /// The draw that would give a genome now, which an older distribution or another search has made.
    fn draw_of(&self, space: &Space, genome: &Genome) -> Shared {
        shorten(self.distribution.draw_of(&numbers::positions(space, genome))).into()
    }

    fn update(&mut self, context: &Context) {
        let space = &context.domain.space;
        self.results.sort_by_key(|(rank, _)| *rank);
        let (ranks, draws): (Vec<_>, Vec<_>) = self.results.drain(..).unzip();
        let standing = |(place, rank): (usize, &Fitness)| match self.average {
            Some(_) => rank.cost,
            None => place as f64 / (ranks.len() - 1) as f64,
        };
        let standings: Vec<_> = ranks.iter().enumerate().map(standing).collect();
        let goes_on = self.distribution.update(space, &draws, &standings);
        self.updates += 1;
        self.block.clear();
        let centre = self.centre(space);
        self.average.iter_mut().for_each(|average| average.add(&centre));
        let (best, typical) = (ranks[0], ranks[ranks.len() / 4]);
        self.is_over = !goes_on || self.stagnation.is_stuck(best, typical, context.best_fitness());
    }
}

impl<D: Distribution> Emitter for Sampler<D> {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (space, updates) = (&context.domain.space, self.updates);
        let mut candidates = Vec::with_capacity(count);
        if self.plays_centre && count > 0 {
            candidates
                .push(Candidate::new(numbers::genome(space, &self.centre(space)), Ticket::Centre));
        }
        let centre: Option<Shared> = D::LEARNS_DIRECTIONS.then(|| self.centre(space).into());
        candidates.resize_with(count, || {
            let draw = D::draw(space.max_genes(), &mut self.block, context.stream);
            let genome = numbers::genome(space, &self.distribution.positions(&draw));
            Candidate::new(genome, Ticket::Draw { draw, updates, centre: centre.clone() })
        });
        candidates
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        for &Told { ticket, evaluation, rank } in told {
            match ticket {
                Ticket::Recommendation => {
                    self.average.iter_mut().for_each(|average| _ = average.review(rank.cost));
                    if !self.plays_centre {
                        self.distribution.review(rank.cost);
                    }
                }
                Ticket::Centre => self.distribution.review(rank.cost),
                Ticket::Draw { draw, updates, .. } if *updates == self.updates => {
                    self.results.push((rank, draw.clone()));
                }
                Ticket::Draw { draw, centre: Some(centre), .. } => {
                    self.distribution.note_origin(centre);
                    self.results.push((rank, draw.clone()));
                }
                _ => self
                    .results
                    .push((rank, self.draw_of(&context.domain.space, &evaluation.genome))),
            }
        }
        if self.results.len() >= self.samples {
            self.update(context);
        }
    }

    fn learn(&mut self, context: &mut Context, evaluations: &[Evaluation]) {
        if let Some(best) = context.improvements(evaluations).first() {
            self.results.push((best.fitness, self.draw_of(&context.domain.space, &best.genome)));
        }
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn recommend(&self, domain: &Domain) -> Option<Genome> {
        let positions = self.distribution.recommend(self.average.as_ref()?.positions());
        Some(numbers::genome(&domain.space, &positions))
    }

    fn covariance(&self) -> Option<Matrix> {
        self.distribution.covariance()
    }

    fn cost(&self, genes: u64, count: u64) -> Cost {
        let ((of_sample, of_update), results) =
            (self.distribution.costs(), self.results.len() as u64 + count);
        let update = results * (of_sample + 10 * genes) + of_update;
        let is_due = results >= self.samples as u64;
        Cost { ask: count * of_sample, tell: count * of_sample + if is_due { update } else { 0 } }
    }
}
