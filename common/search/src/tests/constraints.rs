//! Declared constraints that are flags or steps, beside the same ones as a plain violation.

use archipel_core::genome::Genome;
use serde_json::Value;

use super::driver::{Formula, command, numbers, run, run_with, squares};
use super::*;

const FOUR: &str = "problem.parameters.x = { min = -5, max = 5, length = 4 }";

fn gene(p: &Value, at: usize) -> f64 {
    numbers(&p["x"])[at]
}

/// A search that is told only the sum of the violations.
fn undeclared(text: &str, formula: Formula) -> Search {
    let spec = command(text);
    let (mut search, problem) = (Search::new(spec.clone(), 0), &spec.problem);
    let play = |genes: &Genome| -> Played {
        let values = formula(&problem.notation.write_genome(genes));
        let (scores, constraints) = values.split_at(problem.domain.objectives);
        let violation = constraints.iter().map(|value| value.max(0.0)).sum();
        let score_of = |_: &_, name: &str| {
            Some(scores[problem.objectives.iter().position(|one| one.name == name)?])
        };
        let outcome = Outcome::new(scores[0]).violation(violation);
        Ok(problem.objectives.attach(outcome, score_of).unwrap())
    };
    while search.is_searching() {
        while search.run_job(0.0) {}
        for PendingRound { round, .. } in search.open_rounds() {
            let slots = (0..round.slots()).map(|slot| (slot, play(round.slot(slot).0)));
            search.handle_played(round.owner, slots);
        }
    }
    search
}

#[test]
fn flags_are_searched_exactly_as_if_they_were_not_declared() {
    let one: Formula =
        |p| vec![squares(&p["x"], 1.0), f64::from(gene(p, 0) > -1.0), (gene(p, 1) - 2.0).signum()];
    let two: Formula = |p| {
        let flags = [f64::from(gene(p, 0) > -1.0), f64::from(gene(p, 1) > 2.0)];
        [[squares(&p["x"], 1.0), squares(&p["x"], -2.0)], flags].concat()
    };
    for (formula, keys) in [
        (one, ""),
        (one, "search.parallel = 1"),
        (one, "search.parallel = 6"),
        (one, "problem.parameters.n = { min = 0, max = 9, type = 'int' }"),
        (one, "problem.parameters.k = { choices = ['a', 'b'] }"),
        (two, "problem.objectives = { a = 'minimize', b = 'minimize' }"),
    ] {
        let text = format!("{FOUR}\n{keys}\nstop.evaluations = 400");
        let declared = run(&format!("{text}\nproblem.constraints = 2"), formula).search;
        let (declared, plain) = (declared.frontier(), undeclared(&text, formula));
        assert_eq!(declared.digest(), plain.frontier().digest(), "{keys}");
        assert!(declared.leader.as_ref().unwrap().scored.fitness.is_feasible(), "{keys}");
    }
}

/// With and without the declaration: the mean over some seeds of the decimal logarithm of the error, which is 2
/// where nothing is feasible.
fn errors(keys: &str, constraints: usize, formula: Formula, optimum: f64) -> [f64; 2] {
    const SEEDS: u32 = 10;
    let error = |search: Search| {
        let fitness = search.frontier().leader.as_ref().unwrap().scored.fitness;
        let error = if fitness.is_feasible() { fitness.cost - optimum } else { 100.0 };
        libm::log10(error.max(1e-9)) / f64::from(SEEDS)
    };
    (1..=SEEDS).fold([0.0; 2], |[declared, plain], seed| {
        let text = format!("seed = {seed}\n{FOUR}\n{keys}\nstop.evaluations = 300");
        let own = run(&format!("{text}\nproblem.constraints = {constraints}"), formula).search;
        [declared + error(own), plain + error(undeclared(&text, formula))]
    })
}

#[test]
fn a_count_of_faults_does_no_worse_for_being_declared() {
    let faults: Formula = |p| {
        let faults = numbers(&p["x"]).iter().filter(|&&x| x > 0.0).count();
        vec![squares(&p["x"], -1.0), faults as f64]
    };
    let stairs: Formula = |p| vec![squares(&p["x"], 1.0), (gene(p, 0) + 2.0).ceil()];
    for (formula, optimum) in [(faults, 0.0), (stairs, 9.0)] {
        let [declared, plain] = errors("", 1, formula, optimum);
        assert!(declared < plain + 0.5 && declared < -1.0, "{declared} against {plain}");
    }
}

#[test]
fn beside_a_flag_a_smooth_constraint_is_still_followed() {
    let off_the_edge: Formula =
        |p| vec![squares(&p["x"], -2.0), f64::from(gene(p, 0) > -0.5), 1.0 - gene(p, 1)];
    let [declared, plain] = errors("", 2, off_the_edge, 9.0);
    assert!(declared < plain - 3.0, "{declared} against {plain}");

    let on_the_edge: Formula =
        |p| vec![squares(&p["x"], 1.0), f64::from(gene(p, 0) > 0.0), gene(p, 1)];
    let [declared, plain] = errors("", 2, on_the_edge, 2.0);
    assert!(declared < plain + 0.3, "{declared} against {plain}");

    let text =
        format!("{FOUR}\nproblem.constraints = 2\nsearch.parallel = 3\nstop.evaluations = 300");
    let [calm, restarted] = [None, Some(Stream::new(1))]
        .map(|disorder| run_with(&text, on_the_edge, disorder).search.frontier().digest());
    assert_eq!(calm, restarted);
}
