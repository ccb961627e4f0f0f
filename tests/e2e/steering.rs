//! Pausing, resuming, cancelling, extending, validating and removing runs.

use crate::support::{ENDLESS, Lab, assert_has, assert_same, wait_until};

#[test]
fn a_hundred_generations_extended_by_a_hundred_equal_two_hundred() {
    let lab = Lab::rigged();
    lab.run("run spec.toml --set stop.generations=100");
    let extended = lab.json("extend 1 --set stop.generations=200");
    assert_same(&extended, &lab.json("run spec.toml --set stop.generations=200"));
    let without_seconds = |run| {
        lab.run(run)
            .lines()
            .map(|row| row.rsplit_once(',').unwrap().0.to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(without_seconds("export 1"), without_seconds("export 2"));
    assert_same(&lab.json("extend 1 --set stop.generations=200"), &extended);
}

#[test]
fn extending_drops_the_rule_that_ended_the_run_and_refuses_what_could_not_be_reproduced() {
    let lab = Lab::rigged();
    assert_eq!(lab.json("run spec.toml --set stop.steps=100")["stopped_by"], "steps");
    let extended = lab.json("extend 1 --set stop.generations=30");
    assert_eq!(extended["generations"], 30);
    lab.assert_undisturbed(&extended, "spec.toml");
    assert_has(
        &lab.fail("extend 1 --set stop.generations=10", 2),
        &["already past", "generation 30"],
    );
    assert_has(
        &lab.fail("extend 1 --set islands.0.population=9", 2),
        &["only `stop.KEY` and `evaluation.KEY`"],
    );
    assert_has(&lab.fail("extend 1 --set evaluation.episode=9", 2), &["did you mean `episodes`"]);
    assert_eq!(lab.json("status 1"), extended);
}

#[test]
fn a_stall_that_has_come_and_gone_is_refused_too() {
    let lab = Lab::rigged();
    let stalled_at = lab.json("run spec.toml --set stop.stall=2")["generations"].as_u64().unwrap();
    assert!(stalled_at < 20);
    for generations in stalled_at + 1..=20 {
        lab.run(&format!("extend 1 --set stop.generations={generations}"));
        assert_has(
            &lab.fail("extend 1 --set stop.stall=2 --set stop.generations=99", 2),
            &["past this `stop.stall`"],
        );
    }
}

#[test]
fn a_running_run_is_validated_and_given_more_episodes_and_its_spec_still_reproduces_it() {
    let lab = Lab::rigged();
    let cluster = lab.serve("");
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    assert_has(&lab.fail(&cluster.at("validate 1"), 2), &["no best yet"]);
    let _worker = cluster.worker("RIGGED_SLEEP_MS=1");
    cluster.advance(&run);
    wait_until("a checkpoint", || lab.json("status 1")["best"].is_object());
    for validated in
        [cluster.json("validate 1 --episodes 50"), lab.json("validate 1 --episodes 50")]
    {
        assert_eq!(validated["state"], "running");
        lab.write("genome.json", validated["best"]["genome"].to_string());
        assert_eq!(
            validated["best"]["validation"]["mean"],
            lab.json("eval spec.toml --genome genome.json --episodes 50")["mean"]
        );
    }
    assert!(cluster.status(&run)["best"]["validation"].is_null());

    cluster.json("extend 1 --set evaluation.episodes=3");
    cluster.advance(&run);
    let result = cluster.finish(&run);
    assert!(result["episodes"].as_u64().unwrap() > 2 * result["evaluations"].as_u64().unwrap());
    lab.write("stored.toml", lab.run("status 1 --spec"));
    lab.assert_undisturbed(&result, "stored.toml --set stop.time=");
    assert_eq!(lab.json("validate 1")["best"], result["best"]);
}

#[test]
fn a_coordinators_run_is_steered_over_the_network_or_through_the_store() {
    let lab = Lab::rigged();
    let mut cluster = lab.serve("");
    let _worker = cluster.worker("RIGGED_SLEEP_MS=1");
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    cluster.advance(&run);
    assert_has(&lab.fail("remove 1", 2), &["archipel cancel 1"]);
    let paused = lab.json("pause 1");
    assert_eq!(paused["state"], "paused");
    cluster.restart();
    assert_eq!(cluster.status(&run), paused);
    assert_eq!(cluster.json("resume 1")["state"], "running");
    cluster.advance(&run);

    let mut watcher = lab.spawn("watch 1");
    watcher.wait_to_say("generation");
    assert_eq!(cluster.json("cancel 1")["state"], "cancelled");
    assert_has(&watcher.wait().expect_status(1).stderr, &["run 1 was cancelled"]);
    assert_has(&lab.fail("pause 1", 2), &["already ended"]);
    lab.assert_undisturbed(&cluster.finish(&run), "spec.toml");

    cluster.json("remove 1");
    assert_has(&lab.fail(&cluster.at("status 1"), 2), &["no run `1`"]);
    assert_eq!(cluster.submit("spec.toml"), "2", "a number is never used twice");
}

#[test]
fn two_local_runs_share_a_store_and_another_terminal_steers_them() {
    let lab = Lab::rigged();
    let start = |run: usize| {
        let process = lab.spawn(&format!("RIGGED_SLEEP_MS=1 run spec.toml {ENDLESS} --json"));
        wait_until("its first checkpoint", || lab.json("list")[run]["best"].is_object());
        process
    };
    let (first, second) = (start(0), start(1));
    assert_has(
        &lab.fail(&format!("run spec.toml {ENDLESS} --resume"), 1),
        &["another process is computing run 2"],
    );
    lab.run("pause 1");
    assert_has(&first.wait().expect_status(130).stderr, &["archipel resume 1"]);
    let result = lab.json("extend 2 --set stop.time=1ms");
    assert_same(&second.wait().expect_status(0).json(), &result);
    lab.assert_undisturbed(&result, "spec.toml");
}
