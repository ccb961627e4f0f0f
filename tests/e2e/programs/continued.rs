//! A run that is continued, or borrowed from, keeps its result and takes no score of another request.

use serde_json::{Value, json};

use super::{SPEC, lab_with, program};
use crate::support::{Lab, assert_has, assert_same};

/// Its optimum is in a file that the spec does not name, as that of an import is.
fn lab_with_import() -> Lab {
    let lab = lab_with(". ./model.sh; echo >> calls; reply $(((x - best) * (x - best))); continue");
    lab.write("model.sh", "best=9");
    lab
}

fn calls(lab: &Lab) -> usize {
    lab.read("calls").len()
}

#[test]
fn extend_notices_an_edited_import_and_goes_on_once_that_is_undone_or_accepted() {
    let lab = lab_with_import();
    lab.write(
        "sim.toml",
        lab.read("sim.toml").replace("population = 8", "population = 8\npreprocess = false"),
    );
    let first = lab.json("run sim.toml --key job");
    lab.write("model.sh", "best=80");
    let before = calls(&lab);
    assert_eq!(lab.json("run sim.toml --key job")["best"], first["best"]);
    assert_eq!(calls(&lab), before, "a finished run with a key plays nothing");

    let extend = "extend 1 --set stop.generations=30";
    assert_has(&lab.fail(extend, 1), &["its program has changed", "--accept-changes"]);
    assert_eq!(lab.json("status 1")["digest"], first["digest"]);
    lab.write("model.sh", "best=9");
    let undisturbed = lab.json("run sim.toml --set stop.generations=30 --store other");
    assert_same(&lab.json("resume 1"), &undisturbed);

    lab.write("model.sh", "best=80");
    lab.fail("extend 1 --set stop.generations=90", 1);
    let mended = lab.json("resume 1 --accept-changes");
    assert_eq!(
        (&mended["best"]["genome"]["x"], &mended["reproducible"]),
        (&json!(80), &json!(false))
    );
}

#[test]
fn a_restarted_coordinator_plays_nothing_again() {
    let (lab, plain) = (lab_with_import(), lab_with_import());
    plain.run("run sim.toml --threads 1");
    let mut cluster = lab.serve("");
    let run = cluster.submit("sim.toml");
    cluster.restart();
    let _worker = cluster.worker_with("worker --threads 1 --offer sim.toml");
    cluster.json(&format!("watch {run}"));
    assert_eq!(calls(&lab), calls(&plain));
}

/// Ten values, of which a first run plays all.
fn small_space(lab: &Lab, more: &str) {
    let problem = SPEC.split("[[start]]").next().unwrap().replace("max = 99", "max = 9");
    lab.write("sim.toml", problem.replace("parameters.x", &format!("{more}\nparameters.x")));
}

#[test]
fn from_plays_the_optimum_after_an_edited_import() {
    let lab = lab_with_import();
    small_space(&lab, "");
    assert_eq!(lab.json("run sim.toml")["stopped_by"], "exhausted");
    lab.write("model.sh", "best=2");
    assert_eq!(lab.json("run sim.toml --from 1")["best"]["genome"]["x"], 2);
}

#[test]
fn from_takes_no_score_for_a_parameter_that_was_filled_in_or_dropped() {
    let lab = lab_with("");
    // `a` helps only where `x` is 1, which the best of a run without `a` never is.
    let mischief = r#"case $line in *'"a":0'*) [ $x = 1 ] && reply -5 && continue;; esac"#;
    lab.write("sim.sh", program(mischief));
    small_space(&lab, "");
    lab.run("run sim.toml");
    small_space(&lab, "parameters.a.choices = [0, 1]");
    assert_eq!(lab.json("run sim.toml --from 1")["best"]["genome"], json!({"a": 0, "x": 1}));
    small_space(&lab, "");
    let dropped = lab.json("run sim.toml --from 2");
    assert_eq!(
        (&dropped["best"]["genome"]["x"], &dropped["reproducible"]),
        (&json!(9), &json!(true))
    );
}

#[test]
fn from_takes_no_score_that_another_tolerance_gave() {
    let lab = lab_with(r#"echo "{\"id\":$id,\"score\":$x,\"equalities\":[$((x - 9))]}"; continue"#);
    small_space(&lab, "equalities = 1");
    assert_eq!(lab.json("run sim.toml")["best"]["genome"]["x"], 9);
    let wider = lab.json("run sim.toml --from 1 --set problem.tolerance=8.5");
    assert_eq!(wider["best"]["genome"]["x"], 1);
}

#[test]
fn an_extension_that_plays_nothing_keeps_the_result_and_its_files() {
    let lab = lab_with("echo $x > $scratch/kept");
    let first = lab.json("run sim.toml --set problem.keep=kept");
    let cluster = lab.serve("");
    cluster.json("extend 1 --set stop.generations=9");
    let cancelled = cluster.json("cancel 1");
    assert_eq!(
        (&cancelled["best"], &cancelled["baselines"]),
        (&first["best"], &first["baselines"])
    );
    assert_has(&lab.run(&cluster.at("files 1 --out out")), &["kept"]);
}

#[test]
fn a_target_never_takes_the_place_of_a_budget() {
    let lab = lab_with("");
    lab.run("run sim.toml");
    let result: Value = lab.json("extend 1 --set stop.target=-1");
    assert_eq!((&result["generations"], &result["stopped_by"]), (&json!(6), &json!("generations")));
    assert_has(&result["notices"].to_string(), &["raised `stop.generations` to 6"]);
}
