//! A trial as drawings: thin walls, the mouse, and a line for each of its routes.

use archipel_core::scene::{CELL, DARK, Figure, Paint, SQUARE, Scene, Shape, Sprite};
use archipel_core::view::Color;

use super::map::Map;
use super::maze::{Direction, Grid, Maze};

const MARGIN: i32 = 10;

const FLOOR_LAYER: u8 = 0;
const MARK_LAYER: u8 = 1;
const ROUTE_LAYER: u8 = 2;
const WALL_LAYER: u8 = 5;
const MOUSE_LAYER: u8 = 7;

const FUR: Paint = Paint::Rgb(0xf1ece2);
const PINK: Paint = Paint::Rgb(0xf09aa6);

// Figures face north.
const MOUSE: Figure = &[
    Shape::line("M0 28C0 42 16 36 15 47", 5, PINK),
    Shape::area("M0-44C14-32 24-8 24 10C24 38-24 38-24 10C-24-8-14-32 0-44Z", FUR).outlined(),
    Shape::disc(-19, -12, 11, PINK).outlined(),
    Shape::disc(19, -12, 11, PINK).outlined(),
    Shape::line("M-6-26v1M6-26v1", 6, DARK),
    Shape::disc(0, -43, 5, DARK),
];
const WALL: Figure = &[Shape::line("M-50 0H50", 13, Paint::Tint)];
const UNSEEN_WALL: Figure = &[Shape::line("M-48 0H48", 5, Paint::Tint)];
const FLAG: Figure =
    &[Shape::line("M-14 26V-26", 6, Paint::Tint), Shape::area("M-14-28L26-12L-14 4Z", Paint::Tint)];
const RING: Figure = &[Shape::line("M-22 0a22 22 0 0 0 44 0a22 22 0 0 0-44 0", 8, Paint::Tint)];
const CROSS: Figure = &[Shape::line("M-14-14L14 14M14-14L-14 14", 6, Paint::Tint)];
const THIN_STEP: Figure = &[Shape::line("M0 0V-100", 8, Paint::Tint)];
const THICK_STEP: Figure = &[Shape::line("M0 0V-100", 18, Paint::Tint)];

#[derive(Clone, Copy)]
pub enum Route {
    Search,
    Return,
    Sprint,
}

impl Route {
    /// One move, out of (0, 0). The routes lie side by side, since they share many cells.
    fn step(self, side: Direction) -> Sprite {
        let (figure, color, offset) = match self {
            Self::Search => (THIN_STEP, Color::Blue, -20),
            Self::Return => (THIN_STEP, Color::Purple, 20),
            Self::Sprint => (THICK_STEP, Color::Green, 0),
        };
        let sprite = Sprite::new(ROUTE_LAYER + self as u8, figure);
        sprite.colored(color).turned(degrees(side)).at(offset, offset)
    }
}

pub struct Drawing {
    pub scene: Scene,
    grid: Grid,
    /// The moves so far, each once.
    routes: Vec<Sprite>,
}

impl Drawing {
    pub fn new(maze: &Maze) -> Self {
        let grid = maze.grid;
        let [width, height] = [grid.width, grid.height].map(|cells| CELL * cells as i32);
        let mut scene = Scene::new(width + 2 * MARGIN, height + 2 * MARGIN);
        let floor = [MARGIN, MARGIN, width, height];
        let unseen = Sprite::new(WALL_LAYER, UNSEEN_WALL).colored(Color::Grey).faded(55);
        let (start, goal) = (marked(RING, Color::Cyan), marked(FLAG, Color::Orange));
        let backdrop = &mut scene.backdrop;
        backdrop.push(Sprite::rectangle(FLOOR_LAYER, floor, Paint::Named(Color::Faint)).faded(50));
        backdrop.extend(start.clone().map(|sprite| place(grid, maze.start, sprite)));
        for &cell in &maze.goal {
            backdrop.extend(goal.clone().map(|sprite| place(grid, cell, sprite)));
        }
        backdrop.extend(walls(grid, |cell, side| maze.walls[cell].has(side), &unseen));

        scene.explain([Sprite::new(MOUSE_LAYER, MOUSE)], "mouse");
        scene.explain([known_wall()], "known wall");
        scene.explain([unseen], "unseen wall");
        for (route, name) in
            [(Route::Search, "search"), (Route::Return, "return"), (Route::Sprint, "sprint")]
        {
            scene.explain([route.step(Direction::East).at(-CELL / 2, 0)], name);
        }
        scene.explain([closed()], "ruled out");
        scene.explain(start, "start");
        scene.explain(goal, "goal");
        Self { scene, grid, routes: Vec::new() }
    }

    /// Notes a move that has ended in `cell`.
    pub fn arrive(&mut self, route: Route, cell: usize, heading: Direction) {
        let step = place(self.grid, cell, route.step(heading.back()));
        if !self.routes.contains(&step) {
            self.routes.push(step);
        }
    }

    pub fn shoot(&mut self, map: &Map, cell: usize, heading: Direction) {
        let (grid, wall) = (self.grid, known_wall());
        let known = walls(grid, |cell, side| map.cells[cell].walls.has(side), &wall);
        let ruled_out = (0..grid.cells()).filter(|&cell| map.cells[cell].closed);
        let ruled_out = ruled_out.map(|cell| place(grid, cell, closed()));
        // In a large maze it is larger than a cell, or nobody would find it.
        let size = (5 * grid.width.max(grid.height) as i32).max(100);
        let mouse = place(
            grid,
            cell,
            Sprite::new(MOUSE_LAYER, MOUSE).scaled(size, size).turned(degrees(heading)),
        );
        self.scene.push_frame(known.chain(ruled_out).chain(self.routes.clone()).chain([mouse]));
    }
}

fn degrees(side: Direction) -> i32 {
    90 * side as i32
}

fn known_wall() -> Sprite {
    Sprite::new(WALL_LAYER + 1, WALL).colored(Color::Red)
}

fn closed() -> Sprite {
    Sprite::new(MARK_LAYER, CROSS).colored(Color::Grey)
}

fn marked(figure: Figure, color: Color) -> [Sprite; 2] {
    let floor = Sprite::new(FLOOR_LAYER, SQUARE).colored(color).faded(22);
    [floor, Sprite::new(MARK_LAYER, figure).colored(color)]
}

fn place(grid: Grid, cell: usize, sprite: Sprite) -> Sprite {
    let (x, y) = grid.position(cell);
    sprite.in_cell(x, grid.height - 1 - y).moved(MARGIN, MARGIN)
}

/// A sprite for each wall, and only one where two cells share it.
fn walls<'a>(
    grid: Grid,
    is_wall: impl Fn(usize, Direction) -> bool + 'a,
    wall: &'a Sprite,
) -> impl Iterator<Item = Sprite> + 'a {
    let sides = (0..grid.cells()).flat_map(|cell| Direction::ALL.map(|side| (cell, side)));
    sides.filter_map(move |(cell, side)| {
        let is_own = grid.neighbour(cell, side).is_none_or(|next| next > cell);
        let (right, down) = [(0, -1), (1, 0), (0, 1), (-1, 0)][side as usize];
        let sprite = wall.clone().turned(degrees(side)).at(right * CELL / 2, down * CELL / 2);
        (is_own && is_wall(cell, side)).then(|| place(grid, cell, sprite))
    })
}
