//! Search defaults for a problem of which only the space is known.

use archipel_core::defaults::{Budget, IslandDefaults, SearchDefaults};
use archipel_core::domain::Domain;
use archipel_core::space::Space;

use super::parts::numbers;

/// Under noise, CMA-ES learns too little about this many genes to beat SPSA near a good start.
const MANY_GENES: usize = 20;

/// For a user's own problem, whose episodes may take minutes: they do well within the 2,000
/// evaluations after which they stop, and keep improving if the run is extended.
pub fn for_domain(Domain { space, noisy, .. }: &Domain) -> SearchDefaults {
    let island = match (numbers::suits(space), noisy) {
        (true, false) => IslandDefaults::of("portfolio"),
        (true, true) if is_fine_tuning(space) => IslandDefaults::of("spsa"),
        (true, true) => IslandDefaults::of("cmaes"),
        (false, false) => IslandDefaults::of("sa").population(8),
        (false, true) => IslandDefaults::of("ga").population(32),
    };
    SearchDefaults::new([island], Budget::Evaluations(2000)).episodes(1, 100)
}

/// Whoever gives every gene a spread has a start, and knows how good it is.
fn is_fine_tuning(space: &Space) -> bool {
    space.max_genes() >= MANY_GENES && numbers::genes(space).all(|(_, spread)| spread.is_some())
}

#[cfg(test)]
mod tests {
    use archipel_core::space::{Block, Gene};

    use super::*;

    #[test]
    fn the_space_and_the_noise_choose_the_algorithm() {
        let weights = |length, spread| Block::Genes { gene: Gene::integer(0, 99), length, spread };
        for (block, noisy, expected) in [
            (weights(40, Some(5.0)), false, "portfolio"),
            (weights(40, Some(5.0)), true, "spsa"),
            (weights(40, None), true, "cmaes"),
            (weights(4, Some(5.0)), true, "cmaes"),
            (Block::Permutation { length: 9 }, false, "sa"),
            (Block::Permutation { length: 9 }, true, "ga"),
        ] {
            let defaults = for_domain(&Domain::new(Space::new(vec![block]), noisy));
            assert_eq!(defaults.islands[0].algorithm, expected);
        }
    }
}
