//! Pictures of a battle: the creeps, the locks and the encircled tiles.

use std::time::Duration;

use archipel_core::episode::Cancel;
use archipel_core::scene::{Scene, Sprite};
use archipel_core::view::{Color, Frame, Replay, Tile};

use super::battle::Battle;
use super::creep::Creep;
use super::genome::Tactic;
use super::hunters::{Decisions, HUNTERS, Intent};
use super::map::{Ground, Map, Spot};
use super::scene;

/// Over all frames, which bounds the memory that a long battle takes.
const MAX_TILES: usize = 4_000_000;
/// The tiles shown around the ground that the battle crosses.
const MARGIN: i32 = 8;

const SWAMP: Tile = Tile::new(['.', ' '], Color::Green, Color::Plain);
const WALL: Tile = Tile::solid(['#', '#'], Color::Grey);
const ENCIRCLED: Tile = Tile::new(['x', 'x'], Color::Orange, Color::Faint);
const LOCKS: [Tile; HUNTERS] = [
    Tile::new(['a', ' '], Color::Cyan, Color::Faint),
    Tile::new(['b', ' '], Color::Purple, Color::Faint),
];

fn creep_tile(number: usize) -> Tile {
    match number {
        0 | 1 => Tile::new([['A', 'B'][number], '@'], Color::Plain, LOCKS[number].ink),
        _ => Tile::new(['E', (b'1' + (number - HUNTERS) as u8).into()], Color::Plain, Color::Red),
    }
}

/// The start of a tick, or the end of the battle.
struct Snapshot<'a> {
    creeps: Vec<Creep<'a>>,
    decisions: Decisions,
    status: String,
}

pub fn replay(battle: Battle, tactic: &Tactic) -> Replay {
    let mut snapshots = Vec::new();
    let end = battle.play(tactic, &Cancel::default(), |battle, decisions| {
        let status = format!("tick {}: {}", battle.ticks + 1, doing(decisions));
        snapshots.push(Snapshot {
            creeps: battle.arena.creeps.clone(),
            decisions: decisions.clone(),
            status,
        });
    });
    let (killed, enemies) = (end.kill_ticks.len(), end.sides().1.len());
    let status =
        format!("killed {killed} of {enemies} in {} ticks; score {:.2}", end.ticks, end.score());
    snapshots.push(Snapshot {
        creeps: end.arena.creeps.clone(),
        decisions: Decisions::default(),
        status,
    });

    let mut view = Viewport::around(end.arena.map, &snapshots);
    let stride = (snapshots.len() * view.ground.tiles.len()).div_ceil(MAX_TILES);
    let shown = snapshots.iter().enumerate();
    let shown =
        shown.filter(|(tick, _)| tick.is_multiple_of(stride) || tick + 1 == snapshots.len());
    let legend = [
        (creep_tile(0), "our creep A"),
        (creep_tile(1), "our creep B"),
        (creep_tile(2), "enemy"),
        (LOCKS[0], "A's lock"),
        (LOCKS[1], "B's lock"),
        (ENCIRCLED, "encircled"),
        (SWAMP, "swamp"),
        (WALL, "wall"),
    ];
    let frames = shown.map(|(_, snapshot)| view.frame(snapshot, tactic)).collect();
    Replay {
        frames,
        pace: Duration::from_millis(150),
        legend: legend.map(|(tile, meaning)| (tile, meaning.into())).into(),
        scene: view.scene,
    }
}

fn doing(decisions: &Decisions) -> String {
    let opening = decisions.opening.to_degrees();
    match decisions.intents {
        _ if !decisions.encircled.is_empty() => "encircled, closing in".into(),
        [Some(Intent::Lock(_)), _] => format!("opening the pincer, at {opening:.0}°"),
        [Some(_), Some(_)] => format!("closing in, at {opening:.0}°"),
        _ => "chasing alone".into(),
    }
}

/// The part of the map that is shown.
struct Viewport<'a> {
    map: &'a Map,
    corner: Spot,
    ground: Frame,
    scene: Scene,
}

impl<'a> Viewport<'a> {
    fn around(map: &'a Map, snapshots: &[Snapshot]) -> Self {
        let span = |along: fn(Spot) -> i32| {
            let all = snapshots
                .iter()
                .flat_map(|snapshot| &snapshot.creeps)
                .map(|creep| along(creep.spot));
            let (low, high) =
                all.fold((map.size, 0), |(low, high), at| (at.min(low), at.max(high)));
            (low - MARGIN).max(0)..(high + MARGIN + 1).min(map.size)
        };
        let (columns, rows) = (span(|spot| spot.x), span(|spot| spot.y));
        let mut ground = Frame::blank(columns.len(), rows.len());
        let row = |y| columns.clone().map(|x| map.ground(Spot { x, y })).collect();
        let terrain: Vec<Vec<Ground>> = rows.clone().map(row).collect();
        for (tile, kind) in ground.tiles.iter_mut().zip(terrain.iter().flatten()) {
            *tile = match kind {
                Ground::Plain => Tile::BLANK,
                Ground::Swamp => SWAMP,
                Ground::Wall => WALL,
            };
        }
        let corner = Spot { x: columns.start, y: rows.start };
        Self { map, corner, ground, scene: scene::new(&terrain) }
    }

    /// The column and row of an open spot that is in view.
    fn place(&self, spot: Spot) -> Option<(usize, usize)> {
        let (column, row) = ((spot.x - self.corner.x) as usize, (spot.y - self.corner.y) as usize);
        let is_in_view = column < self.ground.width && row < self.ground.height();
        (is_in_view && self.map.is_open(spot)).then_some((column, row))
    }

    /// Also adds the frame to the scene.
    fn frame(&mut self, snapshot: &Snapshot, tactic: &Tactic) -> Frame {
        let mut marks: Vec<(Spot, Option<Tile>, Vec<Sprite>)> = Vec::new();
        for (_, encircled) in &snapshot.decisions.encircled {
            let mark = |&spot| (spot, Some(ENCIRCLED), vec![scene::encircled()]);
            marks.extend(encircled.tiles.iter().map(mark));
        }
        for (number, intent) in snapshot.decisions.intents.iter().enumerate() {
            if let Some(Intent::Lock(lock)) = intent {
                let near = (1..=tactic.boundary + 1).flat_map(|range| lock.enemy.ring(range));
                let mark = |spot| (spot, Some(LOCKS[number]), vec![scene::lock(number)]);
                marks.extend(near.filter(|&spot| lock.is_on_bearing(spot)).map(mark));
            }
        }
        for (number, creep) in snapshot.creeps.iter().enumerate() {
            let tile = creep.is_alive().then(|| creep_tile(number));
            marks.push((creep.spot, tile, scene::creep(number, creep)));
        }

        let (mut frame, mut drawn) = (self.ground.clone(), Vec::new());
        for (spot, tile, sprites) in marks {
            let Some((column, row)) = self.place(spot) else { continue };
            tile.into_iter().for_each(|tile| frame.set(column, row, tile));
            drawn.extend(sprites.into_iter().map(|sprite| sprite.in_cell(column, row)));
        }
        self.scene.push_frame(drawn);
        let enemies = &snapshot.creeps[HUNTERS..];
        let target = enemies.iter().find(|enemy| enemy.is_alive()).unwrap_or(&enemies[0]);
        frame.focus = self.place(target.spot);
        let hits = snapshot.creeps.iter().enumerate().map(|(number, creep)| {
            let name: String = creep_tile(number).text.iter().filter(|&&c| c != '@').collect();
            let is_slowed = creep.is_alive() && creep.pace(Ground::Swamp) > 1;
            format!("{name} {}{}", creep.hits, if is_slowed { " (slow)" } else { "" })
        });
        let hits: Vec<String> = hits.collect();
        frame.caption = vec![snapshot.status.clone(), format!("hits: {}", hits.join(", "))];
        frame
    }
}
