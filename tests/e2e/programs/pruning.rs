//! Programs that report curves, and stop early.

use serde_json::{Value, json};

use super::{empty_lab, evaluations};
use crate::support::{ENDLESS, Lab, assert_has, assert_same, number, wait_until};

/// Its loss rises with each of 20 steps, so a pruned episode has a better score than any finished one.
const PROGRAM: &str = r#"
import json, sys

def train(x, stop_if_worse):
    curve = []
    for step in range(1, 21):
        curve.append((x - 1) * (x - 1) + 100 * step)
        if curve[-1] > stop_if_worse.get(str(step), curve[-1]):
            return {"curve": curve, "pruned": True}
    return {"curve": curve, "score": curve[-1]}

if len(sys.argv) > 1:
    print(json.dumps(train(float(sys.argv[1]), json.loads(sys.argv[2]))))
for request in map(json.loads, sys.stdin):
    reply = train(request["parameters"]["x"], request.get("stop_if_worse", {}))
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"#;
const PROBLEM: &str = r#"
[problem]
kind = "command"
command = ["python3", "-S", "train.py"]
parameters.x = { min = -5, max = 5 }
"#;
const SEARCH: &str = r#"
[[islands]]
algorithm = "ga"
population = 8
window = 2

[evaluation]
prune = true
record = "all"

[stop]
generations = 5
"#;

fn lab() -> Lab {
    let lab = empty_lab();
    lab.write("train.py", PROGRAM);
    lab.write("train.toml", [PROBLEM, SEARCH].concat());
    lab
}

fn pruned(rows: &[Value]) -> usize {
    rows.iter().filter(|row| row["pruned"] == true).count()
}

#[test]
fn a_program_that_stays_up_one_that_runs_once_and_a_rust_problem_prune_alike() {
    let lab = lab();
    let result = lab.json("run train.toml");
    let rows = evaluations(&lab);
    assert!(pruned(&rows) > 0 && number(&result["best"]["search_score"]) >= 2000.0, "{result}");
    for row in &rows {
        let curve = row["curve"].as_array().unwrap();
        assert_eq!((&row["steps"], &row["score"]), (&json!(curve.len()), curve.last().unwrap()));
        assert_eq!(row["pruned"], curve.len() < 20);
    }
    assert_has(&lab.run("export 1 --table evaluations --format csv"), &[",pruned,curve\n"]);
    lab.run("verify 1");

    let once = PROBLEM.replace(r#""]"#, "\", \"{x}\", \"{stop_if_worse}\"]\nmode = \"once\"");
    lab.write("once.toml", once + SEARCH);
    assert_eq!(lab.json("run once.toml")["digest"], result["digest"]);

    let rust = Lab::rigged();
    rust.write("train.toml", format!("problem.kind = 'training'\n{SEARCH}"));
    assert_eq!(rust.json("run train.toml")["digest"], result["digest"]);
    assert_eq!(evaluations(&rust).last().unwrap()["curve"], rows.last().unwrap()["curve"]);
}

#[test]
fn curves_are_recorded_without_prune_and_extend_can_turn_it_on() {
    let lab = lab();
    let first = lab.json("run train.toml --set evaluation.prune=false");
    assert_eq!(first["steps"], 40 * 20);
    let rows = evaluations(&lab);
    assert!(rows.iter().all(|row| row["pruned"] == false && row["curve"][19].is_number()));
    lab.run("extend 1 --set evaluation.prune=true --set stop.generations=12");
    assert!(pruned(&evaluations(&lab)) > 0);
}

#[test]
fn a_cluster_that_crashes_gives_the_same_result() {
    let lab = lab();
    let mut cluster = lab.serve("");
    let _workers = [(); 2].map(|()| cluster.worker_with("worker --threads 1 --offer train.toml"));
    let run = cluster.submit(&format!("train.toml {ENDLESS}"));
    wait_until("a checkpoint", || lab.json("list")[0]["generations"].as_u64() > Some(3));
    cluster.restart();
    cluster.advance(&run);
    let result = cluster.finish(&run);
    assert!(number(&result["steps"]) < 20.0 * number(&result["episodes"]));
    lab.assert_undisturbed(&result, "train.toml");
}

#[test]
fn audits_and_the_check_of_a_continued_run_take_no_pruned_score_for_a_whole_one() {
    let lab = lab();
    // Small generations make many batches, and an audit follows every hundredth.
    let search = "--set islands.0.algorithm=cem --set islands.0.population=4 --threads 4";
    lab.run(&format!("run train.toml {search} --set stop.generations=200"));
    let extended = lab.json("extend 1 --set stop.generations=210");
    assert_eq!(extended["reproducible"], true, "{extended}");
    let longer = format!("run train.toml {search} --set stop.generations=210 --store other");
    assert_same(&extended, &lab.json(&longer));
}

#[test]
fn a_search_that_cannot_be_pruned_says_why() {
    let lab = lab();
    for (options, expected) in [
        (
            "--set problem.versus=true --set problem.parameters.x.start=0",
            "a match cannot be pruned",
        ),
        ("--set evaluation.prune=3", "true or false"),
        ("--set problem.noisy=true --set evaluation.episodes=4 --set evaluation.rounds=2", "race"),
    ] {
        assert_has(&lab.fail(&format!("check train.toml {options}"), 2), &["prune", expected]);
    }
    let objectives = "objectives = { a = 'minimize', b = 'minimize' }\n[evaluation]\nprune = true";
    lab.write("front.toml", [PROBLEM, objectives].concat());
    assert_has(&lab.fail("check front.toml", 2), &["prune", "several objectives"]);
    lab.write("tetris.toml", "problem.kind = 'tetris'\nevaluation.prune = true");
    assert_has(&lab.fail("check tetris.toml", 2), &["prune", "a built-in problem"]);
}
