//! Pictures of a trial: the maze, what the mouse knows of it, and its routes.

use std::time::Duration;

use archipel_core::episode::Cancel;
use archipel_core::view::{Color, Frame, Replay, Tile};

use super::genome::Strategy;
use super::maze::{Direction, Grid, Maze};
use super::scene::{Drawing, Route};
use super::timing::Timing;
use super::trial::Trial;

const MAX_FRAMES: usize = 3_000;
/// Over all frames, which bounds the memory that a large maze takes.
const MAX_TILES: usize = 4_000_000;

const WALL: Tile = Tile::solid(['#', '#'], Color::Red);
const UNSEEN_WALL: Tile = Tile::solid([':', ':'], Color::Faint);
const SEARCH: Tile = mark(['.', ' '], Color::Blue);
const RETURN: Tile = mark(['o', ' '], Color::Purple);
const SPRINT: Tile = Tile::solid(['*', '*'], Color::Green);
const CLOSED: Tile = mark(['x', ' '], Color::Grey);
const START: Tile = mark(['S', ' '], Color::Cyan);
const GOAL: Tile = mark(['G', ' '], Color::Orange);

const fn mark(text: [char; 2], ink: Color) -> Tile {
    Tile::new(text, ink, Color::Plain)
}

fn mouse(heading: Direction) -> Tile {
    let text = [['/', '\\'], ['=', '>'], ['\\', '/'], ['<', '=']][heading as usize];
    mark(text, Color::Yellow)
}

pub fn replay(name: &str, maze: &Maze, strategy: &Strategy, timing: &Timing) -> Replay {
    let cancel = Cancel::default();
    let end = Trial::play(maze, strategy, timing, &cancel, |_| {});
    let sprint = end.sprint.as_ref().map_or(&[][..], |route| &route.moves);
    let floor = Frame::blank(2 * maze.grid.width + 1, 2 * maze.grid.height + 1);
    let moves = end.exploring().moves as usize + sprint.len();
    let stride = moves.div_ceil(MAX_FRAMES.min(MAX_TILES / floor.tiles.len())).max(1);
    let title = match stride {
        1 => name.to_owned(),
        _ => format!("{name}, one move in {stride}"),
    };
    let drawing = Drawing::new(maze);
    let mut animation = Animation { grid: maze.grid, floor, title, frames: Vec::new(), drawing };

    Trial::play(maze, strategy, timing, &cancel, |trial| {
        let (leg, trail, route) = match trial.back {
            Some(_) => ("return", RETURN, Route::Return),
            None => ("search", SEARCH, Route::Search),
        };
        animation.paint(trial.cell, None, trail);
        let moves = trial.exploring().moves as usize;
        if moves > 0 {
            animation.drawing.arrive(route, trial.cell, trial.mouse.heading);
        }
        if moves.is_multiple_of(stride) {
            let status = format!("{leg}: {}", progress(trial));
            animation.push_frame(trial, trial.cell, trial.mouse.heading, status);
        }
    });
    let mut place = (end.cell, end.mouse.heading);
    for (done, &(side, cell)) in (1..).zip(sprint) {
        animation.paint(cell, Some(side.back()), SPRINT);
        animation.paint(cell, None, SPRINT);
        animation.drawing.arrive(Route::Sprint, cell, side);
        place = (cell, side);
        if done < sprint.len() && done.is_multiple_of(stride) {
            animation.push_frame(
                &end,
                cell,
                side,
                format!("sprint: move {done} of {}", sprint.len()),
            );
        }
    }
    let verdict = match &end.sprint {
        Some(route) => format!("sprint of {} moves in {:.2} s", sprint.len(), route.seconds),
        None if end.has_failed() => "gave up".into(),
        None => "the goal is sealed off".into(),
    };
    animation.push_frame(&end, place.0, place.1, format!("{verdict}; score {:.2}", end.score()));

    let legend = [
        (mouse(Direction::North), "mouse"),
        (WALL, "known wall"),
        (UNSEEN_WALL, "unseen wall"),
        (SEARCH, "search"),
        (RETURN, "return"),
        (SPRINT, "sprint"),
        (CLOSED, "ruled out"),
        (START, "start"),
        (GOAL, "goal"),
    ];
    Replay {
        frames: animation.frames,
        pace: Duration::from_millis(60),
        legend: legend.map(|(tile, meaning)| (tile, meaning.into())).into(),
        scene: animation.drawing.scene,
    }
}

fn progress(trial: &Trial) -> String {
    let (so_far, mouse) = (trial.exploring(), &trial.mouse);
    let corner = match mouse.map.start {
        _ if !mouse.knows_corner => ", corner unknown",
        0 => ", from the left corner",
        start if start == mouse.map.grid.mirror(0) => ", from the right corner",
        _ => "",
    };
    format!("{} moves, {} floods, {:.1} s{corner}", so_far.moves, mouse.floods, so_far.seconds)
}

struct Animation {
    grid: Grid,
    /// The trails so far.
    floor: Frame,
    title: String,
    frames: Vec<Frame>,
    drawing: Drawing,
}

impl Animation {
    /// The column and row of a cell, or of one of its sides.
    fn spot(&self, cell: usize, side: Option<Direction>) -> (usize, usize) {
        let (x, y) = self.grid.position(cell);
        let (right, down) =
            side.map_or((1, 1), |side| [(1, 0), (2, 1), (1, 2), (0, 1)][side as usize]);
        (2 * x + right, 2 * (self.grid.height - 1 - y) + down)
    }

    fn paint(&mut self, cell: usize, side: Option<Direction>, tile: Tile) {
        let (column, row) = self.spot(cell, side);
        self.floor.set(column, row, tile);
    }

    fn push_frame(&mut self, trial: &Trial, cell: usize, heading: Direction, status: String) {
        let mut map = trial.mouse.map.clone();
        if map.start != trial.maze.start {
            // The mouse starts on the right but still assumes the left, so its map is mirrored.
            map.mirror();
        }
        self.drawing.shoot(&map, cell, heading);
        let mut frame = self.floor.clone();
        // Known walls come second, so that they are drawn over the corners that both share.
        for tile in [UNSEEN_WALL, WALL] {
            for (cell, known) in map.cells.iter().enumerate() {
                let walls = if tile == WALL { known.walls } else { trial.maze.walls[cell] };
                for side in Direction::ALL.into_iter().filter(|&side| walls.has(side)) {
                    let (column, row) = self.spot(cell, Some(side));
                    let (down, right) = (side.axis(), 1 - side.axis());
                    frame.set(column - right, row - down, tile);
                    frame.set(column, row, tile);
                    frame.set(column + right, row + down, tile);
                }
            }
        }
        let closed = (0..map.cells.len()).filter(|&cell| map.cells[cell].closed);
        let closed = closed.map(|cell| (cell, CLOSED)).filter(|&(cell, _)| {
            let (column, row) = self.spot(cell, None);
            self.floor.tiles[row * self.floor.width + column] != SPRINT
        });
        let goal = map.goal.iter().map(|&cell| (cell, GOAL));
        for (cell, tile) in closed.chain(goal).chain([(map.start, START), (cell, mouse(heading))]) {
            let (column, row) = self.spot(cell, None);
            frame.set(column, row, tile);
        }
        frame.focus = Some(self.spot(cell, None));
        frame.caption = vec![self.title.clone(), status];
        self.frames.push(frame);
    }
}
