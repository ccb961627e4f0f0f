//! A store holds specs, results and what programs have printed, so only its owner may read it.

use std::io::{self, ErrorKind};
use std::path::Path;

use archipel_core::input::store_files::{FILE, is_store_entry};
use archipel_sys::{make_private, private_file};

/// Makes the database file if there is none, since SQLite would make one that all can read. Its log
/// and the log's index get the mode of this file.
pub(super) fn create_file(folder: &Path) -> io::Result<()> {
    match private_file().write(true).create_new(true).open(folder.join(FILE)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Closes a store that an earlier release or a copy has left open to others. The folder itself keeps
/// its mode if anything else is in it, as with `--store .`.
pub(super) fn close_to_others(folder: &Path) {
    let Ok(entries) = folder.read_dir() else { return };
    let (own, foreign): (Vec<_>, Vec<_>) =
        entries.flatten().map(|entry| entry.path()).partition(|path| is_store_entry(path));
    // Some file systems have no modes, and a read-only one keeps those that it has.
    own.iter().for_each(|path| _ = make_private(path));
    if foreign.is_empty() {
        _ = make_private(folder);
    }
}
