//! What a run says of its time, and of which run it is.

use rustix::process::Signal;

use crate::support::{ENDLESS, Lab, assert_has, assert_same, wait_until};

#[test]
fn a_run_without_a_worker_shows_as_waiting() {
    let lab = Lab::rigged();
    let cluster = lab.serve("");
    let run = cluster.submit("spec.toml --set stop.time=1h");
    wait_until("a checkpoint of the wait", || lab.json("status 1")["waiting"] == true);
    assert_eq!(
        (cluster.metric("waiting_runs"), &cluster.status(&run)["seconds"]),
        (1.0, &0.0.into())
    );
    for shown in [lab.run(&cluster.at("status 1")), lab.run("list"), cluster.get("/runs/1", "")] {
        assert_has(&shown, &["waiting"]);
    }
    let _worker = cluster.worker("");
    assert_eq!(cluster.json("watch 1")["waiting"], false);
}

#[test]
fn a_time_limit_says_what_it_leaves_out_and_the_time_left_has_that() {
    let lab = Lab::rigged();
    let spec = "spec.toml --set stop.time=1ms --set evaluation.validation_episodes=100000";
    let mut run = lab.spawn(&format!("RIGGED_SLEEP_MS=300 run {spec} --threads 1"));
    run.wait_to_say("leaves out the rest of the last generation, which has up to 16 episodes");
    wait_until("the time left", || lab.json("list")[0]["seconds_left"].as_f64() > Some(30_000.0));
}

#[test]
fn a_follower_does_not_take_another_stores_run_for_its_own() {
    let lab = Lab::rigged();
    lab.run("run spec.toml --store other");
    let mut cluster = lab.serve("");
    let mut waiting = lab.spawn(&cluster.at("submit spec.toml --wait"));
    waiting.wait_to_say("Run 1: generation");
    cluster.server.kill();
    std::fs::remove_dir_all(lab.path(".archipel")).unwrap();
    std::fs::rename(lab.path("other"), lab.path(".archipel")).unwrap();
    cluster.restart();
    let ended = waiting.wait().expect_status(1);
    assert_has(&ended.stderr, &["another store"]);
    assert_eq!(ended.stdout, "");
}

#[test]
fn a_key_gives_the_same_local_run_finished_or_not() {
    let lab = Lab::rigged();
    let line = "run spec.toml --key job --parallel auto";
    let mut first = lab.spawn(&format!("RIGGED_GATE=never {line} --threads 3"));
    first.wait_to_say("Run 1: generation");
    first.signal(Signal::TERM);
    first.wait().expect_status(130);
    let result = lab.json(&format!("{line} --threads 1"));
    let again = lab.json(&format!("RIGGED_LOG=log {line}"));
    assert_same(&again, &result);
    assert_eq!((&again["run"], lab.read("log")), (&"1".into(), String::new()));
    assert_has(&lab.fail(&format!("{line} {ENDLESS}"), 2), &["made run 1, of another spec"]);
}
