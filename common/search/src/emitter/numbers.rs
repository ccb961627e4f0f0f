//! Spaces of reals and integers alone, seen as the unit cube.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::space::{Block, Gene, Space};

/// Whether the space has genes, and every one is a real or an integer.
pub fn suits(space: &Space) -> bool {
    let is_numbers = |block: &Block| matches!(block, Block::Genes { gene, .. } if gene.is_number());
    space.blocks.iter().all(is_numbers) && space.max_genes() > 0
}

/// Whether the space has genes, and every one is a number or a choice.
pub fn suits_with_choices(space: &Space) -> bool {
    space.blocks.iter().all(|block| matches!(block, Block::Genes { .. })) && space.max_genes() > 0
}

/// For each gene, whether it makes a difference to the genome.
pub fn active(domain: &Domain, genes: &[f64]) -> Vec<bool> {
    domain.conditions.as_ref().map_or_else(|| vec![true; genes.len()], |all| all.active(genes))
}

/// Each gene of a space of numbers and choices, with its block's spread.
pub fn genes(space: &Space) -> impl Iterator<Item = (Gene, Option<f64>)> {
    space.blocks.iter().flat_map(|block| match *block {
        Block::Genes { gene, length, spread } => std::iter::repeat_n((gene, spread), length),
        _ => unreachable!("only spaces of numbers have positions"),
    })
}

/// A new value for each gene, from its place, itself and its old value. This is several times as fast as
/// a loop over [`genes`].
#[inline]
pub fn map(
    space: &Space,
    values: &[f64],
    mut new: impl FnMut(usize, Gene, f64) -> f64,
) -> Vec<f64> {
    let mut mapped = Vec::with_capacity(values.len());
    for block in &space.blocks {
        let Block::Genes { gene, length, .. } = *block else {
            unreachable!("only spaces of numbers have positions")
        };
        let own = values.iter().enumerate().skip(mapped.len()).take(length);
        mapped.extend(own.map(|(at, &value)| new(at, gene, value)));
    }
    mapped
}

pub fn positions(space: &Space, genome: &[f64]) -> Vec<f64> {
    map(space, genome, |_, gene, value| gene.position_of(value))
}

/// The legal genome nearest to a point, which may lie outside the cube.
pub fn genome(space: &Space, positions: &[f64]) -> Genome {
    map(space, positions, |_, gene, position| gene.value_at(position)).into()
}

/// The mean position of one or more genomes.
pub fn centre<'a>(space: &Space, genomes: impl ExactSizeIterator<Item = &'a Genome>) -> Vec<f64> {
    let (count, mut centre) = (genomes.len() as f64, vec![0.0; space.max_genes()]);
    for genome in genomes {
        for (sum, position) in centre.iter_mut().zip(positions(space, genome)) {
            *sum += position / count;
        }
    }
    centre
}

/// The share of the range that the integer at `position` takes up, or 0 for a real.
pub fn cell(gene: Gene, position: f64) -> f64 {
    if gene.is_real() {
        return 0.0;
    }
    let value = gene.value_at(position);
    gene.position_of(value + 0.5) - gene.position_of(value - 0.5)
}

/// For each gene, the least deviation around a position. It keeps integers from freezing, yet
/// leaves most samples with all of them as they are.
pub fn floors(space: &Space) -> impl Iterator<Item = impl Fn(f64) -> f64> {
    let integers = genes(space).filter(|(gene, _)| !gene.is_real()).count();
    let cells = 0.5 / (2.0 * libm::log(2.0 + integers as f64)).sqrt();
    genes(space).map(move |(gene, _)| move |position| cells * cell(gene, position))
}
