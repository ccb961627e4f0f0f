//! What several algorithms need.

pub mod average;
pub mod numbers;
pub mod selection;
pub mod start;
pub mod strength;
pub mod thermostat;

use crate::algorithm::Setup;
use crate::fitness::Scored;
use crate::input::{Invalid, Table};

/// Refuses a population that the recommendation's replay would leave too small.
pub fn check_noisy_population(table: &Table, setup: &Setup, least: usize) -> Result<(), Invalid> {
    if setup.problem.noisy() && setup.population < least {
        return Err(table.invalid(
            "population",
            format!("a population of {} is too small for a noisy problem", setup.population),
            format!("write {least} or more: one candidate replays the best guess so far"),
        ));
    }
    Ok(())
}

/// The share of the others that beat the candidate at `index`, a tie counting half. Unlike its
/// fitness, that compares between the generations of a noisy problem.
pub fn standing(generation: &[Scored], index: usize) -> f64 {
    let own = generation[index].fitness;
    let halves: i64 = generation.iter().map(|other| own.cmp(&other.fitness) as i64 + 1).sum();
    (halves - 1) as f64 / (2 * (generation.len() - 1).max(1)) as f64
}

/// Keeps the better of `best` and `candidate`.
pub fn keep_best(best: &mut Option<Scored>, candidate: &Scored) {
    if best.as_ref().is_none_or(|best| candidate.fitness < best.fitness) {
        *best = Some(candidate.clone());
    }
}
