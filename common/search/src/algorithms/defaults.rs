//! Search defaults for a problem of which only the space is known.

use archipel_core::defaults::{Budget, IslandDefaults, SearchDefaults};
use archipel_core::domain::Domain;
use archipel_core::encoding::Encoding;
use archipel_core::genome::Genome;
use archipel_core::space::{Block, Space};

use super::parts::numbers;
use super::{catcma, guided};

/// Under noise, CMA-ES learns too little about this many genes to beat SPSA near a good start.
const MANY_GENES: usize = 20;

/// For a user's own problem, whose episodes may take minutes: they do well within the 2,000
/// evaluations after which they stop, and keep improving if the run is extended.
pub fn for_domain(own: &Domain, encoding: &Encoding, start: Option<&Genome>) -> SearchDefaults {
    let Domain { space, noisy, .. } = &encoding.domain;
    let is_numbers = numbers::suits(space);
    let is_mixed = catcma::suits(space) && numbers::genes(space).any(|(gene, _)| gene.is_number());
    let of = |algorithm| IslandDefaults::of(algorithm).with("preprocess", true);
    if own.has_front() {
        // Each member of the front is validated.
        let defaults = with_island(of("nsga2")).episodes(1, 40);
        return SearchDefaults { reason: "several objectives", ..defaults };
    }
    let (island, reason) = match noisy {
        false if (guided::KIND.suits)(space) => (
            of("guided"),
            "up to 200 numbers and choices without noise, where models save evaluations",
        ),
        false if is_numbers => (of("portfolio"), "more numbers than a model can follow"),
        false if is_mixed => (of("catcma"), "more numbers and choices than a model can follow"),
        false => (of("sa").population(8), "orderings or many choices, without noise"),
        true if is_numbers && own.versus => (of("spsa"), "numbers that are tuned by matches"),
        true if is_numbers && has_many_spreads(space) && !is_blank(&own.space, start) => (
            of("spsa"),
            "fine-tuning many numbers under noise, from a start with a spread for each",
        ),
        true if is_numbers && has_many_spreads(space) => (
            of("cmaes").with("damping", false),
            "many numbers under noise that start at about zero, which is no fine-tuning",
        ),
        true if is_numbers => (of("cmaes"), "numbers under noise"),
        true if is_mixed => (of("catcma"), "numbers and choices under noise"),
        true => (of("ga").population(32), "orderings or choices under noise"),
    };
    if own.versus {
        // A match tells far less than most scores do.
        let defaults = SearchDefaults::new([island], Budget::Evaluations(20_000)).episodes(1, 1000);
        return SearchDefaults { reason, ..defaults };
    }
    SearchDefaults { reason, former: Some(of_0_1_0(own).into()), ..with_island(island) }
}

/// Those of release 0.1.0.
fn of_0_1_0(Domain { space, noisy, .. }: &Domain) -> SearchDefaults {
    with_island(match (numbers::suits(space), noisy) {
        (true, false) => IslandDefaults::of("portfolio"),
        (true, true) if has_many_spreads(space) => IslandDefaults::of("spsa"),
        (true, true) => IslandDefaults::of("cmaes"),
        (false, false) => IslandDefaults::of("sa").population(8),
        (false, true) => IslandDefaults::of("ga").population(32),
    })
}

fn with_island(island: IslandDefaults) -> SearchDefaults {
    SearchDefaults::new([island], Budget::Evaluations(2000)).episodes(1, 100)
}

/// Whoever gives every gene a spread has a start, and knows how good it is.
fn has_many_spreads(space: &Space) -> bool {
    space.max_genes() >= MANY_GENES && numbers::genes(space).all(|(_, spread)| spread.is_some())
}

/// Whether the start says nothing: there is none, or its reals lie within about a spread of zero, as
/// those of an untrained network do. Whole numbers may be an engine's offsets from its tuned weights.
fn is_blank(space: &Space, start: Option<&Genome>) -> bool {
    let Some(start) = start else { return true };
    let sizes = space.split(start).flat_map(|(block, values)| {
        values.iter().filter_map(move |value| match *block {
            Block::Genes { gene, spread, .. } if gene.bounds().0 < gene.bounds().1 => {
                Some(if gene.is_real() { value.abs() / spread? } else { f64::MAX })
            }
            _ => None,
        })
    });
    archipel_core::statistics::mean(sizes) <= 1.0
}
