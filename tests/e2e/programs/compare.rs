//! What `compare` makes of failures, constraints, ties and the two kinds of Elo.

use serde_json::{Value, json};

use super::empty_lab;
use crate::support::{Lab, assert_has, number};

/// A program whose reply is a Python expression of `x`, its opponent's `y`, and the seed's `luck`.
fn lab_replying(settings: &str, reply: &str) -> Lab {
    let lab = empty_lab();
    let program = format!(
        r#"import json, random, sys
FAIL = {{"error": "diverged"}}
for line in sys.stdin:
    r = json.loads(line)
    x, y = r["parameters"]["x"], r.get("opponent", {{}}).get("x")
    luck = random.Random(r["seed"]).random()
    print(json.dumps({{"id": r["id"], **({reply})}}), flush=True)"#
    );
    lab.write("sim.py", program);
    let problem = "[problem]\nkind = 'command'\ncommand = ['python3', 'sim.py']\ngoal = 'maximize'";
    let parameters = "parameters.x = { min = 0, max = 9, start = 0, type = 'int' }";
    lab.write("sim.toml", format!("{problem}\n{parameters}\n{settings}"));
    lab
}

fn line(x: u32, y: u32, options: &str) -> String {
    format!(r#"compare sim.toml --genome {{"x":{x}}} --against {{"x":{y}}} {options}"#)
}

#[track_caller]
fn assert_decides(lab: &Lab, line: &str, decision: &str, criterion: &str) -> Value {
    let result = lab.json(line);
    assert!(result["decision"] == decision && result["decided_by"] == criterion, "{result}");
    result
}

#[test]
fn a_genome_that_fails_or_is_infeasible_loses_whatever_it_scores() {
    for (fault, criterion) in [("FAIL", "failures"), ("{'violation': x}", "constraints")] {
        let reply = format!("{fault} if luck < x / 10 else {{'score': 100 + x * (1 + luck)}}");
        let lab = lab_replying("noisy = true", &reply);
        for options in ["--episodes 40", "--sprt 0,0.1"] {
            let result = assert_decides(&lab, &line(3, 0, options), "not-better", criterion);
            assert!((3.9..6.0).contains(&number(&result["gain"]["mean"])), "{result}");
            assert_decides(&lab, &line(0, 3, options), "better", criterion);
        }
        assert_decides(&lab, &line(1, 6, "--episodes 40"), "better", criterion);
        assert_has(&lab.run(&line(3, 0, "--episodes 40")), &[criterion, "the first genome"]);
    }
}

#[test]
fn failures_that_both_share_leave_it_to_the_scores() {
    let lab = lab_replying("noisy = true", "FAIL if luck < 0.3 else {'score': x * luck}");
    assert_decides(&lab, &line(2, 1, "--episodes 40"), "better", "score");
}

#[test]
fn of_two_infeasible_genomes_the_smaller_violation_wins_and_no_gain_is_made_up() {
    let lab = lab_replying("", "{'violation': x}");
    let result = assert_decides(&lab, &line(1, 2, ""), "better", "constraints");
    assert!(result["gain"].is_null(), "{result}");
}

#[test]
fn a_failed_match_counts_against_the_genome_that_also_fails_against_itself() {
    let score = "{'score': 0.5 + (x - y) * luck / 10}";
    let lab =
        lab_replying("versus = true", &format!("FAIL if 5 in (x, y) and luck < 0.2 else {score}"));
    for options in ["--episodes 60", "--sprt 0,5"] {
        assert_decides(&lab, &line(5, 0, options), "not-better", "failures");
        assert_decides(&lab, &line(0, 5, options), "better", "failures");
    }

    // Here only their meeting fails. A small lead could be due to that, and a large one could not.
    let lab = lab_replying("versus = true", &format!("FAIL if x != y and luck < 0.1 else {score}"));
    for options in ["--episodes 200", "--sprt 0,10 --episodes 600"] {
        assert_decides(&lab, &line(1, 0, options), "undecided", "score");
        assert_decides(&lab, &line(5, 0, options), "better", "score");
    }
}

#[test]
fn ties_and_single_episodes_give_no_verdict_and_no_error() {
    let lab = lab_replying("versus = true", "{'score': 0.5}");
    let draws = assert_decides(&lab, &line(1, 0, "--episodes 9"), "undecided", "score");
    assert_eq!(draws["elo"], json!({"mean": 0.0, "stderr": null, "interval_95": null}));
    assert!(draws["normalized_elo"].is_null(), "{draws}");

    let lab = lab_replying("noisy = true", "{'score': x * luck}");
    let single = assert_decides(&lab, &line(1, 0, "--episodes 1"), "undecided", "score");
    assert!(single["gain"]["mean"].is_f64() && single["gain"]["stderr"].is_null(), "{single}");
    let undeclared = assert_decides(&lab, &line(1, 0, "--set noisy=false"), "undecided", "score");
    assert_has(&undeclared["notices"].to_string(), &["depends on the seed"]);

    let lab = lab_replying("", "{'score': 1 + x + 1e-7 * luck}");
    assert_eq!(assert_decides(&lab, &line(1, 0, ""), "better", "score")["gain"]["stderr"], 0.0);
}

#[test]
fn both_kinds_of_elo_have_a_labelled_interval_and_the_bounds_their_model() {
    // One pair in 20 has a win, and all other games are drawn.
    let lab = lab_replying("versus = true", "{'score': 0.75 if luck < 0.05 else 0.5}");
    let result = lab.json(&line(1, 0, "--episodes 400"));
    let wins = number(&result["gain"]["mean"]) * 4.0;
    let normalized = 347.4356 * wins / (2.0 * wins * (1.0 - wins)).sqrt();
    assert!((number(&result["normalized_elo"]["mean"]) - normalized).abs() < 0.01, "{result}");
    for elo in [&result["elo"], &result["normalized_elo"]] {
        let width = number(&elo["interval_95"][1]) - number(&elo["interval_95"][0]);
        assert!((width / number(&elo["stderr"]) - 3.93).abs() < 0.02, "{result}");
    }
    let of_games = lab.json(&line(1, 0, "--episodes 400 --games 1"));
    assert!((number(&of_games["normalized_elo"]["mean"]) / normalized - 2f64.sqrt()).abs() < 1e-3);

    // That is 9 logistic Elo, and 56 normalized.
    for (option, verdict, bounds) in [
        ("", "Not better:", "40 against 20 logistic Elo"),
        ("--sprt-elo normalized", "Better:", "40 against 20 normalized Elo"),
    ] {
        let text = lab.run(&line(1, 0, &format!("--sprt 20,40 {option}")));
        assert_has(
            &text,
            &[verdict, bounds, "Logistic Elo: ", "Normalized Elo: ", "(95% interval: "],
        );
    }
    assert_has(&lab.fail(&line(1, 0, "--sprt 0,250 --sprt-elo normalized"), 2), &["±212"]);
    let without = "--sprt 0,2 --sprt-elo normalized --set versus=false";
    assert_has(&lab.fail(&line(1, 0, without), 2), &["no Elo"]);
}
