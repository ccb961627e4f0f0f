//! What a program does wrong costs at most its candidate, and what a machine does, nothing.

use std::collections::HashSet;

use serde_json::Value;

use super::{evaluations, lab_with, wait_for_file};
use crate::support::{assert_has, assert_same, number, wait_until};

/// Strikes at `x = 7`, which the search tries first, and would be the best by far if it counted.
fn assert_fails_one_candidate(mischief: &str, options: &str, cause: &str) -> Value {
    let lab = lab_with(&format!("if [ $x = 7 ]; then echo 'last words' >&2; {mischief}; fi"));
    let result = lab.json(&format!("run sim.toml --threads 2 --set stop.generations=1 {options}"));
    assert_eq!(result["state"], "finished");
    assert_ne!(result["best"]["genome"]["x"], 7);

    let rows = evaluations(&lab);
    for row in &rows {
        let x = number(&row["x"]);
        let expected = if x == 7.0 { Value::Null } else { ((x - 9.0) * (x - 9.0)).into() };
        assert_eq!(row["score"], expected, "{row}");
    }
    assert_has(rows[0]["failure"].as_str().unwrap(), &[cause]);
    assert_eq!(result["failures"], rows.iter().filter(|row| row["x"] == 7).count());
    assert_has(&lab.run("status 1"), &[cause, "stderr | last words"]);
    result
}

#[test]
fn a_crash() {
    let result = assert_fails_one_candidate("exit 3", "", "exited with status 3");
    assert_eq!(result["reproducible"], true);
    let result = assert_fails_one_candidate("kill -KILL $$", "", "SIGKILL");
    assert_eq!(result["reproducible"], false);
    assert_has(result["notices"][0].as_str().unwrap(), &["not reproducible", "SIGKILL"]);
}

#[test]
fn a_score_that_is_not_finite() {
    assert_fails_one_candidate("reply NaN", "", "the score is NaN");
    assert_fails_one_candidate("reply -Infinity", "", "the score is -inf");
}

#[test]
fn a_wrong_id() {
    assert_fails_one_candidate("id=12345; reply -1", "", "the reply's id is 12345");
}

#[test]
fn an_error_in_the_reply() {
    let reply = r#"echo "{\"id\":$id,\"error\":\"no mesh\"}""#;
    assert_fails_one_candidate(reply, "", "the program reports: no mesh");
}

#[test]
fn a_hang() {
    let timeout = "--set evaluation.timeout=3s";
    let result = assert_fails_one_candidate("sleep 600", timeout, "within the timeout of 3s");
    assert_eq!(result["reproducible"], false);
}

#[test]
fn an_endless_flood() {
    assert_fails_one_candidate("cat /dev/zero", "", "printed over 256 MiB");
}

#[test]
fn noise_on_both_streams_changes_nothing() {
    let noise = r#"echo '{"epoch": 1}'; printf '\377 50%%\r'; echo 1.5; echo warning >&2
        [ $x = 7 ] && head -c 3000000 /dev/zero >&2 && head -c 3000000 /dev/zero"#;
    assert_same(&lab_with(noise).json("run sim.toml"), &lab_with("").json("run sim.toml"));
}

#[test]
fn a_one_off_kill_changes_nothing() {
    let expected = lab_with("").json("run sim.toml");
    // Both before any episode has succeeded, and after.
    for request in [1, 5] {
        let lab = lab_with(&format!("[ $id = {request} ] && mkdir struck && kill -KILL $$"));
        assert_same(&lab.json("run sim.toml --threads 2"), &expected);
        assert!(lab.path("struck").exists());
    }
}

#[test]
fn a_worker_with_a_broken_environment_changes_nothing() {
    // The sound worker waits for the other to fail, at its first request or after a good start.
    for request in [1, 3] {
        let lab = lab_with(&format!(
            r#"if [ "$BROKEN" ] && [ $id = {request} -o -e struck ]; then : > struck; exit 1; fi
            until [ "$BROKEN" -o -e struck ]; do : > waiting; sleep 0.05; done"#
        ));
        let cluster = lab.serve("");
        let _sound = cluster.worker_with("worker --threads 1 --offer sim.toml");
        let run = cluster.submit("sim.toml");
        wait_for_file(&lab, "waiting");
        let _broken = cluster.worker_with("BROKEN=1 worker --threads 1 --offer sim.toml");
        let result = cluster.json(&format!("watch {run}"));
        assert_eq!(result["failures"], 0);
        lab.assert_undisturbed(&result, "sim.toml");
    }
}

#[test]
fn a_program_that_fails_on_everything_stops_the_run_with_its_own_error() {
    let lab = lab_with("echo >> tries; echo 'No module named numpy' >&2; exit 1");
    let error = lab.fail("run sim.toml --threads 2 --set stop.generations=1000000", 1);
    assert_has(&error, &["every episode fails", "No module named numpy"]);
    assert!(
        lab.read("tries").len() <= 2 * (8 + 100),
        "it went on past its first generation and the probes"
    );
    let status = lab.json("status 1");
    assert_eq!(status["state"], "failed");
    let details = &status["error_details"];
    assert_eq!((&details["kind"], &details["text"]), (&"all-failed".into(), &status["error"]));
    assert_eq!(details["fields"]["failure"]["traceback"], "No module named numpy");
}

#[test]
fn a_program_that_fails_on_everything_gets_no_more_candidates_than_the_budget() {
    let lab = lab_with("echo $x >> tries; exit 1");
    lab.fail("run sim.toml --threads 2 --set stop.evaluations=20", 1);
    assert_eq!(lab.read("tries").lines().collect::<HashSet<_>>().len(), 20);
}

#[test]
fn a_program_that_cannot_repeat_an_episode_keeps_its_result() {
    let result =
        lab_with("mkdir x$x || exit 1").json("run sim.toml --threads 1 --set stop.generations=1");
    assert_eq!((&result["state"], &result["failures"]), (&"finished".into(), &0.into()));
    assert!(result["best"]["search_score"].is_number() && result["best"]["validation"].is_null());
    assert_eq!(result["notice_details"][0]["kind"], "unchecked");
}

#[test]
fn a_program_that_only_fails_its_first_candidates_is_not_given_up() {
    let lab = lab_with("[ $x -lt 50 ] && exit 1");
    let near_the_start = "--set problem.parameters.x.spread=1 --set stop.generations=4";
    let result = lab.spawn(&format!("run sim.toml {near_the_start} --json")).wait().json();
    assert_eq!(result["state"], "finished");
    assert!(number(&result["failures"]) >= 8.0 && number(&result["best"]["genome"]["x"]) >= 50.0);
}

#[test]
fn a_long_silence_gets_a_hint_about_flushing() {
    // Into a pipe, `sed` writes only when its buffer is full.
    let lab = lab_with("");
    lab.write("sim.sh", r#"sed 's/,.*/,"score":1}/'"#);
    let mut run = lab.spawn("run sim.toml --threads 1");
    run.wait_to_say("flush=True");
    wait_until("the hint in the status", || lab.run("status 1").contains("flush=True"));
}

#[test]
fn the_scratch_folder_of_a_failed_episode_is_kept_and_named() {
    let lab = lab_with("echo $x > $scratch/mesh; [ $x = 7 ] && exit 1");
    let result = lab.json("run sim.toml");
    let log = result["recent_failures"][0]["log"].as_str().unwrap();
    let kept = log.lines().find_map(|line| line.strip_prefix("scratch | ")).unwrap();
    assert_eq!(lab.read(&format!("{kept}/mesh")), "7\n");
    for folder in std::fs::read_dir(lab.path("tmp")).unwrap() {
        let mesh = std::fs::read_to_string(folder.unwrap().path().join("mesh"));
        assert_eq!(mesh.unwrap(), "7\n", "the folder of a sound episode is left");
    }
}
