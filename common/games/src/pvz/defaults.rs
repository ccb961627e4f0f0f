//! The search that suits a level.

use archipel_core::plan::{Budget, IslandPlan, MigrationPlan, Plan};

use super::level::Level;

/// Up to this many cells, a lawn has few local optima but deep ones, which only restarts escape.
const SMALL: usize = 6;

pub fn for_policy() -> Plan {
    let islands = [IslandPlan::of("cem").population(100)];
    Plan::new(islands, Budget::Evaluations(20_000)).episodes(4, 10_000)
}

pub fn for_schedule(level: &Level) -> Plan {
    let ga = IslandPlan::of("ga");
    if level.unknown > 0 {
        return Plan::new([ga.population(100)], Budget::Evaluations(200_000)).episodes(4, 10_000);
    }
    if level.cells() <= SMALL {
        let defaults = Plan::new([ga.count(4).population(64)], Budget::Evaluations(1_000_000));
        return Plan { migration: Some(MigrationPlan::None), ..defaults };
    }
    // Every later action depends on the opening, so only a slow, hot cooling still changes that.
    let sa = IslandPlan::of("sa").with("heat", 1.5).with("cooling", 16_000 * level.cells());
    // Enough for two coolings on each island.
    let evaluations = 100_000 * level.cells() as u64;
    Plan::new([sa.count(2).population(16)], Budget::Evaluations(evaluations))
}
