//! One ranking everywhere, and no score or error that the episodes do not bear out.

use serde_json::{Value, json};

use super::{evaluations, lab_with};
use crate::support::{Lab, assert_has, number};

/// Gives a program `$seed`, and `say KEYS` for a reply of its own.
const MORE: &str = r#"seed=${line#*seed\":}; seed=${seed%%,*}; say() { echo "{\"id\":$id,$1}"; }"#;
const NOISY: &str = "run sim.toml --set problem.noisy=true --set evaluation.validation_episodes=40";

fn lab(mischief: &str) -> Lab {
    lab_with(&format!("{MORE}\n{mischief}"))
}

fn notices(result: &Value) -> String {
    result["notices"].to_string()
}

#[test]
fn constraints_count_although_the_spec_declares_none() {
    let lab = lab(r#"say "\"score\":$x,\"constraints\":[$((50 - x))]"; continue"#);
    let best = &lab.json("run sim.toml --set stop.generations=10")["best"];
    assert!(number(&best["genome"]["x"]) >= 50.0 && best["feasible"] == true, "{best}");
}

#[test]
fn a_genome_that_fails_some_seeds_loses_the_finals_to_one_that_fails_none() {
    // The search's four generations have four seeds, which may all be lucky.
    let lab =
        lab(r#"[ $x -lt 50 ] && [ $((seed % 4)) = 0 ] && say '"error":"diverged"' && continue"#);
    lab.write("sim.toml", lab.read("sim.toml").replace("x = 7", "x = 60"));
    for seed in 1..=4 {
        let best = &lab.json(&format!("{NOISY} --seed {seed}"))["best"];
        assert!(number(&best["genome"]["x"]) >= 50.0 && best["feasible"] == true, "{best}");
    }
}

#[test]
fn a_winner_that_fails_in_validation_is_infeasible_and_stays_the_winner() {
    let lab = lab("");
    let sound = lab.json(NOISY);
    // Only validation plays the seed that `eval` does.
    lab.write("sim.sh", super::program(&format!("{MORE}; echo $seed > seed")));
    lab.run(r#"eval sim.toml --genome {"x":1} --set noisy=true"#);
    let fail = format!(
        r#"[ $seed = {} ] && say '"error":"diverged"' && continue"#,
        lab.read("seed").trim()
    );
    lab.write("sim.sh", super::program(&format!("{MORE}; {fail}")));
    let result = lab.json(NOISY);
    let best = &result["best"];
    assert_eq!((&best["genome"], &best["feasible"]), (&sound["best"]["genome"], &json!(false)));
    assert_has(&notices(&result), &["the winner failed 1 of 40", "diverged"]);
    assert_has(&lab.run("status 2"), &["no score (infeasible)"]);
}

#[test]
fn an_episode_without_a_score_enters_no_mean_and_no_table() {
    let unscored = r#"say '"violation":1' || reply $((100 + x)); continue"#;
    let noisy = lab(&format!("[ $((seed % 2)) = 0 ] && {unscored}"));
    let result = noisy.json(NOISY);
    assert!(number(&result["best"]["validation"]["mean"]) >= 100.0, "{result}");
    assert_has(&notices(&result), &["without a score"]);

    let exact = lab(&format!("[ $x -lt 50 ] && {unscored}"));
    exact.run("run sim.toml");
    for row in evaluations(&exact) {
        assert_eq!(row["score"].is_null(), number(&row["x"]) < 50.0, "{row}");
    }
    assert_eq!(exact.json(r#"eval sim.toml --genome {"x":1}"#)["mean"], Value::Null);
}

#[test]
fn under_noise_a_start_wins_if_the_search_has_found_nothing_as_good() {
    let lab = lab("[ $x = 7 ] && reply $((seed % 2)) || reply $((9 + seed % 2)); continue");
    let result = lab.json(&format!("{NOISY} --set islands.0.algorithm=cmaes"));
    assert_eq!(result["best"]["genome"]["x"], 7);
    assert!(number(&result["best"]["search_score"]) <= 1.0, "{result}");
}

#[test]
fn without_noisy_there_is_one_seed_and_a_score_that_may_be_its_luck_has_no_error() {
    let lucky = lab("echo $seed >> seeds; reply $((x + seed % 1000)); continue");
    let result = lucky.json("run sim.toml --threads 1");
    let mut seeds: Vec<_> = lucky.read("seeds").lines().map(String::from).collect();
    seeds.dedup();
    assert_eq!(seeds.len(), 2, "the run's one seed, and another for the winner");
    assert_eq!(
        (&result["reproducible"], &result["best"]["validation"]["stderr"]),
        (&json!(true), &Value::Null)
    );
    assert_has(&notices(&result), &["may be luck", "noisy = true"]);

    let exact = lab("").json("run sim.toml");
    assert_eq!(
        (&exact["best"]["validation"]["stderr"], &exact["notices"]),
        (&json!(0.0), &json!([]))
    );
}

#[test]
fn an_error_is_unknown_after_two_scores_or_one_noisy_episode_but_not_after_rounding() {
    let stderr = |result: &Value| result["best"]["validation"]["stderr"].clone();
    let drifting = lab("echo >> calls; reply $((x + $(wc -c < calls))); continue");
    assert_eq!(stderr(&drifting.json("run sim.toml --threads 1")), Value::Null);
    let once = lab("").json(&format!("{NOISY} --set evaluation.validation_episodes=1"));
    assert_eq!(stderr(&once), Value::Null);

    let rounded = lab("reply $((x + 1)).0000000$((id % 10)); continue").json("run sim.toml");
    assert_eq!(stderr(&rounded), 0.0);
    assert!(!notices(&rounded).contains("noisy"), "{rounded}");
}

#[test]
fn a_capped_game_is_a_lower_bound_and_decides_nothing() {
    let lab = Lab::new();
    lab.write(
        "spec.toml",
        "[problem]\nkind = 'tetris'\nheight = 20\nmax_pieces = 12\n[stop]\ngenerations = 1",
    );
    let eval = "eval spec.toml --genome dt-20 --episodes 4";
    assert_eq!(lab.json(eval)["lower_bound"], true);
    assert_has(&lab.run(eval), &["at least", "`max_pieces`"]);
    let compared =
        lab.json("compare spec.toml --genome dt-20 --against dellacherie --episodes 400");
    assert_eq!(compared["decision"], "undecided");
    assert_has(&notices(&compared), &["lower bound"]);

    let run = "run spec.toml --set evaluation.validation_episodes=8";
    assert_has(&lab.run(run), &["at least", "no verdict"]);
    lab.run(&format!("{run} --set stop.generations=2"));
    lab.run("report 1 2 --out report.html");
    assert_has(&lab.read("report.html"), &["No verdict", "at least "]);
}

#[test]
fn a_cut_info_and_a_thinned_history_are_told() {
    let long = r#"[ $x = 7 ] && say "\"score\":0,\"info\":\"$(head -c $SIZE /dev/zero | tr '\0' a)\"" && continue"#;
    for (size, is_cut) in [(100_000, false), (2_000_000, true)] {
        let lab = lab(long);
        let result = lab.json(&format!("SIZE={size} run sim.toml"));
        assert_eq!(notices(&result).contains("only its beginning"), is_cut);
        let rows = lab.run("export 1 --table evaluations --details");
        assert_eq!(rows.contains(&"a".repeat(size)), !is_cut);
    }

    let lab = Lab::new();
    lab.write("spec.toml", "[problem]\nkind = 'function'\n[islands]\nalgorithm = 'sa'");
    for (run, generations, is_thinned) in [(1, 50, false), (2, 5000, true)] {
        lab.run(&format!("run spec.toml --set stop.generations={generations}"));
        let told = lab.spawn(&format!("export {run}")).wait().expect_status(0).stderr;
        assert_eq!(told.contains("is thinned"), is_thinned);
    }
}
