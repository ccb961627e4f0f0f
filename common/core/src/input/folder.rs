//! What is in a folder that a spec names.

use std::io;
use std::path::{Path, PathBuf};

use super::Invalid;
use super::files::unreadable;
use super::store_files::{FILE, is_store_entry, is_store_file};

/// Python writes these folders as it runs, and they differ from one machine to the next.
const PYTHON_CACHE: &str = "__pycache__";

/// Paths as the spec would write them, in order. Those of folders end in `/`.
#[derive(Debug, Default)]
pub struct Listing {
    pub files: Vec<String>,
    /// The folder itself and all below it.
    pub folders: Vec<String>,
    /// Those among them with nothing that counts.
    pub empty_folders: Vec<String>,
    /// Dot files, stores, and whatever is neither a file nor a folder.
    pub left_out: Vec<String>,
}

/// Whether an entry is no part of the folder that it is in.
pub fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    // With `--store .`, a folder `programs` may be the user's too.
    let is_store_folder =
        || is_store_entry(path) && path.with_file_name(FILE).exists() && holds_only_store(path);
    name.as_encoded_bytes().starts_with(b".")
        || name == PYTHON_CACHE
        || if path.is_dir() { is_store_folder() } else { is_store_file(path) }
}

fn holds_only_store(folder: &Path) -> bool {
    let is_own = |path: PathBuf| is_store_entry(&path) || is_store_file(&path);
    folder.read_dir().is_ok_and(|entries| entries.flatten().all(|entry| is_own(entry.path())))
}

impl Listing {
    /// Of the folder `prefix`, which ends in `/`, below `base`. It follows links.
    pub(super) fn read(base: &Path, prefix: &str) -> Result<Self, Invalid> {
        let mut listing = Self::default();
        listing.add(base, prefix, &mut Vec::new())?;
        let Self { files, folders, empty_folders, left_out } = &mut listing;
        [files, folders, empty_folders, left_out].into_iter().for_each(|paths| paths.sort());
        Ok(listing)
    }

    /// `above` has the real paths of the folders through which this one was reached.
    fn add(&mut self, base: &Path, prefix: &str, above: &mut Vec<PathBuf>) -> Result<(), Invalid> {
        let folder = base.join(prefix);
        let unreadable_folder = |error| unreadable(&folder, &error);
        let real = folder.canonicalize().map_err(unreadable_folder)?;
        if above.iter().any(|outer| outer.starts_with(&real)) {
            return Err(Invalid::new(
                format!(
                    "the link `{}` is a loop: it leads to a folder that holds it",
                    prefix.trim_end_matches('/')
                ),
                "remove the link, or name the files and folders beside it one by one",
            ));
        }
        above.push(real);
        self.folders.push(prefix.into());
        // A store that a run makes among its program's files must not change that program.
        let mut is_empty = !folder.join(FILE).exists();
        for entry in folder.read_dir().map_err(unreadable_folder)? {
            let entry = entry.map_err(unreadable_folder)?;
            let (path, name) = (entry.path(), entry.file_name());
            let written = format!("{prefix}{}", name.to_string_lossy());
            if is_passed_over(&path) {
                self.left_out.extend((name != PYTHON_CACHE).then_some(written));
                continue;
            }
            match path.metadata() {
                Ok(found) if found.is_dir() => self.add(base, &format!("{written}/"), above)?,
                Ok(found) if found.is_file() => self.files.push(written),
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(unreadable(&path, &error));
                }
                _ => {
                    self.left_out.push(written);
                    continue;
                }
            }
            is_empty = false;
        }
        self.empty_folders.extend(is_empty.then(|| prefix.to_owned()));
        above.pop();
        Ok(())
    }
}
