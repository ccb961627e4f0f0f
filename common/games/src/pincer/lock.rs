//! The direction lock, and the bearings that open the pincer.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::genome::Tactic;
use super::map::{Ground, Map, Spot};
use super::path::{BLOCKED, PathFinder};

const PLAIN_COST: u8 = 2;

/// The direction from an enemy to a spot, in radians.
pub fn bearing(enemy: Spot, spot: Spot) -> f64 {
    libm::atan2((spot.y - enemy.y).into(), (spot.x - enemy.x).into())
}

/// The turn from the first bearing to the second, from -π to π.
pub fn opening([first, second]: [f64; 2]) -> f64 {
    libm::remainder(second - first, TAU)
}

/// Turns two bearings away from each other, but no further than to opposite sides: beyond that the
/// locks would cross behind the enemy.
pub fn turned_outward(bearings: [f64; 2], turn: f64) -> [f64; 2] {
    let opening = opening(bearings);
    let turn = turn.min((PI - opening.abs()) / 2.0).copysign(opening);
    [bearings[0] - turn, bearings[1] + turn]
}

/// The turn from the nearest row or column to a bearing. It matters since a diagonal step is as
/// quick as a straight one: an enemy slips out from between two creeps on a diagonal, but not from
/// between two on its row.
pub fn skew(bearing: f64) -> f64 {
    libm::remainder(bearing, FRAC_PI_2)
}

/// Keeps a creep on one bearing from an enemy.
#[derive(Clone, Copy, Debug)]
pub struct DirectionLock {
    pub enemy: Spot,
    /// The bearing as a vector of length 1.
    direction: (f64, f64),
}

impl DirectionLock {
    pub fn new(enemy: Spot, bearing: f64) -> Self {
        let (sine, cosine) = libm::sincos(bearing);
        Self { enemy, direction: (cosine, sine) }
    }

    /// How far a spot lies along the bearing, and how far beside it.
    fn offsets(&self, spot: Spot) -> (f64, f64) {
        let (x, y) = (f64::from(spot.x - self.enemy.x), f64::from(spot.y - self.enemy.y));
        let (right, down) = self.direction;
        (x * right + y * down, (x * down - y * right).abs())
    }

    pub fn is_on_bearing(&self, spot: Spot) -> bool {
        let (along, beside) = self.offsets(spot);
        along > 0.0 && beside <= 0.5
    }

    /// The open tile just outside the safe boundary that is nearest to the bearing.
    pub fn destination(&self, map: &Map, boundary: i32) -> Option<Spot> {
        let cosine = |spot: Spot| self.offsets(spot).0 / f64::from(spot.squared(self.enemy)).sqrt();
        let open = self.enemy.ring(boundary + 1).filter(|&spot| map.is_open(spot));
        let best = open.map(|spot| (cosine(spot), spot)).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, spot)| spot)
    }

    /// The cost matrix. Each of the `enemies` has a safe boundary, and only the locked one has a
    /// way in. The cost rises with every tile of depth, so that the cheapest way leads outward.
    pub fn cost(&self, map: &Map, tactic: &Tactic, enemies: &[Spot], spot: Spot) -> u8 {
        let ground = match map.ground(spot) {
            Ground::Plain => PLAIN_COST,
            Ground::Swamp => tactic.swamp_cost,
            Ground::Wall => return BLOCKED,
        };
        let mut depth = 0;
        for &enemy in enemies {
            let inside = tactic.boundary + 1 - spot.range(enemy);
            if spot == enemy {
                return BLOCKED;
            } else if inside > 0 && !(enemy == self.enemy && self.is_on_bearing(spot)) {
                depth += inside as u32;
            }
        }
        (u32::from(ground) + depth * tactic.boundary_cost).min(u32::from(BLOCKED) - 1) as u8
    }

    /// The next step: round the boundary from outside, and out of it from inside.
    pub fn step(
        &self,
        finder: &mut PathFinder,
        map: &Map,
        tactic: &Tactic,
        enemies: &[Spot],
        from: Spot,
    ) -> Option<Spot> {
        let destination = self.destination(map, tactic.boundary)?;
        finder
            .first_step(from, destination, PLAIN_COST, |spot| self.cost(map, tactic, enemies, spot))
    }
}
