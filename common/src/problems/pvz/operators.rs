//! Sampling, mutation and crossover of schedules. They know the level's tables, but play nothing:
//! every simulation of a search is counted as an evaluation.

use super::lawn::Action;
use super::level::{GRACE, Level};
use super::schedule::{self, Timing};
use crate::random::Stream;

/// A schedule being changed.
pub struct Draft<'a> {
    level: &'a Level,
    timing: Timing,
    stream: &'a mut Stream,
    actions: Vec<Action>,
}

type Move = fn(&mut Draft, usize);

/// Each change to the action at an index, with its weight.
const MOVES: [(usize, Move); 13] = [
    (10, |draft, at| draft.remove(at)),
    (10, |draft, at| draft.insert(at)),
    (12, |draft, at| draft.change_plant(at)),
    (18, |draft, at| draft.reorder(at)),
    (6, |draft, at| draft.relocate(at)),
    (14, |draft, at| draft.swap_cells(at)),
    (6, |draft, at| draft.retime(at)),
    (3, |draft, _| draft.add_finish()),
    (5, |draft, at| draft.swap_plants(at)),
    (5, |draft, at| draft.upgrade(at)),
    (4, |draft, at| draft.skip_ahead(at)),
    (4, |draft, at| draft.slide_cell(at)),
    (3, |draft, at| draft.swap_targets(at)),
];

impl<'a> Draft<'a> {
    pub fn new(level: &'a Level, timing: Timing, genes: &[f64], stream: &'a mut Stream) -> Self {
        let records = schedule::records(genes);
        let mut actions = Vec::with_capacity(records.len() + 4);
        actions.extend(records.iter().map(schedule::action));
        Self { level, timing, stream, actions }
    }

    /// Replaces `genes` with a genome of the space.
    pub fn finish(mut self, genes: &mut Vec<f64>) {
        self.actions.truncate(schedule::max_actions(self.level));
        if self.timing == Timing::Exact {
            self.actions.sort_by_key(|action| action.second);
        }
        genes.clear();
        genes.reserve(1 + 4 * self.actions.len());
        genes.push(self.actions.len() as f64);
        let deadline = self.level.deadline();
        for action in self.actions {
            let second = action.second.clamp(0, deadline);
            genes.extend_from_slice(&schedule::record(Action { second, ..action }));
        }
    }

    /// A random schedule of a sensible shape: each lane gets a cheap attacker in the order of the
    /// attacks, and later another, with producers in between that grow dearer.
    pub fn sample(&mut self) {
        let Level { lanes, columns, .. } = *self.level;
        let mut order: Vec<usize> = (0..lanes).collect();
        order.sort_by_key(|&lane| {
            self.level.known.iter().position(|spawn| spawn.lane == lane).unwrap_or(usize::MAX)
        });
        let mut free: Vec<usize> = (0..lanes * columns).collect();
        self.stream.shuffle(&mut free);
        // Cells near the house are the safest, so they tend to be taken first.
        free.sort_by_cached_key(|cell| cell % columns + self.stream.below(3));
        for draws in [12, 1, 1] {
            for &lane in &order {
                let producers = self.stream.below(3);
                for is_producer in std::iter::repeat_n(true, producers).chain([false]) {
                    let place = free.iter().position(|cell| is_producer || cell / columns == lane);
                    let Some(cell) = place.map(|place| free.remove(place)) else { continue };
                    let level = self.level;
                    let plants = (0..draws).map(|_| self.plant_that(is_producer));
                    let plant = plants.min_by_key(|&plant| level.cost(plant)).unwrap_or(0);
                    let (lane, column) = (cell / columns, cell % columns);
                    self.actions.push(Action { second: 0, plant, lane, column });
                }
            }
        }
        if self.timing == Timing::Exact {
            self.time_by_income();
        }
    }

    /// Sets each second to when the action could be paid if no plant were ever bitten.
    fn time_by_income(&mut self) {
        let (mut second, mut sun, mut income) = (0.0, f64::from(self.level.sun), 1e-9);
        for action in &mut self.actions {
            let kind = &self.level.plants[action.plant];
            let lack = (f64::from(kind.cost) - sun).max(0.0);
            second += lack / income;
            sun += lack - f64::from(kind.cost);
            income += if kind.is_producer() { 1.0 / f64::from(kind.period) } else { 0.0 };
            action.second = (1.3 * second) as i32;
        }
    }

    /// One move or a few: more, the greater the strength.
    pub fn mutate(&mut self, strength: f64) {
        const TOTAL: usize = 100;
        let mut at = self.stream.below(self.actions.len());
        loop {
            if self.actions.is_empty() {
                self.insert(0);
            } else {
                let mut ticket = self.stream.below(TOTAL);
                for (weight, change) in MOVES {
                    if ticket < weight {
                        change(self, at);
                        break;
                    }
                    ticket -= weight;
                }
            }
            if !self.stream.chance(0.3 + 0.4 * strength) {
                return;
            }
            at = self.related(at);
        }
    }

    /// Takes from `father` either some whole lanes, or everything after a point in the list.
    pub fn cross(&mut self, father: &[f64]) {
        let theirs = schedule::records(father).iter().map(schedule::action);
        if self.level.lanes > 1 && self.stream.chance(0.5) {
            let lanes = 1 + self.stream.below((1 << self.level.lanes) - 2);
            let is_theirs = |action: &Action| lanes >> action.lane & 1 == 1;
            self.actions.retain(|action| !is_theirs(action));
            for (at, action) in theirs.enumerate().filter(|(_, action)| is_theirs(action)) {
                self.actions.insert(at.min(self.actions.len()), action);
            }
        } else {
            let cut = self.stream.below(self.actions.len().min(theirs.len()) + 1);
            self.actions.truncate(cut);
            self.actions.extend(theirs.skip(cut));
        }
    }

    /// Where a further move may make up for the one at `at`: most likely in the same lane.
    fn related(&mut self, at: usize) -> usize {
        let lane = self.actions.get(at).map(|action| action.lane);
        let mut other = 0;
        for _ in 0..2 * self.level.lanes {
            other = self.stream.below(self.actions.len());
            if self.actions.get(other).map(|action| action.lane) == lane {
                break;
            }
        }
        other
    }

    fn plant_that(&mut self, is_producer: bool) -> usize {
        let plants = &self.level.plants;
        let mut suited = (0..plants.len()).filter(|&at| plants[at].is_producer() == is_producer);
        let pick = self.stream.below(suited.clone().count());
        suited.nth(pick).unwrap_or_else(|| self.stream.below(plants.len()))
    }

    /// Mostly a plant that does the same job.
    fn plant_like(&mut self, plant: usize) -> usize {
        match self.level.plants.get(plant) {
            Some(kind) if self.stream.chance(0.8) => self.plant_that(kind.is_producer()),
            _ => self.stream.below(self.level.plants.len()),
        }
    }

    /// A step of either sign, small ones being the likeliest, up to about `reach`.
    fn step(&mut self, reach: usize) -> i32 {
        let scale = 1 << self.stream.below(reach.max(1).ilog2() as usize + 2);
        let size = 1 + self.stream.below(scale) as i32;
        if self.stream.chance(0.5) { size } else { -size }
    }

    fn near(&mut self, at: usize) -> usize {
        let step = self.step(self.actions.len() / 2);
        at.saturating_add_signed(step as isize).min(self.actions.len() - 1)
    }

    /// A cell, and most likely one that the first `before` actions leave alone.
    fn open_cell(&mut self, before: usize) -> (usize, usize) {
        let mut cell = (0, 0);
        for _ in 0..4 {
            cell = (self.stream.below(self.level.lanes), self.stream.below(self.level.columns));
            if self.actions[..before].iter().all(|action| action.cell() != cell) {
                break;
            }
        }
        cell
    }

    /// Puts an action into the list, to happen at about the time of its neighbours.
    fn place(&mut self, at: usize, action: Action) {
        let second = match self.timing {
            Timing::Earliest => 0,
            Timing::Exact => {
                let from = at.checked_sub(1).map_or(0, |before| self.actions[before].second);
                let to = self.actions.get(at).map_or(from + GRACE, |next| next.second);
                from + self.stream.below((to - from).max(0) as usize + 1) as i32
            }
        };
        self.actions.insert(at, Action { second, ..action });
    }

    fn remove(&mut self, at: usize) {
        self.actions.remove(at);
    }

    fn insert(&mut self, at: usize) {
        let at = (at + self.stream.below(2)).min(self.actions.len());
        let (lane, column) = self.open_cell(at);
        let is_producer = self.stream.chance(0.7);
        let plant = self.plant_that(is_producer);
        self.place(at, Action { second: 0, plant, lane, column });
    }

    /// Plants the same cell once more, earlier or later.
    fn upgrade(&mut self, at: usize) {
        let action = self.actions[at];
        let (plant, at) =
            (self.plant_like(action.plant), self.stream.below(self.actions.len() + 1));
        self.place(at, Action { plant, ..action });
    }

    /// Plants at once what the cell would get next.
    fn skip_ahead(&mut self, at: usize) {
        let cell = self.actions[at].cell();
        match (at + 1..self.actions.len()).find(|&later| self.actions[later].cell() == cell) {
            Some(later) => self.actions[at].plant = self.actions.remove(later).plant,
            None => self.reorder(at),
        }
    }

    fn change_plant(&mut self, at: usize) {
        let old = self.actions[at].plant;
        let new = (0..4).map(|_| self.plant_like(old)).find(|&new| new != old);
        self.actions[at].plant = new.unwrap_or(old);
    }

    fn swap_plants(&mut self, at: usize) {
        let other = self.near(at);
        (self.actions[at].plant, self.actions[other].plant) =
            (self.actions[other].plant, self.actions[at].plant);
    }

    fn swap_targets(&mut self, at: usize) {
        let other = self.near(at);
        let (a, b) = (self.actions[at], self.actions[other]);
        self.actions[at] = Action { lane: b.lane, column: b.column, ..a };
        self.actions[other] = Action { lane: a.lane, column: a.column, ..b };
    }

    fn reorder(&mut self, at: usize) {
        let to = self.near(at);
        let action = self.actions.remove(at);
        self.place(to, action);
    }

    fn relocate(&mut self, at: usize) {
        (self.actions[at].lane, self.actions[at].column) = self.open_cell(at);
    }

    /// Two cells trade all their actions, which leaves the budget as it was.
    fn swap_cells(&mut self, at: usize) {
        let one = self.actions[at].cell();
        let lane =
            if self.stream.chance(0.6) { one.0 } else { self.stream.below(self.level.lanes) };
        let other = (lane, self.stream.below(self.level.columns));
        for action in &mut self.actions {
            if action.cell() == one {
                (action.lane, action.column) = other;
            } else if action.cell() == other {
                (action.lane, action.column) = one;
            }
        }
    }

    /// Moves a cell along its lane, and those in between make room.
    fn slide_cell(&mut self, at: usize) {
        let ((lane, from), to) = (self.actions[at].cell(), self.stream.below(self.level.columns));
        for action in self.actions.iter_mut().filter(|action| action.lane == lane) {
            action.column = match action.column {
                column if column == from => to,
                column if (from..=to).contains(&column) => column - 1,
                column if (to..=from).contains(&column) => column + 1,
                column => column,
            };
        }
    }

    fn retime(&mut self, at: usize) {
        let step = self.step(8);
        if self.timing == Timing::Exact {
            let count = if self.stream.chance(0.3) { usize::MAX } else { 1 };
            for action in self.actions[at..].iter_mut().take(count) {
                action.second = action.second.saturating_add(step);
            }
        } else if self.actions[at].second > 0 {
            let second = &mut self.actions[at].second;
            *second = if self.stream.chance(0.2) { 0 } else { second.saturating_add(step) };
        } else if let Some(last) =
            self.actions.last_mut().filter(|last| last.second > 0 && self.stream.chance(0.5))
        {
            last.second = last.second.saturating_add(step);
        } else {
            let share = (at + 1) as f64 / self.actions.len() as f64;
            let latest = share * f64::from(self.level.deadline());
            self.actions[at].second = self.stream.between(0.0, latest) as i32;
        }
    }

    /// Changes an attacker near the end. The sun flows for as long as the last zombie lives.
    fn add_finish(&mut self) {
        let level = self.level;
        let is_attacker =
            |plant: usize| level.plants.get(plant).is_some_and(|kind| kind.damage > 0);
        let mut action = self.actions[0];
        for _ in 0..self.actions.len() {
            action = self.actions[self.stream.below(self.actions.len())];
            if is_attacker(action.plant) {
                break;
            }
        }
        let second = level.deadline() - self.stream.below(2 * GRACE as usize) as i32;
        let plant = if self.stream.chance(0.4) { level.shovel() } else { self.plant_that(false) };
        if self.stream.chance(0.5) {
            self.actions.retain(|action| action.second < level.last_spawn().max(1));
        }
        let at = self.actions.iter().position(|action| action.second > second);
        self.actions.insert(at.unwrap_or(self.actions.len()), Action { second, plant, ..action });
    }
}
