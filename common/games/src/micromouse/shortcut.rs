//! Detours on the way back, to look at passages that would make the sprint faster.

use super::flood;
use super::genome::Explorer;
use super::map::Map;
use super::maze::Direction;
use super::sprint::{self, Route};
use super::timing::Timing;

/// A sprint that would beat the known one if its unseen passages were open.
pub struct Shortcut {
    route: Route,
    /// The longest detour that it is worth, as a flood's cost.
    worth: u32,
}

impl Shortcut {
    /// The floods that [`plan`](Self::plan) counts as: one for each of the two sprints.
    pub const FLOODS: u32 = 2;

    pub fn plan(map: &Map, timing: &Timing, explorer: &Explorer) -> Option<Self> {
        let known = sprint::known(map, timing)?.seconds;
        let route = sprint::optimistic(map, timing, explorer.doubt, known)?;
        let worth = flood::cost(explorer.detour_worth * (known - route.seconds) / timing.step);
        Some(Self { route, worth }).filter(|shortcut| shortcut.unseen(map).next().is_some())
    }

    /// Whether the route is neither blocked nor wholly seen.
    pub fn is_undecided(&self, map: &Map) -> bool {
        let is_blocked =
            self.route.moves.iter().any(|&(side, cell)| map.cells[cell].walls.has(side.back()));
        !is_blocked && self.unseen(map).next().is_some()
    }

    /// The targets of a flood that leads to the nearest unseen passage, or home if the way there
    /// and back along the route is a longer detour than it is worth.
    pub fn targets(&self, map: &Map) -> Vec<(usize, u32)> {
        let farthest = self.unseen(map).last().map_or(0, |(moves, _)| moves);
        let way_back = flood::cost(farthest as f64);
        let ends = self.unseen(map).flat_map(|(_, ends)| ends).map(|cell| (cell, way_back));
        ends.chain([(map.start, self.worth)]).collect()
    }

    /// Each unseen passage's moves from the start, and its two cells.
    fn unseen(&self, map: &Map) -> impl Iterator<Item = (usize, [usize; 2])> {
        let ends = |&(side, cell): &(Direction, usize)| [map.grid.step(cell, side.back()), cell];
        let passages = self.route.moves.iter().map(ends).enumerate();
        passages.filter(|&(_, [from, to])| !map.has_seen(from, to))
    }
}
