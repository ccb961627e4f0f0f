//! The tiles to which an enemy can run without being hit, whatever the hunters do. Sets of tiles
//! are rows of bits, for speed: every retreat compares nine possible steps.

use super::creep::Creep;
use super::map::{Map, Spot};

/// How many ticks an enemy looks ahead.
const TICKS: usize = 14;
const SIDE: usize = 32;

/// Some of the tiles around the enemy. The first and the last row stay empty.
type Tiles = [u32; SIDE + 2];
const NONE: Tiles = [0; SIDE + 2];

pub struct SafeTiles {
    /// The spot of the first bit of the first row.
    corner: Spot,
    /// For each tick to come, the open tiles that no hunter can be next to by then.
    safe: [Tiles; TICKS],
}

impl SafeTiles {
    pub fn new(map: &Map, centre: Spot, hunters: &[Creep]) -> Self {
        let corner = centre + (-(SIDE as i32) / 2, -(SIDE as i32) / 2 - 1);
        let open: Tiles = std::array::from_fn(|row| map.open_run(corner + (0, row as i32)));
        let mut safe_tiles = Self { corner, safe: [open; TICKS] };
        for hunter in hunters {
            let (mut reached, mut wait) = (safe_tiles.only(hunter.spot), hunter.wait());
            let pace = hunter.pace(map.ground(hunter.spot));
            for safe in &mut safe_tiles.safe {
                if wait == Some(0) {
                    reached = spread(&reached, &open);
                }
                wait = wait.map(|wait| wait.checked_sub(1).unwrap_or(pace - 1));
                let struck = spread(&reached, &open);
                safe.iter_mut().zip(struck).for_each(|(safe, struck)| *safe &= !struck);
            }
        }
        safe_tiles
    }

    /// After a step to this spot: the ticks for which it can stay unhit, and on how many tiles it
    /// can be in the last of them.
    pub fn room_from(&self, spot: Spot) -> (usize, u32) {
        let mut room = self.only(spot);
        if room.iter().zip(self.safe[0]).all(|(room, safe)| room & safe == 0) {
            return (0, 0);
        }
        let mut ticks = 1;
        for safe in &self.safe[1..] {
            let next = spread(&room, safe);
            if next.iter().fold(0, |any, row| any | row) == 0 {
                break;
            }
            (room, ticks) = (next, ticks + 1);
        }
        (ticks, room.iter().map(|row| row.count_ones()).sum())
    }

    /// The set of just this spot, or an empty one if it lies outside the square.
    fn only(&self, spot: Spot) -> Tiles {
        let (column, row) = ((spot.x - self.corner.x) as usize, (spot.y - self.corner.y) as usize);
        let mut tiles = NONE;
        if column < SIDE && (1..=SIDE).contains(&row) {
            tiles[row] = 1 << column;
        }
        tiles
    }
}

/// The `allowed` tiles within one step of `tiles`.
fn spread(tiles: &Tiles, allowed: &Tiles) -> Tiles {
    let mut wider = NONE;
    for row in 1..=SIDE {
        let near = tiles[row - 1] | tiles[row] | tiles[row + 1];
        wider[row] = (near | near << 1 | near >> 1) & allowed[row];
    }
    wider
}
