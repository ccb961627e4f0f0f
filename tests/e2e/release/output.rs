//! What scripts read: the keys and types of `--json` documents, and the columns of tables.

use std::collections::BTreeSet;

use serde_json::Value;

use super::RELEASES;
use crate::support::wait_until;

#[test]
fn every_json_document_keeps_its_keys_and_their_types() {
    for release in RELEASES {
        let lab = release.lab_with("stopped");
        let cluster = lab.serve("--store served");
        let _worker = cluster.worker("");
        wait_until("the worker to be listed", || !cluster.json("workers")[0].is_null());
        for (line, released) in release.read("documents.json") {
            let document = match line.strip_suffix('@') {
                Some(line) => cluster.json(line),
                None if line == "serve" => serde_json::from_str(&cluster.server.stdout()).unwrap(),
                None => lab.json(&line),
            };
            let mut present = BTreeSet::new();
            add_shape(&document, "$", &mut present);
            let released = released.as_array().unwrap().iter().map(|path| path.as_str().unwrap());
            let lost: Vec<_> = released.filter(|&path| !is_kept(path, &present)).collect();
            assert!(lost.is_empty(), "`{line} --json` has lost {lost:#?}");
        }
    }
}

/// A number may have become null, which says that it is not known.
fn is_kept(released: &str, present: &BTreeSet<String>) -> bool {
    let number = released.strip_suffix(": float").or(released.strip_suffix(": integer"));
    present.contains(released)
        || number.is_some_and(|path| present.contains(&format!("{path}: null")))
}

/// Adds each value's path, with its type and without, as `shape` in `make.py` writes them.
fn add_shape(value: &Value, path: &str, shape: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    shape.extend([path.to_owned(), format!("{path}: {kind}")]);
    for (key, inner) in value.as_object().into_iter().flatten() {
        add_shape(inner, &format!("{path}.{key}"), shape);
    }
    for item in value.as_array().into_iter().flatten() {
        let is_named = path.ends_with("settings") || path.ends_with("presets");
        let name = item["key"].as_str().or(item["name"].as_str()).filter(|_| is_named);
        add_shape(item, &format!("{path}[{}]", name.unwrap_or_default()), shape);
    }
}

#[test]
fn every_table_keeps_its_columns_in_their_places() {
    for release in RELEASES {
        let lab = release.lab_with("stopped");
        for (line, released) in release.read("columns.json") {
            let printed = lab.run(&line);
            let table = if line.contains("--out") { lab.read("episodes.csv") } else { printed };
            let (header, released) = (table.lines().next().unwrap(), released.as_str().unwrap());
            assert!(
                format!("{header},").starts_with(&format!("{released},")),
                "`{line}` has the columns\n{header}\nand the release had\n{released}"
            );
        }
    }
}
