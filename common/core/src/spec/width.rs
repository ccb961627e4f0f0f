//! The `[search]` table: how wide to search, and in which order results are used.

use super::print::Section;
use crate::input::{Invalid, Node};
use crate::limits;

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
