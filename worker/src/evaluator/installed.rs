//! A program's files on this machine, watched so that scores of two versions never mix.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use archipel_core::input::Files;
use archipel_core::program::Program;
use parking_lot::Mutex;

pub(super) struct Installed {
    pub program: Program,
    pub folder: PathBuf,
    /// In the order of the program's files.
    paths: Vec<PathBuf>,
    seen: Mutex<Arc<Seen>>,
}

/// The files as they were last hashed.
#[derive(Default)]
struct Seen {
    stamps: Vec<Option<Stamp>>,
    /// For each file, whether it is the version that was offered.
    intact: Vec<bool>,
    edition: u64,
}

/// Differs after any write, which spares hashing the file for each episode.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &PathBuf) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        let changed = (file.ctime(), file.ctime_nsec());
        Some(Self { inode: file.ino(), bytes: file.len(), changed })
    }
}

impl Installed {
    pub fn new(program: Program, folder: &Path) -> Self {
        // The folder of a bare file name is "", which is no path until "." is joined.
        let folder = std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.to_owned());
        let paths = program.files.keys().map(|path| folder.join(path)).collect();
        let installed = Self { program, folder, paths, seen: Mutex::default() };
        installed.look();
        installed
    }

    /// A number that rises whenever a file is written to, or else which file is another version.
    pub fn edition(&self) -> Result<u64, String> {
        let seen = self.look();
        match self.program.files.keys().zip(&seen.intact).find(|(_, intact)| !**intact) {
            Some((path, _)) => Err(format!(
                "the file `{path}` of `{}` has changed. Put it back to go on, or start a new run \
                 and restart its workers. If the program itself writes this file, set `files` to \
                 those that it only reads",
                self.program.name
            )),
            None => Ok(seen.edition),
        }
    }

    fn look(&self) -> Arc<Seen> {
        let stamps = || self.paths.iter().map(Stamp::of);
        let last = self.seen.lock().clone();
        if stamps().eq(last.stamps.iter().copied()) {
            return last;
        }
        let mut seen = self.seen.lock();
        let stamps: Vec<_> = stamps().collect();
        if stamps != seen.stamps {
            let disk = Files::on_disk(&self.folder);
            let check = |(at, (path, hash)): (usize, (&String, &String))| {
                if seen.stamps.get(at) == Some(&stamps[at]) {
                    return seen.intact[at];
                }
                stamps[at].is_some() && disk.hash(path).is_ok_and(|found| found == *hash)
            };
            let intact = self.program.files.iter().enumerate().map(check).collect();
            *seen = Arc::new(Seen { stamps, intact, edition: seen.edition + 1 });
        }
        seen.clone()
    }
}
