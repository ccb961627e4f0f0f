//! The `[search]` table: how wide to search, and in which order results are used.

use super::print::Section;
use super::{Spec, islands};
use crate::defaults::{IslandDefaults, SearchDefaults};
use crate::domain::Domain;
use crate::input::{Invalid, Node};
use crate::limits;
use crate::registry::Registry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResultOrder {
    /// As they were asked for, so the result depends only on spec and seed.
    #[default]
    Fixed,
    /// As they come.
    Arrival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width {
    /// The episodes to keep under way: `parallel`, over the threads that each takes.
    pub episodes: usize,
    pub order: ResultOrder,
}

/// `parallel` as written, and what follows from it. A spec without the table prints none, as in the
/// releases that had none.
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

/// The candidates of one generation of the default islands, before `parallel` changes them.
pub(super) fn default_candidates(
    defaults: &SearchDefaults,
    domain: &Domain,
    registry: &Registry,
) -> u64 {
    let population = |island: &IslandDefaults| {
        let kind = registry.algorithms.iter().find(|kind| kind.name == island.algorithm);
        let kind = kind.filter(|_| !island.keys.contains_key("population"));
        kind.map_or(island.size("population"), |kind| (kind.default_population)(domain))
    };
    defaults.islands.iter().map(|island| (island.size("count") * population(island)) as u64).sum()
}

impl Spec {
    /// How many of `stop.stall`'s generations so many of its own come to. Each needs a whole window, since a
    /// generation learns nothing from those of its window, and the candidates of a default generation.
    pub fn stall_generations(&self, generations: u64) -> u64 {
        let candidates = generations.saturating_mul(islands::candidates(&self.groups));
        (generations / self.widest_window() as u64).min(candidates / self.default_candidates.max(1))
    }
}
