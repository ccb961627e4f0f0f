//! Specs that rely on defaults, one for each problem and each branch of its default search. New
//! defaults may change what such a spec starts, but it still finds the run that the release began.

use rustix::process::Signal;

use super::{RELEASES, StoredRun};
use crate::support::{Lab, wait_until};

#[test]
fn what_check_printed_is_still_a_spec() {
    for release in RELEASES {
        let lab = release.lab();
        for run in release.runs("defaults") {
            lab.run(&format!("check {}.checked.toml", run.name));
        }
    }
}

#[test]
fn run_resume_finds_the_run_that_the_release_began() {
    for release in RELEASES {
        let lab = release.lab_with("defaults");
        for run in release.runs("defaults") {
            run.assert_goes_on(&lab, || {
                // Its whole search would take too long, so `extend` gives it an early end.
                resume_and_interrupt(&lab, &run);
                lab.json(&format!("{} {}", run.extend_by(1), run.offer))
            });
        }
    }
}

/// With no threads and no workers, the run stays at its generation.
fn resume_and_interrupt(lab: &Lab, run: &StoredRun) {
    let line = format!("run {}.toml --resume --threads 0 --listen {}:0", run.name, lab.host);
    let (mut process, mut running) = (lab.spawn(&line), Vec::new());
    wait_until("a run to be running", || {
        assert!(process.is_alive(), "{} was refused", run.name);
        running = lab.json("list").as_array().unwrap().clone();
        running.retain(|status| status["state"] == "running");
        !running.is_empty()
    });
    assert_eq!(running[0]["run"], run.id(), "{} began anew", run.name);
    process.signal(Signal::INT);
    process.wait().expect_status(130);
}
