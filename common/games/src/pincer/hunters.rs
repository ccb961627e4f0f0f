//! Where our two creeps go: they open the pincer until it is time to close in.

use super::creep::Creep;
use super::encircle::{Encircled, Encirclement};
use super::genome::Tactic;
use super::lock::{self, DirectionLock};
use super::map::{Map, Spot};
use super::path::PathFinder;

pub const HUNTERS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub enum Intent {
    Lock(DirectionLock),
    /// Take the quickest way to the enemy on this spot.
    CloseIn(Spot),
}

/// One tick's decisions.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    /// `None` for the dead.
    pub intents: [Option<Intent>; HUNTERS],
    pub encircled: Vec<(Spot, Encircled)>,
    /// The angle at the target between our two creeps, in radians.
    pub opening: f64,
}

pub struct Hunters<'a> {
    pub tactic: &'a Tactic,
    map: &'a Map,
    encirclement: Encirclement<'a>,
    is_closing: bool,
}

impl<'a> Hunters<'a> {
    pub fn new(tactic: &'a Tactic, map: &'a Map) -> Self {
        Self { tactic, map, encirclement: Encirclement::new(map), is_closing: false }
    }

    pub fn decide(&mut self, ours: &[Creep; HUNTERS], enemies: &[Creep]) -> Decisions {
        let (tactic, mut decisions) = (self.tactic, Decisions::default());
        let living = || ours.iter().filter(|creep| creep.is_alive());
        let mut enemies: Vec<&Creep> = enemies.iter().filter(|enemy| enemy.is_alive()).collect();
        enemies
            .sort_by_key(|enemy| living().map(|creep| creep.spot.range(enemy.spot)).sum::<i32>());
        let Some(target) = enemies.first().map(|enemy| enemy.spot) else { return decisions };
        for enemy in enemies {
            let encircled = self.encirclement.test(ours, enemy, tactic.horizon);
            decisions.encircled.extend(encircled.map(|encircled| (enemy.spot, encircled)));
        }

        let bearings = ours.map(|creep| lock::bearing(target, creep.spot));
        decisions.opening = lock::opening(bearings).abs();
        let is_between = match self.is_closing {
            true => decisions.opening >= tactic.close_angle - tactic.close_slack,
            false => {
                let is_square = |&bearing| lock::skew(bearing).abs() <= tactic.close_skew + 1e-9;
                decisions.opening >= tactic.close_angle && bearings.iter().all(is_square)
            }
        };
        self.is_closing =
            is_between || !decisions.encircled.is_empty() || living().count() < HUNTERS;

        let middle = bearings[0] + lock::opening(bearings) / 2.0;
        let squaring = tactic.squaring * lock::skew(middle);
        let bearings =
            lock::turned_outward(bearings, tactic.turn).map(|bearing| bearing - squaring);
        for number in (0..HUNTERS).filter(|&number| ours[number].is_alive()) {
            let named =
                decisions.encircled.iter().find(|(_, found)| found.committed >> number & 1 == 1);
            decisions.intents[number] = Some(match named.or(decisions.encircled.first()) {
                Some(&(enemy, _)) => Intent::CloseIn(enemy),
                None if self.is_closing => Intent::CloseIn(target),
                None => Intent::Lock(DirectionLock::new(target, bearings[number])),
            });
        }
        decisions
    }

    /// The step that each creep takes to carry out the decisions.
    pub fn steps(
        &self,
        decisions: &Decisions,
        ours: &[Creep; HUNTERS],
        enemies: &[Creep],
        finder: &mut PathFinder,
    ) -> [Option<Spot>; HUNTERS] {
        let enemies: Vec<Spot> =
            enemies.iter().filter(|enemy| enemy.is_alive()).map(|enemy| enemy.spot).collect();
        let mut taken = enemies.clone();
        let resting = ours.iter().filter(|creep| creep.is_alive() && !creep.can_move());
        taken.extend(resting.map(|creep| creep.spot));
        std::array::from_fn(|number| {
            let creep = &ours[number];
            let step = match decisions.intents[number].filter(|_| creep.can_move())? {
                Intent::Lock(lock) => {
                    lock.step(finder, self.map, self.tactic, &enemies, creep.spot)
                }
                Intent::CloseIn(enemy) => finder.quickest(creep, enemy, &taken),
            };
            // Next to its target, a creep moves only if the target makes room.
            taken.push(step.filter(|step| !enemies.contains(step)).unwrap_or(creep.spot));
            step
        })
    }
}
