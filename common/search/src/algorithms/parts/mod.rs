//! What several algorithms need.

pub mod average;
pub mod axes;
pub mod correlation;
pub mod fold;
pub mod fresh_starts;
pub mod inherit;
pub mod matrix;
pub mod noise;
pub mod numbers;
pub mod path;
pub mod point;
pub mod restarts;
pub mod sampler;
pub mod selection;
pub mod slopes;
pub mod stagnation;
pub mod start;
pub mod strength;
pub mod temperature;

use archipel_core::algorithm::Setup;
use archipel_core::fitness::Scored;
use archipel_core::input::{Invalid, Table};

/// Refuses a population that the recommendation's replay would leave too small.
pub fn check_noisy_population(table: &Table, setup: &Setup, least: usize) -> Result<(), Invalid> {
    if setup.domain.noisy && setup.population < least {
        return Err(table.invalid(
            "population",
            format!("a population of {} is too small for a noisy problem", setup.population),
            format!("write {least} or more: one candidate replays the best guess so far"),
        ));
    }
    Ok(())
}

/// Each candidate's *standing*: the share of the others that beat it, a tie counting half. Unlike
/// its fitness, that compares between the generations of a noisy problem.
pub fn standings(generation: &[Scored]) -> Vec<f64> {
    let mut sorted: Vec<_> = generation.iter().map(|scored| scored.fitness).collect();
    sorted.sort_unstable();
    let standing = |own: &Scored| {
        let ahead = sorted.partition_point(|other| *other < own.fitness);
        let not_behind = sorted.partition_point(|other| *other <= own.fitness) - 1;
        (ahead + not_behind) as f64 / (2 * (sorted.len() - 1).max(1)) as f64
    };
    generation.iter().map(standing).collect()
}

/// Keeps the better of `best` and `candidate`.
pub fn keep_best(best: &mut Option<Scored>, candidate: &Scored) {
    if best.as_ref().is_none_or(|best| candidate.fitness < best.fitness) {
        *best = Some(candidate.clone());
    }
}
