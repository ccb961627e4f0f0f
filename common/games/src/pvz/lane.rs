//! The fight in one lane. Lanes share nothing but the sun.

use super::level::{CELL, MAX_COLUMNS, PlantKind, ZombieKind};
use super::producers::Producers;

/// Units that a bullet flies in a second.
const BULLET_SPEED: i32 = 48;

#[derive(Clone, Copy, Debug, Default)]
pub struct Plant {
    pub kind: usize,
    pub health: i32,
    /// The damage of a bullet at the present health.
    pub damage: i32,
    pub period: i32,
    /// The first second at which it may fire, so that no cooldown needs counting down.
    pub ready: i32,
}

#[derive(Clone, Copy, Debug)]
pub struct Zombie {
    pub kind: usize,
    pub x: i32,
    pub health: i32,
    pub speed: i32,
    pub bite: i32,
    /// Where it will reach a plant, or 0. It changes only when the lane's plants do.
    halt: i32,
}

#[derive(Clone, Copy, Debug)]
pub struct Bullet {
    pub origin: i32,
    pub x: i32,
    pub damage: i32,
}

impl Bullet {
    /// The leftmost zombie in its path so far, and the earliest spawned of those.
    #[inline(always)]
    fn target(&self, zombies: &[Zombie]) -> Option<usize> {
        let is_in_path = |zombie: &Zombie| zombie.x <= self.x && zombie.x >= self.origin;
        match zombies {
            [] => None,
            [only] => is_in_path(only).then_some(0),
            _ => (0..zombies.len())
                .filter(|&at| is_in_path(&zombies[at]))
                .min_by_key(|&at| zombies[at].x),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// The number of its leftmost cell on the lawn.
    first_cell: usize,
    /// A bit for each column with a plant.
    pub planted: u32,
    /// A bit for each column with an attacker.
    pub attackers: u32,
    /// Meaningful only in planted columns.
    pub plants: [Plant; MAX_COLUMNS],
    /// The living, in spawn order.
    pub zombies: Vec<Zombie>,
    /// Oldest first.
    pub bullets: Vec<Bullet>,
}

/// Where a plant stands.
#[inline]
pub fn position(column: usize) -> i32 {
    CELL * column as i32 + CELL / 2
}

/// The column of a zombie that is not yet in the house.
#[inline]
pub fn column_at(x: i32) -> usize {
    ((x - 1) as u32 / CELL as u32) as usize
}

/// The places of a mask's set bits, lowest first.
#[inline]
pub fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

#[inline]
fn halt(planted: u32, x: i32) -> i32 {
    let column = column_at(x);
    if planted >> column & 1 == 1 && x >= position(column) {
        return x;
    }
    let ahead = planted & ((1 << column) - 1);
    CELL * (u32::BITS - ahead.leading_zeros()) as i32
}

impl Lane {
    pub fn reset(&mut self, first_cell: usize) {
        (self.first_cell, self.planted, self.attackers) = (first_cell, 0, 0);
        self.zombies.clear();
        self.bullets.clear();
    }

    pub fn plant_at(&self, column: usize) -> Option<&Plant> {
        (self.planted >> column & 1 == 1).then(|| &self.plants[column])
    }

    pub fn plant(&mut self, column: usize, kind: usize, row: &PlantKind, sun: &mut Producers) {
        let PlantKind { health, damage, period, .. } = *row;
        self.plants[column] = Plant { kind, health, damage, period, ready: 0 };
        if row.is_producer() {
            self.attackers &= !(1 << column);
            sun.start(self.first_cell + column, health, period * health);
        } else {
            self.attackers |= 1 << column;
            sun.set_health(self.first_cell + column, 0);
        }
        self.set_planted(self.planted | 1 << column);
    }

    pub fn clear(&mut self, column: usize, sun: &mut Producers) {
        self.attackers &= !(1 << column);
        sun.set_health(self.first_cell + column, 0);
        self.set_planted(self.planted & !(1 << column));
    }

    fn set_planted(&mut self, planted: u32) {
        self.planted = planted;
        for zombie in &mut self.zombies {
            zombie.halt = halt(planted, zombie.x);
        }
    }

    #[inline]
    pub fn spawn(&mut self, kind: usize, row: &ZombieKind, x: i32) {
        let ZombieKind { health, speed, bite, .. } = *row;
        self.zombies.push(Zombie { kind, x, health, speed, bite, halt: halt(self.planted, x) });
    }

    /// Bullets fly and hit, and are gone at `end`.
    #[inline]
    pub fn fly(&mut self, end: i32) {
        let zombies = &mut self.zombies;
        let (bullets, mut kept) = (self.bullets.as_mut_slice(), 0);
        for index in 0..bullets.len() {
            let bullet = Bullet { x: bullets[index].x + BULLET_SPEED, ..bullets[index] };
            if let Some(target) = bullet.target(zombies) {
                let zombie = &mut zombies[target];
                zombie.health -= bullet.damage;
                if zombie.health <= 0 {
                    zombies.remove(target);
                }
            } else if bullet.x < end {
                bullets[kept] = bullet;
                kept += 1;
            }
        }
        self.bullets.truncate(kept);
    }

    /// Zombies bite the plants that they reach.
    #[inline]
    pub fn bite(&mut self, kinds: &[PlantKind], sun: &mut Producers) {
        for index in 0..self.zombies.len() {
            let Zombie { x, halt, bite, .. } = self.zombies[index];
            if x == halt {
                self.hurt(column_at(x), bite, kinds, sun);
            }
        }
    }

    #[inline]
    pub fn hurt(&mut self, column: usize, bite: i32, kinds: &[PlantKind], sun: &mut Producers) {
        let plant = &mut self.plants[column];
        plant.health -= bite;
        let row = &kinds[plant.kind];
        if plant.health <= 0 {
            self.clear(column, sun);
        } else if row.is_producer() {
            sun.set_health(self.first_cell + column, plant.health);
        } else {
            plant.damage = row.damage * plant.health / row.health;
        }
    }

    /// Zombies move, then attackers fire. Returns whether a zombie is in the house.
    #[inline]
    pub fn advance(&mut self, second: i32) -> bool {
        let (mut leftmost, mut rightmost) = (i32::MAX, 0);
        let mut walk = |zombie: &mut Zombie| {
            zombie.x = (zombie.x - zombie.speed).max(zombie.halt);
            (leftmost, rightmost) = (leftmost.min(zombie.x), rightmost.max(zombie.x));
        };
        match self.zombies.as_mut_slice() {
            [] => return false,
            [only] => walk(only),
            several => several.iter_mut().for_each(walk),
        }
        for column in bits(self.attackers) {
            let (plant, origin) = (&mut self.plants[column % MAX_COLUMNS], position(column));
            if plant.ready <= second && origin <= rightmost {
                plant.ready = second + plant.period;
                self.bullets.push(Bullet { origin, x: origin, damage: plant.damage });
            }
        }
        leftmost <= 0
    }
}
