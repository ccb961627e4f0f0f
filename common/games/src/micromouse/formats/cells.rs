//! The two formats that list each cell's walls, and so state every inner wall twice.

use archipel_core::input::{Invalid, Source};

use super::{content, grid};
use crate::micromouse::maze::{Direction, Grid, Maze, SIDES, Walls};

/// 256 bytes, column by column.
pub fn parse_maz(path: &str, bytes: &[u8]) -> Result<Maze, Invalid> {
    let grid = Grid { width: 16, height: 16 };
    if bytes.len() != grid.cells() {
        let message = format!("a .maz file has 256 bytes, but this one has {}", bytes.len());
        return Err(Invalid::new(message, "if it is a drawing, end its name in .txt").within(path));
    }
    let offset = |cell| {
        let (x, y) = grid.position(cell);
        16 * x + y
    };
    // Some mice keep their own marks in the upper bits.
    let walls = (0..grid.cells()).map(|cell| Walls(bytes[offset(cell)] & Walls::ALL.0)).collect();
    checked(Maze::new(grid, walls), |cell, _, error| {
        error.within(&format!("{path}, byte {}", offset(cell)))
    })
}

/// One line of a `.num` file.
#[derive(Clone, Copy)]
struct Entry {
    line: usize,
    /// Each value with its column: x, y and the four walls.
    fields: [(usize, usize); 6],
}

const LAYOUT: &str = "write `x y north east south west`, with each wall 0 or 1";

pub fn parse_num(source: &Source) -> Result<Maze, Invalid> {
    let entries: Vec<Entry> =
        content(source).map(|(line, text)| entry(source, line, text)).collect::<Result<_, _>>()?;
    let side =
        |axis: usize| entries.iter().map(|entry| entry.fields[axis].0 + 1).max().unwrap_or(0);
    let last_line = entries.last().map_or(0, |entry| entry.line);
    let grid = grid(side(0), side(1)).map_err(|error| source.blame_line(last_line, 0, error))?;

    let mut by_cell: Vec<Option<Entry>> = vec![None; grid.cells()];
    for entry in entries {
        let [(x, _), (y, _), ..] = entry.fields;
        if let Some(first) = by_cell[grid.cell(x, y)].replace(entry) {
            let message = format!("the cell ({x}, {y}) is already on line {}", first.line + 1);
            return Err(source.blame_line(
                entry.line,
                0,
                Invalid::new(message, "keep one of the two"),
            ));
        }
    }
    if let Some(cell) = by_cell.iter().position(Option::is_none) {
        let message = format!("the file ends without the cell {:?}", grid.position(cell));
        let help = format!("give a line to each of the {} × {} cells", grid.width, grid.height);
        return Err(source.blame_line(last_line, 0, Invalid::new(message, help)));
    }
    let by_cell: Vec<Entry> = by_cell.into_iter().flatten().collect();
    let walls = |entry: &Entry| {
        Walls(entry.fields[2..].iter().rev().fold(0, |bits, &(wall, _)| bits << 1 | wall as u8))
    };
    checked(Maze::new(grid, by_cell.iter().map(walls).collect()), |cell, side, error| {
        source.blame_line(by_cell[cell].line, by_cell[cell].fields[2 + side as usize].1, error)
    })
}

fn entry(source: &Source, line: usize, text: &str) -> Result<Entry, Invalid> {
    let mut fields = Vec::new();
    let mut column = 0;
    for word in text.split(|c: char| c.is_whitespace() || c == ',' || c == ';') {
        if !word.is_empty() {
            let (limit, help) = match fields.len() {
                0 | 1 => (*SIDES.end(), format!("{LAYOUT}, and x and y below {}", SIDES.end())),
                2..6 => (2, LAYOUT.into()),
                _ => (0, LAYOUT.into()),
            };
            let Some(value) = word.parse().ok().filter(|&value| value < limit) else {
                let word: String = word.chars().take(20).collect();
                let error = Invalid::new(format!("`{word}` is not allowed here"), help);
                return Err(source.blame_line(line, column, error));
            };
            fields.push((value, column));
        }
        column += word.chars().count() + 1;
    }
    let fields = fields.try_into().map_err(|fields: Vec<_>| {
        let message = format!("this line has {} numbers, not 6", fields.len());
        source.blame_line(line, column, Invalid::new(message, LAYOUT))
    })?;
    Ok(Entry { line, fields })
}

/// Refuses a gap in the rim, and a wall that only one of its two cells has.
fn checked(
    maze: Maze,
    blame: impl Fn(usize, Direction, Invalid) -> Invalid,
) -> Result<Maze, Invalid> {
    let grid = maze.grid;
    for cell in 0..grid.cells() {
        for side in maze.walls[cell].openings() {
            let (objection, help) = match grid.neighbour(cell, side) {
                None => ("the maze ends there".into(), "close the outer wall"),
                Some(next) if maze.walls[next].has(side.back()) => (
                    format!("the cell {:?} has a wall there", grid.position(next)),
                    "give the wall to both cells or to neither",
                ),
                Some(_) => continue,
            };
            let (position, name) = (grid.position(cell), side.name());
            let message = format!("the cell {position:?} is open to the {name}, but {objection}");
            return Err(blame(cell, side, Invalid::new(message, help)));
        }
    }
    Ok(maze)
}
