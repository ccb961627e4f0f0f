//! The player that reacts to unknown zombies.

use super::super::lawn::{Action, Lawn};
use super::super::level::Spawn;
use super::super::policy::Policy;
use super::*;

fn wave(level: &Level, seed: u64) -> Vec<Spawn> {
    let mut wave = Vec::new();
    level.draw_wave(seed, &mut wave);
    wave
}

fn actions(level: &Level, wave: &[Spawn], genes: &[f64], forecast: bool) -> Vec<Action> {
    let mut lawn = Lawn::default();
    lawn.play(level, wave, &mut Policy::new(level, genes, forecast), |_| {});
    lawn.done
}

/// A random policy that lives to meet unknown zombies, which most do not.
fn survivor(problem: &Problem, seed: u64) -> Vec<f64> {
    let stream = &mut Stream::new(seed);
    let mut policies = (0..1_000).map(|_| problem.domain.sample(stream));
    policies.find(|genes| play(problem, genes, 0).steps > 100).unwrap()
}

#[test]
fn a_policy_cannot_see_a_zombie_before_it_spawns() {
    let (level, problem, mut reactions) = (built_in(4), problem("level = 4"), 0);
    for seed in 0..300 {
        let genes = survivor(&problem, seed);
        let shared = 10 + seed as usize % 30;
        let one = wave(&level, seed);
        let other = [&one[..shared], &wave(&level, seed + 1_000)[shared..]].concat();
        let [one, other] = [one, other].map(|wave| actions(&level, &wave, &genes, true));
        // Within a second the player acts before the spawn.
        let is_early = |action: &&Action| action.second <= shared as i32 * level.interval;
        assert!(one.iter().filter(is_early).eq(other.iter().filter(is_early)), "seed {seed}");
        reactions += usize::from(one != other);
    }
    assert!(reactions > 100, "only {reactions} policies reacted to what spawned");
}

#[test]
fn the_forecast_reaches_the_decisions_once_an_unknown_zombie_has_spawned() {
    let (level, problem, mut differences) = (built_in(4), problem("level = 4"), 0);
    for seed in 0..100 {
        let (genes, wave) = (survivor(&problem, seed), wave(&level, seed));
        let [with, without] = [true, false].map(|is_on| actions(&level, &wave, &genes, is_on));
        let is_early = |action: &&Action| action.second <= 10 * level.interval;
        assert!(with.iter().filter(is_early).eq(without.iter().filter(is_early)), "seed {seed}");
        differences += usize::from(with != without);
    }
    assert!(differences > 30, "the forecast changed only {differences} games");
}

#[test]
fn a_lost_level_scores_nothing_and_no_policy_runs_into_debt() {
    let (problem, mut wins) = (&problem("level = 4"), 0);
    for index in 0..200 {
        let genes = problem.domain.sample(&mut Stream::new(index.into()));
        let outcome = play(problem, &genes, index);
        let details =
            problem.replays.as_ref().unwrap().details(&genes, Episode::validation(1, index));
        let won = details["won"] == true;
        assert_eq!(outcome.score, if won { details["sun"].as_f64().unwrap() } else { 0.0 });
        assert_eq!((outcome.violation, outcome.metrics), (0.0, vec![("won".into(), won.into())]));
        wins += usize::from(won);
    }
    assert!((1..200).contains(&wins), "{wins} wins test only one ending");
}

#[test]
fn a_policy_reads_back_and_a_bad_one_is_explained() {
    let problem = &problem("level = 4");
    let genes = problem.domain.sample(&mut Stream::new(1));
    let mut written = problem.notation.write_genome(&genes);
    assert_eq!(read(problem, &written).unwrap()[..], genes[..]);
    written["safe"] = 7.into();
    assert_says(&read(problem, &written).unwrap_err(), &["\"safe\": 7", "from 0.0 to 1.0"]);
    assert_says(&read(problem, &json!([])).unwrap_err(), &["player = \"schedule\""]);
}
