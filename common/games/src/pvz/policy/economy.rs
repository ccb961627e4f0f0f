//! Which producer to plant next, and where.

use super::super::lane::{bits, position};
use super::super::lawn::{Action, Lawn};
use super::super::level::Level;
use super::{Policy, firepower, output};

/// The firepower and the plant health that the weights are measured in.
const UNIT: f64 = 40.0;

impl Policy {
    pub(super) fn invest(&mut self, level: &Level, lawn: &mut Lawn) {
        // Bounded, since a level may offer a producer for nothing.
        for _ in 0..level.cells() {
            if (lawn.sun as f64) < self.saving_for {
                return;
            }
            self.saving_for = f64::INFINITY;
            let Some(action) = self.best_investment(level, lawn) else { return };
            let weights = &self.weights;
            let reserve = weights.reserve
                + weights.reserve_growth * self.income
                + weights.reserve_forecast * self.forecast;
            self.saving_for = f64::from(level.cost(action.plant)) + reserve.max(0.0);
            if lawn.sun as f64 >= self.saving_for {
                self.buy(level, lawn, action);
            }
        }
    }

    /// The producer with the greatest gain per cost, if any gains at all.
    fn best_investment(&mut self, level: &Level, lawn: &Lawn) -> Option<Action> {
        let weights = &self.weights;
        let seconds = f64::from(level.deadline() - lawn.second) - weights.payback;
        let patience = weights.patience + weights.patience_growth * self.income + 1e-9;
        let (mut best, mut best_merit, mut income) = (None, 0.0, 0.0);
        for (index, lane) in lawn.lanes[..level.lanes].iter().enumerate() {
            let mut weakest: Option<(usize, f64)> = None;
            for column in bits(lane.planted & !lane.attackers) {
                let output = output(level, lane, column);
                income += output;
                if weakest.is_none_or(|(_, least)| output < least) {
                    weakest = Some((column, output));
                }
            }
            let empty = Some(lane.planted.trailing_ones() as usize)
                .filter(|&column| column < level.columns)
                .map(|column| (column, 0.0));
            let safe = weights.safe + weights.safe_growth * firepower(lane, u32::MAX) / UNIT
                - weights.safe_forecast * self.forecast;
            for (column, old_output) in empty.into_iter().chain(weakest) {
                let is_threatened = lane.zombies.iter().any(|zombie| {
                    let distance = f64::from(zombie.x - position(column));
                    (0.0..weights.clearance * f64::from(zombie.speed)).contains(&distance)
                });
                if is_threatened {
                    continue;
                }
                let beyond = (column as f64 - safe * level.columns as f64).max(0.0);
                for (plant, kind) in level.plants.iter().enumerate() {
                    if !kind.is_producer() {
                        continue;
                    }
                    let frailty = 1.0 + weights.toughness * (UNIT / f64::from(kind.health) - 1.0);
                    let survival = (1.0 - weights.exposure * beyond * frailty.max(0.0)).max(0.0);
                    let added = (1.0 / f64::from(kind.period) - old_output).max(0.0);
                    let cost = f64::from(kind.cost);
                    let gain = added * seconds * survival - cost;
                    let merit = gain / ((cost + patience) * (1.0 + weights.depth * column as f64));
                    if merit > best_merit {
                        best_merit = merit;
                        best = Some(Action { second: lawn.second, plant, lane: index, column });
                    }
                }
            }
        }
        self.income = income;
        best
    }
}
