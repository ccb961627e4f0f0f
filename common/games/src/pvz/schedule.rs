//! The player that follows a list of actions, and that list's genes.

use archipel_core::space::{Block, Gene, Space};

use super::lawn::{Action, Lawn, Player};
use super::level::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// In list order, as soon as an action's second has come and it can be paid.
    Earliest,
    /// At the action's second, on credit if need be.
    Exact,
}

/// An action's genes: second, plant, lane and column.
pub type ActionGenes = [f64; 4];

pub fn space(level: &Level) -> Space {
    let fields = vec![
        Gene::integer(0, level.deadline().into()),
        Gene::Choice { options: level.shovel() + 1 },
        Gene::integer(0, level.lanes as i64 - 1),
        Gene::integer(0, level.columns as i64 - 1),
    ];
    Space::new(vec![Block::List { fields, max_records: max_actions(level) }])
}

/// The longest schedule that a search proposes.
pub fn max_actions(level: &Level) -> usize {
    2 * level.cells() + level.spawns() + 8
}

pub fn records(genes: &[f64]) -> &[ActionGenes] {
    genes.get(1..).unwrap_or_default().as_chunks().0
}

#[inline]
pub fn action(&[second, plant, lane, column]: &ActionGenes) -> Action {
    // Plant, lane and column each fit a `u8`, to which a float converts faster than to `usize`.
    let small = |gene: f64| usize::from(gene as u8);
    Action { second: second as i32, plant: small(plant), lane: small(lane), column: small(column) }
}

pub fn record(action: Action) -> ActionGenes {
    [action.second.into(), action.plant as f64, action.lane as f64, action.column as f64]
}

pub fn genes(actions: &[Action]) -> Vec<f64> {
    let mut genes = vec![actions.len() as f64];
    genes.extend(actions.iter().copied().flat_map(record));
    genes
}

pub struct SchedulePlayer<'a> {
    /// The actions still to do.
    waiting: &'a [ActionGenes],
    timing: Timing,
    /// The second and the sun that the first of them waits for.
    gate: (i32, i64),
}

impl<'a> SchedulePlayer<'a> {
    /// `sorted` is room for the actions in the order in which they happen.
    pub fn new(genes: &'a [f64], timing: Timing, sorted: &'a mut Vec<ActionGenes>) -> Self {
        let mut waiting = records(genes);
        if timing == Timing::Exact && !waiting.is_sorted_by_key(|record| record[0]) {
            waiting.clone_into(sorted);
            sorted.sort_by(|a, b| a[0].total_cmp(&b[0]));
            waiting = sorted;
        }
        Self { waiting, timing, gate: (0, i64::MIN) }
    }

    #[inline(never)]
    fn catch_up(&mut self, level: &Level, lawn: &mut Lawn) {
        while let Some((first, rest)) = self.waiting.split_first() {
            let action = action(first);
            let price = match self.timing {
                Timing::Earliest => level.cost(action.plant).into(),
                Timing::Exact => i64::MIN,
            };
            if lawn.second < action.second || lawn.sun < price {
                self.gate = (action.second, price);
                return;
            }
            lawn.apply(level, action);
            self.waiting = rest;
        }
        self.gate = (i32::MAX, 0);
    }
}

impl Player for SchedulePlayer<'_> {
    #[inline(always)]
    fn act(&mut self, level: &Level, lawn: &mut Lawn) {
        if lawn.second >= self.gate.0 && lawn.sun >= self.gate.1 {
            self.catch_up(level, lawn);
        }
    }
}
