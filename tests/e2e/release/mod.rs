//! What users of a release rely on, checked against what its binary did. `tests/release/make.py`
//! recorded that, and docs/compatibility.md says what is held.

mod api;
mod checksums;
mod defaults;
mod help;
mod later;
mod output;
mod stores;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::{Lab, Process, files_in, repository};

/// A folder of `tests/release`.
struct Release {
    version: &'static str,
    /// The SHA-256 of its `SHA256SUMS`. It never changes.
    checksum: &'static str,
}

const RELEASES: &[Release] = &[Release {
    version: "0.1.0",
    checksum: "83c4d8e67647d09c13097a52477e14f394faa678220c7ada37f32e56bb53b36b",
}];

/// A run in one of a release's stores.
#[derive(Deserialize)]
struct StoredRun {
    name: String,
    /// Its status in the store.
    stopped: Value,
    /// The command line with which the release continued it.
    line: String,
    /// The option that offers its command, if it has one. The folder in the store is long gone.
    offer: String,
    result: Value,
    exports: Map<String, Value>,
}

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

impl StoredRun {
    fn id(&self) -> &str {
        self.stopped["run"].as_str().unwrap()
    }

    /// Checks its result, and the rows that were stored before and after the stop.
    #[track_caller]
    fn assert_ended_as_released(&self, lab: &Lab, result: &Value) {
        assert_includes(result, &self.result, &self.name);
        for (table, released) in &self.exports {
            let text = lab.run(&format!("export {} --table {table}", self.id()));
            lab.write("rows", cut(&text, released["columns"].as_array().unwrap()));
            let checksum = sha256(&lab.path("rows"));
            assert_eq!(checksum, released["sha256"], "the {table} of {}:\n{text:.2000}", self.name);
        }
    }
}

/// These columns of a CSV table, between tabs.
fn cut(text: &str, columns: &[Value]) -> String {
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let header = table.headers().unwrap().clone();
    let place = |column: &Value| {
        let place = header.iter().position(|name| column == name);
        place.unwrap_or_else(|| panic!("the column {column} is gone"))
    };
    let places: Vec<usize> = columns.iter().map(place).collect();
    let line = |row: csv::StringRecord| {
        places.iter().map(|&place| &row[place]).collect::<Vec<_>>().join("\t") + "\n"
    };
    table.records().map(Result::unwrap).map(line).collect()
}

/// Checks that two documents are equal, but for keys that were added since the release.
#[track_caller]
fn assert_includes(present: &Value, released: &Value, path: &str) {
    match (present, released) {
        (Value::Object(present), Value::Object(released)) => {
            for (key, released) in released {
                let path = format!("{path}.{key}");
                let Some(present) = present.get(key) else { panic!("{path} is gone") };
                assert_includes(present, released, &path);
            }
        }
        (Value::Array(present), Value::Array(released)) if present.len() == released.len() => {
            for (index, (present, released)) in present.iter().zip(released).enumerate() {
                assert_includes(present, released, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(present, released, "{path} differs from the release's, on the right"),
    }
}

fn copy(folder: &Path, lab: &Lab, prefix: &str) {
    for name in files_in(folder) {
        lab.write(&format!("{prefix}{name}"), fs::read(folder.join(&name)).unwrap());
    }
}

fn sha256(file: &Path) -> String {
    let mut command = Command::new("sha256sum");
    command.arg(file);
    Process::spawn(command).wait().expect_status(0).stdout[..64].into()
}
