//! One episode: the creeps take their places, and fight until it is decided.

use std::f64::consts::TAU;
use std::ops::Range;

use archipel_core::episode::Cancel;
use archipel_core::random::Stream;

use super::Rules;
use super::arena::{Action, Arena, RANGE};
use super::creep::{Creep, Part};
use super::genome::Tactic;
use super::hunters::{Decisions, HUNTERS, Hunters};
use super::map::{Map, Spot};
use super::path::PathFinder;

pub struct Battle<'a> {
    /// Our creeps come first.
    pub arena: Arena<'a>,
    pub ticks: u32,
    /// The first tick in which one of our creeps hit an enemy from the next tile.
    pub contact_tick: Option<u32>,
    pub kill_ticks: Vec<u32>,
    pub damage_taken: u32,
    rules: &'a Rules,
}

impl<'a> Battle<'a> {
    /// The enemies start together near the middle, and our creeps a fifth of the map away.
    pub fn deploy(rules: &'a Rules, map: &'a Map, stream: &mut Stream) -> Self {
        let size = f64::from(map.size);
        let [x, y] = [(); 2].map(|()| (size * stream.between(0.35, 0.65)) as i32);
        let (down, right) = libm::sincos(stream.between(0.0, TAU));
        let theirs = Spot { x, y };
        let ours = theirs + ((right * size / 5.0) as i32, (down * size / 5.0) as i32);
        let mut creeps: Vec<Creep> = Vec::new();
        for number in 0..HUNTERS + rules.enemies {
            let (body, camp) =
                if number < HUNTERS { (&rules.body, ours) } else { (&rules.enemy_body, theirs) };
            let is_free =
                |&spot: &Spot| map.is_open(spot) && creeps.iter().all(|creep| creep.spot != spot);
            let spot = (1..map.size).flat_map(|range| camp.ring(range)).find(is_free);
            creeps.push(Creep::new(body, spot.expect("most of a map is open")));
        }
        Self::new(rules, Arena { map, creeps })
    }

    pub fn new(rules: &'a Rules, arena: Arena<'a>) -> Self {
        Self { arena, ticks: 0, contact_tick: None, kill_ticks: Vec::new(), damage_taken: 0, rules }
    }

    /// Plays to the end. `watch` sees the start of each tick, with our decisions for it.
    pub fn play(
        mut self,
        tactic: &Tactic,
        cancel: &Cancel,
        mut watch: impl FnMut(&Self, &Decisions),
    ) -> Self {
        let map = self.arena.map;
        let (mut hunters, mut finder) = (Hunters::new(tactic, map), PathFinder::new(map));
        while !self.is_over() && !cancel.is_set() {
            let (ours, enemies) = self.sides();
            let decisions = hunters.decide(ours, enemies);
            watch(&self, &decisions);
            let our_steps = hunters.steps(&decisions, ours, enemies, &mut finder);
            let their_steps = self.rules.enemy.steps(map, enemies, ours, &mut finder);
            let steps = our_steps.into_iter().chain(their_steps).enumerate();
            let actions: Vec<Action> =
                steps.map(|(number, step)| self.action(number, step)).collect();
            let damage = self.arena.tick(&actions);

            self.ticks += 1;
            self.damage_taken += damage[..HUNTERS].iter().sum::<u32>();
            if actions[..HUNTERS].iter().any(|action| action.attack.is_some()) {
                self.contact_tick.get_or_insert(self.ticks);
            }
            let dead = self.sides().1.iter().filter(|enemy| !enemy.is_alive()).count();
            self.kill_ticks.resize(dead, self.ticks);
        }
        self
    }

    /// Our creeps, and the enemies.
    pub fn sides(&self) -> (&[Creep<'a>; HUNTERS], &[Creep<'a>]) {
        self.arena.creeps.split_first_chunk().expect("our creeps are always listed")
    }

    pub fn is_won(&self) -> bool {
        self.kill_ticks.len() == self.rules.enemies
    }

    fn is_over(&self) -> bool {
        self.is_won()
            || self.ticks == self.rules.ticks
            || !self.sides().0.iter().any(Creep::is_alive)
    }

    /// Both sides fight alike: they hit the nearest foe, or the weakest of those, and heal
    /// themselves, or a friend where that costs no attack.
    fn action(&self, number: usize, step: Option<Spot>) -> Action {
        let (creeps, creep) = (&self.arena.creeps, &self.arena.creeps[number]);
        let (mut friends, mut foes) = (0..HUNTERS, HUNTERS..creeps.len());
        if number >= HUNTERS {
            std::mem::swap(&mut friends, &mut foes);
        }
        let nearest = |side: &Range<usize>, part, range, is_hurt: bool| {
            let ranked = side.clone().filter_map(|other| {
                let Creep { spot, hits, body, .. } = creeps[other];
                let is_fit = hits > 0 && (!is_hurt || hits < body.hits());
                is_fit.then(|| (creep.spot.range(spot), hits, other))
            });
            let (away, _, other) = ranked.min()?;
            (away <= range && creep.working(part) > 0).then_some(other)
        };
        let attack = nearest(&foes, Part::Attack, 1, false);
        let shoot = nearest(&foes, Part::RangedAttack, RANGE, false);
        let heal = nearest(&friends, Part::Heal, if shoot.is_some() { 1 } else { RANGE }, true);
        Action { step, attack, shoot, heal: heal.filter(|_| attack.is_none()) }
    }

    /// 100 for each kill, up to 10 for how early they came, and up to 1 for the hits kept.
    pub fn score(&self) -> f64 {
        let spare: u32 = self.kill_ticks.iter().map(|tick| self.rules.ticks - tick).sum();
        let speed = f64::from(spare) / f64::from(self.rules.ticks) / self.rules.enemies as f64;
        let hits: u32 = self.sides().0.iter().map(|creep| creep.hits).sum();
        let kept = f64::from(hits) / f64::from(self.rules.body.hits()) / HUNTERS as f64;
        100.0 * self.kill_ticks.len() as f64 + 10.0 * speed + kept
    }
}
