//! The search that suits a level.

use super::level::Level;

/// Up to this many cells, a lawn has few local optima but deep ones.
const SMALL: usize = 6;

pub fn for_policy(level: &Level) -> String {
    let episodes = if level.unknown > 0 { 8 } else { 1 };
    format!(
        "islands = [{{ algorithm = 'cmaes', population = 32 }}]
         evaluation = {{ episodes = {episodes}, validation_episodes = 10000 }}
         stop.evaluations = 40000"
    )
}

pub fn for_schedule(level: &Level) -> String {
    if level.unknown > 0 {
        return "islands = [{ algorithm = 'ga', population = 64 }]
                evaluation = { episodes = 8, validation_episodes = 10000 }
                stop.evaluations = 40000"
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
    let evaluations = (220_000 * level.cells()).min(10_000_000);
    format!(
        "islands = [{{ algorithm = 'sa', count = 2, population = 16, heat = 1.5, cooling = {cooling} }}]
         stop.evaluations = {evaluations}"
    )
}
