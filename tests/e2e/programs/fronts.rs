//! Several objectives, and what is recorded of each evaluation.

use serde_json::{Value, json};

use super::empty_lab;
use crate::support::{Lab, assert_has, assert_same, number, repository};

const PROGRAM: &str = r#"
import json, random, sys
for line in sys.stdin:
    r = json.loads(line)
    x, y = r["parameters"]["x"], r["parameters"]["y"]
    luck = random.Random(r["seed"] + hash(x)).gauss(0, float(sys.argv[1]))
    reply = {"scores": {"cost": x + y * y + luck, "=gain": x ** 0.5}, "info": {"note": "=<b>", "x": x}}
    open(r["scratch"] + "/x.txt", "w").write(json.dumps(x))
    print(json.dumps({"id": r["id"], **({"error": "too far"} if y > 0.9 else reply)}), flush=True)
"#;
const SPEC: &str = r#"
[problem]
kind = "command"
command = ["python3", "sim.py", "0"]
objectives = { cost = "minimize", "=gain" = "Maximize" }
parameters = { x = { min = 0, max = 4 }, y = { min = -1, max = 1 } }

[stop]
generations = 20
"#;

fn lab() -> Lab {
    let lab = empty_lab();
    lab.write("sim.py", PROGRAM);
    lab.write("sim.toml", SPEC);
    lab
}

fn front(result: &Value) -> &Vec<Value> {
    result["front"].as_array().unwrap()
}

#[test]
fn a_front_is_the_same_on_a_cluster_through_a_crash_and_when_extended() {
    let lab = lab();
    let mut cluster = lab.serve("");
    let _worker = cluster.worker_with("worker --threads 2 --offer sim.toml --name node");
    let run = cluster.submit("sim.toml --set stop.generations=30 --set islands.0.count=2");
    cluster.advance(&run);
    cluster.restart();
    cluster.json("watch 1");
    let extended = cluster.json("extend 1 --set stop.generations=40 --wait");
    let whole =
        lab.json("run sim.toml --store other --set stop.generations=40 --set islands.0.count=2");
    assert_same(&extended, &whole);
    assert_eq!(
        (front(&extended), &extended["hypervolume"]),
        (front(&whole), &whole["hypervolume"])
    );
    assert!(front(&whole).iter().any(|member| member["genome"] == whole["best"]["genome"]));
    assert_eq!(front(&cluster.json("validate 1")), front(&whole));
    lab.run(&cluster.at("verify 1"));

    let rows = cluster.json("export 1 --table evaluations --details");
    let (failed, played): (Vec<_>, Vec<_>) =
        rows.as_array().unwrap().iter().partition(|row| row["failure"].is_string());
    assert!(
        !failed.is_empty()
            && failed
                .iter()
                .chain(&played)
                .all(|row| row["worker"] == "node" && number(&row["seconds"]) > 0.0)
    );
    assert!(played.iter().all(|row| row["info"] == json!({ "note": "=<b>", "x": row["x"] })
        && row["score"] == row["cost"]));
    let csv = lab.run(&cluster.at("export 1 --table front"));
    assert!(
        csv.starts_with("cost,'=gain,x,y\n") && csv.lines().count() == 1 + front(&whole).len(),
        "{csv}"
    );
    let history = cluster.json("export 1");
    assert!(number(&history[0]["hypervolume"]) < number(&history[79]["hypervolume"]));
    assert_eq!(history[79]["hypervolume"], whole["hypervolume"]);
}

#[test]
fn under_noise_each_objective_has_an_error_and_the_best_keeps_its_files() {
    let lab = lab();
    lab.write("sim.toml", SPEC.replace("\"0\"]", "\"0.5\"]\nnoisy = true\nkeep = ['x.txt']"));
    let result =
        lab.json("run sim.toml --set stop.generations=6 --set evaluation.validation_episodes=8");
    let has_errors = |member: &Value| {
        number(&member["stderr"]["cost"]) > 0.01 && number(&member["stderr"]["=gain"]) < 1e-12
    };
    assert!(front(&result).len() > 2 && front(&result).iter().all(has_errors), "{result}");
    lab.run("files 1 --out kept");
    assert_eq!(
        lab.read("kept/episode-0/x.txt").parse::<f64>().unwrap(),
        number(&result["best"]["genome"]["x"])
    );
    assert_has(&lab.run("status 1"), &["8 held-out episodes", "cost (minimize)", " ± "]);
    assert_has(&lab.run("export 1 --table front"), &["stderr.cost"]);

    lab.write("best.json", lab.run("best 1"));
    let best =
        front(&result).iter().find(|member| member["genome"] == result["best"]["genome"]).unwrap();
    assert_eq!(
        lab.json("eval sim.toml --genome best.json --episodes 8")["scores"]["cost"]["mean"],
        best["scores"]["cost"]
    );
}

#[test]
fn a_front_goes_on_in_a_new_run_and_with_a_mended_program() {
    let lab = lab();
    let first = lab.json("run sim.toml");
    let next = lab.json("run sim.toml --from 1 --seed 2 --set stop.generations=7");
    assert!(
        front(&first).iter().filter(|member| front(&next).contains(member)).count() > 50,
        "{next}"
    );

    lab.write("sim.py", PROGRAM.replace("x + y", "100 + x + y"));
    let mended = lab.json("resume 1 --accept-changes");
    assert!(
        front(&mended).len() > 50
            && front(&mended).iter().all(|member| number(&member["scores"]["cost"]) >= 100.0)
    );
}

#[test]
fn a_penalised_member_is_listed_and_stretches_nothing() {
    let lab = lab();
    lab.write("sim.py", PROGRAM.replace("x ** 0.5", "x ** 0.5 if x > 1 else -1e300"));
    let result = lab.json("run sim.toml");
    assert_eq!(front(&result)[0]["scores"]["=gain"], -1e300);
    // The others cost from 1 to 4, and gain from 1 to 2.
    assert!((0.85..1.0).contains(&number(&result["reference"]["=gain"])), "{result}");
    assert!((2.0..2.6).contains(&number(&result["hypervolume"])), "{result}");
    assert!((1.8..2.8).contains(&number(&result["best"]["genome"]["x"])), "{result}");
    assert_has(&lab.run("status 1"), &["leave out 1 member"]);
}

#[test]
fn what_needs_one_score_is_refused_by_name() {
    let lab = lab();
    for (change, said) in [
        ("islands.0.algorithm=cmaes", "`cmaes` is for one objective, and this problem has 2"),
        ("stop.target=1", "hypervolume"),
        ("problem.goal=maximize", "a goal of its own"),
        ("problem.objectives.cost=", "from 2 to 8 objectives, not 1"),
        ("problem.objectives.cost=least", "minimize"),
        ("problem.versus=true", "`versus` cannot have several objectives"),
        ("problem.noisy=true --set evaluation.rounds=2", "cannot race"),
    ] {
        assert_has(&lab.fail(&format!("check sim.toml --set {change}"), 2), &[said]);
    }
    lab.write("one.toml", "[problem]\nkind = 'rps'\n[stop]\ngenerations = 1");
    assert_has(
        &lab.fail("check one.toml --set islands.0.algorithm=nsga2", 2),
        &["this problem has one score"],
    );
    let typo = "check one.toml --set problem.objectives.score=maximize --set problem.objectives.rounds_lst=minimize";
    assert_has(&lab.fail(typo, 2), &["rounds_lost"]);
    assert!(lab.json("run one.toml").get("front").is_none());
    assert_has(&lab.fail("export 1 --table front", 2), &["no front"]);
}

#[test]
fn a_rust_problem_has_objectives_and_info() {
    let lab = Lab::rigged();
    lab.write("tug.toml", "[problem]\nkind = 'tug'\n[evaluation]\nrecord = 'all'");
    let result = lab.json("run tug.toml");
    assert!(
        front(&result).len() == 100
            && front(&result)
                .iter()
                .all(|member| (-0.05..2.05).contains(&number(&member["genome"]["x"])))
    );
    let row = &lab.json("export 1 --table evaluations --details")[0];
    assert_eq!(row["info"], json!([row["x"]]));
}

#[test]
fn every_game_trades_its_score_against_each_of_its_metrics() {
    let lab = Lab::new();
    for (game, settings) in [
        ("tetris", "max_pieces = 20"),
        ("rps", ""),
        ("micromouse", ""),
        ("pincer", ""),
        ("pvz", "level = 4"),
    ] {
        let problem = format!("[problem]\nkind = '{game}'\n{settings}\n");
        lab.write(
            "one.toml",
            format!("{problem}[stop]\ngenerations = 1\n[evaluation]\nvalidation_episodes = 4"),
        );
        let metrics = lab.json("run one.toml")["best"]["validation"]["metrics"].take();
        let names: String = metrics
            .as_object()
            .unwrap()
            .keys()
            .map(|name| format!(" --set problem.objectives.{name}=minimize"))
            .collect();
        let result =
            lab.json(&format!("run one.toml --set problem.objectives.score=maximize{names}"));
        assert!(result["failures"] == 0 && !front(&result).is_empty(), "{result}");
    }
}

#[test]
fn more_actions_buy_more_sun() {
    let (lab, example) = (Lab::new(), repository("examples/pvz-actions.toml"));
    let result = lab.json(&format!("run {} --set stop.evaluations=60000", example.display()));
    let actions: Vec<f64> =
        front(&result).iter().map(|member| number(&member["scores"]["actions"])).collect();
    assert!(actions.len() > 2 && actions.is_sorted_by(|a, b| a > b), "{result}");
}
