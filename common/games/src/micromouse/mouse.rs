//! The mouse's decisions. All that it learns of the maze comes through [`Mouse::sense`].

use super::flood::Flood;
use super::genome::{Explorer, Flooding, Strategy};
use super::map::Map;
use super::maze::{Direction, Walls};
use super::shortcut::Shortcut;
use super::timing::Timing;

pub struct Mouse<'a> {
    pub map: Map,
    /// Where it believes that it is.
    pub cell: usize,
    pub heading: Direction,
    pub floods: u32,
    /// False while it may be in either bottom corner.
    pub knows_corner: bool,
    strategy: &'a Strategy,
    timing: &'a Timing,
    is_returning: bool,
    /// Whether it stands in this cell for the first time.
    is_new: bool,
    flood: Flood,
    /// Whether the last flood leads to the present targets.
    is_flooded: bool,
    shortcut: Option<Shortcut>,
    detours_planned: u32,
    /// The moves to undo at a dead end.
    path: Vec<Direction>,
    /// How a wall follower first left the start.
    first_move: Option<Direction>,
}

impl<'a> Mouse<'a> {
    pub fn new(map: Map, strategy: &'a Strategy, timing: &'a Timing) -> Self {
        Self {
            cell: map.start,
            heading: Direction::North,
            floods: 0,
            knows_corner: map.start != 0,
            map,
            strategy,
            timing,
            is_returning: false,
            is_new: false,
            flood: Flood::default(),
            is_flooded: false,
            shortcut: None,
            detours_planned: 0,
            path: Vec::new(),
            first_move: None,
        }
    }

    /// Shows it the walls of the cell that it is in.
    pub fn sense(&mut self, walls: Walls) {
        if !self.knows_corner {
            // Up to the first side opening, it has run along the west or the east rim.
            self.knows_corner = !(walls.has(Direction::East) && walls.has(Direction::West));
            if !walls.has(Direction::West) {
                self.map.mirror();
                self.cell = self.map.grid.mirror(self.cell);
                self.is_flooded = false;
            }
        }
        self.is_new = !self.map.cells[self.cell].visited;
        if self.is_new {
            self.map.record(self.cell, walls);
        }
        self.map.cells[self.cell].tried = true;
    }

    /// Tells it that it has reached the goal.
    pub fn turn_home(&mut self) {
        (self.is_returning, self.is_flooded) = (true, false);
        self.path.clear();
        self.map.cells.iter_mut().for_each(|cell| cell.tried = false);
        self.map.cells[self.cell].tried = true;
        if let Strategy::Explore(explorer) = self.strategy
            && explorer.detours > 0
        {
            // A branch that did not lead to the goal may still hold a short cut.
            self.map.cells.iter_mut().for_each(|cell| cell.closed = false);
            self.plan_detour(explorer);
        }
    }

    /// Moves one cell. `None` means that it is home again, or has given up the search.
    pub fn advance(&mut self) -> Option<Direction> {
        if self.is_returning && self.cell == self.map.start && self.shortcut.is_none() {
            return None;
        }
        let side = match self.strategy {
            Strategy::Follow(hand) => self.follow_wall(hand.quarters()),
            Strategy::Explore(explorer) => match explorer.flooding {
                _ if self.is_returning && explorer.detours > 0 => self.follow_detour(explorer),
                Flooding::Never => self.backtrack(explorer),
                Flooding::DeadEnd => self.flood_at_dead_ends(explorer),
                Flooding::Blocked | Flooding::Changed => self.follow_flood(explorer),
            },
        }?;
        (self.cell, self.heading) = (self.map.grid.step(self.cell, side), side);
        Some(side)
    }

    fn follow_wall(&mut self, hand: usize) -> Option<Direction> {
        let sides = [hand, 0, 4 - hand, 2].map(|quarters| self.heading.turned(quarters));
        let side = sides.into_iter().find(|&side| !self.map.cells[self.cell].walls.has(side))?;
        // The walk is reversible, so if it loops, it repeats its first move from the start.
        if self.cell == self.map.start && self.first_move == Some(side) {
            return None;
        }
        self.first_move.get_or_insert(side);
        Some(side)
    }

    fn backtrack(&mut self, explorer: &Explorer) -> Option<Direction> {
        if let Some(side) = self.favourite(explorer, |next| !self.map.cells[next].tried) {
            self.path.push(side);
            return Some(side);
        }
        self.map.cells[self.cell].closed = true;
        self.path.pop().map(Direction::back)
    }

    /// Goes by preference into new cells. Where there is none, a flood leads to the next.
    fn flood_at_dead_ends(&mut self, explorer: &Explorer) -> Option<Direction> {
        if self.is_new {
            self.map.close_dead_ends(self.cell);
            if let Some(side) = self.favourite(explorer, |next| !self.map.cells[next].visited) {
                return Some(side);
            }
            if !self.is_returning {
                self.map.close_pockets();
            }
            self.fill(explorer);
        }
        self.cheapest(|_| 0)
    }

    fn follow_detour(&mut self, explorer: &Explorer) -> Option<Direction> {
        if self.is_new
            && self.is_flooded
            && let Some(shortcut) = &self.shortcut
        {
            if !shortcut.is_undecided(&self.map) {
                self.plan_detour(explorer);
            } else if self.flood.ends_at(self.cell, self.heading.axis()) {
                self.is_flooded = false;
            }
        }
        self.follow_flood(explorer)
    }

    fn plan_detour(&mut self, explorer: &Explorer) {
        (self.shortcut, self.is_flooded) = (None, false);
        if self.detours_planned < explorer.detours {
            self.shortcut = Shortcut::plan(&self.map, self.timing, explorer);
            self.detours_planned += 1;
            self.floods += Shortcut::FLOODS;
        }
    }

    fn follow_flood(&mut self, explorer: &Explorer) -> Option<Direction> {
        let (map, cell, axis) = (&self.map, self.cell, self.heading.axis());
        let holds = self.is_flooded
            && match explorer.flooding {
                Flooding::Changed => !self.is_new || self.flood.holds_around(map, cell),
                _ => self.flood.holds_at(map, cell, axis),
            };
        // A cell of the shortcut may have been visited in passing.
        if !holds || self.flood.ends_at(cell, axis) && cell != map.start {
            self.fill(explorer);
        }
        if self.flood.ends_at(cell, axis) {
            return None;
        }
        // Only new cells are preferred, so preferences cannot lead in circles.
        self.cheapest(|side| match self.map.cells[self.map.grid.step(cell, side)].visited {
            true => 0,
            false => self.preference(explorer, side),
        })
    }

    fn fill(&mut self, explorer: &Explorer) {
        let targets = match &self.shortcut {
            Some(shortcut) => shortcut.targets(&self.map),
            None => self.destination().iter().map(|&cell| (cell, 0)).collect(),
        };
        let move_costs = if self.is_returning { explorer.back } else { explorer.search };
        self.flood.fill(&self.map, &targets, move_costs);
        self.floods += 1;
        self.is_flooded = true;
    }

    /// The side with the least cost by the flood, less a bonus.
    fn cheapest(&self, bonus: impl Fn(Direction) -> u32) -> Option<Direction> {
        let priced = self.heading.in_order().into_iter().filter_map(|side| {
            let cost = self.flood.through(&self.map, self.cell, self.heading.axis(), side)?;
            Some((i64::from(cost) - i64::from(bonus(side)), side))
        });
        priced.min_by_key(|&(cost, _)| cost).map(|(_, side)| side)
    }

    /// The most preferred of the open sides that lead to an allowed cell.
    fn favourite(&self, explorer: &Explorer, allowed: impl Fn(usize) -> bool) -> Option<Direction> {
        let sides = self.heading.in_order().into_iter().filter(|&side| {
            let next = self.map.grid.step(self.cell, side);
            !self.map.cells[self.cell].walls.has(side)
                && !self.map.cells[next].closed
                && allowed(next)
        });
        sides.min_by_key(|&side| std::cmp::Reverse(self.preference(explorer, side)))
    }

    fn preference(&self, explorer: &Explorer, side: Direction) -> u32 {
        let (grid, destination) = (self.map.grid, self.destination());
        let along =
            |cell| if side.axis() == 0 { grid.position(cell).1 } else { grid.position(cell).0 };
        let middle: usize = destination.iter().map(|&cell| along(cell)).sum();
        let here = along(self.cell) * destination.len();
        let is_inward = match side {
            Direction::North | Direction::East => here < middle,
            Direction::South | Direction::West => here > middle,
        };
        let quarters = (4 + side as usize - self.heading as usize) % 4;
        u32::from(is_inward) * explorer.centre + explorer.by_turn[quarters]
    }

    fn destination(&self) -> &[usize] {
        if self.is_returning { std::slice::from_ref(&self.map.start) } else { &self.map.goal }
    }
}
