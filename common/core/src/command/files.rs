//! The files whose contents are a program's version.

use std::collections::{BTreeMap, BTreeSet};

use crate::input::{Files, Invalid, Node};

/// The files among a command's words, as in `sim.py`, `--config=a.cfg` and `sh -c "./sim a.cfg"`.
pub(super) fn named_by(command: &[String], files: &Files) -> Vec<String> {
    let mut named = BTreeSet::new();
    for word in command {
        // What follows a redirection is written, not read.
        let read = word.split('>').next().unwrap_or_default();
        let pieces = read.split(|c: char| c.is_whitespace() || "=;'\"<".contains(c));
        let paths = pieces.chain([word.as_str()]).map(|path| path.trim_start_matches("./"));
        named.extend(paths.filter(|path| files.is_file(path)).map(str::to_owned));
    }
    named.into_iter().collect()
}

/// The hashes of a list of files and folders.
pub(super) fn hash_all(list: &Node, files: &Files) -> Result<BTreeMap<String, String>, Invalid> {
    let mut hashes = BTreeMap::new();
    for item in list.list()? {
        let written = item.text()?;
        let paths = match written {
            "" => Vec::new(),
            _ if files.is_file(written) => vec![written.to_owned()],
            _ => in_folder(written, files),
        };
        if paths.is_empty() {
            let help = "name a file, or a folder with files in it, relative to the spec's folder";
            return Err(item.invalid(format!("there is no file `{written}`"), help));
        }
        for path in paths {
            let hash = files.hash(&path).map_err(|error| error.at(&item.path))?;
            hashes.insert(path.trim_start_matches("./").to_owned(), hash);
        }
    }
    Ok(hashes)
}

fn in_folder(folder: &str, files: &Files) -> Vec<String> {
    let mut paths = files.list(folder).unwrap_or_default();
    // Python writes these as it runs, and they differ from one machine to the next.
    paths.retain(|path| !path.contains("/__pycache__/"));
    paths
}
