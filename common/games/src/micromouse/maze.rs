//! A maze as it really is. The mouse never holds one: it has its own [`Map`](super::map::Map).

use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// Cells along one side.
pub const SIDES: RangeInclusive<usize> = 4..=64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    North,
    East,
    South,
    West,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::North, Self::East, Self::South, Self::West];

    /// Turned clockwise by some quarters.
    pub fn turned(self, quarters: usize) -> Self {
        Self::ALL[(self as usize + quarters) % 4]
    }

    pub fn back(self) -> Self {
        self.turned(2)
    }

    /// Ahead, right, left and back: the order that settles ties.
    pub fn in_order(self) -> [Self; 4] {
        [0, 1, 3, 2].map(|quarters| self.turned(quarters))
    }

    /// 0 for north and south, 1 for east and west.
    pub fn axis(self) -> usize {
        self as usize % 2
    }

    pub fn name(self) -> &'static str {
        ["north", "east", "south", "west"][self as usize]
    }
}

/// The walls of one cell, in the bits of a `.maz` file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Walls(pub u8);

impl Walls {
    pub const ALL: Self = Self(0b1111);

    pub fn has(self, side: Direction) -> bool {
        self.0 >> side as u8 & 1 == 1
    }

    pub fn set(&mut self, side: Direction, is_wall: bool) {
        self.0 = self.0 & !(1 << side as u8) | u8::from(is_wall) << side as u8;
    }

    pub fn openings(self) -> impl Iterator<Item = Direction> {
        let mut open = !self.0 & Self::ALL.0;
        std::iter::from_fn(move || {
            let side = Direction::ALL.get(open.trailing_zeros() as usize)?;
            open &= open - 1;
            Some(*side)
        })
    }

    /// With east and west exchanged.
    pub fn mirrored(self) -> Self {
        Self(self.0 & 0b0101 | (self.0 & 0b0010) << 2 | (self.0 & 0b1000) >> 2)
    }
}

/// Numbers the cells row by row from the bottom left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
}

impl Grid {
    pub fn cells(self) -> usize {
        self.width * self.height
    }

    pub fn cell(self, x: usize, y: usize) -> usize {
        y * self.width + x
    }

    pub fn position(self, cell: usize) -> (usize, usize) {
        (cell % self.width, cell / self.width)
    }

    /// The next cell, where `side` is known not to be the rim.
    pub fn step(self, cell: usize, side: Direction) -> usize {
        let width = self.width as isize;
        cell.wrapping_add_signed([width, 1, -width, -1][side as usize])
    }

    pub fn neighbour(self, cell: usize, side: Direction) -> Option<usize> {
        (!self.rim(cell).has(side)).then(|| self.step(cell, side))
    }

    /// The outer walls that touch a cell.
    pub fn rim(self, cell: usize) -> Walls {
        let (x, y) = self.position(cell);
        let sides = [y + 1 == self.height, x + 1 == self.width, y == 0, x == 0];
        Walls(sides.iter().rev().fold(0, |bits, &is_rim| bits << 1 | u8::from(is_rim)))
    }

    pub fn mirror(self, cell: usize) -> usize {
        let (x, y) = self.position(cell);
        self.cell(self.width - 1 - x, y)
    }

    /// The middle two cells along an even side, and the middle one along an odd side.
    pub fn centre(self) -> Vec<usize> {
        let middle = |side: usize| (side - 1) / 2..=side / 2;
        let row = |y| middle(self.width).map(move |x| self.cell(x, y));
        middle(self.height).flat_map(row).collect()
    }
}

/// Its rim is closed, neighbours agree on the wall between them, and the start is not in the goal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Maze {
    pub grid: Grid,
    pub walls: Vec<Walls>,
    pub start: usize,
    pub goal: Vec<usize>,
}

impl Maze {
    /// With the contest's start and goal.
    pub fn new(grid: Grid, walls: Vec<Walls>) -> Self {
        Self { grid, walls, start: 0, goal: grid.centre() }
    }

    /// Builds or removes an inner wall.
    pub fn set_wall(&mut self, cell: usize, side: Direction, is_wall: bool) {
        self.walls[cell].set(side, is_wall);
        self.walls[self.grid.step(cell, side)].set(side.back(), is_wall);
    }

    pub fn mirrored(&self) -> Self {
        let grid = self.grid;
        Self {
            grid,
            walls: (0..grid.cells()).map(|cell| self.walls[grid.mirror(cell)].mirrored()).collect(),
            start: grid.mirror(self.start),
            goal: self.goal.iter().map(|&cell| grid.mirror(cell)).collect(),
        }
    }

    /// The moves on the shortest route, unless the goal is sealed off.
    pub fn shortest(&self) -> Option<usize> {
        self.moves_from(&self.goal)[self.start]
    }

    /// To each cell that can be reached, from the nearest of these.
    pub fn moves_from(&self, cells: &[usize]) -> Vec<Option<usize>> {
        let mut moves = vec![None; self.grid.cells()];
        cells.iter().for_each(|&cell| moves[cell] = Some(0));
        let mut queue: VecDeque<_> = cells.iter().map(|&cell| (cell, 0)).collect();
        while let Some((cell, so_far)) = queue.pop_front() {
            for next in self.walls[cell].openings().map(|side| self.grid.step(cell, side)) {
                if moves[next].is_none() {
                    moves[next] = Some(so_far + 1);
                    queue.push_back((next, so_far + 1));
                }
            }
        }
        moves
    }
}
