//! Pictures of a battle: the creeps, the locks and the encircled tiles.

use std::time::Duration;

use archipel_core::episode::Cancel;
use archipel_core::view::{Color, Frame, Replay, Tile};

use super::battle::Battle;
use super::creep::Creep;
use super::genome::Tactic;
use super::hunters::{Decisions, HUNTERS, Intent};
use super::map::{Ground, Map, Spot};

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

    let view = Viewport::around(end.arena.map, &snapshots);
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
    Replay {
        frames: shown.map(|(_, snapshot)| view.frame(snapshot, tactic)).collect(),
        pace: Duration::from_millis(150),
        legend: legend.map(|(tile, meaning)| (tile, meaning.into())).into(),
        lattice: false,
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
        let spots = rows.clone().flat_map(|y| columns.clone().map(move |x| Spot { x, y }));
        for (tile, spot) in ground.tiles.iter_mut().zip(spots) {
            *tile = match map.ground(spot) {
                Ground::Plain => Tile::BLANK,
                Ground::Swamp => SWAMP,
                Ground::Wall => WALL,
            };
        }
        Self { map, corner: Spot { x: columns.start, y: rows.start }, ground }
    }

    /// The column and row of an open spot that is in view.
    fn place(&self, spot: Spot) -> Option<(usize, usize)> {
        let (column, row) = ((spot.x - self.corner.x) as usize, (spot.y - self.corner.y) as usize);
        let is_in_view = column < self.ground.width && row < self.ground.height();
        (is_in_view && self.map.is_open(spot)).then_some((column, row))
    }

    fn frame(&self, snapshot: &Snapshot, tactic: &Tactic) -> Frame {
        let mut marks = Vec::new();
        for (_, encircled) in &snapshot.decisions.encircled {
            marks.extend(encircled.tiles.iter().map(|&spot| (spot, ENCIRCLED)));
        }
        for (intent, tile) in snapshot.decisions.intents.iter().zip(LOCKS) {
            if let Some(Intent::Lock(lock)) = intent {
                let near = (1..=tactic.boundary + 1).flat_map(|range| lock.enemy.ring(range));
                marks
                    .extend(near.filter(|&spot| lock.is_on_bearing(spot)).map(|spot| (spot, tile)));
            }
        }
        let living = snapshot.creeps.iter().enumerate().filter(|(_, creep)| creep.is_alive());
        marks.extend(living.map(|(number, creep)| (creep.spot, creep_tile(number))));

        let mut frame = self.ground.clone();
        for (spot, tile) in marks {
            if let Some((column, row)) = self.place(spot) {
                frame.set(column, row, tile);
            }
        }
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
