//! First populations: random, or centred on a user's `[[start]]` genomes.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::{Block, Gene, Space};

use crate::emitter::numbers;

/// How far from a start to look where no `spread` says, as a share of the range.
const DEFAULT_SPREAD: f64 = 0.1;
/// The deviation of a search without a start, as a share of each range.
pub const WIDE: f64 = 0.2;
/// Searches that restart often stop doubling their deviations round a start after this many times.
pub const MOST_WIDENINGS: u32 = 4;

/// A gene's spread around `value`, as a share of its range.
fn spread_share(gene: Gene, spread: Option<f64>, value: f64) -> f64 {
    let share = |spread| gene.position_of(value + spread) - gene.position_of(value);
    spread.map_or(DEFAULT_SPREAD, share).clamp(1e-12, 0.5)
}

/// The deviations of a search around a start, as shares of the ranges: twice as wide with each restart.
pub fn deviations(space: &Space, start: &Genome, restarts: u32) -> Vec<f64> {
    let widening = libm::exp2(restarts.into());
    let deviation = |((gene, spread), &value)| {
        let share = spread_share(gene, spread, value);
        (share * widening).min(share.max(WIDE))
    };
    numbers::genes(space).zip(start.iter()).map(deviation).collect()
}

/// Whether a start's spreads say that the far ends of some range are not worth a look. They may be
/// out of all proportion, as where a number has no bounds.
pub fn is_narrow(space: &Space, starts: &[Genome]) -> bool {
    strength(space, starts) < DEFAULT_SPREAD / 10.0
}

/// The mutation strength to begin with: the least spread around the first start.
pub fn strength(space: &Space, starts: &[Genome]) -> f64 {
    let blocks = starts.first().into_iter().flat_map(|start| space.split(start));
    let shares = blocks.filter_map(|(block, values)| match block {
        Block::Genes { gene, spread, .. } if gene.is_number() => {
            Some(spread_share(*gene, *spread, *values.first()?))
        }
        _ => None,
    });
    shares.reduce(f64::min).unwrap_or(DEFAULT_SPREAD)
}

/// The genome at `index` of a first population: a neighbour of a start, or without one a random genome.
pub fn member(domain: &Domain, starts: &[Genome], index: usize, stream: &mut Stream) -> Genome {
    match starts.len() {
        0 => domain.sample(stream).into(),
        count => neighbour(domain, &starts[index % count], stream),
    }
}

/// A genome within about a spread of the start.
pub fn neighbour(domain: &Domain, start: &Genome, stream: &mut Stream) -> Genome {
    let mut genes = Vec::with_capacity(start.len());
    for (block, values) in domain.space.split(start) {
        genes.extend(values.iter().map(|&value| match *block {
            Block::Genes { gene, spread, .. } if gene.is_number() => {
                let step = spread_share(gene, spread, value) * stream.normal();
                gene.value_at(gene.position_of(value) + step)
            }
            _ => value,
        }));
    }
    if !numbers::suits(&domain.space) || genes[..] == start[..] {
        domain.mutate(&mut genes, strength(&domain.space, std::slice::from_ref(start)), stream);
    }
    genes.into()
}
