//! The lawn as pictures. A lane is two rows: zombies and bullets above, plants below.

use std::time::Duration;

use archipel_core::scene::Scene;
use archipel_core::view::{Color, Frame, Replay, Tile};

use super::lane::{self, Lane};
use super::lawn::{Lawn, LevelEnd};
use super::level::{CELL, Level};
use super::scene;

const MAX_FRAMES: usize = 3_000;
const TILES_PER_CELL: usize = 3;
const HOUSE: Tile = Tile::solid(['|', '|'], Color::Grey);
const BULLET: Tile = Tile::new(['-', '>'], Color::Cyan, Color::Plain);
const CROWD: Tile = Tile::new(['+', '+'], Color::Red, Color::Plain);

/// Collects a frame per second.
pub struct Animation<'a> {
    level: &'a Level,
    frames: Vec<Frame>,
    scene: Scene,
    /// Seconds per frame: more than 1 only on a very long level.
    stride: i32,
}

impl<'a> Animation<'a> {
    pub fn new(level: &'a Level) -> Self {
        let stride = level.deadline() / MAX_FRAMES as i32 + 1;
        Self { level, frames: Vec::new(), scene: scene::new(level), stride }
    }

    pub fn watch(&mut self, lawn: &Lawn) {
        if lawn.second % self.stride == 0 {
            self.push_frame(lawn);
        }
    }

    pub fn finish(mut self, lawn: &Lawn, ending: LevelEnd) -> Replay {
        if lawn.second % self.stride != 0 {
            self.push_frame(lawn);
        }
        if let Some(last) = self.frames.last_mut() {
            last.caption[0] += if ending.won { ": won" } else { ": lost" };
        }
        let level = self.level;
        let plants = level.plants.iter().enumerate();
        let mut legend: Vec<_> =
            plants.map(|(kind, row)| (plant_tile(level, kind), row.name.clone())).collect();
        legend.extend(level.zombies.iter().map(|row| (zombie_tile(row.letter), row.name.clone())));
        legend.push((CROWD, "several zombies".into()));
        legend.push((BULLET, "bullet".into()));
        legend.push((wound_tile(1, 2), "a bitten plant's health, in percent".into()));
        Replay { frames: self.frames, pace: Duration::from_millis(200), legend, scene: self.scene }
    }

    fn push_frame(&mut self, lawn: &Lawn) {
        self.frames.push(self.frame(lawn));
        scene::push_frame(&mut self.scene, self.level, lawn);
    }

    fn frame(&self, lawn: &Lawn) -> Frame {
        let level = self.level;
        let mut frame = Frame::blank(1 + TILES_PER_CELL * level.columns, 2 * level.lanes);
        let mut zombies = Vec::new();
        for (index, lane) in lawn.lanes[..level.lanes].iter().enumerate() {
            self.draw(lane, 2 * index, &mut frame);
            zombies.extend(lane.zombies.iter().map(|zombie| {
                format!("{} {} in lane {index}", level.zombies[zombie.kind].name, zombie.health)
            }));
        }
        let names = level.plant_names();
        let recent = lawn.done.iter().filter(|action| action.second > lawn.second - self.stride);
        let actions = recent.map(|action| {
            format!("{} at lane {}, column {}", names[action.plant], action.lane, action.column)
        });
        frame.caption = vec![
            format!(
                "second {}, sun {}, {} of {} zombies spawned",
                lawn.second,
                lawn.sun,
                lawn.spawned,
                level.spawns()
            ),
            format!("health: {}", some_of(zombies)),
            format!("actions: {}", some_of(actions.collect())),
        ];
        frame
    }

    fn draw(&self, lane: &Lane, top: usize, frame: &mut Frame) {
        let level = self.level;
        let place = |x: i32| (x.max(0) as usize * TILES_PER_CELL).div_ceil(CELL as usize);
        frame.set(0, top, HOUSE);
        frame.set(0, top + 1, HOUSE);
        for column in 0..level.columns {
            let middle = place(lane::position(column));
            let Some(plant) = lane.plant_at(column) else {
                frame.set(middle, top + 1, Tile::new(['.', ' '], Color::Grey, Color::Plain));
                continue;
            };
            frame.set(middle, top + 1, plant_tile(level, plant.kind));
            let full = level.plants[plant.kind].health;
            if plant.health < full {
                frame.set(middle + 1, top + 1, wound_tile(plant.health, full));
            }
        }
        for bullet in &lane.bullets {
            frame.set(place(bullet.x), top, BULLET);
        }
        for zombie in &lane.zombies {
            let here = lane.zombies.iter().filter(|other| place(other.x) == place(zombie.x));
            let alone = zombie_tile(level.zombies[zombie.kind].letter);
            frame.set(place(zombie.x), top, if here.count() > 1 { CROWD } else { alone });
        }
    }
}

/// A plant's initial, and the first letter that tells it from the others.
fn plant_tile(level: &Level, kind: usize) -> Tile {
    let row = &level.plants[kind];
    let others = level.plants.iter().filter(|other| other.name != row.name);
    let shared = others
        .map(|other| other.name.chars().zip(row.name.chars()).take_while(|(a, b)| a == b).count());
    let letter = |at: usize| row.name.chars().nth(at).unwrap_or(' ');
    let text = [letter(0).to_ascii_uppercase(), letter(shared.max().unwrap_or(0).max(1))];
    Tile::new(text, if row.is_producer() { Color::Yellow } else { Color::Green }, Color::Faint)
}

fn zombie_tile(letter: char) -> Tile {
    Tile::new(['<', letter], Color::Red, Color::Plain)
}

fn wound_tile(health: i32, full: i32) -> Tile {
    let percent = (100 * health / full).max(1);
    let text = [percent / 10, percent % 10].map(|digit| char::from(b'0' + digit as u8));
    Tile::new(text, Color::Orange, Color::Plain)
}

/// As many items as fit on a line.
fn some_of(items: Vec<String>) -> String {
    const SHOWN: usize = 3;
    match items.len() {
        0 => "none".into(),
        1..=SHOWN => items.join("; "),
        count => format!("{}; {} more", items[..SHOWN].join("; "), count - SHOWN),
    }
}
