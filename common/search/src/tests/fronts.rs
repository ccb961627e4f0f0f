//! Searches with several objectives.

use archipel_core::fitness::{Evaluation, Fitness};
use serde_json::Value;

use super::driver::*;
use super::*;
use crate::archive::front::Front;
use crate::archive::hypervolume::Reference;
use crate::archive::pareto::undominated;
use crate::archive::point::{covers, point};
use crate::history::{Row, hypervolumes};
use crate::{Leader, MeasuredFront, Rule};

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

/// Made of these costs, one generation of 16 after another.
fn archive_of(spec: &Spec, costs: &[Vec<f64>]) -> (Front, Vec<bool>) {
    let leader = |costs: &Vec<f64>| {
        let fitness = Fitness { violation: 0.0, cost: costs[0] };
        let scored = Evaluation {
            values: costs[..].into(),
            ..Evaluation::new(costs.clone().into(), fitness)
        };
        Leader { island: 0, scored }
    };
    let mut archive = Front::default();
    let mut is_record =
        |part: &[Vec<f64>]| archive.add(spec, part.iter().map(leader)) && archive.has_gained(spec);
    let records = costs.chunks(16).map(&mut is_record).collect();
    (archive, records)
}

fn minimizing(objectives: usize) -> String {
    (0..objectives).map(|at| format!("problem.objectives.f{at} = 'minimize'\n")).collect()
}

#[test]
fn penalties_move_neither_the_best_nor_the_hypervolume_nor_a_stall() {
    for objectives in [2, 3, 5] {
        let spec = command(&format!("{}{REALS}", minimizing(objectives)));
        let mut stream = Stream::new(1);
        let mut on_sphere = || {
            let parts: Vec<f64> = (0..objectives).map(|_| 0.1 + stream.unit()).collect();
            let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
            Vec::from_iter(parts.iter().map(|part| 2.0 - part / length))
        };
        let real: Vec<_> = (0..48).map(|_| on_sphere()).collect();
        let figures = |archive: &Front| {
            let points = archive.points(&spec);
            let best = points[archive.compromise(&spec).unwrap()];
            (best, Reference::beyond(&points, objectives).exact_volume(&points))
        };
        let clean = figures(&archive_of(&spec, &real).0);
        for penalty in [999.0, 1e9, 1e300, f64::MAX] {
            // They beat every real point in the other objectives, and none of them another.
            let penalised = (0..400).map(|at| {
                let share = f64::from(at) / 400.0;
                let mut costs = vec![share; objectives];
                costs[0] = 1.0 - share;
                costs[objectives - 1] = penalty * (0.999 + share / 1000.0);
                costs
            });
            let (archive, records) =
                archive_of(&spec, &[real.clone(), penalised.collect()].concat());
            assert_eq!(archive.members.len(), 100);
            assert_eq!(figures(&archive), clean, "{objectives} objectives, {penalty}");
            assert!(records[0] && !records[3..].contains(&true));
        }
    }
}

#[test]
fn a_search_with_a_penalty_ends_as_one_without() {
    fn scores(p: &Value, penalty: f64) -> Vec<f64> {
        let scores = BOWLS(p);
        vec![scores[0], if scores[0] < 0.25 { -penalty } else { scores[1] }]
    }
    let figures = |formula| {
        let finished = run(&format!("seed = 2\n{TWO}\n{REALS}\nstop.evaluations = 4000"), formula);
        let row = Row::of(finished.search.frontier(), finished.search.spec(), 0.0).unwrap();
        assert_eq!(hypervolumes(&[row]), [front_of(&finished).hypervolume]);
        (BOWLS(&finished.winner())[0], front_of(&finished).hypervolume)
    };
    let failing = figures(|p| scores(p, f64::NAN));
    for formula in [|p: &Value| scores(p, 999.0), |p: &Value| scores(p, f64::MAX)] {
        let (best, volume) = figures(formula);
        assert!(
            (best - failing.0).abs() < 0.3 && (volume / failing.1 - 1.0).abs() < 0.15,
            "{best} {volume} {failing:?}"
        );
    }
}

#[test]
fn a_front_over_many_decades_keeps_its_whole_range() {
    let keys = "problem.parameters.x = { min = 1e-6, max = 1e6, log = true }";
    let finished =
        run(&format!("{TWO}\n{keys}"), |p| vec![numbers(&p["x"])[0], -1.0 / numbers(&p["x"])[0]]);
    let points = finished.search.frontier().archive.points(finished.search.spec());
    let reference = Reference::beyond(&points, 2);
    assert!(points.len() == 100 && reference.costs().iter().all(|&cost| cost > 1e6));
}

#[test]
fn nothing_that_was_played_dominates_a_member() {
    let distances: Formula = |p| {
        let (x, all) = (numbers(&p["x"]), squares(&p["x"], 0.0));
        (0..8).map(|at| all + if at < 4 { -2.0 } else { 2.0 } * x[at % 4]).collect()
    };
    for (objectives, islands) in [
        (2, ""),
        (3, "islands = [{ count = 3, window = 2 }]"),
        (5, "islands.population = 500"),
        (8, ""),
    ] {
        let text = format!("{}{REALS}\n{islands}\nstop.evaluations = 4000", minimizing(objectives));
        let formula: Formula = match objectives {
            2 => |p| vec![squares(&p["x"], 0.0), squares(&p["x"], 1.0)],
            3 => |p| {
                [-1.0, 0.0, 1.0]
                    .map(|at| squares(&p["x"], at) + at * at * numbers(&p["x"])[0])
                    .into()
            },
            5 => |p| [numbers(&p["x"]), vec![squares(&p["x"], 5.0)]].concat(),
            _ => distances,
        };
        let finished = run_with(&text, formula, Some(Stream::new(1)));
        let played: Vec<_> = finished.played.iter().map(|one| point(&formula(one))).collect();
        let members = genomes(&finished);
        assert!(members.len() > 90, "{objectives}: {}", members.len());
        for member in members.iter().map(|one| point(&formula(one))) {
            assert!(
                !played.iter().any(|one| covers(one, &member) && *one != member),
                "{objectives}"
            );
        }
    }
}

#[test]
fn nothing_dominates_a_member_after_more_points_than_the_archive_remembers() {
    let (spec, mut stream) = (command(&format!("{}{REALS}", minimizing(2))), Stream::new(1));
    let mut near_line = || {
        let first = stream.unit();
        vec![first, 1.0 - first + 1e-4 * stream.unit()]
    };
    let costs: Vec<_> = (0..40_000).map(|_| near_line()).collect();
    let members = archive_of(&spec, &costs).0.points(&spec);
    assert_eq!(members.len(), 100);
    for other in costs.iter().map(|costs| point(costs)) {
        assert!(!members.iter().any(|member| covers(&other, member) && other != *member));
    }
}
