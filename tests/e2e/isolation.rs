//! One run cannot take a coordinator, or its other runs, down.

use std::net::TcpStream;

use rusqlite::Connection;
use rustix::process::{Resource, Rlimit, prlimit};

use crate::support::{ENDLESS, Lab, assert_has, wait_until};

fn islands(algorithm: &str, dimensions: u32, keys: &str) -> String {
    format!(
        "[problem]\nkind = 'function'\ndimensions = {dimensions}\n\
         [[islands]]\nalgorithm = '{algorithm}'\n{keys}\n[stop]\ngenerations = 1"
    )
}

#[test]
fn a_run_that_does_not_fit_in_memory_is_refused_with_what_it_needs() {
    let mut lab = Lab::new();
    lab.write("many.toml", islands("cmaes", 200, "count = 10000"));
    assert!(lab.json("check many.toml")["cost"]["memory_bytes"].as_u64() > Some(6 << 30));
    let refused =
        lab.spawn_limited("-v 2097152", "run many.toml --threads 1").wait().expect_status(2);
    assert_has(&refused.stderr, &["would need about", "GiB", "has 1.8 GiB"]);

    lab.environment.push(("ARCHIPEL_MEMORY_MIB", "400".into()));
    let cluster = lab.serve("");
    let some = "many.toml --set islands.0.count=100";
    let first = cluster.submit(some);
    assert_has(&lab.fail(&cluster.at(&format!("submit {some}")), 2), &["running runs leave"]);
    cluster.json(&format!("pause {first}"));
    cluster.submit(some);
    assert_has(&lab.fail(&cluster.at(&format!("resume {first}")), 2), &["running runs leave"]);
}

#[test]
fn a_large_island_is_stored_in_pieces() {
    let lab = Lab::new();
    lab.write("spec.toml", islands("ga", 100_000, "population = 90\n[evaluation]\nrecord = 'all'"));
    lab.run("run spec.toml");
    let store = Connection::open(lab.path(".archipel/archipel.db")).unwrap();
    let largest = "SELECT max(length(body)) FROM (SELECT body FROM parts UNION ALL SELECT body FROM evaluations)";
    assert_eq!(store.query_row(largest, [], |row| row.get(0)), Ok(64 << 20));
    let result = lab.json("extend 1 --set stop.generations=2");
    assert_eq!(lab.json("verify 1")["digest"], result["digest"]);
}

#[test]
fn a_store_error_that_will_never_pass_fails_its_run_alone() {
    let lab = Lab::rigged();
    let cluster = lab.serve("--threads 1");
    let runs = [(); 2].map(|()| cluster.submit(&format!("spec.toml {ENDLESS}")));
    let store = Connection::open(lab.path(".archipel/archipel.db")).unwrap();
    store.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    let refusal = "CREATE TRIGGER refusal BEFORE INSERT ON history WHEN new.run = 1 BEGIN SELECT raise(ABORT, 'no'); END";
    store.execute(refusal, []).unwrap();
    wait_until("the failure", || cluster.status(&runs[0])["state"] == "failed");
    assert_has(cluster.status(&runs[0])["error"].as_str().unwrap(), &["cannot be stored"]);
    lab.run(&cluster.at("remove 1"));
    lab.assert_undisturbed(&cluster.finish(&runs[1]), "spec.toml");
}

#[test]
fn a_run_too_large_for_the_disk_waits_alone_and_can_be_cancelled_or_removed() {
    let lab = Lab::rigged();
    lab.write("large.toml", islands("ga", 10_000, "population = 100"));
    let cluster = lab.serve("");
    let limit = Rlimit { current: Some(6 << 20), maximum: None };
    prlimit(Some(cluster.server.pid()), Resource::Fsize, limit).unwrap();
    let small = cluster.submit(&format!("spec.toml {ENDLESS}"));
    let large = [(); 2].map(|()| cluster.submit("large.toml"));
    wait_until("their pause", || large.iter().all(|run| cluster.status(run)["state"] == "paused"));
    let _worker = cluster.worker("");
    cluster.advance(&small);
    lab.assert_undisturbed(&cluster.finish(&small), "spec.toml");
    assert_eq!(cluster.json(&format!("cancel {}", large[0]))["state"], "cancelled");
    lab.run(&format!("remove {}", large[1]));
    assert_eq!(lab.json("list").as_array().unwrap().len(), 2);
}

#[test]
fn a_run_under_which_the_coordinator_keeps_dying_is_paused() {
    let lab = Lab::rigged();
    // Its first step takes far longer than a restart.
    lab.write("slow.toml", islands("cmaes", 2000, "diagonal = false\npopulation = 5000"));
    let mut cluster = lab.serve("");
    let (light, slow) = (cluster.submit("spec.toml"), cluster.submit("slow.toml"));
    for state in ["running", "running", "paused"] {
        cluster.restart();
        assert_eq!(
            [&light, &slow].map(|run| cluster.status(run)["state"].clone()),
            ["running", state]
        );
    }
    assert_has(
        cluster.status(&slow)["error"].as_str().unwrap(),
        &["again and again", "archipel resume 2"],
    );
    cluster.json("resume 2");
    cluster.restart();
    assert_eq!(cluster.status(&slow)["state"], "running");
}

#[test]
fn a_coordinator_without_file_descriptors_says_so_and_recovers() {
    let lab = Lab::rigged();
    let mut cluster = lab.serve("--threads 1");
    let limit = Rlimit { current: Some(64), maximum: Some(64) };
    prlimit(Some(cluster.server.pid()), Resource::Nofile, limit).unwrap();
    let sockets: Vec<_> = (0..100).map(|_| TcpStream::connect(&cluster.grpc).unwrap()).collect();
    cluster.server.wait_to_say("this process may have 64");
    drop(sockets);
    wait_until("an answer", || {
        lab.spawn(&cluster.at("submit spec.toml --wait")).wait().status == Some(0)
    });
}
