//! Mazes in the style of a contest: a start cell that opens to the north, long straights, several
//! routes, and a goal with one door.

use archipel_core::random::Stream;

use super::maze::{Direction, Grid, Maze, Walls};

/// How often a passage that could go straight on is made to.
const STRAIGHT: f64 = 0.4;
/// The share of the walls that are taken out of a maze with one route, to give it more.
const LOOPS: f64 = 0.1;

pub fn generate(side: usize, stream: &mut Stream) -> Maze {
    let grid = Grid { width: side, height: side };
    let mut maze = Maze::new(grid, vec![Walls::ALL; grid.cells()]);
    let mut is_reserved = vec![false; grid.cells()];
    for &cell in maze.goal.iter().chain([&maze.start]) {
        is_reserved[cell] = true;
    }
    carve(&mut maze, is_reserved, stream);

    let mut doors = Vec::new();
    for cell in 0..grid.cells() {
        for side in [Direction::North, Direction::East] {
            let Some(next) = grid.neighbour(cell, side) else { continue };
            match [cell, next].map(|cell| maze.goal.contains(&cell)) {
                [true, true] => maze.set_wall(cell, side, false),
                [false, false] if cell == maze.start || !stream.chance(LOOPS) => {}
                [false, false] => maze.set_wall(cell, side, false),
                _ => doors.push((cell, side)),
            }
        }
    }
    let (cell, side) = doors[stream.below(doors.len())];
    maze.set_wall(cell, side, false);
    if stream.chance(0.5) { maze.mirrored() } else { maze }
}

/// Joins the start and all the cells not yet `done` by a random depth-first walk.
fn carve(maze: &mut Maze, mut done: Vec<bool>, stream: &mut Stream) {
    let grid = maze.grid;
    let first = grid.step(maze.start, Direction::North);
    maze.set_wall(maze.start, Direction::North, false);
    done[first] = true;
    let mut path = vec![(first, Direction::North)];
    while let Some(&(cell, heading)) = path.last() {
        let mut sides = heading.in_order();
        let kept = usize::from(stream.chance(STRAIGHT));
        stream.shuffle(&mut sides[kept..]);
        let is_new = |&side: &_| grid.neighbour(cell, side).is_some_and(|next| !done[next]);
        match sides.into_iter().find(is_new) {
            Some(side) => {
                maze.set_wall(cell, side, false);
                done[grid.step(cell, side)] = true;
                path.push((grid.step(cell, side), side));
            }
            None => drop(path.pop()),
        }
    }
}
