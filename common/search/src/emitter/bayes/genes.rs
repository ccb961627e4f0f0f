//! How Bayesian optimisation sees a space: the distances between genomes, and where to look for new ones.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::Gene;

use crate::emitter::numbers::{self, active};
use crate::emitter::start;

/// Each gene's position over its reach, or NaN while it is inactive.
pub struct Input(Vec<f64>);

impl Input {
    pub fn active(&self) -> usize {
        self.0.iter().filter(|position| !position.is_nan()).count()
    }
}

pub struct Genes<'a> {
    domain: &'a Domain,
    start: Option<&'a Genome>,
    /// Each with its *reach*: the share of its range that is worth a look. A start makes that less than 1.
    all: Vec<(Gene, f64)>,
}

impl<'a> Genes<'a> {
    pub fn new(domain: &'a Domain, start: Option<&'a Genome>) -> Self {
        let mut all: Vec<_> = numbers::genes(&domain.space).map(|(gene, _)| (gene, 1.0)).collect();
        let deviations =
            start.into_iter().flat_map(|start| start::deviations(&domain.space, start, 0));
        for ((_, reach), deviation) in
            all.iter_mut().zip(deviations).filter(|((gene, _), _)| gene.is_number())
        {
            *reach = (10.0 * deviation).min(1.0);
        }
        Self { domain, start, all }
    }

    pub fn input(&self, genome: &[f64]) -> Input {
        let genes = self.all.iter().zip(genome).zip(active(self.domain, genome));
        let position =
            |(((gene, reach), &value), is_active): ((&(Gene, f64), _), bool)| match is_active {
                true => gene.position_of(value) / reach,
                false => f64::NAN,
            };
        Input(genes.map(position).collect())
    }

    /// Squared, for each gene. Two options are as far apart as half a range, and an inactive gene is
    /// equally far from all its values.
    pub fn distances(&self, a: &Input, b: &Input) -> impl Iterator<Item = f64> {
        a.0.iter().zip(&b.0).zip(&self.all).map(|((&a, &b), (gene, _))| {
            match (a.is_nan(), b.is_nan()) {
                (true, true) => 0.0,
                (false, false) if gene.is_number() => (a - b) * (a - b),
                (false, false) => 0.25 * f64::from(a != b),
                _ => 0.125,
            }
        })
    }

    pub fn differ(&self, a: &Input, b: &Input) -> bool {
        self.distances(a, b).any(|square| square > 0.0)
    }

    pub fn allows(&self, genome: &[f64]) -> bool {
        self.domain.conditions.as_ref().is_none_or(|conditions| conditions.allows(genome))
    }

    /// With any choices, and with numbers near the start if there is one.
    pub fn anywhere(&self, stream: &mut Stream) -> Genome {
        let mut genome = self.domain.sample(stream);
        let near = genome
            .iter_mut()
            .zip(&self.all)
            .zip(self.start.into_iter().flat_map(|start| start.iter()));
        for ((value, &(gene, reach)), &start) in near.filter(|((_, (gene, _)), _)| gene.is_number())
        {
            *value = moved(gene, start, 0.15 * reach, stream);
        }
        genome.into()
    }

    /// Some of its genes changed, by a little or a lot.
    pub fn vary(&self, parent: &[f64], stream: &mut Stream) -> Genome {
        let was_active = active(self.domain, parent);
        let places: Vec<usize> = (0..parent.len()).filter(|&at| was_active[at]).collect();
        let (mut genes, scale) = (parent.to_vec(), libm::exp10(-0.3 - 1.7 * stream.unit()));
        let (forced, share) = (places.get(stream.below(places.len())).copied(), stream.unit());
        for (at, (value, &(gene, reach))) in genes.iter_mut().zip(&self.all).enumerate() {
            let chance = if gene.is_number() { share } else { 0.5 * share / places.len() as f64 };
            if !was_active[at] && reach == 1.0 {
                *value = gene.sample(stream);
            } else if Some(at) == forced || stream.chance(chance) {
                *value = if gene.is_number() {
                    moved(gene, *value, scale * reach, stream)
                } else {
                    gene.sample(stream)
                };
            }
        }
        genes.into()
    }
}

/// However small the deviation, an integer keeps a chance to move.
fn moved(gene: Gene, value: f64, deviation: f64, stream: &mut Stream) -> f64 {
    let position = gene.position_of(value);
    let deviation = deviation.max(0.5 * numbers::cell(gene, position));
    gene.value_at((position + deviation * stream.normal()).clamp(0.0, 1.0))
}
