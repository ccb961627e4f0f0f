//! Searching with a program that behaves.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{SPEC, empty_lab, evaluations, lab_with};
use crate::support::{Lab, assert_has, assert_same, number, repository};

const EVERY_TYPE: &str = r#"
goal = "maximize"

[problem.parameters]
speed = { min = 0.1, max = 10.0, log = true }
layers = { min = 1, max = 8, type = "int" }
policy = { choices = ["greedy", "safe, \"slow\""] }
weights = { min = -1.0, max = 1.0, length = 2 }
route = { permutation = 3 }
"#;

/// Scores `speed + 10 layers + 100 (policy is greedy) + weights[0] - weights[1] + 1000 route[0]`.
const PERSISTENT: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    p = request["parameters"]
    assert 0 <= request["seed"] < 2**31 and os.listdir(request["scratch"]) == []
    open(os.path.join(request["scratch"], "mesh"), "w").close()
    assert type(p["layers"]) is int and sorted(p["route"]) == [0, 1, 2]
    score = p["speed"] + 10 * p["layers"] + 100 * (p["policy"] == "greedy")
    score = score + p["weights"][0] - p["weights"][1] + 1000 * p["route"][0]
    reply = {"score": score, "violation": max(0, p["layers"] - 6), "metrics": {"cost": p["layers"]}}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"#;

/// The same, from the arguments.
const ONCE: &str = r#"BEGIN {
    layers = ARGV[2]; split(ARGV[4], weights, ","); split(ARGV[5], route, ",")
    score = ARGV[1] + 10 * layers + 100 * (ARGV[3] == "greedy") + weights[1] - weights[2] + 1000 * route[1]
    print "solving"
    printf "{\"score\": %.17g, \"violation\": %d, \"metrics\": {\"cost\": %d}}\n", score, (layers > 6 ? layers - 6 : 0), layers
}"#;

fn lab_with_both_modes() -> Lab {
    let lab = empty_lab();
    let arguments = "'{speed}', '{layers}', '{policy}', '{weights}', '{route}'";
    let once = format!("mode = 'once'\ncommand = ['awk', '-f', 'sim.awk', {arguments}]");
    for (name, command) in [("persistent", "command = ['python3', 'sim.py']"), ("once", &once)] {
        let spec = format!("[problem]\nkind = 'command'\n{command}{EVERY_TYPE}");
        lab.write(&format!("sim/{name}.toml"), spec);
    }
    lab.write("sim/sim.py", PERSISTENT);
    lab.write("sim/sim.awk", ONCE);
    lab
}

#[test]
fn both_modes_search_every_type_of_parameter_alike() {
    let lab = lab_with_both_modes();
    let run =
        |mode| lab.json(&format!("run sim/{mode}.toml --threads 2 --set stop.evaluations=160"));
    let result = run("persistent");
    assert_same(&run("once"), &result);
    assert_eq!(result["failures"], 0);

    let best = lab.json("best 1");
    assert_eq!(best, result["best"]["genome"]);
    assert_eq!((&best["policy"], &best["route"][0]), (&json!("greedy"), &json!(2)), "{best}");
    assert!(number(&best["layers"]) <= 6.0, "{best} is infeasible");
    lab.write("best.json", best.to_string());
    let again = lab.json("eval sim/once.toml --genome best.json");
    assert_eq!(again["mean"], result["best"]["validation"]["mean"]);
    assert_eq!(again["metrics"]["cost"], number(&best["layers"]));
}

#[test]
fn every_evaluation_is_exported_with_its_parameters_and_metrics() {
    let lab = lab_with_both_modes();
    let result = lab.json("run sim/once.toml --set stop.evaluations=64");
    let table = lab.run("export 1 --table evaluations --format csv");
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(result["evaluations"], rows.len());

    let mut policies = BTreeSet::new();
    for row in &rows {
        let cell = |name| &row[header.iter().position(|found| found == name).expect(name)];
        let real = |name| cell(name).parse::<f64>().unwrap();
        let route: [f64; 3] = serde_json::from_str(cell("route")).unwrap();
        let bonus = if cell("policy") == "greedy" { 100.0 } else { 0.0 };
        let score = real("speed") + 10.0 * real("layers") + bonus + real("weights[0]")
            - real("weights[1]")
            + 1000.0 * route[0];
        assert_eq!((real("score"), real("cost")), (score, real("layers")), "{row:?}");
        policies.insert(cell("policy"));
    }
    assert_eq!(policies, ["greedy", "safe, \"slow\""].into());
}

#[test]
fn a_search_begins_at_its_start_and_says_how_much_better_it_ends() {
    let lab = lab_with("");
    let text = lab.run("run sim.toml --set stop.target=0 --set stop.generations=500");
    assert_has(&text, &["the winner is better by 4 "]);
    assert_eq!(evaluations(&lab)[0]["x"], 7);

    lab.write("best.json", lab.run("best 1"));
    lab.write("next.toml", SPEC.replace("{ x = 7 }", "'best.json'"));
    let next = lab.json("run next.toml --set stop.generations=1");
    assert_eq!(next["best"]["genome"], json!({"x": 9}));
    assert_eq!(next["baselines"][0]["mean"], 0.0);
}

#[test]
fn a_worker_with_an_offer_gives_the_result_of_a_local_run() {
    let lab = lab_with_both_modes();
    let cluster = lab.serve("");
    let _worker = cluster.worker_with("worker --threads 2 --offer sim/persistent.toml");
    // Bounds may differ from the offer's.
    let spec = "sim/persistent.toml --set problem.parameters.speed.max=2.0";
    let result = cluster.json(&format!("submit {spec} --set stop.generations=4 --wait"));
    assert!(number(&result["best"]["genome"]["speed"]) <= 2.0);
    lab.assert_undisturbed(&result, spec);
}

#[test]
fn eval_shows_the_exchange_that_went_wrong() {
    let lab = lab_with("echo meshing; echo 'no licence' >&2; reply NaN");
    let error = lab.fail(r#"eval sim.toml --genome {"x":42}"#, 1);
    let exchange =
        [r#""parameters":{"x":42}"#, "stdout | meshing", r#"reply | {"id":1,"score":NaN}"#];
    assert_has(&error, &exchange);
    assert_has(&error, &["the score is NaN", "stderr | no licence"]);

    let command = r#"["sh", "-c", "echo drag: $0", "{x}"]"#;
    lab.write(
        "once.toml",
        SPEC.replace(r#"["sh", "sim.sh"]"#, &format!("{command}\nmode = 'once'")),
    );
    let error = lab.fail(r#"eval once.toml --genome {"x":42}"#, 1);
    assert_has(&error, &["not a number: drag: 42", "command | sh -c 'echo drag: $0' 42"]);
}

/// Runs a spec of `examples/` with the default search.
fn run_example(spec: &str, options: &str) -> Value {
    let lab = empty_lab();
    std::os::unix::fs::symlink(repository("examples"), lab.path("examples")).unwrap();
    lab.json(&format!("run examples/{spec} --threads 1 {options}"))
}

#[test]
fn the_python_example_finds_the_economic_order_quantity() {
    let result = run_example("python/shop.toml", "--set stop.evaluations=300");
    // Wilson's formula gives √(2 × 50 × 10 / 0.1) = 100.
    assert!((70.0..140.0).contains(&number(&result["best"]["genome"]["batch"])), "{result}");
    let winner = number(&result["best"]["validation"]["mean"]);
    assert!(winner < 0.7 * number(&result["baselines"][0]["mean"]), "{result}");
}

#[test]
fn the_unchanged_program_shoots_twice_as_far() {
    let result = run_example("once/cannon.toml", "--set stop.evaluations=150");
    assert_eq!(result["best"]["genome"]["material"], "iron");
    let winner = number(&result["best"]["validation"]["mean"]);
    assert!(winner > 2.0 * number(&result["baselines"][0]["mean"]), "{result}");
}

#[test]
fn the_tour_example_comes_near_the_shortest_tour() {
    let result = run_example("tour/tour.toml", "--set stop.evaluations=5000");
    let length = number(&result["best"]["validation"]["mean"]);
    assert!((3600.0..4500.0).contains(&length), "{result}");
}
