//! The search that suits a level.

use super::level::Level;

/// Up to this many cells, a lawn has few local optima but deep ones, which only restarts escape.
const SMALL: usize = 6;

pub fn for_policy(level: &Level) -> String {
    let episodes = if level.unknown > 0 { 4 } else { 1 };
    format!(
        "islands = [{{ algorithm = 'cem', population = 100 }}]
         evaluation = {{ episodes = {episodes}, validation_episodes = 10000 }}
         stop.evaluations = 20000"
    )
}

pub fn for_schedule(level: &Level) -> String {
    if level.unknown > 0 {
        return "islands = [{ algorithm = 'ga', population = 100 }]
                evaluation = { episodes = 4, validation_episodes = 10000 }
                stop.evaluations = 200000"
            .into();
    }
    if level.cells() <= SMALL {
        return "islands = [{ algorithm = 'ga', count = 4, population = 64 }]
                migration.topology = 'none'
                stop.evaluations = 1000000"
            .into();
    }
    // Every later action depends on the opening, so only a slow, hot cooling still changes that.
    let cooling = 16_000 * level.cells();
    // Enough for two coolings on each island.
    let evaluations = 100_000 * level.cells();
    format!(
        "[[islands]]
         algorithm = 'sa'
         count = 2
         population = 16
         heat = 1.5
         cooling = {cooling}
         [stop]
         evaluations = {evaluations}"
    )
}
