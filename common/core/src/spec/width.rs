//! The `[search]` table: how wide to search, and in which order results are used.

use super::print::Section;
use super::{Spec, islands};
use crate::domain::Domain;
use crate::input::{Invalid, Node};
use crate::limits;
use crate::plan::{IslandPlan, Plan, ResultOrder};
use crate::registry::Registry;
use crate::spec::Width;

/// `parallel` as written, and what follows from it. `None` without the table.
pub(super) fn read(
    written: Option<Node>,
    threads_per_episode: u32,
    sections: &mut Vec<Section>,
) -> Result<Option<(u32, Width)>, Invalid> {
    let Some(written) = written else { return Ok(None) };
    let mut table = written.table()?;
    let about = "Threads to keep busy. It picks the islands where the spec names none";
    let parallel = table.required("parallel", about)?.integer(1..=limits::PARALLEL)?;
    table.resolve(parallel.into());
    let orders = [("fixed", ResultOrder::Fixed), ("arrival", ResultOrder::Arrival)];
    let order = table.choice("order", "fixed", &orders, "The order in which results are used")?;
    sections.push(Section::table("search", table.finish()?));
    let episodes = (parallel / threads_per_episode).max(1) as usize;
    Ok(Some((parallel, Width { episodes, order })))
}

/// The candidates of one generation of a plan's islands.
pub(super) fn planned_candidates(plan: &Plan, domain: &Domain, registry: &Registry) -> u64 {
    let population = |island: &IslandPlan| {
        let usual = || Some((registry.algorithm(island.algorithm)?.default_population)(domain));
        island.population.or_else(usual).unwrap_or(1)
    };
    plan.islands.iter().map(|island| (island.count * population(island)) as u64).sum()
}

impl Spec {
    /// How many of `stop.stall`'s generations its own `generations` come to. Each needs a whole window, since a
    /// generation learns nothing from those of its window, and the candidates of a default generation.
    pub fn stall_generations(&self, generations: u64) -> u64 {
        let candidates = generations.saturating_mul(islands::candidates(&self.groups));
        (generations / self.widest_window() as u64).min(candidates / self.default_candidates.max(1))
    }
}
