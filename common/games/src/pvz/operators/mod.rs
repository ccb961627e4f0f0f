//! Sampling, mutation and crossover of schedules. They know the level's tables, but play nothing:
//! every simulation of a search is counted as an evaluation.

mod moves;
mod sample;

use archipel_core::domain::Operators;
use archipel_core::random::Stream;

use super::lawn::Action;
use super::level::Level;
use super::schedule::{self, Timing};

/// A schedule being changed.
pub struct ScheduleEditor<'a> {
    level: &'a Level,
    timing: Timing,
    stream: &'a mut Stream,
    actions: Vec<Action>,
}

impl<'a> ScheduleEditor<'a> {
    pub fn new(level: &'a Level, timing: Timing, genes: &[f64], stream: &'a mut Stream) -> Self {
        let records = schedule::records(genes);
        let mut actions = Vec::with_capacity(records.len() + 4);
        actions.extend(records.iter().map(schedule::action));
        Self { level, timing, stream, actions }
    }

    /// Replaces `genes` with a genome of the space.
    pub fn finish(mut self, genes: &mut Vec<f64>) {
        self.actions.truncate(schedule::max_actions(self.level));
        // An action that waits for the last zombie goes last. It would hide those after it from
        // selection, and they would pile up until no sun is ever kept.
        let unordered = match self.timing {
            Timing::Earliest => self.level.last_spawn() - 1,
            Timing::Exact => 0,
        };
        let stage = |action: &Action| action.second.max(unordered);
        if !self.actions.is_sorted_by_key(stage) {
            self.actions.sort_by_key(stage);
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

    /// One move or a few: more, the greater the strength.
    pub fn mutate(&mut self, strength: f64) {
        // Waits that have stopped mattering would stand in the way of later gains.
        if self.timing == Timing::Earliest && self.stream.chance(0.2) {
            let last_spawn = self.level.last_spawn();
            for action in self.actions.iter_mut().filter(|action| action.second < last_spawn) {
                action.second = 0;
            }
        }
        let mut at = self.stream.below(self.actions.len());
        loop {
            self.make_move(at);
            if !self.stream.chance(0.2 + 0.2 * strength) {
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

    /// The action to change next, to make up for a change at `at`: most likely in the same lane.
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

    /// A random producer or attacker, or any plant on a level without one.
    fn plant_that(&mut self, is_producer: bool) -> usize {
        let plants = &self.level.plants;
        let mut suited = (0..plants.len()).filter(|&at| plants[at].is_producer() == is_producer);
        let pick = self.stream.below(suited.clone().count());
        suited.nth(pick).unwrap_or_else(|| self.stream.below(plants.len()))
    }
}

pub struct ScheduleOperators {
    pub level: Level,
    pub timing: Timing,
}

impl Operators for ScheduleOperators {
    fn sample(&self, stream: &mut Stream) -> Vec<f64> {
        let (mut editor, mut genes) =
            (ScheduleEditor::new(&self.level, self.timing, &[], stream), Vec::new());
        editor.sample();
        editor.finish(&mut genes);
        genes
    }

    fn mutate(&self, genes: &mut Vec<f64>, strength: f64, stream: &mut Stream) {
        let mut editor = ScheduleEditor::new(&self.level, self.timing, genes, stream);
        editor.mutate(strength);
        editor.finish(genes);
    }

    fn cross(&self, mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
        let mut editor = ScheduleEditor::new(&self.level, self.timing, mother, stream);
        editor.cross(father);
        editor.finish(child);
    }
}
