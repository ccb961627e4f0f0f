//! What a later release, with other defaults or another search, makes of a released store.

use std::sync::Arc;
use std::time::Duration;

use archipel_coordinator::Coordinator;
use archipel_coordinator::service::Options;
use archipel_coordinator::store::{Intent, StoredInfo};
use archipel_core::defaults::{Budget, IslandDefaults, SearchDefaults};
use archipel_core::encoding::Encoding;
use archipel_core::input::{Files, Invalid, Table};
use archipel_core::problem::{Problem, ProblemKind};
use archipel_core::spec::Spec;
use archipel_core::stored::{decode, encode};
use rusqlite::Connection;

use super::{RELEASES, StoredRun};
use crate::support::{Lab, assert_has};

/// A kind with other search defaults in every respect.
struct Retuned(Arc<dyn ProblemKind>);

impl ProblemKind for Retuned {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn summary(&self) -> &str {
        self.0.summary()
    }

    fn version(&self) -> u32 {
        self.0.version()
    }

    fn newer_defaults(&self) -> Option<serde_json::Value> {
        self.0.newer_defaults()
    }

    fn build(&self, settings: &mut Table, files: &Files) -> Result<Problem, Invalid> {
        let mut problem = self.0.build(settings, files)?;
        let encoding = Encoding::new(&problem, None);
        let general = || (archipel_search::registry().defaults)(&problem.domain, &encoding, None);
        let former = Some(problem.defaults.clone().unwrap_or_else(general).into());
        let islands = [IslandDefaults::of("ga").count(2).population(7)];
        let changed = SearchDefaults::new(islands, Budget::Steps(77)).episodes(7, 77);
        problem.defaults = Some(SearchDefaults { former, ..changed });
        Ok(problem)
    }
}

#[test]
fn an_unchanged_spec_file_finds_its_run_after_every_default_search_has_changed() {
    let mut registry = archipel_games::register(archipel_search::registry());
    registry.problems.iter_mut().for_each(|kind| *kind = Arc::new(Retuned(kind.clone())));
    for release in RELEASES {
        let lab = release.lab_with("defaults");
        let (store, lease) = (lab.path(".archipel"), Duration::MAX);
        let options = Options { store, intent: Intent::Use, lease, is_alone: true };
        let coordinator = Coordinator::open(options, registry.clone()).unwrap();
        for run in release.runs("defaults") {
            let find = |changes: &[_]| {
                let path = lab.path(&format!("{}.toml", run.name));
                let spec = Spec::load(&path, changes, &registry).unwrap();
                assert_eq!(spec.groups[0].population, 7);
                coordinator.unfinished(&spec).unwrap().map(|id| id.to_string())
            };
            assert_eq!(find(&[]).as_deref(), Some(run.id()), "{}", run.name);
            assert_eq!(find(&["migration.lag=6".parse().unwrap()]), None, "{}", run.name);
        }
        coordinator.close(true).unwrap();
    }
}

/// Makes it a run that began under another version of the search.
fn pin_another_search(lab: &Lab, run: &StoredRun) {
    let store = Connection::open(lab.path(".archipel/archipel.db")).unwrap();
    let row = format!("WHERE kind = 'ledger' AND run = {}", run.id());
    let body: Vec<u8> =
        store.query_row(&format!("SELECT body FROM parts {row}"), [], |row| row.get(0)).unwrap();
    let mut info: StoredInfo = decode(&body[8..]).unwrap();
    info.pins.search = 0;
    let cbor = encode(&info, Vec::new());
    let body = [&xxhash_rust::xxh3::xxh3_64(&cbor).to_le_bytes()[..], &cbor].concat();
    store.execute(&format!("UPDATE parts SET body = ? {row}"), [body]).unwrap();
}

#[test]
fn a_run_of_another_search_version_goes_on_only_when_told_to_and_is_not_reproducible() {
    let (release, is_short) = (&RELEASES[0], |run: &StoredRun| run.line.ends_with("--resume"));
    let lab = release.lab_with("defaults");
    let mut runs = release.runs("defaults").into_iter();
    let run = runs.find(|run| is_short(run) && run.offer.is_empty()).unwrap();
    pin_another_search(&lab, &run);
    let resume = format!("resume {}", run.id());
    assert_has(&lab.fail(&run.line, 2), &["its search", "the run's is version 0", &resume]);
    let result = lab.json(&resume);
    assert_eq!((&result["state"], &result["reproducible"]), (&"finished".into(), &false.into()));
}
