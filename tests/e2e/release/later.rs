//! What a later release, with other defaults or another search, makes of a released store.

use std::time::Duration;

use archipel_coordinator::Coordinator;
use archipel_coordinator::engine::RunInfo;
use archipel_coordinator::service::Options;
use archipel_coordinator::store::Intent;
use archipel_core::plan::{Budget, Features, IslandPlan, Plan};
use archipel_core::registry::Registry;
use archipel_core::spec::Spec;
use archipel_core::stored::{decode, encode};
use rusqlite::Connection;
use rustix::process::Signal;

use super::RELEASES;
use crate::support::{Lab, assert_has, example};

const NOTICE: &str = "a release that behaves differently has continued it";

/// A registry with other search defaults in every respect.
fn retuned() -> Registry {
    let plan = |features: Features| {
        // Only one algorithm searches for a front.
        let algorithm = if features.domain.has_front() { "nsga2" } else { "ga" };
        Plan::new([IslandPlan::of(algorithm).count(2).population(7)], Budget::Steps(77))
            .episodes(7, 77)
    };
    Registry { plan, ..archipel_games::register(archipel_search::registry()) }
}

/// Checks that each spec file in the lab finds its run with other defaults, and a changed one does not.
fn assert_found_with_other_defaults(lab: &Lab, runs: &[(String, String)]) {
    let (store, registry) = (lab.path(".archipel"), retuned());
    let options = Options { store, intent: Intent::Use, lease: Duration::MAX, is_alone: true };
    let coordinator = Coordinator::open(options, registry.clone()).unwrap();
    for (name, run) in runs {
        let find = |changes: &[&str]| {
            let changes: Vec<_> = changes.iter().map(|change| change.parse().unwrap()).collect();
            let spec = Spec::load(&lab.path(&format!("{name}.toml")), &changes, &registry).unwrap();
            assert_eq!(spec.groups[0].population, 7);
            Vec::from_iter(
                coordinator
                    .queries
                    .unfinished_with_any_program(&spec)
                    .unwrap()
                    .iter()
                    .map(ToString::to_string),
            )
        };
        assert_eq!(find(&[]), [run.as_str()], "{name}");
        for change in ["migration.lag=6", "seed=987", "stop.generations=987", "islands.0.count=3"] {
            assert!(find(&[change]).is_empty(), "{name} with {change}");
        }
    }
    coordinator.close(true).unwrap();
}

#[test]
fn an_unchanged_spec_file_finds_its_run_after_every_default_search_has_changed() {
    for release in RELEASES {
        let mut runs = release.runs("defaults");
        runs.retain(|run| !run.name.ends_with("-extended"));
        let runs: Vec<_> = runs.iter().map(|run| (run.name.clone(), run.id().into())).collect();
        assert_found_with_other_defaults(&release.lab_with("defaults"), &runs);
    }
    let lab = Lab::new();
    lab.write("sphere.toml", SPHERE);
    begin_and_interrupt(&lab, "sphere.toml");
    assert_found_with_other_defaults(&lab, &[("sphere".into(), "1".into())]);
}

/// Changes the versions that a stored run began under.
fn change_pins(lab: &Lab, run: &str, change: impl FnOnce(&mut RunInfo)) {
    // Any command brings the store to the present format.
    lab.run("list");
    let store = Connection::open(lab.path(".archipel/archipel.db")).unwrap();
    let row = format!("WHERE kind = 'ledger' AND run = {run}");
    let body: Vec<u8> =
        store.query_row(&format!("SELECT body FROM parts {row}"), [], |row| row.get(0)).unwrap();
    let mut info: RunInfo = decode(&body[8..]).unwrap();
    change(&mut info);
    let cbor = encode(&info, Vec::new());
    let body = [&xxhash_rust::xxh3::xxh3_64(&cbor).to_le_bytes()[..], &cbor].concat();
    store.execute(&format!("UPDATE parts SET body = ? {row}"), [body]).unwrap();
}

const SPHERE: &str = "problem.kind = 'function'\nstop.generations = 4";

/// Run 1 is of this build, so that only the version that a test changes differs.
fn begin_and_interrupt(lab: &Lab, spec: &str) {
    let mut process = lab.spawn(&format!("run {spec} --threads 0 --listen {}:0", lab.host));
    process.wait_to_say("Run 1");
    process.signal(Signal::INT);
    process.wait().expect_status(130);
}

#[test]
fn a_run_of_another_search_algorithm_or_problem_version_goes_on_and_is_not_reproducible() {
    let notices_after = |change: fn(&mut RunInfo), is_reproducible: bool| {
        let lab = Lab::new();
        lab.write("sphere.toml", SPHERE);
        begin_and_interrupt(&lab, "sphere.toml");
        change_pins(&lab, "1", change);
        let result = lab.json("run sphere.toml --resume");
        assert_eq!((&result["run"], &result["state"]), (&"1".into(), &"finished".into()));
        assert_eq!(result["reproducible"], is_reproducible, "{result}");
        result["notices"].to_string()
    };
    assert!(!notices_after(|_| {}, true).contains("release"));
    assert_has(&notices_after(|info| info.pins.search = 0, false), &[NOTICE]);
    assert_has(
        &notices_after(
            |info| info.pins.algorithms.values_mut().for_each(|version| *version = 0),
            false,
        ),
        &[NOTICE],
    );
    assert_has(&notices_after(|info| info.pins.version = 0, false), &["changed its simulator"]);
}

#[test]
fn serve_continues_a_released_run_of_another_version() {
    let release = &RELEASES[1];
    let (lab, run) = (release.lab_with("killed"), release.runs("killed").remove(0));
    change_pins(&lab, run.id(), |info| info.pins.search = 0);
    let status = lab.serve("").status(run.id());
    assert_eq!((&status["state"], &status["reproducible"]), (&"running".into(), &false.into()));
    assert_has(&status["notices"].to_string(), &[NOTICE]);
}

#[test]
fn a_released_run_of_another_problem_version_keeps_its_rows_and_marks_the_change() {
    let release = &RELEASES[1];
    let lab = release.lab_with("stopped");
    let run = release.runs("stopped").into_iter().find(|run| run.name == "algorithms").unwrap();
    change_pins(&lab, run.id(), |info| info.pins.version = 0);
    let result = run.assert_goes_on(&lab, || lab.json(&run.line));
    assert_eq!(result["reproducible"], false);
    assert_eq!(result["changes"].as_array().unwrap().len(), 1, "{result}");
}

#[test]
fn a_run_of_another_build_of_a_rust_problem_goes_on_only_when_told_to() {
    let mut lab = Lab::new();
    lab.program = example("spring");
    lab.write("spring.toml", "problem.kind = 'spring'\nstop.generations = 4");
    begin_and_interrupt(&lab, "spring.toml");
    change_pins(&lab, "1", |info| info.pins.version ^= 1);
    for line in ["run spring.toml --resume", "resume 1"] {
        assert_has(&lab.fail(line, 2), &["`spring` simulator", "resume 1 --accept-changes"]);
    }
    let result = lab.json("resume 1 --accept-changes");
    assert_eq!((&result["state"], &result["reproducible"]), (&"finished".into(), &false.into()));
}
