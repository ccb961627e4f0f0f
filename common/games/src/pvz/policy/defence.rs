//! Which attacker a lane needs, and how long to let the last zombie live.

use super::super::lane::{Lane, bits, column_at};
use super::super::lawn::{Action, Lawn};
use super::super::level::{CELL, Level};
use super::{Policy, firepower, output};

/// The sun flows until the last zombie dies, so it pays to weaken it, dig up the attackers of its
/// lane, and plant a new one just in time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endgame {
    NotYet,
    Weakening(usize),
    Sparing(usize),
    Striking,
}

/// The firepower that a lane's zombies call for.
struct NeededFirepower {
    /// To save the front plant.
    front: f64,
    /// What that plant is worth.
    stake: f64,
    /// To save the house, and to end the level in time.
    house: f64,
}

impl Policy {
    /// Returns whether the lane is saving up for an attacker.
    pub(super) fn defend(&mut self, level: &Level, lawn: &mut Lawn, index: usize) -> bool {
        if self.spares(level, lawn, index) {
            return false;
        }
        for _ in 0..level.columns {
            let Some(action) = self.best_defence(level, lawn, index) else { break };
            if lawn.sun < level.cost(action.plant).into() {
                return true;
            }
            self.buy(level, lawn, action);
        }
        false
    }

    fn spares(&mut self, level: &Level, lawn: &mut Lawn, index: usize) -> bool {
        if ![Endgame::Weakening(index), Endgame::Sparing(index)].contains(&self.endgame) {
            return false;
        }
        let (weights, lane) = (&self.weights, &lawn.lanes[index]);
        let seconds = f64::from(level.deadline() - lawn.second);
        let health = lane.zombies.iter().map(|zombie| zombie.health).sum::<i32>();
        let health = f64::from(health - in_flight(lane));
        let is_near = (lane.zombies.iter())
            .any(|zombie| f64::from(zombie.x) <= weights.danger * f64::from(zombie.speed));
        if is_near || seconds <= weights.strike + weights.strike_growth * health / 100.0 {
            self.endgame = Endgame::Striking;
        } else if health > 0.0
            && health <= weights.spare * firepower(lane, u32::MAX)
            && seconds >= weights.spare_until
        {
            self.endgame = Endgame::Sparing(index);
            for column in bits(lane.attackers) {
                let plant = level.shovel();
                self.buy(level, lawn, Action { second: lawn.second, plant, lane: index, column });
            }
        }
        self.endgame == Endgame::Sparing(index)
    }

    fn needs(&self, level: &Level, lane: &Lane, seconds: f64) -> NeededFirepower {
        let weights = &self.weights;
        let mut needs = NeededFirepower { front: 0.0, stake: 0.0, house: 0.0 };
        // Earlier zombies stand in the way of bullets for the later ones.
        let mut health = -in_flight(lane);
        for zombie in &lane.zombies {
            health += zombie.health;
            let (health, pace) = (f64::from(health), 1.0 / f64::from(zombie.speed));
            let ahead = lane.planted & ((2 << column_at(zombie.x)) - 1);
            let meal: i32 = bits(ahead).map(|column| lane.plants[column].health).sum();
            let to_house = weights.walk * f64::from(zombie.x) * pace
                + weights.chew * f64::from(meal) / f64::from(zombie.bite.max(1));
            needs.house = needs.house.max(health / to_house.min(seconds - weights.margin).max(1.0));

            let Some(front) = ahead.checked_ilog2() else { continue };
            let distance = (zombie.x - CELL * (front as i32 + 1)).max(0);
            let need = health / (f64::from(distance) * pace + weights.slack);
            if need > needs.front {
                let cost = f64::from(level.cost(lane.plants[front as usize].kind));
                (needs.front, needs.stake) = (need, cost * (seconds / 60.0).min(1.0));
            }
        }
        needs
    }

    /// The attacker with the least price, if it is less than that of doing nothing.
    fn best_defence(&self, level: &Level, lawn: &Lawn, index: usize) -> Option<Action> {
        let (weights, lane) = (&self.weights, &lawn.lanes[index]);
        let nearest = column_at(lane.zombies.iter().map(|zombie| zombie.x).min()?);
        let seconds = f64::from(level.deadline() - lawn.second);
        let (needs, present) =
            (self.needs(level, lane, seconds), firepower(lane, (2 << nearest) - 1));
        if present >= needs.front.max(needs.house) {
            return None;
        }
        let target = weights.target + weights.target_forecast * self.forecast;
        let to_come = f64::from((level.last_spawn() - lawn.second).max(0)) / 100.0;
        let is_last_chance = self.endgame == Endgame::Striking || seconds < weights.margin + 3.0;
        let risk = |firepower: f64| {
            let short = (needs.house - firepower).max(0.0);
            weights.guard * needs.stake * (needs.front - firepower).max(0.0)
                + weights.alarm * short * (short + if is_last_chance { 100.0 } else { 0.0 })
                + weights.foresight * to_come * (target - firepower).max(0.0)
        };
        let dearness = 1.0 + weights.thrift / (1.0 + self.income);
        let (mut best, mut best_price) = (None, risk(present));
        for column in 0..nearest.max(1) {
            let kept = present - firepower(lane, 1 << column);
            let site = match lane.plant_at(column) {
                Some(_) => weights.uproot * output(level, lane, column) * seconds,
                None => weights.ground * seconds,
            } + weights.post_pull
                * (column as f64 - weights.post * level.columns as f64).abs();
            if site >= best_price {
                continue;
            }
            for (plant, kind) in level.plants.iter().enumerate() {
                if kind.is_producer() {
                    continue;
                }
                let cost = f64::from(kind.cost);
                let wait = (cost - lawn.sun as f64).max(0.0) / (self.income + 0.05);
                let price = site
                    + dearness * cost
                    + weights.delay * wait
                    + risk(kept + f64::from(kind.damage) / f64::from(kind.period));
                if price < best_price {
                    best_price = price;
                    best = Some(Action { second: lawn.second, plant, lane: index, column });
                }
            }
        }
        best
    }
}

fn in_flight(lane: &Lane) -> i32 {
    lane.bullets.iter().map(|bullet| bullet.damage).sum()
}
