//! CMA-ES for the numbers, with a distribution over each choice's options beside it, after Hamano,
//! Saito, Nomura, Uchida and Shirakawa's CatCMA (2024).

use archipel_core::domain::Domain;
use archipel_core::space::{Block, Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::initial::Initial;
use crate::emitter::numbers;
use crate::emitter::sampler::cmaes::{Cmaes, CmaesSettings};
use crate::emitter::sampler::distribution::Distribution;
use crate::emitter::ticket::Shared;

/// However sure it is, about this share of the samples has an option that is not the favourite.
const EXPLORED: f64 = 0.2;
/// The probability that a start's option begins with.
const START: f64 = 0.7;
/// How fast the probabilities learn, before the size of the space slows them, and the share of that under noise.
const RATE: f64 = 0.3;
const NOISY_PACE: f64 = 0.25;

pub fn numbers_of(space: &Space) -> Space {
    let is_numbers =
        |block: &&Block| matches!(block, Block::Genes { gene, .. } if gene.is_number());
    Space::new(space.blocks.iter().filter(is_numbers).cloned().collect())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CatCma {
    /// `None` if there are no numbers.
    cmaes: Option<Cmaes>,
    /// For each gene that is a choice: each option with its probability, the likeliest first.
    choices: Vec<Option<Vec<(usize, f64)>>>,
    /// How fast those learn.
    rate: f64,
}

impl CatCma {
    pub fn new(settings: CmaesSettings, domain: &Domain, initial: Initial) -> Self {
        let options = |((gene, _), &position): ((Gene, _), &f64)| {
            let Gene::Choice { options } = gene else { return None };
            let (first, even) = (gene.value_at(position) as usize, 1.0 / options as f64);
            let lead = if initial.is_start {
                (START - even).max(0.0) / (1.0 - even).max(START)
            } else {
                0.0
            };
            let probability =
                |rank: usize| (1.0 - lead) * even + if rank == 0 { lead } else { 0.0 };
            Some((0..options).map(|rank| ((first + rank) % options, probability(rank))).collect())
        };
        let choices: Vec<Option<Vec<_>>> =
            numbers::genes(&domain.space).zip(&initial.mean).map(options).collect();
        let freedom: usize = choices.iter().flatten().map(|options| options.len() - 1).sum();
        let pace = if domain.noisy { NOISY_PACE } else { 1.0 };
        let rate = pace * RATE / (10.0 + (freedom as f64).sqrt() * 4.0 + choices.len() as f64);
        let mut model = Self { cmaes: None, choices, rate };
        let (mean, deviations) =
            (model.of_numbers(&initial.mean), model.of_numbers(&initial.deviations));
        let own = Domain::new(numbers_of(&domain.space), domain.noisy);
        let places: Vec<usize> =
            (0..model.choices.len()).filter(|&at| model.choices[at].is_none()).collect();
        let correlation = initial.correlation.as_ref().map(|all| all.part(&places));
        model.cmaes = (!mean.is_empty()).then(|| {
            Cmaes::new(settings, &own, Initial { mean, deviations, correlation, ..initial })
        });
        model
    }

    fn of_numbers(&self, all: &[f64]) -> Vec<f64> {
        all.iter().zip(&self.choices).filter(|(_, own)| own.is_none()).map(|(x, _)| *x).collect()
    }

    /// One value for each gene, given those of the numbers.
    fn merge(
        &self,
        numbers: Option<Vec<f64>>,
        choice: impl Fn(usize, &[(usize, f64)]) -> f64,
    ) -> Vec<f64> {
        let mut numbers = numbers.into_iter().flatten();
        let value = |(at, own): (usize, &Option<Vec<_>>)| match own {
            Some(options) => choice(at, options),
            None => numbers.next().unwrap_or_default(),
        };
        self.choices.iter().enumerate().map(value).collect()
    }
}

/// Which of the options a normal draw falls on. A draw of 0 falls on the likeliest.
fn rank_of(options: &[(usize, f64)], z: f64) -> usize {
    let mut left = libm::erf(z.abs() / std::f64::consts::SQRT_2);
    let falls = |&(_, probability): &(usize, f64)| {
        left -= probability;
        left < 0.0
    };
    options.iter().position(falls).unwrap_or(options.len() - 1)
}

fn position_of(options: &[(usize, f64)], rank: usize) -> f64 {
    Gene::Choice { options: options.len() }.position_of(options[rank].0 as f64)
}

impl Distribution for CatCma {
    fn positions(&self, draw: &[f64]) -> Vec<f64> {
        let numbers = self.cmaes.as_ref().map(|cmaes| cmaes.positions(&self.of_numbers(draw)));
        self.merge(numbers, |at, options| position_of(options, rank_of(options, draw[at])))
    }

    fn draw_of(&self, positions: &[f64]) -> Vec<f64> {
        let numbers = self.cmaes.as_ref().map(|cmaes| cmaes.draw_of(&self.of_numbers(positions)));
        self.merge(numbers, |at, options| {
            let option = Gene::Choice { options: options.len() }.value_at(positions[at]) as usize;
            let rank = options.iter().position(|(known, _)| *known == option).unwrap_or(0);
            let middle =
                options[..rank].iter().map(|(_, share)| share).sum::<f64>() + options[rank].1 / 2.0;
            // By bisection, since `libm` has no inverse of the error function.
            let halve = |(z, step): (f64, f64), _| {
                let is_short = libm::erf(z / std::f64::consts::SQRT_2) < middle;
                (if is_short { z + step } else { z - step }, step / 2.0)
            };
            (0..20).fold((4.0, 2.0), halve).0
        })
    }

    fn update(&mut self, space: &Space, ranked: &[Shared], standings: &[f64]) -> bool {
        let draws: Vec<_> = ranked.iter().map(|draw| self.of_numbers(draw).into()).collect();
        // The better half counts, the more the better it stands.
        let merits: Vec<f64> =
            standings.iter().map(|standing| (0.55 - standing).max(0.0)).collect();
        let (total, count) =
            (merits.iter().sum::<f64>().max(1e-9), self.choices.iter().flatten().count());
        // A large population is there to look longer, so the rate grows less than it does.
        let rate = (self.rate * (10.0 * ranked.len() as f64).sqrt()).min(0.5);
        for (at, options) in self.choices.iter_mut().enumerate() {
            let Some(options) = options else { continue };
            let mut votes = vec![0.0; options.len()];
            for (draw, merit) in ranked.iter().zip(&merits) {
                votes[rank_of(options, draw[at])] += merit / total;
            }
            let least = EXPLORED / (count * options.len()) as f64;
            for ((_, probability), vote) in options.iter_mut().zip(votes) {
                *probability = (*probability + rate * (vote - *probability)).max(least);
            }
            let sum: f64 = options.iter().map(|(_, probability)| probability).sum();
            options.iter_mut().for_each(|(_, probability)| *probability /= sum);
            options.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        self.cmaes.as_mut().is_none_or(|cmaes| cmaes.update(&numbers_of(space), &draws, standings))
    }

    fn costs(&self) -> (u64, u64) {
        let options: usize = self.choices.iter().flatten().map(Vec::len).sum();
        let (of_sample, of_update) = self.cmaes.as_ref().map_or((0, 0), Cmaes::costs);
        (of_sample, 50 * options as u64 + of_update)
    }

    fn review(&mut self, standing: f64) {
        self.cmaes.iter_mut().for_each(|cmaes| cmaes.review(standing));
    }

    fn recommend(&self, average: &[f64]) -> Vec<f64> {
        self.merge(Some(self.of_numbers(average)), |_, options| position_of(options, 0))
    }
}
