//! A schedule as a table that a person can follow.

use archipel_core::view::Listing;

use super::lawn::{Action, Lawn, LevelEnd};
use super::level::Level;
use super::schedule::{self, SchedulePlayer, Timing};

/// The actions at the seconds when they happen, without those that change nothing. Following them
/// to the second ends the level as the genes do.
fn essentials(level: &Level, timing: Timing, genes: &[f64]) -> Vec<Action> {
    let (ending, lawn) = follow(level, timing, genes);
    let mut actions = lawn.done;
    let budget = ending.min_initial_sun.max(level.sun.into());
    // An action may have mattered only because of one that a pass then dropped.
    let mut before = usize::MAX;
    while actions.len() < before {
        before = actions.len();
        for at in (0..before).rev() {
            let action = actions.remove(at);
            let (without, _) = follow(level, Timing::Exact, &schedule::genes(&actions));
            let is_same = LevelEnd { min_initial_sun: ending.min_initial_sun, ..without } == ending;
            if !is_same || without.min_initial_sun > budget {
                actions.insert(at, action);
            }
        }
    }
    actions
}

pub fn of(level: &Level, timing: Timing, genes: &[f64]) -> Listing {
    let names = level.plant_names();
    let row = |action: Action| {
        vec![
            action.second.to_string(),
            names[action.plant].into(),
            action.lane.to_string(),
            action.column.to_string(),
            level.cost(action.plant).to_string(),
        ]
    };
    Listing {
        header: ["second", "plant", "lane", "column", "cost"].map(String::from).into(),
        rows: essentials(level, timing, genes).into_iter().map(row).collect(),
    }
}

fn follow(level: &Level, timing: Timing, genes: &[f64]) -> (LevelEnd, Lawn) {
    let (mut lawn, mut sorted) = (Lawn::default(), Vec::new());
    let ending = lawn.play(
        level,
        &level.known,
        &mut SchedulePlayer::new(genes, timing, &mut sorted),
        |_| {},
    );
    (ending, lawn)
}
