//! What the defaults make of noisy problems.

use archipel_core::genome::Genome;
use serde_json::Value;

use super::driver::*;
use super::*;
use crate::Inheritance;

const FIVE: &str = "problem.parameters.x = { min = -5, max = 5, length = 5 }";

/// Tilted, so that it needs the products of genes.
fn valley(p: &Value) -> Vec<f64> {
    let x = numbers(&p["x"]);
    let tilt = x.iter().map(|x| x - 2.0).sum::<f64>();
    vec![0.2 * squares(&p["x"], 2.0) + tilt * tilt]
}

/// The winners' true loss, in the mean over some seeds.
fn loss(text: &str, formula: Formula) -> f64 {
    let of_seed = |seed| {
        formula(&run(&format!("seed = {seed}\nproblem.noisy = true\n{text}"), formula).winner())[0]
    };
    (1..=8).map(of_seed).sum::<f64>() / 8.0
}

fn finish(search: &mut Search, play: impl Fn(&Genome, Episode) -> Played) -> Genome {
    while search.measurement().is_none() {
        while search.run_job(0.0) {}
        for PendingRound { round, .. } in search.open_rounds() {
            let played = |slot| (slot, play(round.slot(slot).0, round.slot(slot).1));
            search.handle_played(round.owner, (0..round.slots()).map(played));
        }
    }
    search.measurement().unwrap().winner.scored.genome.clone()
}

#[test]
fn the_surface_ends_at_under_half_the_loss_of_cmaes_narrow_or_wide() {
    for (evaluations, width, population) in [(400, "", 16), (2560, "search.parallel = 256", 256)] {
        let text = format!("{FIVE}\nstop.evaluations = {evaluations}");
        let cmaes = format!("islands = [{{ algorithm = 'cmaes', population = {population} }}]");
        let [own, cmaes] = [width, &cmaes].map(|keys| loss(&format!("{text}\n{keys}"), valley));
        assert!(2.0 * own < cmaes, "{own} against {cmaes} at {evaluations}");
    }
}

#[test]
fn what_a_seed_adds_to_all_its_candidates_changes_nothing() {
    let winner = |size: f64| {
        let spec = command(&format!("problem.noisy = true\n{FIVE}\nstop.evaluations = 300"));
        finish(&mut Search::new(spec, 0), |genes, episode| {
            let own = Stream::new(derive(&[episode.seed, genes[0].to_bits()])).normal();
            let bowl: f64 = genes.iter().map(|x| (x - 2.0) * (x - 2.0)).sum();
            Ok(Outcome::new(bowl + own + size * Stream::new(episode.seed).normal()))
        })
    };
    assert_eq!(winner(0.0), winner(1000.0));
}

#[test]
fn choices_conditions_integers_and_an_optimum_on_a_bound_are_found_on_any_cluster() {
    let text = "problem.noisy = true\nsearch.parallel = 24\n[problem.parameters]\n\
        x = { min = -5, max = 0 }\nn = { min = 0, max = 9, type = 'int' }\nk = { choices = [0, 1, 2] }\n\
        y = { min = -5, max = 5, when = { k = 2 } }";
    let formula: Formula = |p| {
        let own = p.get("y").map_or(4.0, |y| squares(y, 1.0));
        vec![squares(&p["x"], 2.0) + 2.0 * squares(&p["n"], 7.0) + own]
    };
    let calm = run(text, formula);
    let winner = calm.winner();
    assert!(winner["n"] == 7 && formula(&winner)[0] < 4.1, "{winner}");
    let other = run_with(text, formula, Some(Stream::new(1)));
    assert_eq!(other.search.frontier().digest(), calm.search.frontier().digest());
}

#[test]
fn a_good_start_is_kept_under_heavy_noise_and_a_poor_one_is_left() {
    let text = "stop.evaluations = 1500\nproblem.parameters.x = { min = -999, max = 999, length = 6, start = 0, spread = 1 }";
    // One spread in every gene is a loss of 0.12, and the noise is 1.
    assert!(loss(text, |p| vec![0.02 * squares(&p["x"], 0.0)]) < 0.05);
    assert!(loss(text, |p| vec![squares(&p["x"], 300.0)]) < 1.0);
}

#[test]
fn a_space_too_large_for_a_surface_is_searched_all_the_same() {
    let options = Vec::from_iter(0..40);
    let text = format!(
        "problem.noisy = true\nproblem.parameters.k = {{ choices = {options:?}, length = 30 }}"
    );
    assert_eq!(command(&text).groups[0].algorithm.name, "ga");
    let formula: Formula = |p| vec![numbers(&p["k"]).iter().sum()];
    let guided = run(&format!("{text}\nislands.algorithm = 'guided'"), formula);
    assert!(guided.score() < 0.7 * 30.0 * 19.5, "{}", guided.score());
}

#[test]
fn the_results_of_an_earlier_program_do_not_hold_the_search_back() {
    let text =
        |evaluations| format!("problem.noisy = true\n{FIVE}\nstop.evaluations = {evaluations}");
    let mut search = run(&text(8000), |p| vec![squares(&p["x"], 0.0)]).search;
    let spec = command(&text(8600));
    search.extend(spec.clone(), 0.0);
    let inheritance = Inheritance::new(spec.clone(), search.frontier());
    search.change_program(spec.clone(), inheritance, 0.0);
    let moved: Formula = |p| vec![squares(&p["x"], 0.5)];
    let winner = finish(&mut search, |genes, episode| play_formula(&spec, moved, (genes, episode)));
    let left = moved(&spec.problem.notation.write_genome(&winner))[0];
    assert!(left < 0.25, "{left} of 1.25");
}

#[test]
fn a_noisy_constraint_ends_feasible_and_one_without_noise_ends_at_its_edge() {
    // The score falls with x₀, and the constraint holds in every episode from `noise` on.
    let winner = |algorithm: &str, declared: usize, noise: f64, seed: u64| {
        let spec = command(&format!(
            "seed = {seed}\nproblem.noisy = true\nproblem.constraints = {declared}\n\
             islands.algorithm = '{algorithm}'\nproblem.parameters.x = {{ min = -5, max = 5, length = 2 }}"
        ));
        let constraints = spec.problem.domain.constraints;
        finish(&mut Search::new(spec, 0), |genes, episode| {
            // On even seeds, a generation shares its luck.
            let own = (seed % 2) * genes[0].to_bits();
            let luck = Stream::new(derive(&[episode.seed, own])).between(-noise, noise);
            let outcome = Outcome::new(genes[0] + genes[1] * genes[1]);
            Ok(outcome.completed(constraints, [vec![luck - genes[0]], Vec::new()]).unwrap())
        })[0]
    };
    for (algorithm, declared) in [("guided", 1), ("guided", 0), ("cmaes", 1), ("cmaes", 0)] {
        for seed in 1..5 {
            let [noisy, exact] = [1.0, 0.0].map(|noise| winner(algorithm, declared, noise, seed));
            assert!(
                (1.0..3.5).contains(&noisy) && (0.0..0.05).contains(&exact),
                "{algorithm}, {declared} declared, seed {seed}: {noisy} and {exact}"
            );
        }
    }
}

#[test]
fn a_region_that_fails_now_and_then_is_left_and_failures_everywhere_are_put_up_with() {
    let winner = |seed: u64, chance: fn(f64) -> f64| {
        let spec = command(&format!("seed = {seed}\nproblem.noisy = true\n{FIVE}"));
        finish(&mut Search::new(spec, 0), |genes, episode| {
            let mut luck = Stream::new(derive(&[episode.seed, genes[0].to_bits()]));
            let bowl: f64 = genes.iter().map(|x| (x - 2.0) * (x - 2.0)).sum();
            let score = if luck.chance(chance(genes[0])) { f64::NAN } else { bowl + luck.normal() };
            Ok(Outcome::new(score).checked()?)
        })[0]
    };
    for seed in 1..5 {
        let [safe, free] = [winner(seed, |x| 0.2 * (x - 1.0)), winner(seed, |_| 0.05)];
        assert!((-1.5..1.0).contains(&safe) && (free - 2.0).abs() < 0.3, "{safe} and {free}");
    }
}

#[test]
fn a_lucky_sample_seldom_takes_the_finals_from_the_recommendation() {
    let is_kept = |seed: &u64| {
        let text = format!("seed = {seed}\nproblem.noisy = true\n{FIVE}\nstop.evaluations = 160");
        let search = run(&text, valley).search;
        let leader = search.frontier().leader.as_ref().unwrap();
        search.measurement().unwrap().winner.scored.genome == leader.scored.genome
    };
    assert!((0..100).filter(is_kept).count() >= 93);
}

#[test]
fn a_narrow_band_that_does_not_depend_on_luck_is_searched_to_its_edge() {
    let text = |keys| {
        format!(
            "problem.parameters.x = {{ min = -5, max = 5, length = 2 }}\nstop.evaluations = 600\n{keys}"
        )
    };
    let declared: Formula = |p| {
        let x = numbers(&p["x"]);
        vec![10.0 * (squares(&x[0].into(), 1.0) + x[1] * x[1]), 2.0 - x[0], x[0] - 2.5]
    };
    let failing: Formula = |p| {
        let x = numbers(&p["x"]);
        let score = 10.0 * (squares(&x[0].into(), 1.0) + x[1] * x[1]);
        vec![if (2.0..4.0).contains(&x[0]) { score } else { f64::NAN }]
    };
    // The least is 10. It is less outside the band, or NaN.
    for loss in [loss(&text("problem.constraints = 2"), declared), loss(&text(""), failing)] {
        assert!((10.0..11.5).contains(&loss), "{loss}");
    }
}
