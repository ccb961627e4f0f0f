//! Telling a store's files from all others, so that none is overwritten or sent to a worker.

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub const FILE: &str = "archipel.db";
/// SQLite keeps files with these endings beside it.
pub const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];
pub const LOCKS: &str = "locks";
pub const PROGRAMS: &str = "programs";
pub const RESERVE: &str = "reserve";
/// How the name begins of a folder with a store that has replaced a lost one.
pub const RESCUED: &str = "rescued-";
/// What SQLite's header holds as the application's id.
pub const APPLICATION_ID: [u8; 4] = *b"ARCH";
const APPLICATION_ID_AT: usize = 68;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Whether a store would have an entry of this name in its folder.
pub fn is_store_entry(path: &Path) -> bool {
    let name = name_of(path);
    is_database(name) || [LOCKS, PROGRAMS, RESERVE].contains(&name) || name.starts_with(RESCUED)
}

/// Whether the path, which need not exist, leads to a file of a store or to a backup.
pub fn is_store_file(path: &Path) -> bool {
    // Unlike `canonicalize`, this also follows a link to a file that is yet to be made.
    let follow = |link: &std::path::PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut steps = std::iter::successors(std::path::absolute(path).ok(), follow).take(MOST_LINKS);
    // Names come first: a process that closes its own store's file loses SQLite's locks on it.
    steps.any(|step| has_place_in_store(&step)) || has_store_header(path)
}

fn has_place_in_store(path: &Path) -> bool {
    let name = name_of(path);
    let Some(folder) = path.parent().and_then(|folder| folder.canonicalize().ok()) else {
        return is_database(name);
    };
    // With `--store .`, a user's own `programs` folder may be the store's too.
    let is_kept_below =
        name_of(&folder) == LOCKS || name_of(&folder) == PROGRAMS && super::is_hash(name);
    is_database(name)
        || name == RESERVE && folder.join(FILE).exists()
        || is_kept_below && folder.with_file_name(FILE).exists()
}

fn has_store_header(path: &Path) -> bool {
    let mut header = [0; APPLICATION_ID_AT + APPLICATION_ID.len()];
    // To read a pipe would take its data away.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.starts_with(b"SQLite format 3\0")
        && header.ends_with(&APPLICATION_ID)
}

fn is_database(name: &str) -> bool {
    name.strip_prefix(FILE).is_some_and(|ending| ending.is_empty() || SIDE_FILES.contains(&ending))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
