//! A replay's frames as drawings. The game is made of squares, so each tile becomes one sprite.

use archipel_core::scene::{CELL, Figure, Paint, Scene, Shape, Sprite};
use archipel_core::view::{Color, Frame, Tile};

use super::WIDTH;
use super::picture::{LINE, TRAIL};

const BLOCK: Figure = &[Shape::area(
    "M-37-47H37Q47-47 47-37V37Q47 47 37 47H-37Q-47 47-47 37V-37Q-47-47-37-47Z",
    Paint::Tint,
)];
const WALL: i32 = 10;

/// The board is `height` rows high, and stands on the frames' last row.
pub fn scene(frames: &[Frame], legend: &[(Tile, String)], height: usize) -> Scene {
    let (columns, rows) = frames.first().map_or((0, 1), |frame| (frame.width, frame.height()));
    let floor = CELL * (rows as i32 - 1);
    let mut scene = Scene::new(CELL * columns as i32, floor + 2 * WALL);
    let (top, across, down) = (rows - 1 - height, CELL * WIDTH as i32, CELL * height as i32);
    let sides = [
        [CELL - WALL, floor - down, WALL, down],
        [CELL + across, floor - down, WALL, down],
        [CELL - WALL, floor, across + 2 * WALL, WALL],
    ];
    scene.backdrop.extend(sides.map(|side| Sprite::rectangle(0, side, Paint::Named(Color::Grey))));
    for (column, row) in (top..rows - 1).flat_map(|row| (1..=WIDTH).map(move |at| (at, row))) {
        scene
            .backdrop
            .push(Sprite::new(0, BLOCK).colored(Color::Faint).faded(60).in_cell(column, row));
    }
    for frame in frames {
        let placed = |(at, &tile)| Some(block(tile)?.in_cell(at % columns, at / columns));
        scene.push_frame(frame.tiles.iter().enumerate().filter_map(placed));
    }
    legend.iter().for_each(|(tile, meaning)| scene.explain(block(*tile), meaning));
    scene
}

fn block(tile: Tile) -> Option<Sprite> {
    let block = Sprite::new(1, BLOCK);
    match tile {
        TRAIL => Some(block.colored(Color::Grey).faded(35)),
        LINE => Some(block),
        _ => (tile.paper != Color::Plain).then(|| block.colored(tile.paper)),
    }
}
