//! One mouse in one maze: the search, the return and the sprint, with the clock.

use archipel_core::episode::Cancel;

use super::genome::Strategy;
use super::map::Map;
use super::maze::{Direction, Maze};
use super::mouse::Mouse;
use super::sprint::{self, Route};
use super::timing::Timing;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leg {
    pub moves: u32,
    /// With its turns and floods.
    pub seconds: f64,
}

pub struct Trial<'a> {
    pub maze: &'a Maze,
    pub mouse: Mouse<'a>,
    /// Where the mouse really is.
    pub cell: usize,
    pub search: Leg,
    /// From the moment at which the goal is reached.
    pub back: Option<Leg>,
    /// Once the mouse is home again.
    pub sprint: Option<Route>,
    timing: &'a Timing,
}

impl<'a> Trial<'a> {
    /// Plays to the end. `watch` sees each cell that the mouse stands in before the sprint.
    pub fn play(
        maze: &'a Maze,
        strategy: &'a Strategy,
        timing: &'a Timing,
        cancel: &Cancel,
        mut watch: impl FnMut(&Self),
    ) -> Self {
        let mouse = Mouse::new(Map::initial(maze), strategy, timing);
        let (cell, search) = (maze.start, Leg::default());
        let mut trial = Self { maze, mouse, cell, search, back: None, sprint: None, timing };
        trial.mouse.sense(maze.walls[cell]);
        watch(&trial);
        while !cancel.is_set() && trial.step() {
            watch(&trial);
        }
        if let Some(back) = &mut trial.back {
            back.seconds += timing.turn(trial.mouse.heading, Direction::North);
            trial.sprint = sprint::known(&trial.mouse.map, timing);
        }
        trial
    }

    /// Lets the mouse move once, and says whether it did.
    fn step(&mut self) -> bool {
        let (heading, floods) = (self.mouse.heading, self.mouse.floods);
        if self.back.is_none() && self.maze.goal.contains(&self.cell) {
            self.back = Some(Leg::default());
            self.mouse.turn_home();
        }
        let side = self.mouse.advance();
        let leg = self.back.as_mut().unwrap_or(&mut self.search);
        leg.seconds += f64::from(self.mouse.floods - floods) * self.timing.flood;
        let Some(side) = side else { return false };
        assert!(!self.maze.walls[self.cell].has(side), "the mouse ran into a wall");
        leg.moves += 1;
        leg.seconds += self.timing.step + self.timing.turn(heading, side);
        self.cell = self.maze.grid.step(self.cell, side);
        self.mouse.sense(self.maze.walls[self.cell]);
        true
    }

    /// Whether it gave up although the goal can be reached.
    pub fn has_failed(&self) -> bool {
        self.sprint.is_none() && self.maze.shortest().is_some()
    }

    pub fn exploring(&self) -> Leg {
        let back = self.back.unwrap_or_default();
        Leg { moves: self.search.moves + back.moves, seconds: self.search.seconds + back.seconds }
    }

    /// Where the goal is sealed off, only the time that it took to find that out counts.
    pub fn score(&self) -> f64 {
        let sprint = match &self.sprint {
            Some(route) => route.seconds,
            None if self.has_failed() => self.timing.forfeit(self.maze.grid.cells()),
            None => 0.0,
        };
        self.timing.score(self.exploring().seconds, sprint)
    }
}
