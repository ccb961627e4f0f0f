//! A part of a space: some of its numbers, with all other genes fixed.

use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use archipel_core::space::{Block, Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::numbers::{self, active};

#[derive(Clone, Serialize, Deserialize)]
pub struct Slice {
    pub base: Genome,
    /// The places of the genes that vary.
    pub places: Vec<usize>,
}

/// A place in a slice's unit cube, with its result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    pub positions: Vec<f64>,
    pub fitness: Fitness,
    pub constraints: Box<[f64]>,
}

impl Slice {
    /// The active genes of `base` that can vary and are wanted. `None` if there are none.
    pub fn new(domain: &Domain, base: Genome, is_wanted: fn(Gene) -> bool) -> Option<Self> {
        let genes = numbers::genes(&domain.space).zip(active(domain, &base)).enumerate();
        let varies = |gene: Gene| is_wanted(gene) && gene.bounds().0 < gene.bounds().1;
        let places: Vec<usize> = genes
            .filter(|(_, ((gene, _), is_active))| *is_active && varies(*gene))
            .map(|(at, _)| at)
            .collect();
        (!places.is_empty()).then_some(Self { base, places })
    }

    /// Its own genes alone.
    pub fn space(&self, domain: &Domain) -> Space {
        let block = |(gene, spread)| Block::Genes { gene, length: 1, spread };
        Space::new(
            self.pick(&numbers::genes(&domain.space).collect::<Vec<_>>()).map(block).collect(),
        )
    }

    pub fn pick<T: Copy>(&self, all: &[T]) -> impl Iterator<Item = T> {
        self.places.iter().map(|&place| all[place])
    }

    /// `space` is the slice's own.
    pub fn genome(&self, space: &Space, positions: &[f64]) -> Genome {
        let mut genes = self.base.to_vec();
        for (&place, &value) in self.places.iter().zip(numbers::genome(space, positions).iter()) {
            genes[place] = value;
        }
        genes.into()
    }

    /// `None` if the genome lies outside it.
    pub fn sample(&self, domain: &Domain, scored: &Evaluation) -> Option<Sample> {
        let mut differences = (0..self.base.len()).filter(|&at| self.base[at] != scored.genome[at]);
        differences.all(|at| self.places.binary_search(&at).is_ok()).then(|| Sample {
            positions: self.pick(&numbers::positions(&domain.space, &scored.genome)).collect(),
            fitness: scored.fitness,
            constraints: scored.values.clone(),
        })
    }
}
