//! Search defaults for a problem of which only the space is known.

use super::parts::numbers;
use crate::space::Space;

/// The `search_defaults` of a user's own problem, whose episodes may take minutes: they do well
/// within the 2,000 evaluations after which they stop, and keep improving if the run is extended.
pub fn frugal(space: &Space, noisy: bool) -> String {
    let islands = match (numbers::suits(space), noisy) {
        (true, _) => "{ algorithm = 'cmaes' }",
        (false, false) => "{ algorithm = 'sa', population = 8 }",
        (false, true) => "{ algorithm = 'ga', population = 32 }",
    };
    let episodes =
        if noisy { "evaluation = { episodes = 1, validation_episodes = 100 }\n" } else { "" };
    format!("islands = [{islands}]\n{episodes}stop.evaluations = 2000\n")
}
