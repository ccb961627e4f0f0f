//! The fastest route from the start to the goal. It need not be the shortest, since the mouse
//! gathers speed on a straight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::map::Map;
use super::maze::Direction;
use super::timing::Timing;

pub struct Route {
    pub seconds: f64,
    /// From the start: each move's side and the cell that it enters.
    pub moves: Vec<(Direction, usize)>,
}

/// The seconds that a side adds to an [`optimistic`] route, for each kind of guess at that side.
pub type Doubt = [f64; 3];

/// The straight that ends in a cell along one axis.
#[derive(Clone, Copy)]
struct Arrival {
    seconds: f64,
    side: Direction,
    from: u16,
}

/// The fastest route through passages known to be open.
pub fn known(map: &Map, timing: &Timing) -> Option<Route> {
    optimistic(map, timing, [0.0, f64::INFINITY, f64::INFINITY], f64::INFINITY)
}

/// The fastest route if an unseen passage is open but adds `doubt`, where it beats `limit`.
pub fn optimistic(map: &Map, timing: &Timing, doubt: Doubt, limit: f64) -> Option<Route> {
    let unreached = Arrival { seconds: limit, side: Direction::North, from: 0 };
    let mut arrivals = vec![[unreached; 2]; map.cells.len()];
    let mut is_goal = vec![false; map.cells.len()];
    map.goal.iter().for_each(|&cell| is_goal[cell] = true);
    // The bits of positive floats sort as the floats do.
    let mut heap = BinaryHeap::from([Reverse((0, map.start as u16, 0u8))]);
    while let Some(Reverse((bits, from, axis))) = heap.pop() {
        let (seconds, origin, axis) = (f64::from_bits(bits), usize::from(from), usize::from(axis));
        let is_start = origin == map.start;
        if !is_start && seconds > arrivals[origin][axis].seconds {
            continue;
        }
        if is_goal[origin] {
            return Some(Route { seconds, moves: retrace(map, &arrivals, origin, axis) });
        }
        for (side, _) in map.exits(origin).filter(|(side, _)| is_start || side.axis() != axis) {
            let turn =
                if is_start { timing.turn(Direction::North, side) } else { timing.quarter_turn };
            let (mut cell, mut before) = (origin, seconds + turn);
            for straight in &timing.straights[1..] {
                let next = map.grid.step(cell, side);
                before += doubt[map.cells[cell].guesses[side as usize] as usize];
                let seconds = before + straight;
                if seconds >= limit || next == map.start {
                    break;
                }
                let arrival = &mut arrivals[next][side.axis()];
                if seconds < arrival.seconds {
                    *arrival = Arrival { seconds, side, from };
                    let walls = map.cells[next].walls;
                    if is_goal[next] || !walls.has(side.turned(1)) || !walls.has(side.turned(3)) {
                        heap.push(Reverse((seconds.to_bits(), next as u16, side.axis() as u8)));
                    }
                }
                if map.cells[next].walls.has(side) {
                    break;
                }
                cell = next;
            }
        }
    }
    None
}

fn retrace(
    map: &Map,
    arrivals: &[[Arrival; 2]],
    mut cell: usize,
    mut axis: usize,
) -> Vec<(Direction, usize)> {
    let mut moves = Vec::new();
    while cell != map.start {
        let Arrival { side, from, .. } = arrivals[cell][axis];
        while cell != usize::from(from) {
            moves.push((side, cell));
            cell = map.grid.step(cell, side.back());
        }
        axis = 1 - axis;
    }
    moves.reverse();
    moves
}
