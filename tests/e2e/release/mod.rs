//! What users of a release rely on, checked against what its binary did. `tests/release/make.py`
//! recorded that, and docs/compatibility.md says what is held.

mod api;
mod checksums;
mod defaults;
mod help;
mod later;
mod migration;
mod output;
mod stored_run;
mod stores;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Map, Value};

use self::stored_run::StoredRun;
use crate::support::{Lab, Process, files_in, repository};

/// A folder of `tests/release`.
struct Release {
    version: &'static str,
    /// The SHA-256 of its `SHA256SUMS`. It never changes.
    checksum: &'static str,
}

const RELEASES: &[Release] = &[
    Release {
        version: "0.1.0",
        checksum: "83c4d8e67647d09c13097a52477e14f394faa678220c7ada37f32e56bb53b36b",
    },
    Release {
        version: "0.1.0-f16718b",
        checksum: "4fdc87a7fb424d3f57a8dedd972eed63121c65fb2317a42b0b2f098d0e4daf56",
    },
];

impl Release {
    fn path(&self, name: &str) -> PathBuf {
        repository("tests/release").join(self.version).join(name)
    }

    /// The entries of a recorded JSON object, in their order.
    fn read(&self, name: &str) -> Map<String, Value> {
        let entries: Map<_, _> =
            serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap();
        assert!(!entries.is_empty(), "{name} is empty");
        entries
    }

    fn stores(&self) -> Vec<String> {
        let files = files_in(&self.path(""));
        files.iter().filter_map(|name| name.strip_suffix("/runs.json")).map(Into::into).collect()
    }

    fn runs(&self, store: &str) -> Vec<StoredRun> {
        let runs = self.read(&format!("{store}/runs.json"));
        runs.values().map(|run| StoredRun::deserialize(run).unwrap()).collect()
    }

    /// A lab with the release's specs.
    fn lab(&self) -> Lab {
        let lab = Lab::new();
        copy(&self.path("specs"), &lab, "");
        lab
    }

    /// The same, with a copy of one of its stores as the default store.
    fn lab_with(&self, store: &str) -> Lab {
        let lab = self.lab();
        copy(&self.path(store), &lab, ".archipel/");
        let mut gunzip = Command::new("gzip");
        gunzip.args(["--decompress", "--recursive"]).arg(lab.path(".archipel"));
        Process::spawn(gunzip).wait().expect_status(0);
        lab
    }
}

fn copy(folder: &Path, lab: &Lab, prefix: &str) {
    for name in files_in(folder) {
        lab.write(&format!("{prefix}{name}"), fs::read(folder.join(&name)).unwrap());
    }
}
