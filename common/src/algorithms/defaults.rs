//! Search defaults for a problem of which only the space is known.

use super::parts::numbers;
use crate::space::Space;

/// Under noise, CMA-ES learns too little about this many genes to beat SPSA near a good start.
const MANY_GENES: usize = 20;

/// The `search_defaults` of a user's own problem, whose episodes may take minutes: they do well
/// within the 2,000 evaluations after which they stop, and keep improving if the run is extended.
pub fn frugal(space: &Space, noisy: bool) -> String {
    let islands = match (numbers::suits(space), noisy) {
        (true, false) => "{ algorithm = 'portfolio' }",
        (true, true) if is_fine_tuning(space) => "{ algorithm = 'spsa' }",
        (true, true) => "{ algorithm = 'cmaes' }",
        (false, false) => "{ algorithm = 'sa', population = 8 }",
        (false, true) => "{ algorithm = 'ga', population = 32 }",
    };
    let episodes =
        if noisy { "evaluation = { episodes = 1, validation_episodes = 100 }\n" } else { "" };
    format!("islands = [{islands}]\n{episodes}stop.evaluations = 2000\n")
}

/// Whoever gives every gene a spread has a start, and knows how good it is.
fn is_fine_tuning(space: &Space) -> bool {
    space.max_genes() >= MANY_GENES && numbers::genes(space).all(|(_, spread)| spread.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{Block, Gene};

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
            let defaults: toml::Table = frugal(&Space::new(vec![block]), noisy).parse().unwrap();
            assert_eq!(defaults["islands"][0]["algorithm"].as_str(), Some(expected));
        }
    }
}
