//! A battle as drawings: the terrain, the creeps with their reach and hits, and the tactic's marks.

use archipel_core::scene::{CELL, Figure, Paint, SQUARE, Scene, Shape, Sprite};
use archipel_core::view::Color;

use super::arena::RANGE;
use super::creep::{Creep, Part};
use super::hunters::HUNTERS;
use super::map::Ground;

const GROUND_LAYER: u8 = 0;
const AREA_LAYER: u8 = 1;
const MARK_LAYER: u8 = 2;
const CREEP_LAYER: u8 = 3;
const BAR_LAYER: u8 = 4;

const WHITE: Paint = Paint::Rgb(0xffffff);
const HUNTER: Figure = &[
    Shape::disc(0, 0, 46, Paint::Tint).outlined(),
    Shape::line("M-20 20L22-22M-20-2L2 20", 11, WHITE),
];
const ENEMY: Figure = &[Shape::area("M0-48L48 0L0 48L-48 0Z", Paint::Tint).outlined()];
const CROSS: Figure = &[Shape::line("M-32-32L32 32M32-32L-32 32", 16, Paint::Tint)];
const DOT: Figure = &[Shape::disc(0, 0, 22, Paint::Tint)];
/// In percent of a tile, which is too small to see a creep on a whole map.
const CREEP_SIZE: i32 = 145;

pub fn color(number: usize) -> Color {
    [Color::Cyan, Color::Purple, Color::Red][number.min(HUNTERS)]
}

/// With the ground of its rows from the top.
pub fn new(rows: &[Vec<Ground>]) -> Scene {
    let [width, height] = [rows[0].len(), rows.len()].map(|tiles| CELL * tiles as i32);
    let mut scene = Scene::new(width, height);
    for (top, row) in (0..).step_by(CELL as usize).zip(rows) {
        let mut left = 0;
        for alike in row.chunk_by(|one, other| one == other) {
            let across = CELL * alike.len() as i32;
            scene.backdrop.push(ground(alike[0], [left, top, across, CELL]));
            left += across;
        }
    }
    for (number, name) in ["our creep A", "our creep B", "enemy"].into_iter().enumerate() {
        scene.explain([body(number)], name);
    }
    scene.explain([reach(HUNTERS, 0)], "reach");
    scene.explain([lock(0).at(-24, 0), lock(1).at(24, 0)], "where A and B head");
    scene.explain([cross(HUNTERS)], "dead");
    scene.explain([encircled()], "encircled");
    for (kind, name) in [(Ground::Plain, "plain"), (Ground::Swamp, "swamp"), (Ground::Wall, "wall")]
    {
        scene.explain([ground(kind, [-CELL / 2, -CELL / 2, CELL, CELL])], name);
    }
    scene
}

/// Round (0, 0).
pub fn creep(number: usize, creep: &Creep) -> Vec<Sprite> {
    if !creep.is_alive() {
        return vec![cross(number)];
    }
    let mut sprites = vec![body(number).scaled(CREEP_SIZE, CREEP_SIZE)];
    if let Some(enemy) = number.checked_sub(HUNTERS) {
        // The caption gives its hits by this number.
        sprites.push(Sprite::text((enemy + 1).to_string(), CELL * 4 / 5).tinted(WHITE));
    }
    let weapons = [(Part::Attack, 1), (Part::RangedAttack, RANGE)].into_iter();
    let working = weapons.filter(|&(part, _)| creep.working(part) > 0);
    sprites.extend(working.map(|(_, range)| reach(number, range)));
    let bar = [-CELL * 2 / 5, -90, CELL * 4 / 5, 24];
    sprites.extend(Sprite::health_bar(BAR_LAYER, bar, creep.hits, creep.body.hits()));
    sprites
}

/// A tile on a creep's bearing.
pub fn lock(number: usize) -> Sprite {
    Sprite::new(MARK_LAYER, DOT).colored(color(number))
}

pub fn encircled() -> Sprite {
    Sprite::new(AREA_LAYER, SQUARE).colored(Color::Yellow).faded(55)
}

fn cross(number: usize) -> Sprite {
    Sprite::new(MARK_LAYER, CROSS).colored(color(number))
}

fn body(number: usize) -> Sprite {
    Sprite::new(CREEP_LAYER, if number < HUNTERS { HUNTER } else { ENEMY }).colored(color(number))
}

fn reach(number: usize, range: i32) -> Sprite {
    let side = CELL * (2 * range + 1);
    Sprite::new(AREA_LAYER, SQUARE).colored(color(number)).faded(24).scaled(side, side)
}

fn ground(kind: Ground, bounds: [i32; 4]) -> Sprite {
    let (color, opacity) = match kind {
        Ground::Plain => (Color::Faint, 35),
        Ground::Swamp => (Color::Green, 17),
        Ground::Wall => (Color::Grey, 80),
    };
    Sprite::rectangle(GROUND_LAYER, bounds, Paint::Named(color)).faded(opacity)
}
