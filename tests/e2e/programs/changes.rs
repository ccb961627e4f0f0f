//! Runs whose program is mended, and runs that go on from another.

use serde_json::json;

use super::{evaluations, lab_with, program};
use crate::support::{Lab, assert_has, assert_same, number, wait_until};

/// It fails on even numbers, and its scores are too good.
const BROKEN: &str = "[ $((x % 2)) = 0 ] && echo \"{\\\"id\\\":$id,\\\"error\\\":\\\"even\\\"}\" && continue; reply $((x - 500)); continue";
const LONG: &str =
    "sim.toml --set stop.generations=1000000000 --set problem.parameters.x.max=100000000";

/// Run 1 is paused, with failures in its record.
fn paused_lab() -> Lab {
    let lab = lab_with(BROKEN);
    let run = lab.spawn(&format!("run {LONG} --threads 1"));
    let has_failures = || lab.spawn("status 1 --json").wait().stdout.contains("\"cause\"");
    wait_until("failures", has_failures);
    lab.run("pause 1");
    run.wait();
    lab
}

#[test]
fn a_mended_program_plays_the_failures_again_and_no_old_score_wins() {
    let lab = lab_with(BROKEN);
    let before = lab.json("run sim.toml");
    let failed: Vec<_> =
        evaluations(&lab).into_iter().filter(|row| row["failure"].is_string()).collect();
    assert!(!failed.is_empty() && number(&before["best"]["search_score"]) < 0.0, "{before}");
    assert_same(&lab.json("resume 1 --accept-changes"), &before);

    lab.write("sim.sh", program(""));
    for line in ["resume 1", "resume 1 --offer sim.toml"] {
        let refusal = lab.fail(line, 2);
        assert!(
            refusal.contains("resume 1 --accept-changes") && !refusal.contains("--offer"),
            "{refusal}"
        );
    }
    let after = lab.json("resume 1 --accept-changes");
    assert_eq!((&after["changes"], &after["reproducible"]), (&json!([4]), &false.into()));
    let later: Vec<_> =
        evaluations(&lab).into_iter().filter(|row| row["generation"] == 4).collect();
    assert!(
        failed
            .iter()
            .all(|old| later.iter().any(|new| new["x"] == old["x"] && new["score"].is_number()))
    );
    let least = later.iter().map(|row| number(&row["score"])).fold(f64::MAX, f64::min);
    assert_eq!(
        (number(&after["best"]["search_score"]), number(&after["best"]["validation"]["mean"])),
        (least, least)
    );
    assert_has(&lab.run("status 1"), &["changed before generation 4"]);
    assert_has(&lab.fail("verify 1", 2), &["program has changed"]);
}

#[test]
fn run_resume_finds_the_run_of_an_edited_program_only_if_told_to() {
    let lab = paused_lab();
    lab.write("sim.sh", program("# A comment."));
    for flags in [" --accept-changes", ""] {
        let mut run = lab.spawn(&format!("run {LONG} --resume{flags}"));
        run.wait_to_say("Continuing run 1");
        lab.run("pause 1");
        run.wait();
    }
    assert_eq!(lab.json("status 1")["changes"].as_array().unwrap().len(), 1);
    lab.write("sim.sh", program("# Another."));
    lab.spawn(&format!("run {LONG} --resume")).wait_to_say("--accept-changes would continue");
}

#[test]
fn a_run_that_failed_from_the_start_goes_on_once_it_is_mended() {
    let lab = lab_with("exit 3");
    lab.fail("run sim.toml", 1);
    lab.write("sim.sh", program(""));
    let mended = lab.json("run sim.toml --resume --accept-changes");
    assert_eq!(
        (&mended["run"], &mended["digest"]),
        (&"1".into(), &lab.json("run sim.toml")["digest"])
    );
}

#[test]
fn a_cluster_run_takes_a_new_program_while_it_runs() {
    let lab = lab_with(BROKEN);
    let cluster = lab.serve("");
    let worker = cluster.worker_with("worker --threads 1 --offer sim.toml");
    let run = cluster.submit(LONG);
    cluster.advance(&run);
    drop(worker);
    lab.write("sim.sh", program(""));
    let _worker = cluster.worker_with("worker --threads 1 --offer sim.toml");
    cluster.json("resume 1 --accept-changes");
    let result = cluster.finish(&run);
    assert!(
        number(&result["best"]["search_score"]) >= 0.0 && result["reproducible"] == false,
        "{result}"
    );
}

#[test]
fn a_winner_on_a_bound_is_noted_and_a_wider_run_goes_on_from_it() {
    let lab = lab_with("");
    let narrow = lab.json("run sim.toml --set problem.parameters.x.max=7");
    assert_has(&narrow["notices"].to_string(), &["`x` at its max of 7", "--from 1"]);
    let wider = lab.json("run sim.toml --from 1 --set islands.0.algorithm=guided --key wider");
    assert!(
        wider["best"]["genome"]["x"] == 9
            && wider["notices"] == json!([])
            && wider["reproducible"] == true,
        "{wider}"
    );
    assert_eq!(
        lab.json("run sim.toml --from 1 --set islands.0.algorithm=guided --key wider")["run"],
        "2"
    );
    lab.run("verify 2");

    let cluster = lab.serve("");
    let _worker = cluster.worker_with("worker --threads 1 --offer sim.toml");
    assert_same(
        &cluster.json("submit sim.toml --from 1 --set islands.0.algorithm=guided --wait"),
        &wider,
    );
    lab.run("remove 1");
    lab.write("resolved.toml", lab.run("status 2 --spec"));
    assert_same(&lab.json("run resolved.toml --store other"), &wider);

    assert_has(&lab.fail("run sim.toml --from 99", 2), &["no run `99`"]);
    lab.write("rps.toml", "[problem]\nkind = 'rps'");
    assert_has(
        &lab.fail("run rps.toml --from 2", 2),
        &["run 2 mean nothing to this problem", "--from"],
    );
    assert_has(&lab.fail("check resolved.toml --set problem.parameters.x.min=7", 2), &["[prior]"]);
}

#[test]
fn a_built_in_problem_goes_on_without_a_record() {
    let lab = Lab::new();
    lab.write("f.toml", "[problem]\nkind = 'function'\n[stop]\ngenerations = 30");
    let score = |line: &str| number(&lab.json(line)["best"]["search_score"]);
    let first = score("run f.toml");
    assert!(score("run f.toml --from 1 --seed 2 --set stop.generations=1") <= first);
}
