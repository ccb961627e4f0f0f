//! The crate's files import one another in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each file's text before its tests, by its module's path.
fn modules(folder: &Path, prefix: &str, found: &mut BTreeMap<String, String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = if name == "mod" { prefix.into() } else { format!("{prefix}::{name}") };
        match name {
            "tests" | "lib" => {}
            _ if path.is_dir() => modules(&path, &module, found),
            _ => {
                let text = std::fs::read_to_string(&path).unwrap();
                found
                    .insert(module, text.split("#[cfg(test)]\nmod tests {").next().unwrap().into());
            }
        }
    }
}

/// The modules that a file's `use` lines name.
fn imports(own: &str, all: &BTreeMap<String, String>) -> BTreeSet<String> {
    let (parent, mut named) = (own.rsplit_once("::").unwrap().0, BTreeSet::new());
    for statement in all[own].split("\nuse ").skip(1).map(|rest| rest.split(';').next().unwrap()) {
        let statement = statement.replacen("super", parent, 1);
        let (stem, names) = statement.split_once("::{").or(statement.rsplit_once("::")).unwrap();
        for name in names.split([',', '}']).map(str::trim).filter(|name| !name.is_empty()) {
            assert!(
                stem != "crate" || name.starts_with(char::is_lowercase),
                "{own} hides where {name} is"
            );
            let module = [format!("{stem}::{name}"), stem.into()]
                .into_iter()
                .find(|one| all.contains_key(one));
            named.extend(module);
        }
    }
    named
}

#[test]
fn no_files_import_one_another_in_a_circle() {
    let mut all = BTreeMap::new();
    modules(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src"), "crate", &mut all);
    let mut left: BTreeMap<_, _> =
        all.keys().map(|own| (own.clone(), imports(own, &all))).collect();
    assert!(left["crate::island"].contains("crate::island::algorithm"));
    while let Some(free) =
        left.keys().find(|own| left[*own].iter().all(|one| !left.contains_key(one)))
    {
        left.remove(&free.clone());
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:#?}", left.keys());
}
