//! Conditions, constants, constraints and the rest of a real search space, from the spec to the export.

use serde_json::{Value, json};

use super::{empty_lab, evaluations};
use crate::support::{Lab, assert_has, number, repository};

/// A lab whose Python program replies with `reply`, an expression of its parameters `p`.
fn lab_with(reply: &str, spec: &str) -> Lab {
    let lab = empty_lab();
    let program =
        "import json, sys\nfor line in sys.stdin:\n  r = json.loads(line); p = r['parameters']\n";
    lab.write(
        "sim.py",
        format!("{program}  print(json.dumps({{'id': r['id'], **{reply}}}), flush=True)"),
    );
    lab.write(
        "sim.toml",
        format!("[problem]\nkind = 'command'\ncommand = ['python3', 'sim.py']\n{spec}"),
    );
    lab
}

#[test]
fn published_spaces_are_searched_and_export_only_active_values() {
    for (name, parent, option, child) in [
        ("acotsp", "algorithm", "acs", "q0"),
        ("rbv2_super", "xgboost.booster", "dart", "xgboost.rate_drop"),
    ] {
        let lab = empty_lab();
        let spec = repository(&format!("examples/spaces/{name}.toml")).display().to_string();
        let result = lab.json(&format!("run {spec}"));
        let rows = evaluations(&lab);
        assert!(rows.iter().all(|row| row[child].is_null() == (row[parent] != option)), "{name}");
        assert!(rows.iter().any(|row| row[parent] == option) && result["failures"] == 0);
        let first = rows[..12].iter().map(|row| number(&row["score"])).fold(f64::MAX, f64::min);
        assert!(number(&result["best"]["search_score"]) < 0.7 * first, "{result}");
        assert_eq!(result["best"]["parameters"], result["best"]["genome"]);
        lab.write("best.json", lab.run("best 1"));
        assert_eq!(
            lab.json(&format!("eval {spec} --genome best.json"))["mean"],
            result["best"]["search_score"]
        );
        lab.run("verify 1");
    }
}

#[test]
fn steps_lists_and_bracketed_names_reach_the_program_until_the_space_is_exhausted() {
    let lab = lab_with(
        "{'score': abs(p['rate'] - 0.3) + len(p['layers']) + p['Shelter[0][1]']}",
        "parameters.rate = { min = 0.0, max = 0.5, step = 0.1 }\n\
         parameters.layers = { choices = [[64, 64], [128]] }\n\
         parameters.'Shelter[0][1]' = { min = 0, max = 1, type = 'int' }",
    );
    let run = lab.spawn("run sim.toml").wait();
    assert_has(&run.stderr, &["Search: `guided`, the default for up to 200 numbers and choices"]);
    assert_has(&run.stdout, &["finished, with every genome played"]);
    let result = lab.json("status 1");
    assert_eq!((&result["stopped_by"], &result["evaluations"]), (&"exhausted".into(), &24.into()));
    assert_eq!(result["best"]["genome"], json!({"rate": 0.3, "layers": [128], "Shelter[0][1]": 0}));
    assert_has(&lab.fail("extend 1 --set stop.evaluations=5000", 2), &["every genome"]);
}

#[test]
fn a_program_that_runs_once_gets_no_option_for_an_inactive_parameter() {
    let lab = empty_lab();
    lab.write("sim.sh", r#"(IFS='|'; echo "$*") >> calls; echo 1"#);
    lab.write(
        "sim.toml",
        "[problem]\nkind = 'command'\nmode = 'once'\n\
         command = ['sh', 'sim.sh', '{k}', '--n={n}', '-n', '{n}', 'x', '{n}', 'a {n}.']\n\
         parameters.k = { choices = ['off', [[1], [2]]] }\n\
         parameters.n = { choices = [7], when = { k = [[1], [2]] } }",
    );
    assert_eq!(lab.json("run sim.toml")["evaluations"], 2);
    let calls = lab.read("calls");
    assert_has(&calls, &["off|x||a .\n", "[[1],[2]]|--n=7|-n|7|x|7|a 7.\n"]);
}

#[test]
fn a_violation_may_be_negative_or_come_without_a_score() {
    let space = "parameters.x = { min = 0.0, max = 10.0 }\n[stop]\nevaluations = 100";
    for reply in [
        "{'score': -p['x'], 'violation': p['x'] - 5}",
        "({'violation': p['x'] - 5} if p['x'] > 5 else {'score': -p['x']})",
    ] {
        let result = lab_with(reply, space).json("run sim.toml");
        assert_eq!((&result["failures"], &result["best"]["feasible"]), (&0.into(), &true.into()));
        assert!((-5.0..-4.8).contains(&number(&result["best"]["search_score"])), "{result}");
    }
}

#[test]
fn an_equality_is_met_once_it_is_declared_and_until_then_best_says_so() {
    let miss = "'score': sum((v - t) ** 2 for v, t in zip(p['x'], [0.7, 0.1, 0.1, 0.1]))";
    let space = "parameters.x = { min = 0.0, max = 1.0, length = 4 }\n[stop]\nevaluations = 200";
    let lab = lab_with(&format!("{{{miss}, 'violation': abs(sum(p['x']) - 1)}}"), space);
    lab.run("run sim.toml");
    assert_has(&lab.spawn("best 1").wait().stderr, &["infeasible", "`equalities`"]);

    let reply =
        format!("{{{miss}, 'equalities': [sum(p['x']) - 1], 'constraints': [p['x'][0] - 0.9]}}");
    let lab = lab_with(&reply, &format!("equalities = 1\nconstraints = 1\n{space}"));
    let cluster = lab.serve("");
    let _worker = lab.spawn(&cluster.at("worker --threads 2 --offer sim.toml"));
    let result = cluster.json("submit sim.toml --wait");
    assert!(
        result["best"]["feasible"] == true && number(&result["best"]["search_score"]) < 1e-9,
        "{result}"
    );
    let rows = cluster.json("export 1 --table evaluations");
    assert_eq!(number(&rows[0]["constraints[0]"]), number(&rows[0]["x[0]"]) - 0.9);
    lab.assert_undisturbed(&result, "sim.toml");
}

#[test]
fn an_infinite_score_ranks_last_and_is_not_played_again() {
    // A program that uses its scratch folder gets no bursts, of which a failed one is played again.
    let lab = lab_with(
        "(open(r['scratch'] + '/used', 'w').close() or print(p['x'], file=open('calls', 'a')) or {'score': p['x'] if p['x'] < 4 else float('inf')})",
        "parameters.x = { min = 0, max = 19, type = 'int' }\n[[start]]\ngenome.x = 3",
    );
    let result = lab.json("run sim.toml --threads 1 --parallel 1");
    assert_eq!(
        (&result["best"]["genome"]["x"], &result["reproducible"]),
        (&0.into(), &true.into())
    );
    assert_eq!(
        lab.read("calls").lines().count(),
        20 + 2 + 5,
        "each once, then the winner and the start, and the winner on other seeds"
    );
}

#[test]
fn a_run_whose_start_and_first_tries_fail_finds_the_tenth_that_works() {
    let lab = lab_with(
        "({'score': p['x']} if p['x'] > 9 else {'error': 'too small'})",
        "parameters.x = { min = 0.0, max = 10.0, start = 1.0, spread = 0.1 }\n[stop]\nevaluations = 120",
    );
    let results = lab.json("run sim.toml --repeat 8");
    let is_found =
        |result: &Value| result["state"] == "finished" && result["best"]["feasible"] == true;
    assert!(results.as_array().unwrap().iter().all(is_found), "{results}");
}

#[test]
fn a_run_goes_on_if_only_its_last_start_works() {
    let starts: String = (1..=10).map(|x| format!("[[start]]\ngenome.x = {x}\n")).collect();
    let space =
        format!("parameters.x = {{ min = 0.0, max = 99.0 }}\n[stop]\nevaluations = 16\n{starts}");
    let lab = lab_with("({'score': 1} if p['x'] == 10 else {'error': 'not this one'})", &space);
    assert_eq!(lab.json("run sim.toml")["best"]["genome"]["x"], 10.0);
}

#[test]
fn a_crash_is_named_by_the_programs_last_error_and_a_near_reply_by_its_mistake() {
    let space = "parameters.x = { min = 0, max = 1 }";
    let eval = r#"eval sim.toml --genome {"x":1}"#;
    assert_has(
        &lab_with("{'score': p['y']}", space).fail(eval, 1),
        &["status 1 before it replied: KeyError: 'y'\n"],
    );
    // In shell, which starts well within the timeout even on a busy machine.
    let lab = super::lab_with("echo '{ id: 1, score: 2 }'; continue");
    assert_has(
        &lab.fail(&format!("{eval} --set evaluation.timeout=1s"), 1),
        &["its line `{ id: 1, score: 2 }` is not JSON"],
    );
}

#[test]
fn a_rust_problem_has_the_same_space() {
    let lab = Lab::rigged();
    lab.write(
        "sim.toml",
        "[problem]\nkind = 'layered'\nforbidden = [{ size = 16 }]\n[stop]\nevaluations = 600",
    );
    let result = lab.json("run sim.toml");
    let genome = &result["best"]["genome"];
    assert_eq!(
        (&genome["layers"], &genome["size"], &genome["rate"]),
        (&json!([8, 8]), &json!(32), &json!(0.25))
    );
    assert!((number(&genome["free"]) - 2.0).abs() < 1e-3 && result["failures"] == 0, "{result}");
}

#[test]
fn a_key_in_the_file_and_the_same_by_set_make_one_search() {
    let space = "parameters.x = { min = 1, max = 50, type = 'int' }\n[stop]\nevaluations = 300";
    for (key, value) in [("algorithm", "'cmaes'"), ("count", "2"), ("population", "5")] {
        let lab = lab_with("{'score': abs(p['x'] - 17)}", space);
        lab.write("file.toml", format!("{}\n[[islands]]\n{key} = {value}", lab.read("sim.toml")));
        let set = format!("sim.toml --set islands.0.{key}={}", value.trim_matches('\''));
        assert_eq!(lab.run("check file.toml"), lab.run(&format!("check {set}")));
        let result = lab.json(&format!("run {set}"));
        assert_eq!(result["digest"], lab.json("run file.toml")["digest"]);
        assert_eq!(result["stopped_by"], "exhausted", "{key}");
        assert!(key == "count" || result["evaluations"] == 50, "{result}");
    }
}
