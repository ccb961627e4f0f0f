//! The single changes of which a mutation is made.

use super::super::lawn::Action;
use super::super::level::GRACE;
use super::super::schedule::Timing;
use super::ScheduleEditor;

/// Changes the schedule at an index.
type Mutation = fn(&mut ScheduleEditor, usize);

/// Each move, with its chance in percent.
const MUTATIONS: [(usize, Mutation); 15] = [
    (8, |editor, at| editor.remove(at)),
    (1, |editor, at| editor.actions.truncate(at + 1)),
    (10, |editor, at| editor.insert(at)),
    (5, |editor, at| editor.upgrade(at)),
    (4, |editor, at| editor.skip_ahead(at)),
    (12, |editor, at| editor.change_plant(at)),
    (5, |editor, at| editor.swap_plants(at)),
    (20, |editor, at| editor.reorder(at)),
    (6, |editor, at| editor.relocate(at)),
    (3, |editor, at| editor.swap_targets(at)),
    (11, |editor, at| editor.swap_cells(at, 0)),
    (5, |editor, at| editor.swap_cells(at, at)),
    (4, |editor, at| editor.slide_cell(at)),
    (3, |editor, at| editor.retime(at)),
    (3, |editor, _| editor.add_finish()),
];

impl ScheduleEditor<'_> {
    pub(super) fn make_move(&mut self, at: usize) {
        if self.actions.is_empty() {
            return self.insert(0);
        }
        // The shorter a schedule, the more of its score hangs on exact seconds.
        if self.stream.chance(3.0 / (self.actions.len() + 5) as f64) {
            return self.insert_timed(at);
        }
        let mut ticket = self.stream.below(100);
        for (chance, change) in MUTATIONS {
            if ticket < chance {
                return change(self, at);
            }
            ticket -= chance;
        }
    }

    /// Mostly a plant that does the same job.
    fn plant_like(&mut self, plant: usize) -> usize {
        match self.level.plants.get(plant) {
            Some(kind) if self.stream.chance(0.8) => self.plant_that(kind.is_producer()),
            _ => self.stream.below(self.level.plants.len()),
        }
    }

    /// A step of either sign, small ones being the likeliest, up to about twice `reach`.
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

    /// Any action at any second, as a new one or in place of the one at `at`.
    fn insert_timed(&mut self, at: usize) {
        let level = self.level;
        let mut action = match self.stream.below(3) {
            0 => self.actions.remove(at),
            1 => Action { plant: self.stream.below(level.shovel() + 1), ..self.actions[at] },
            _ => {
                let (lane, column) = self.open_cell(0);
                Action { second: 0, plant: self.stream.below(level.shovel()), lane, column }
            }
        };
        action.second = self.stream.below(level.deadline() as usize) as i32;
        let later = self.actions.iter().position(|other| other.second > action.second);
        let to = later.unwrap_or(self.actions.len());
        let earlier = self.actions[..to].iter().rposition(|other| other.second > 0);
        let from = earlier.map_or(0, |earlier| earlier + 1);
        self.actions.insert(from + self.stream.below(to - from + 1), action);
    }

    /// Plants the same cell once more, earlier or later, often with what is usual by then.
    fn upgrade(&mut self, at: usize) {
        let (action, to) = (self.actions[at], self.stream.below(self.actions.len() + 1));
        let plant = match self.actions.get(to) {
            Some(neighbour) if self.stream.chance(0.5) => neighbour.plant,
            _ => self.plant_like(action.plant),
        };
        self.place(to, Action { plant, ..action });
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

    fn reorder(&mut self, at: usize) {
        let to = self.near(at);
        let action = self.actions.remove(at);
        self.place(to, action);
    }

    fn relocate(&mut self, at: usize) {
        (self.actions[at].lane, self.actions[at].column) = self.open_cell(at);
    }

    fn swap_targets(&mut self, at: usize) {
        let other = self.near(at);
        let (a, b) = (self.actions[at], self.actions[other]);
        self.actions[at] = Action { lane: b.lane, column: b.column, ..a };
        self.actions[other] = Action { lane: a.lane, column: a.column, ..b };
    }

    /// Two cells trade their actions from an index on, which leaves the spending as it was.
    fn swap_cells(&mut self, at: usize, from: usize) {
        let one = self.actions[at].cell();
        let lane =
            if self.stream.chance(0.6) { one.0 } else { self.stream.below(self.level.lanes) };
        let other = (lane, self.stream.below(self.level.columns));
        for action in &mut self.actions[from..] {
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
        let waiting = self.actions[at..].iter().position(|action| action.second > 0);
        if self.timing == Timing::Exact {
            let count = if self.stream.chance(0.3) { usize::MAX } else { 1 };
            for action in self.actions[at..].iter_mut().take(count) {
                action.second += step;
            }
        } else if let Some(later) = waiting.filter(|_| self.stream.chance(0.5)) {
            self.actions[at + later].second += step;
        } else {
            let share = (at + 1) as f64 / self.actions.len() as f64;
            let latest = share * f64::from(self.level.deadline());
            self.actions[at].second = self.stream.between(0.0, latest) as i32;
        }
    }

    /// Changes an attacker near the end. The sun flows for as long as the last zombie lives.
    fn add_finish(&mut self) {
        let level = self.level;
        let last_lane = level.known.last().filter(|_| level.unknown == 0).map(|spawn| spawn.lane);
        let is_suited = |action: &Action| {
            level.plants.get(action.plant).is_some_and(|kind| !kind.is_producer())
                && last_lane.is_none_or(|lane| lane == action.lane)
        };
        let mut action = self.actions[0];
        for _ in 0..self.actions.len() {
            action = self.actions[self.stream.below(self.actions.len())];
            if is_suited(&action) {
                break;
            }
        }
        let is_finish = |action: &Action| action.second >= level.last_spawn().max(1);
        let finishes = self.actions.iter().filter(|action| is_finish(action)).count();
        if finishes > 2 || self.stream.chance(0.5) {
            self.actions.retain(|action| !is_finish(action));
        }
        let second = level.last_spawn() + self.stream.below(GRACE as usize) as i32;
        let plant = self.plant_that(false);
        if self.stream.chance(0.5) {
            // The lane holds its fire, and opens it again just in time.
            self.actions.push(Action { second, plant: level.shovel(), ..action });
            let second = level.deadline() - 1 - self.stream.below(6) as i32;
            self.actions.push(Action { second, plant, ..action });
        } else {
            self.actions.push(Action { second, plant, ..action });
        }
    }
}
