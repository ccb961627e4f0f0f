//! A lawn as a short list of numbers, equal for lawns that will play alike.

use super::lane::Bullet;
use super::lawn::Lawn;
use super::level::Level;

const EMPTY: i32 = -1;

impl Lawn {
    /// Leaves out the second and the sun. A level's limits keep every number within 16 bits.
    pub fn pack(&self, level: &Level, packed: &mut Vec<i16>) {
        packed.clear();
        let mut put = |numbers: &[i32]| packed.extend(numbers.iter().map(|&number| number as i16));
        put(&[self.spawned as i32]);
        for (index, lane) in self.lanes[..level.lanes].iter().enumerate() {
            for column in 0..level.columns {
                let Some(plant) = lane.plant_at(column) else {
                    put(&[EMPTY]);
                    continue;
                };
                let phase = if level.plants[plant.kind].is_producer() {
                    self.producers.progress(index * level.columns + column)
                } else {
                    (plant.ready - self.second).max(0)
                };
                put(&[plant.kind as i32, plant.health, phase]);
            }
            put(&[lane.zombies.len() as i32, lane.bullets.len() as i32]);
            for zombie in &lane.zombies {
                put(&[zombie.kind as i32, zombie.x, zombie.health]);
            }
            for bullet in &lane.bullets {
                put(&[bullet.origin, bullet.x, bullet.damage]);
            }
        }
    }

    pub fn unpack(&mut self, level: &Level, packed: &[i16], second: i32, sun: i64) {
        let mut numbers = packed.iter();
        let mut take = || numbers.next().map_or(0, |&number| i32::from(number));
        self.reset(level);
        (self.second, self.sun, self.spawned) = (second, sun, take() as usize);
        for (index, lane) in self.lanes[..level.lanes].iter_mut().enumerate() {
            for column in 0..level.columns {
                let Ok(kind) = usize::try_from(take()) else { continue };
                let (row, health, phase) = (&level.plants[kind], take(), take());
                lane.plant(column, kind, row, &mut self.producers);
                lane.hurt(column, row.health - health, &level.plants, &mut self.producers);
                if row.is_producer() {
                    self.producers.set_progress(index * level.columns + column, phase);
                } else {
                    lane.plants[column].ready = second + phase;
                }
            }
            let (zombies, bullets) = (take(), take());
            for at in 0..zombies as usize {
                let kind = take() as usize;
                lane.spawn(kind, &level.zombies[kind], take());
                lane.zombies[at].health = take();
            }
            for _ in 0..bullets {
                lane.bullets.push(Bullet { origin: take(), x: take(), damage: take() });
            }
            self.busy |= u32::from(zombies + bullets > 0) << index;
        }
    }
}
