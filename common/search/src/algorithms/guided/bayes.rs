//! Bayesian optimisation: a Gaussian process over the whole space, choices and conditions included,
//! picks the candidates with the greatest expected improvement (Jones, Schonlau and Welch, 1998).

use archipel_core::domain::Domain;
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::stored::StoredScored;
use archipel_core::stored_forms;

use super::genes::{Genes, Input};
use super::posterior::Posterior;
use crate::algorithms::parts::standings;

/// The most results that it keeps, and candidates under way that it allows for.
pub const POINTS: usize = 128;
const MOST_OPEN: usize = 32;
/// The results that it spreads over the space before its first model.
const DESIGN: usize = 12;
/// The genomes that it rates for an ask, before it varies the best of them.
const CANDIDATES: usize = 200;

#[derive(Clone)]
pub struct Bayes {
    results: Vec<Scored>,
    open: Vec<Genome>,
    /// The settings of its [`Posterior`].
    logs: Vec<f64>,
    start: Option<Genome>,
}

impl Bayes {
    pub fn new(genes: usize, start: Option<Genome>) -> Self {
        Self { results: Vec::new(), open: Vec::new(), logs: vec![0.0; genes + 1], start }
    }

    pub fn results(&self) -> &[Scored] {
        &self.results
    }

    pub fn learn(&mut self, result: &Scored) {
        self.open.retain(|open| *open != result.genome);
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

    pub fn ask(&mut self, domain: &Domain, count: usize, stream: &mut Stream) -> Vec<Genome> {
        let start = self.start.clone();
        let genes = Genes::new(domain, start.as_ref());
        let has_differences =
            self.results.iter().any(|known| known.fitness != self.results[0].fitness);
        let mut asked = match self.results.len() >= DESIGN && has_differences {
            true => self.choose(&genes, count.min(MOST_OPEN), stream),
            false => Vec::new(),
        };
        while asked.len() < count {
            asked.push(self.spread_out(&genes, &asked, stream));
        }
        self.open.extend(asked.iter().cloned());
        self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
        asked
    }

    /// Of three random genomes, the one that is furthest from the latest.
    fn spread_out(&self, genes: &Genes, asked: &[Genome], stream: &mut Stream) -> Genome {
        let earlier = self.results.iter().map(|known| &known.genome).chain(&self.open).chain(asked);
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

    /// Up to `count`.
    fn choose(&mut self, genes: &Genes, count: usize, stream: &mut Stream) -> Vec<Genome> {
        let inputs = self.results.iter().map(|known| genes.input(&known.genome)).collect();
        let mut posterior = Posterior::fit(
            genes,
            inputs,
            &standings(&self.results),
            &mut self.logs,
            (10 * count.min(3), stream),
        );
        for genome in &self.open {
            posterior.candidate(genome.clone()).map(|open| posterior.assume(open, &mut Vec::new()));
        }
        let mut ranked: Vec<&Scored> = self.results.iter().collect();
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
            asked.push(posterior.assume(chosen, &mut candidates));
        }
        asked
    }
}

stored_forms! {
    pub struct StoredBayes for Bayes {
        results: Vec<StoredScored>,
        open: Vec<Genome>,
        logs: Vec<f64>,
        start: Option<Genome>,
    }
}
