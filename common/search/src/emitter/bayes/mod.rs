//! Bayesian optimisation: a Gaussian process over the whole space, choices and conditions included,
//! picks the candidates with the greatest expected improvement (Jones, Schonlau and Welch, 1998).

mod genes;
mod posterior;

use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

use crate::emitter::bayes::genes::{Genes, Input};
use crate::emitter::bayes::posterior::Posterior;
use crate::emitter::contract::{Context, Cost, Emitter, Told, standings};
use crate::emitter::ticket::{Candidate, Ticket};

/// The most results that it keeps, and candidates under way that it allows for.
pub const POINTS: usize = 128;
const MOST_OPEN: usize = 32;
/// The results that it spreads over the space before its first model.
const DESIGN: usize = 12;
/// The genomes that it rates for an ask, before it varies the best of them.
const CANDIDATES: usize = 200;
/// The changes of the kernel's settings that a fit tries, for each of the first three candidates of an ask.
const TRIALS: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Bayes {
    results: Vec<Evaluation>,
    /// Its latest choices that have no result yet, which the model must not choose again.
    unobserved: Vec<Genome>,
    /// The settings of its [`Posterior`].
    logs: Vec<f64>,
}

impl Bayes {
    pub fn new(genes: usize) -> Self {
        Self { results: Vec::new(), unobserved: Vec::new(), logs: vec![0.0; genes + 1] }
    }

    fn take(&mut self, result: &Evaluation) {
        self.unobserved.retain(|open| *open != result.genome);
        if self.results.iter().any(|known| known.genome == result.genome) {
            return;
        }
        if self.results.len() == POINTS {
            // The oldest of the worse half.
            let mut fitnesses: Vec<_> = self.results.iter().map(|known| known.fitness).collect();
            let median = *fitnesses.select_nth_unstable(POINTS / 2).1;
            self.results
                .remove(self.results.iter().position(|known| known.fitness >= median).unwrap_or(0));
        }
        self.results.push(result.clone());
    }

    /// The one of three random genomes that is furthest from the latest ones.
    fn spread_out(&self, genes: &Genes, asked: &[Genome], stream: &mut Stream) -> Genome {
        let earlier =
            self.results.iter().map(|known| &known.genome).chain(&self.unobserved).chain(asked);
        let earlier: Vec<Input> =
            earlier.rev().take(16).map(|genome| genes.input(genome)).collect();
        let room = |genome: &Genome| {
            let own = genes.input(genome);
            let distances = earlier.iter().map(|other| genes.distances(&own, other).sum());
            if genes.allows(genome) { distances.fold(f64::MAX, f64::min) } else { -1.0 }
        };
        let [first, others @ ..] = [0; 3].map(|_| genes.anywhere(stream));
        others
            .into_iter()
            .fold(first, |best, other| if room(&other) > room(&best) { other } else { best })
    }

    /// Up to `count` genomes with the greatest expected improvement.
    fn choose(&mut self, genes: &Genes, count: usize, stream: &mut Stream) -> Vec<Genome> {
        let inputs = self.results.iter().map(|known| genes.input(&known.genome)).collect();
        let mut posterior = Posterior::fit(
            genes,
            inputs,
            &standings(&self.results),
            &mut self.logs,
            TRIALS * count.min(3),
            stream,
        );
        for genome in &self.unobserved {
            posterior
                .candidate(genome.clone())
                .map(|open| posterior.kriging_believer(open, &mut Vec::new()));
        }
        let mut ranked: Vec<&Evaluation> = self.results.iter().collect();
        ranked.sort_by_key(|known| known.fitness);
        let mut candidates = Vec::new();
        for index in 0..CANDIDATES + 4 * count {
            // A product of three draws is mostly small.
            let rank =
                (stream.unit() * stream.unit() * stream.unit() * ranked.len() as f64) as usize;
            let genome = if index % 4 == 0 {
                genes.anywhere(stream)
            } else {
                genes.vary(&ranked[rank].genome, stream)
            };
            candidates.extend(posterior.candidate(genome));
        }
        // Expected improvements are not negative, so their bits are in their order.
        let merit = |posterior: &Posterior, candidate: &_| {
            posterior.improvement(candidate).max(0.0).to_bits()
        };
        for _ in 0..3 {
            candidates
                .sort_by_cached_key(|candidate| std::cmp::Reverse(merit(&posterior, candidate)));
            for index in 0..candidates.len().min(30) {
                candidates
                    .extend(posterior.candidate(genes.vary(&candidates[index % 5].genome, stream)));
            }
        }
        let mut asked = Vec::new();
        while asked.len() < count
            && let Some(best) =
                (0..candidates.len()).max_by_key(|&at| merit(&posterior, &candidates[at]))
        {
            let chosen = candidates.swap_remove(best);
            asked.push(posterior.kriging_believer(chosen, &mut candidates));
        }
        asked
    }
}

impl Emitter for Bayes {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        // Another emitter may have found it.
        context.best.inspect(|best| self.take(best));
        let genes = Genes::new(context.domain, context.starts.first());
        let has_differences =
            self.results.iter().any(|known| known.fitness != self.results[0].fitness);
        let mut asked = match self.results.len() >= DESIGN && has_differences && count > 0 {
            true => self.choose(&genes, count.min(MOST_OPEN), context.stream),
            false => Vec::new(),
        };
        while asked.len() < count {
            asked.push(self.spread_out(&genes, &asked, context.stream));
        }
        self.unobserved.extend(asked.iter().cloned());
        self.unobserved.drain(..self.unobserved.len().saturating_sub(MOST_OPEN));
        asked.into_iter().map(|genome| Candidate::new(genome, Ticket::Plain)).collect()
    }

    fn tell(&mut self, _: &mut Context, told: &[Told]) {
        told.iter().for_each(|one| self.take(one.evaluation));
    }

    fn learn(&mut self, _: &mut Context, evaluations: &[Evaluation]) {
        evaluations.iter().take(POINTS).for_each(|one| self.take(one));
    }

    fn cost(&self, genes: u64, count: u64) -> Cost {
        Cost { ask: (20 + count) * 100_000 + (POINTS * POINTS) as u64 * 100 * genes, tell: 0 }
    }
}
