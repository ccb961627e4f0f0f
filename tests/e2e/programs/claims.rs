//! A result says no more than its program's answers bear out.

use super::{empty_lab, lab_with};
use crate::support::{assert_has, number};

#[test]
fn a_winner_that_scores_otherwise_in_its_replay_suggests_noise() {
    let lab = lab_with("reply $(wc -c < calls); echo >> calls; continue");
    lab.write("calls", "");
    let result = lab.json("run sim.toml --threads 1");
    assert_eq!(result["reproducible"], false);
    assert_has(result["notices"][0].as_str().unwrap(), &["played again", "noisy = true"]);
}

#[test]
fn a_noisy_program_that_ignores_its_seed_is_found_out() {
    let lab = lab_with("reply $id; continue");
    let result =
        lab.json("run sim.toml --threads 1 --set problem.noisy=true --set stop.generations=20");
    assert_eq!(result["reproducible"], false);
    assert_has(result["notices"][0].as_str().unwrap(), &["one genome and seed gave", "seed"]);
}

#[test]
fn failures_that_come_and_go_are_tried_until_they_go() {
    let flaky = "echo >> calls; [ $(($(wc -c < calls) % 10)) = 3 ] && exit 1";
    let spec = "sim.toml --set stop.generations=20 --threads 1";
    let result = lab_with(flaky).json(&format!("run {spec}"));
    crate::support::assert_same(&result, &lab_with("").json(&format!("run {spec}")));
}

#[test]
fn huge_scores_keep_their_mean() {
    let lab = lab_with("reply 1e308; continue");
    let result = lab.json("run sim.toml --set problem.noisy=true --set evaluation.episodes=4");
    for mean in [&result["best"]["search_score"], &result["best"]["validation"]["mean"]] {
        assert!((number(mean) / 1e308 - 1.0).abs() < 1e-12, "{result}");
    }
}

#[test]
fn a_gain_is_in_per_cent_only_of_a_baseline_above_zero() {
    assert_has(&lab_with("reply $((x + 100)); continue").run("run sim.toml"), &["%)"]);
    let below = lab_with("reply $((x - 100)); continue").run("run sim.toml");
    assert!(below.contains("is better by") && !below.contains('%'), "{below}");
}

#[test]
fn a_parameter_has_the_digits_that_place_it_in_its_range() {
    let lab = empty_lab();
    lab.write(
        "spec.toml",
        "[problem]\nkind = 'command'\nmode = 'once'\ncommand = ['echo', '{hertz}']\ngoal = 'maximize'\n\
         parameters.hertz = { min = 1000000.0, max = 1000000.4321 }\n\
         [[start]]\ngenome.hertz = 1000000.4321\n[stop]\ngenerations = 1",
    );
    assert_has(&lab.run("run spec.toml"), &["hertz      1,000,000.4321"]);
    assert_has(&lab.run("best 1 --table"), &["1,000,000.4321"]);
    lab.run("report 1 --out report.html");
    assert_has(&lab.read("report.html"), &["1,000,000.4321"]);
}
