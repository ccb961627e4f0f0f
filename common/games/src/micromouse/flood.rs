//! The flood: every cell's cost to the nearest target, with unseen walls taken as open.

use std::collections::VecDeque;

use super::map::{Guess, Map};
use super::maze::Direction;

/// The cost of a move into a visited cell. Costs are whole numbers, so ties are exact.
pub const MOVE: u32 = 32;
const UNREACHED: u32 = u32::MAX / 2;

/// Converts a number of moves to a cost, and keeps any sum of costs far from [`UNREACHED`].
pub fn cost(moves: f64) -> u32 {
    (moves.min(1e6) * f64::from(MOVE)).round() as u32
}

#[derive(Clone, Copy, Default)]
pub struct MoveCosts {
    pub turn: u32,
    /// Of a move into an unvisited cell. Never 0.
    pub unknown: u32,
    /// Added for a side that is [`Guess::Unsure`].
    pub unsure: u32,
}

#[derive(Clone, Copy)]
struct CellCost {
    /// The cost from here, by the axis that the mouse faces along.
    onward: [u32; 2],
    /// The cost of moving in, as it was at the flood.
    entry: u32,
    guesses: [Guess; 4],
    /// The cost of ending here, at a target.
    end: u32,
    is_queued: bool,
}

impl CellCost {
    /// The cost of coming in through a side and going on from here.
    fn by_way_of(self, side: Direction, move_costs: MoveCosts) -> u32 {
        let is_unsure = self.guesses[side as usize] == Guess::Unsure;
        u32::from(is_unsure) * move_costs.unsure + self.entry + self.onward[side.axis()]
    }
}

#[derive(Default)]
pub struct Flood {
    cell_costs: Vec<CellCost>,
    move_costs: MoveCosts,
    queue: VecDeque<usize>,
}

impl Flood {
    /// Floods from targets, each with the cost of ending there.
    pub fn fill(&mut self, map: &Map, targets: &[(usize, u32)], move_costs: MoveCosts) {
        self.move_costs = move_costs;
        self.cell_costs.clear();
        self.cell_costs.extend(map.cells.iter().map(|cell| CellCost {
            onward: [UNREACHED; 2],
            entry: if cell.visited { MOVE } else { move_costs.unknown },
            guesses: cell.guesses,
            end: UNREACHED,
            // A cell that never joins the queue passes nothing on.
            is_queued: cell.closed,
        }));
        for &(cell, end) in targets {
            (self.cell_costs[cell].onward, self.cell_costs[cell].end) = ([end; 2], end);
            self.queue.push_back(cell);
        }
        // A plain queue that revisits improved cells beats a heap on graphs as sparse as mazes.
        while let Some(cell) = self.queue.pop_front() {
            self.cell_costs[cell].is_queued = false;
            let here = self.cell_costs[cell];
            for (side, next) in map.exits(cell) {
                let straight = here.by_way_of(side, move_costs);
                let mut offer = [straight + move_costs.turn; 2];
                offer[side.axis()] = straight;
                let cell_cost = &mut self.cell_costs[next];
                let best = [0, 1].map(|axis| cell_cost.onward[axis].min(offer[axis]));
                if best != cell_cost.onward {
                    cell_cost.onward = best;
                    if !std::mem::replace(&mut cell_cost.is_queued, true) {
                        self.queue.push_back(next);
                    }
                }
            }
        }
    }

    /// The cost from a cell by way of one side, unless no target lies that way.
    pub fn through(&self, map: &Map, cell: usize, axis: usize, side: Direction) -> Option<u32> {
        if map.cells[cell].walls.has(side) {
            return None;
        }
        let next = map.grid.step(cell, side);
        let cell_cost = self.cell_costs[next];
        let turn = if side.axis() == axis { 0 } else { self.move_costs.turn };
        let cost = turn + cell_cost.by_way_of(side.back(), self.move_costs);
        (cost < UNREACHED && !map.cells[next].closed).then_some(cost)
    }

    /// Whether the cheapest thing to do in this cell is to stay.
    pub fn ends_at(&self, cell: usize, axis: usize) -> bool {
        self.cell_costs[cell].onward[axis] == self.cell_costs[cell].end
    }

    /// Whether, despite the walls found since the flood, some step from here still has its cost.
    pub fn holds_at(&self, map: &Map, cell: usize, axis: usize) -> bool {
        let promised = Some(self.cell_costs[cell].onward[axis]);
        self.ends_at(cell, axis)
            || map.exits(cell).any(|(side, _)| self.through(map, cell, axis, side) == promised)
    }

    /// Whether a cell's new walls leave every cost as it was. A change would begin beside one.
    pub fn holds_around(&self, map: &Map, cell: usize) -> bool {
        let around = Direction::ALL.into_iter().filter_map(|side| map.grid.neighbour(cell, side));
        around.chain([cell]).all(|cell| (0..2).all(|axis| self.holds_at(map, cell, axis)))
    }
}
