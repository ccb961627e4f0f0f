//! `versus`, `compare`, and the formats of engine tuning.

use serde_json::Value;

use super::{empty_lab, lab_with};
use crate::support::{Lab, assert_has, assert_same, number, repository};

/// Two games between engines that lose an Elo for each unit from 20 and from 0.5.
const ENGINE: &str = r#"
import json, random, sys
def loss(p): return abs(p["Shelter[0][1]"] - 20) * 4 + abs(p["King Safety"] - 0.5) * 40
def share(ours, theirs, seed):
    luck, chance = random.Random(seed), 1 / (1 + 10 ** ((loss(ours) - loss(theirs)) / 400))
    return sum(luck.random() < chance for _ in range(2)) / 2
if len(sys.argv) > 1:
    print(share(*(json.load(open(path)) for path in sys.argv[1:3]), int(sys.argv[3])))
for line in sys.stdin:
    r = json.loads(line)
    print(json.dumps({"id": r["id"], "score": share(r["parameters"], r["opponent"], r["seed"])}), flush=True)
"#;

fn engine_lab() -> Lab {
    let lab = empty_lab();
    lab.write("engine.py", ENGINE);
    lab.write("tune.txt", "\u{feff}Shelter[0][1], int, -30, -64, 96, 8, 0.003\r\n\r\nKing Safety, float, 1, 0, 2, 0.1, 0.002\r\n");
    lab.write(
        "sim.toml",
        "[problem]\nkind = 'command'\ncommand = ['python3', 'engine.py']\nversus = true\nparameters = 'tune.txt'\n\
         [stop]\ngenerations = 100",
    );
    lab
}

#[test]
fn an_engine_is_tuned_from_spsa_lines_on_a_cluster_and_its_winner_is_written_for_the_next_tune() {
    let lab = engine_lab();
    let cluster = lab.serve("");
    let _worker = cluster.worker_with("worker --threads 2 --offer sim.toml");
    let result = cluster.json("submit sim.toml --wait");
    lab.assert_undisturbed(&result, "sim.toml");
    let (winner, elo) = (&result["best"]["genome"], &result["best"]["validation"]["elo"]);
    let (shelter, safety) = (&winner["Shelter[0][1]"], &winner["King Safety"]);
    let truth = 220.0 - 4.0 * (number(shelter) - 20.0).abs() - 40.0 * (number(safety) - 0.5).abs();
    assert!(
        truth > 170.0 && (number(&elo["mean"]) - truth).abs() < 4.0 * number(&elo["stderr"]),
        "{result}"
    );
    assert_eq!(result["episodes"], 100 * 34, "the anchor's matches count");
    lab.run(&cluster.at("verify 1"));

    let uci = lab.run(&cluster.at("best 1 --format uci"));
    assert!(
        uci.starts_with(&format!(
            "setoption name Shelter[0][1] value {shelter}\nsetoption name King Safety value "
        )),
        "{uci}"
    );
    lab.write("tune.txt", lab.run(&cluster.at("best 1 --format spsa")));
    assert_has(
        &lab.read("tune.txt"),
        &[&format!("Shelter[0][1], int, {shelter}, -64, 96, 8, 0.003\n")],
    );
    assert_has(&lab.run("check sim.toml"), &[&format!("start = {shelter},")]);

    let rows = cluster.json("export 1 --table parameters");
    assert_eq!((&rows[99]["generation"], &rows[99]["King Safety"]), (&100.into(), safety));
    assert_has(
        &cluster.get("/runs/1", ""),
        &["aria-label=\"King Safety\"", "[&quot;start&quot;,-30.0],[&quot;min&quot;,-64.0]"],
    );
}

#[test]
fn a_program_that_starts_for_each_match_gets_its_opponent_as_a_file() {
    let lab = engine_lab();
    let brief = "run sim.toml --set stop.generations=1 --set islands.0.population=3 --set evaluation.validation_episodes=4";
    let persistent = lab.json(brief);
    let once = "'engine.py', '{parameters}', '{opponent}', '{seed}']\nmode = 'once'";
    lab.write("sim.toml", lab.read("sim.toml").replace("'engine.py']", once));
    assert_same(&lab.json(brief), &persistent);
}

#[test]
fn a_sequential_test_decides_the_same_here_and_on_any_workers() {
    let lab = engine_lab();
    lab.write("a.json", r#"{"Shelter[0][1]": -20, "King Safety": 1}"#);
    lab.write("b.json", r#"{"Shelter[0][1]": -30, "King Safety": 1}"#);
    let cluster = lab.serve("");
    let _workers = [1, 2].map(|threads| {
        cluster.worker_with(&format!("worker --threads {threads} --offer sim.toml"))
    });
    for (genomes, decision) in
        [("a.json --against b.json", "better"), ("b.json --against a.json", "not-better")]
    {
        let line = format!("compare sim.toml --genome {genomes} --sprt -5,15");
        let here = lab.json(&format!("{line} --threads 1"));
        assert_eq!(cluster.json(&line), here);
        assert!(here["decision"] == decision && number(&here["episodes"]) < 2000.0, "{here}");
    }
    let short = lab.json("compare sim.toml --genome a.json --sprt 0,1 --episodes 7");
    assert_eq!((&short["decision"], &short["episodes"]), (&"undecided".into(), &7.into()));
    assert_has(&lab.fail("compare sim.toml --genome a.json --sprt 5,0", 2), &["the lower first"]);
    assert_eq!(cluster.json("list"), Value::Array(Vec::new()));
}

#[test]
fn without_matches_a_comparison_is_of_the_gain_on_the_same_episodes() {
    let lab = Lab::new();
    let mean =
        |genome| number(&lab.json(&format!("eval rps --genome {genome} --episodes 50"))["mean"]);
    let comparison = lab.json("compare rps --genome beat-last --against rock --episodes 50");
    assert!(
        (number(&comparison["gain"]["mean"]) - (mean("beat-last") - mean("rock"))).abs() < 1e-9,
        "{comparison}"
    );
    let few = lab.json("compare rps --genome beat-last --against rock --episodes 3");
    assert_eq!(
        (&few["decision"], &comparison["decision"]),
        (&"undecided".into(), &"better".into())
    );
    assert!(comparison["elo"].is_null() && !lab.path(".archipel").exists());

    // Lower is better here, and one episode tells.
    let lab = lab_with("[ $x = 0 ] && exit 1");
    let exact = lab.json(r#"compare sim.toml --genome {"x":8} --sprt 0,1"#);
    assert_eq!(
        (&exact["decision"], &exact["gain"]["mean"], &exact["episodes"]),
        (&"better".into(), &3.0.into(), &1.into())
    );
    assert_has(&lab.fail(r#"compare sim.toml --genome {"x":0}"#, 1), &["exited with status 1"]);
}

#[test]
fn bad_matches_say_what_to_do() {
    let lab = engine_lab();
    for (change, advice) in [
        ("problem.goal=minimize", "maximised"),
        ("problem.noisy=false", "noisy"),
        ("evaluation.episodes=4 --set evaluation.rounds=2", "cannot race"),
    ] {
        assert_has(&lab.fail(&format!("check sim.toml --set {change}"), 2), &[advice]);
    }
    let lab = lab_with("");
    assert_has(
        &lab.fail("check sim.toml --set problem.versus=true --set start=", 2),
        &["anchor", "[[start]]"],
    );
    lab.write("sim.sh", super::program("reply 3; continue"));
    assert_has(&lab.fail("run sim.toml --set problem.versus=true", 1), &["share of the points"]);
}

#[test]
fn a_rust_problem_meets_its_opponent() {
    let lab = Lab::rigged();
    lab.write("duel.toml", "[problem]\nkind = 'duel'\n[stop]\ngenerations = 40");
    let result = lab.json("run duel.toml");
    assert!((number(&result["best"]["genome"]["x"]) - 3.0).abs() < 0.5, "{result}");
    assert!(number(&result["best"]["validation"]["elo"]["mean"]) > 300.0, "{result}");
}

#[test]
fn rock_paper_scissors_tables_evolve_against_one_another() {
    let lab = Lab::new();
    let spec =
        format!("{} --set stop.generations=40", repository("examples/rps-versus.toml").display());
    let result = lab.json(&format!("run {spec} --threads 2"));
    assert_same(&result, &lab.json(&format!("run {spec} --threads 1")));
    assert!(result["best"]["validation"]["elo"]["mean"].is_f64(), "{result}");
    let share = |genome, against| {
        lab.json(&format!(
            "compare rps --set versus=true --genome {genome} --against {against} --episodes 9"
        ))
    };
    assert!(number(&share("beat-last", "rock")["gain"]["mean"]) > 0.45);
    assert_eq!(share("beat-last", "beat-last")["gain"]["mean"], 0.0);
}
