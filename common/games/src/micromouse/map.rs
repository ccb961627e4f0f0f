//! What the mouse knows, which is the maze's size, start and goal and the walls of the cells that
//! it has stood in, and what it guesses from that.

use super::maze::{Direction, Grid, Maze, Walls};

/// What the mouse makes of a side without a known wall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guess {
    /// No guess: it has seen that the side is open.
    Seen,
    /// Unseen, but beside a straight wall, along which contest mazes tend to have a corridor.
    Likely,
    #[default]
    Unsure,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    /// The walls known to stand. The other sides are open or unseen.
    pub walls: Walls,
    /// By side.
    pub guesses: [Guess; 4],
    pub visited: bool,
    /// Ruled out as a way to the goal.
    pub closed: bool,
    /// Entered on the present leg.
    pub tried: bool,
}

#[derive(Clone, Debug)]
pub struct Map {
    pub grid: Grid,
    pub cells: Vec<Cell>,
    pub start: usize,
    pub goal: Vec<usize>,
}

impl Map {
    /// What a mouse is told beforehand. Both bottom corners are described as the left one.
    pub fn initial(maze: &Maze) -> Self {
        let grid = maze.grid;
        let blank = |cell| {
            let walls = grid.rim(cell);
            let along_rim =
                |side: Direction| walls.has(side.turned(1)) || walls.has(side.turned(3));
            let guess = |side| if along_rim(side) { Guess::Likely } else { Guess::Unsure };
            Cell { walls, guesses: Direction::ALL.map(guess), ..Cell::default() }
        };
        let cells = (0..grid.cells()).map(blank).collect();
        let mut map = Self { grid, cells, start: maze.start, goal: maze.goal.clone() };
        if maze.start == grid.mirror(0) {
            map.mirror();
        }
        map
    }

    /// Exchanges left and right.
    pub fn mirror(&mut self) {
        self.cells.chunks_mut(self.grid.width).for_each(<[Cell]>::reverse);
        for cell in &mut self.cells {
            cell.walls = cell.walls.mirrored();
            cell.guesses.swap(Direction::East as usize, Direction::West as usize);
        }
        for cell in self.goal.iter_mut().chain([&mut self.start]) {
            *cell = self.grid.mirror(*cell);
        }
    }

    /// Notes the walls of a new cell, for its neighbours too.
    pub fn record(&mut self, cell: usize, walls: Walls) {
        for (side, next) in self.exits(cell) {
            self.cells[next].walls.set(side.back(), walls.has(side));
            self.set_guess(cell, side, Guess::Seen);
        }
        self.cells[cell].walls = walls;
        self.cells[cell].visited = true;
        let rim = self.grid.rim(cell);
        for side in Direction::ALL.into_iter().filter(|&s| !rim.has(s) && !rim.has(s.turned(1))) {
            self.guess_at_post(cell, side);
        }
    }

    /// Looks for a straight wall through the post that lies clockwise of a cell's side.
    fn guess_at_post(&mut self, mut cell: usize, first: Direction) {
        let arms = [0, 1, 2, 3].map(|quarters| {
            let (from, side) = (cell, first.turned(quarters));
            cell = self.grid.step(from, side);
            (from, side, self.has_seen(from, cell).then(|| self.cells[from].walls.has(side)))
        });
        for (arm, &(cell, side, _)) in arms.iter().enumerate() {
            let around = [0, 1, 2, 3].map(|later| arms[(arm + later) % 4].2);
            if around == [None, Some(true), Some(false), Some(true)] {
                self.set_guess(cell, side, Guess::Likely);
            }
        }
    }

    fn set_guess(&mut self, cell: usize, side: Direction, guess: Guess) {
        self.cells[cell].guesses[side as usize] = guess;
        self.cells[self.grid.step(cell, side)].guesses[side.back() as usize] = guess;
    }

    /// The sides that are open or unseen, each with the cell behind it.
    pub fn exits(&self, cell: usize) -> impl Iterator<Item = (Direction, usize)> + use<> {
        let grid = self.grid;
        self.cells[cell].walls.openings().map(move |side| (side, grid.step(cell, side)))
    }

    /// Whether the mouse has looked at the side between two neighbours.
    pub fn has_seen(&self, cell: usize, next: usize) -> bool {
        self.cells[cell].visited || self.cells[next].visited
    }

    /// Closes the new neighbours whose other three walls are known from outside.
    pub fn close_dead_ends(&mut self, cell: usize) {
        for (_, next) in self.exits(cell) {
            if !self.cells[next].visited && self.exits(next).count() == 1 {
                self.cells[next].closed = !self.goal.contains(&next);
            }
        }
    }

    /// Closes the unvisited cells from which every way to the goal leads through visited ones.
    pub fn close_pockets(&mut self) {
        self.cells.iter_mut().for_each(|cell| cell.closed = !cell.visited);
        let mut open = self.goal.clone();
        while let Some(cell) = open.pop() {
            if std::mem::take(&mut self.cells[cell].closed) {
                open.extend(self.exits(cell).map(|(_, next)| next));
            }
        }
    }
}
