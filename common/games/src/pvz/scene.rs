//! A level as drawings: the house, the lawn, and what stands and flies on it.

use archipel_core::scene::{CELL, Paint, Scene, Sprite};
use archipel_core::view::Color;

use super::figures::{self, BULLET, SUN};
use super::lane::{self, bits};
use super::lawn::Lawn;
use super::level::{self, Level};

/// Above the lawn, for the sun and the wave's progress.
const HEADER: i32 = 64;
const HOUSE: i32 = 44;
/// Right of the lawn, where zombies arrive.
const ROAD: i32 = 44;
/// It leaves room for a health bar above a figure.
const LANE: i32 = 116;
/// The header needs it, however few the columns.
const LEAST_WIDTH: i32 = 420;

const GROUND_LAYER: u8 = 0;
const PLANT_LAYER: u8 = 1;
const ZOMBIE_LAYER: u8 = 2;
const BULLET_LAYER: u8 = 3;
const BAR_LAYER: u8 = 4;

pub fn new(level: &Level) -> Scene {
    let (across, down) = (CELL * level.columns as i32, LANE * level.lanes as i32);
    let mut scene = Scene::new(LEAST_WIDTH.max(HOUSE + across + ROAD), HEADER + down);
    let mut ground = |bounds, paint, opacity| {
        scene.backdrop.push(Sprite::rectangle(GROUND_LAYER, bounds, paint).faded(opacity));
    };
    ground([0, HEADER, HOUSE, down], Paint::Rgb(0xb9684a), 100);
    ground([HOUSE + across, HEADER, ROAD, down], Paint::Named(Color::Grey), 35);
    for lane in 0..level.lanes as i32 {
        let top = HEADER + LANE * lane;
        ground([10, top + 34, HOUSE - 20, 48], Paint::Rgb(0xffe9a8), 100);
        for column in 0..level.columns as i32 {
            let opacity = if (lane + column) % 2 == 0 { 34 } else { 46 };
            ground([HOUSE + CELL * column, top, CELL, LANE], Paint::Rgb(0x6fbf4f), opacity);
        }
    }
    scene.backdrop.push(Sprite::new(PLANT_LAYER, SUN).scaled(60, 60).at(28, 28));
    scene.backdrop.push(Sprite::rectangle(
        GROUND_LAYER,
        progress(&scene, 1, 1),
        Paint::Named(Color::Faint),
    ));
    for (kind, row) in level.plants.iter().enumerate() {
        scene.explain([plant(level, kind)], &row.name);
    }
    for (kind, row) in level.zombies.iter().enumerate() {
        scene.explain([zombie(level, kind)], &row.name);
    }
    scene.explain([Sprite::new(BULLET_LAYER, BULLET).scaled(150, 150).at(14, 0)], "bullet");
    scene.explain(Sprite::health_bar(BAR_LAYER, [-45, -8, 90, 16], 3, 4), "health");
    scene
}

pub fn push_frame(scene: &mut Scene, level: &Level, lawn: &Lawn) {
    let wave = progress(scene, lawn.spawned, level.spawns());
    let mut sprites = vec![
        Sprite::text(lawn.sun.to_string(), 36).at(104, 30),
        Sprite::text(format!("{} of {} zombies", lawn.spawned, level.spawns()), 19)
            .at(scene.width - 100, 17),
        Sprite::rectangle(PLANT_LAYER, wave, Paint::Named(Color::Red)),
    ];
    for (index, lane) in (0..).zip(&lawn.lanes[..level.lanes]) {
        let place = |sprite: Sprite, x: i32| {
            sprite.moved(HOUSE + x.max(0) * CELL / level::CELL, HEADER + LANE * index + 66)
        };
        let bar = |left: i32, full: i32, top| {
            Sprite::health_bar(BAR_LAYER, [-24, top, 48, 5], left as u32, full as u32)
        };
        for column in bits(lane.planted) {
            let (kind, health) = (lane.plants[column].kind, lane.plants[column].health);
            let full = level.plants[kind].health;
            let wound = bar(health, full, -54).into_iter().filter(|_| health < full);
            let parts = wound.chain([plant(level, kind)]);
            sprites.extend(parts.map(|sprite| place(sprite, lane::position(column))));
        }
        for (order, one) in lane.zombies.iter().enumerate() {
            // Those that stand together would hide each other.
            let ahead = lane.zombies[..order].iter().filter(|other| other.x == one.x).count();
            let wound = bar(one.health, level.zombies[one.kind].health, -60);
            let parts = wound.into_iter().chain([zombie(level, one.kind)]);
            let aside = ahead.min(3) as i32;
            sprites.extend(parts.map(|sprite| place(sprite, one.x).moved(12 * aside, 2 * aside)));
        }
        for bullet in &lane.bullets {
            let muzzle = if bullet.x == bullet.origin { 52 } else { 0 };
            sprites.push(place(Sprite::new(BULLET_LAYER, BULLET).at(muzzle, -12), bullet.x));
        }
    }
    scene.push_frame(sprites);
}

fn progress(scene: &Scene, spawned: usize, spawns: usize) -> [i32; 4] {
    const WIDTH: usize = 200;
    [scene.width - WIDTH as i32, 34, (WIDTH * spawned / spawns) as i32, 10]
}

fn plant(level: &Level, kind: usize) -> Sprite {
    let (figure, tint) = figures::plant(kind, &level.plants[kind]);
    Sprite::new(PLANT_LAYER, figure).tinted(tint)
}

fn zombie(level: &Level, kind: usize) -> Sprite {
    let (figure, tint) = figures::zombie(kind, &level.zombies[kind]);
    Sprite::new(ZOMBIE_LAYER, figure).tinted(tint)
}
