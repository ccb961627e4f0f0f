//! Runs that a release left unfinished go on to the results that it gives.

use super::{RELEASES, assert_includes};
use crate::support::assert_has;

#[test]
fn every_stored_run_shows_as_it_was_left() {
    for release in RELEASES {
        for store in ["stopped", "killed", "defaults"] {
            let (list, runs) = (release.lab_with(store).json("list"), release.runs(store));
            assert_eq!(list.as_array().unwrap().len(), runs.len());
            for (listed, run) in list.as_array().unwrap().iter().zip(runs) {
                assert_includes(listed, &run.stopped, &run.name);
            }
        }
    }
}

#[test]
fn stopped_runs_go_on_to_the_released_results() {
    for release in RELEASES {
        let lab = release.lab_with("stopped");
        for run in release.runs("stopped") {
            let result = lab.json(&format!("{} {}", run.line, run.offer));
            run.assert_ended_as_released(&lab, &result);
        }
    }
}

#[test]
fn serve_continues_killed_runs_to_the_released_results() {
    for release in RELEASES {
        let (lab, runs) = (release.lab_with("killed"), release.runs("killed"));
        let offers: Vec<_> = runs.iter().map(|run| run.offer.as_str()).collect();
        let cluster = lab.serve("");
        let _worker = cluster.worker_with(&format!("worker --threads 2 {}", offers.join(" ")));
        for run in &runs {
            // `serve` pauses a run whose pins differ, and `watch` would wait for ever.
            let status = cluster.status(run.id());
            assert_ne!(status["state"], "paused", "{}: {}", run.name, status["error"]);
            run.assert_ended_as_released(&lab, &cluster.json(&format!("watch {}", run.id())));
        }
    }
}

#[test]
fn a_key_still_gives_the_run_that_it_made() {
    for release in RELEASES {
        let lab = release.lab_with("stopped");
        let runs = release.runs("stopped");
        let run = runs.iter().find(|run| run.name == "rps-table").unwrap();
        assert_eq!(lab.serve("").submit("rps-table.toml --key rps-table"), run.id());
    }
}

#[test]
fn verify_takes_a_released_record_unless_that_lacks_the_ranks_of_races() {
    let [killed, stopped] = ["killed", "stopped"].map(|store| RELEASES[0].lab_with(store));
    assert_eq!(killed.json("verify 1")["digest"], killed.json("status 1")["digest"]);
    assert_has(&stopped.fail("verify 2", 2), &["cannot replay", "ranks"]);
}
