//! Plants vs. Zombies through the real binary: what its searches reach, and its files.

use serde_json::Value;

use crate::support::{Lab, assert_has, number, repository};

/// A lab with the example levels, and a spec that leaves everything to the defaults.
fn lab() -> Lab {
    let lab = Lab::new();
    for file in repository("examples/pvz").read_dir().unwrap().map(Result::unwrap) {
        lab.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    lab.write("spec.toml", "[problem]\nkind = 'pvz'");
    lab
}

/// The validation of a default search's winner.
fn search(lab: &Lab, level: &str, more: &str) -> Value {
    let result = lab.json(&format!("run spec.toml --set problem.level={level} {more}"));
    assert_eq!(result["best"]["feasible"], true, "{level} is lost");
    result["best"]["validation"].clone()
}

#[test]
fn the_search_reaches_the_exact_optimum_of_the_small_examples() {
    let lab = lab();
    for level in ["porch.toml", "patio.toml"] {
        let optimum = &lab.json(&format!("eval pvz --set level={level} --genome optimal"))["mean"];
        let stop = format!("--set stop.target={optimum} --set stop.evaluations=1000000");
        assert_eq!(&search(&lab, level, &stop)["mean"], optimum, "{level}");
    }
}

#[test]
fn a_policy_wins_level_4_and_beats_a_schedule_with_the_same_budget() {
    let lab = lab();
    let budget = "--set stop.evaluations=3000 --set evaluation.validation_episodes=1000";
    let policy = search(&lab, "4", budget);
    let schedule = search(&lab, "4", &format!("{budget} --set problem.player=schedule"));
    assert!(number(&policy["metrics"]["won"]) >= 0.95, "{policy}");
    let errors = number(&policy["stderr"]) + number(&schedule["stderr"]);
    let lead = number(&policy["mean"]) - number(&schedule["mean"]);
    assert!(errors > 0.0 && lead > 3.0 * errors, "{policy} against {schedule}");
}

#[test]
fn a_fitted_model_makes_a_level_that_can_be_searched() {
    let lab = lab();
    let model = lab.run("fit pvz waves.txt --set states=2");
    assert_eq!(model.matches("[state.").count(), 2);
    lab.write("mine.toml", format!("interval = 9\nsun = 9\nzombies = 'nn'\nunknown = 8\n{model}"));
    let budget = "--set stop.evaluations=1000 --set evaluation.validation_episodes=200";
    for level in ["mine.toml", "swarm.toml"] {
        let validation = search(&lab, level, budget);
        assert!(number(&validation["metrics"]["won"]) > 0.5, "{level}: {validation}");
    }
}

#[test]
fn a_bad_level_file_is_bad_input() {
    let lab = lab();
    lab.write("bad.toml", "interval = 9\nsun = 6\nzombies = 'nnx'");
    let error = lab.fail("run spec.toml --set problem.level=bad.toml", 2);
    assert_has(&error, &["bad.toml:3", "n (basic)"]);
}

/// The median of seeds 1 to 5 reaches 97% of `reference` within 2 million evaluations.
fn assert_nears(level: &str, reference: f64) {
    let (lab, target) = (lab(), (0.97 * reference).ceil());
    let stop = format!("--set stop.target={target} --set stop.evaluations=2000000");
    let sun = |seed| number(&search(&lab, level, &format!("--seed {seed} {stop}"))["mean"]);
    let successes = (1..=5).filter(|&seed| sun(seed) >= target).take(3).count();
    assert_eq!(successes, 3, "level {level}");
}

#[test]
fn the_default_search_nears_the_reference_on_level_1() {
    assert_nears("1", 157.0);
}

#[test]
#[ignore = "takes a minute or two"]
fn the_default_search_nears_the_reference_on_levels_2_and_3() {
    assert_nears("2", 117.0);
    assert_nears("3", 496.0);
}
