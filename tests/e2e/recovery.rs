//! Coordinators that are killed, stopped or replaced.

use std::collections::BTreeSet;

use rustix::process::Signal;

use crate::support::{ENDLESS, Lab, assert_has, assert_same, wait_for, wait_until};

/// As of the last checkpoint.
fn stored_generations(lab: &Lab) -> u64 {
    lab.json("list")[0]["generations"].as_u64().unwrap_or(0)
}

#[test]
fn everybody_finds_a_killed_coordinator_again() {
    let lab = Lab::rigged();
    let mut cluster = lab.serve("");
    let _workers = [cluster.worker("RIGGED_SLEEP_MS=1"), cluster.worker("RIGGED_SLEEP_MS=1")];
    let waiting = lab.spawn(&cluster.at(&format!("submit spec.toml {ENDLESS} --wait --json")));
    wait_until("the run", || cluster.json("list")[0].is_object());
    let other = cluster.submit(&format!("spec.toml {ENDLESS} --seed 2"));
    for _ in 0..3 {
        let before = stored_generations(&lab);
        wait_until("a checkpoint", || stored_generations(&lab) > before);
        cluster.advance("1");
        cluster.restart();
        // And once more, before it has had the time to do anything.
        cluster.restart();
    }
    lab.assert_undisturbed(&cluster.finish(&other), "spec.toml --seed 2");
    let result = cluster.finish("1");
    assert_same(&waiting.wait().expect_status(0).json(), &result);
    lab.assert_undisturbed(&result, "spec.toml");
}

#[test]
fn a_crash_repeats_no_expensive_episode_of_an_unfinished_generation() {
    let lab = Lab::rigged();
    let mut cluster = lab.serve("");
    let _worker = cluster.worker("RIGGED_SLEEP_MS=300 RIGGED_LOG=log");
    let run = cluster.submit("spec.toml --set stop.generations=1");
    let ended = || lab.read("log").matches("end").count();
    wait_until("half a generation", || ended() >= 7);
    cluster.restart();
    lab.assert_undisturbed(&cluster.json(&format!("watch {run}")), "spec.toml");
    let log = lab.read("log");
    let distinct: BTreeSet<_> = log.lines().filter(|line| line.starts_with("end")).collect();
    assert_eq!((ended(), distinct.len()), (16, 16));
}

#[test]
fn a_killed_local_run_keeps_the_finished_episodes_of_its_generation() {
    let lab = Lab::rigged();
    let spec = "spec.toml --set stop.generations=1 --set evaluation.episodes=50";
    let mut run = lab.spawn(&format!("RIGGED_SLEEP_MS=50 RIGGED_LOG=first run {spec} --threads 1"));
    wait_until("a checkpoint with outcomes", || {
        lab.read("first").contains("end") && lab.json("status 1")["seconds"].as_f64().unwrap() > 2.0
    });
    run.kill();
    assert_has(&lab.run("status 1"), &["no process is computing it"]);
    let result = lab.json(&format!("RIGGED_LOG=second run {spec} --resume"));
    assert!(lab.read("second").matches("end").count() < 400, "nothing was kept");
    assert_eq!(result["run"], "1");
    lab.assert_undisturbed(&result, spec);
}

#[test]
fn a_signal_saves_a_local_run_and_says_how_to_go_on() {
    let lab = Lab::rigged();
    let mut generations = 0;
    for (line, signal) in
        [(format!("run spec.toml {ENDLESS}"), Signal::INT), ("resume 1".into(), Signal::TERM)]
    {
        let process = lab.spawn(&format!("RIGGED_SLEEP_MS=1 {line} --json"));
        wait_until("progress", || stored_generations(&lab) > generations);
        process.signal(signal);
        let output = process.wait().expect_status(130);
        assert_has(&output.stderr, &["archipel resume 1"]);
        assert_eq!(output.json(), lab.json("status 1"));
        assert_eq!(output.json()["state"], "paused");
        generations = stored_generations(&lab);
    }
    lab.assert_undisturbed(
        &lab.json(&format!("extend 1 --set stop.generations={}", generations + 20)),
        "spec.toml",
    );
    assert_eq!(lab.json("run spec.toml --resume")["run"], "2", "there is nothing to resume");
}

#[test]
fn a_stopped_coordinator_loses_nothing() {
    let lab = Lab::rigged();
    let cluster = lab.serve("--threads 1");
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    let seen = wait_for("progress", || {
        cluster.status(&run)["generations"].as_u64().filter(|&seen| seen > 0)
    });
    cluster.server.signal(Signal::TERM);
    cluster.server.wait().expect_status(0);
    assert!(stored_generations(&lab) >= seen);
    lab.assert_undisturbed(&lab.serve("--threads 1").finish(&run), "spec.toml");
}

#[test]
fn another_build_of_a_users_problem_pauses_the_run_and_says_why() {
    let mut lab = Lab::rigged();
    lab.serve("").submit("spec.toml");
    lab.environment.push(("RIGGED_VERSION", "2".into()));
    let cluster = lab.serve("--threads 1");
    let status = cluster.status("1");
    assert_eq!((&status["state"], &status["reproducible"]), (&"paused".into(), &true.into()));
    assert_has(status["error"].as_str().unwrap(), &["is version 2", "archipel resume 1"]);
    assert_has(&lab.fail("run spec.toml --resume", 2), &["is version 2"]);
    assert_has(&lab.fail(&cluster.at("resume 1"), 2), &["--accept-changes"]);
    let result = cluster.json("resume 1 --wait --accept-changes");
    assert_eq!((&result["state"], &result["reproducible"]), (&"finished".into(), &false.into()));
}
