//! Searches with several objectives.

use serde_json::Value;

use super::driver::*;
use super::*;
use crate::front::{point, undominated};
use crate::{MeasuredFront, Rule};

const TWO: &str = "problem.objectives = { a = 'minimize', b = 'maximize' }";
const REALS: &str = "problem.parameters.x = { min = -5, max = 5, length = 4 }";
/// Its front is the line from all zeros to all ones, where the roots of the two costs add up to 2.
const BOWLS: Formula = |p| vec![squares(&p["x"], 0.0), -squares(&p["x"], 1.0)];

fn front_of(finished: &Finished) -> &MeasuredFront {
    finished.search.measurement().unwrap().front.as_ref().unwrap()
}

/// Each member's genome, after a check that they are a front with the winner on it.
fn genomes(finished: &Finished) -> Vec<Value> {
    let (problem, members) = (&finished.search.spec().problem, &front_of(finished).members);
    let points: Vec<_> =
        members.iter().map(|one| point(&one.scored.values[..problem.domain.objectives])).collect();
    assert_eq!(undominated(&points, problem.domain.objectives).len(), members.len());
    let genomes: Vec<_> =
        members.iter().map(|one| problem.notation.write_genome(&one.scored.genome)).collect();
    assert!(genomes.contains(&finished.winner()) && members.len() <= 100);
    genomes
}

fn distance_from_front(genome: &Value) -> f64 {
    squares(&genome["x"], 0.0).sqrt() + squares(&genome["x"], 1.0).sqrt() - 2.0
}

#[test]
fn the_defaults_cover_a_front_from_end_to_end_and_the_best_is_its_knee() {
    let finished = run(&format!("{TWO}\n{REALS}\nstop.evaluations = 4000"), BOWLS);
    let genomes = genomes(&finished);
    assert!(
        genomes.len() == 100 && genomes.iter().all(|genome| distance_from_front(genome) < 0.15)
    );
    assert!(BOWLS(&genomes[0])[0] < 0.01 && BOWLS(&genomes[99])[1] > -0.01);
    assert!(squares(&finished.winner()["x"], 0.5) < 0.05, "{}", finished.winner());
}

#[test]
fn choices_conditions_orderings_and_constraints_have_their_exact_front() {
    let keys = "problem.constraints = 1\nstop.evaluations = 4000\n[problem.parameters]\norder = { permutation = 6 }\n\
        kind = { choices = ['none', 'some'] }\ncount = { min = 1, max = 9, type = 'int', when = { kind = 'some' } }";
    let formula: Formula = |p| {
        let misplaced =
            (0..).zip(numbers(&p["order"])).filter(|(at, item)| f64::from(*at) != *item).count();
        let count = p["count"].as_f64().unwrap_or(0.0);
        vec![count + misplaced as f64, count, count - 5.0]
    };
    let found: Vec<_> = genomes(&run(&format!("{TWO}\n{keys}"), formula))
        .iter()
        .map(|one| formula(one)[..2].to_vec())
        .collect();
    assert_eq!(found, (0..=5).map(|count| vec![f64::from(count); 2]).collect::<Vec<_>>());
}

#[test]
fn eight_objectives_converge() {
    let names = "abcdefgh"
        .chars()
        .map(|name| format!("problem.objectives.{name} = 'minimize'\n"))
        .collect::<String>();
    let keys = "problem.parameters = { x = { min = 0.01, max = 1, length = 8 }, far = { min = -1, max = 1, length = 3 } }";
    let on_sphere: Formula = |p| {
        let scale = (1.0 + squares(&p["far"], 0.0)) / squares(&p["x"], 0.0).sqrt();
        numbers(&p["x"]).iter().map(|x| x * scale).collect()
    };
    let genomes = genomes(&run(&format!("{names}{keys}\nstop.evaluations = 3000"), on_sphere));
    assert!(genomes.iter().map(|genome| squares(&genome["far"], 0.0)).sum::<f64>() < 0.05 * 100.0);
}

#[test]
fn under_noise_the_lucky_are_dropped_and_the_scores_are_unbiased() {
    let (mut deviations, mut dropped) = (Vec::new(), 0);
    for seed in 1..=6 {
        let keys =
            "problem.noisy = true\nevaluation.validation_episodes = 200\nstop.evaluations = 4000";
        let finished = run(&format!("seed = {seed}\n{TWO}\n{REALS}\n{keys}"), |p| {
            BOWLS(p).iter().map(|score| 3.0 * score).collect()
        });
        let (front, genomes) = (front_of(&finished), genomes(&finished));
        dropped += finished.search.frontier().archive.members.len() - genomes.len();
        assert!(
            genomes.len() >= 6 && genomes.iter().all(|genome| distance_from_front(genome) < 1.0),
            "{genomes:?}"
        );
        for ((member, stderrs), genome) in front.members.iter().zip(&front.stderrs).zip(&genomes) {
            deviations
                .push((member.scored.values[0] - 3.0 * BOWLS(genome)[0]) / stderrs[0].unwrap());
        }
    }
    let count = deviations.len() as f64;
    let (sum, squares) =
        deviations.iter().fold((0.0, 0.0), |(sum, squares), one| (sum + one, squares + one * one));
    assert!(
        dropped > 0 && sum.abs() < 3.0 * count.sqrt() && (0.6..1.5).contains(&(squares / count)),
        "{dropped} {deviations:?}"
    );
}

#[test]
fn the_order_of_results_and_checkpoints_change_nothing() {
    let flawed: Formula =
        |p| if numbers(&p["x"])[0] > 3.0 { vec![0.0, f64::NAN] } else { BOWLS(p) };
    for noisy in [false, true] {
        for rest in [
            "search.parallel = 40",
            "migration.topology = 'full'",
            "migration.topology = 'star'",
            "migration.every = 2",
        ] {
            let islands = if rest.starts_with("search") {
                ""
            } else {
                "islands = [{ count = 3, population = 8, window = 2 }]"
            };
            let text = format!(
                "{TWO}\n{REALS}\nproblem.noisy = {noisy}\n{rest}\n{islands}\nstop.generations = 25\nstart = [{{ genome = {{}} }}]"
            );
            let result = |seed: Option<u64>| {
                let finished = run_with(&text, flawed, seed.map(Stream::new));
                (
                    finished.search.frontier().digest(),
                    genomes(&finished),
                    front_of(&finished).hypervolume,
                )
            };
            assert!((1..3).all(|seed| result(Some(seed)) == result(None)), "{text}");
        }
    }
}

#[test]
fn the_digest_covers_every_objective() {
    let digest = |formula| {
        run(&format!("{TWO}\n{REALS}\nstop.generations = 1"), formula).search.frontier().digest()
    };
    assert_ne!(digest(|_| vec![1.0, 2.0]), digest(|_| vec![1.0, 3.0]));
}

#[test]
fn a_stall_goes_by_the_hypervolume() {
    let generations = |keys: &str, formula| {
        let search = run(&format!("{TWO}\n{REALS}\nstop.stall = 10\n{keys}"), formula).search;
        assert_eq!(search.stopped_by(), Some(Rule::Stall));
        search.frontier().counts.generations
    };
    assert_eq!(generations("", |_| vec![1.0, 2.0]), 11);
    // The first objective never gains, and the run still goes on.
    assert!(generations("", |p| vec![1.0, -squares(&p["x"], 1.0).floor()]) > 12);
    assert!(
        generations("stop.min_gain = 0.05", BOWLS) < generations("stop.min_gain = 0.001", BOWLS)
    );
}

#[test]
fn a_run_without_a_feasible_genome_has_an_empty_front_and_the_least_infeasible_best() {
    for noisy in [false, true] {
        let text = format!("{TWO}\n{REALS}\nproblem.constraints = 1\nproblem.noisy = {noisy}");
        let finished = run(&text, |p| vec![0.0, 0.0, 1.0 + squares(&p["x"], 2.0)]);
        assert!(
            front_of(&finished).members.is_empty() && squares(&finished.winner()["x"], 2.0) < 0.1
        );
    }
}
