//! A program's files on this machine, watched so that scores of two versions never mix.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use archipel_core::episode::Failure;
use archipel_core::input::Files;
use archipel_core::program::Program;
use parking_lot::Mutex;

use super::Host;
use super::added::AddedFiles;

/// One of a program's files is no longer the version that was offered.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "{}. {} to go on, or restart the workers and `resume` with --accept-changes. If the program \
     itself writes this file, set `files` to those that it only reads",
    self.reason(),
    if *.is_new { "Take it away" } else { "Put it back" }
)]
pub struct FileChanged {
    pub(super) path: String,
    program: String,
    is_new: bool,
}

impl FileChanged {
    pub(super) fn reason(&self) -> String {
        let Self { path, program, is_new } = self;
        match is_new {
            true => format!("the file `{path}` was added to `{program}`"),
            false => format!("the file `{path}` of `{program}` has changed"),
        }
    }
}

impl From<FileChanged> for Failure {
    fn from(error: FileChanged) -> Self {
        Self::new(error.to_string())
    }
}

pub(super) struct WatchedProgram {
    pub program: Program,
    pub folder: PathBuf,
    /// In the order of the program's files.
    paths: Vec<PathBuf>,
    seen: Mutex<Arc<FileStates>>,
    pub added: AddedFiles,
    pub host: Option<Arc<Host>>,
}

/// The files as they were last hashed.
#[derive(Default)]
struct FileStates {
    stamps: Vec<Option<FileStamp>>,
    /// For each file, whether it is the version that was offered.
    intact: Vec<bool>,
    /// The place of the first that is not.
    first_changed: Option<usize>,
    revision: u64,
}

/// A file's metadata. It changes with any write, so a file is hashed again only then.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileStamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

impl FileStamp {
    pub fn of(path: &PathBuf) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        let changed = (file.ctime(), file.ctime_nsec());
        Some(Self { inode: file.ino(), bytes: file.len(), changed })
    }
}

impl WatchedProgram {
    pub fn new(program: Program, folder: &Path) -> Self {
        // The folder of a bare file name is "", which `absolute` refuses unless "." is joined.
        let folder = std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.to_owned());
        let paths = program.files.keys().map(|path| folder.join(path)).collect();
        let added = AddedFiles::new(&folder, &program.folders);
        let watched = Self { program, folder, paths, seen: Mutex::default(), added, host: None };
        watched.refresh();
        watched
    }

    /// A number that rises whenever a file is written to, even with the same contents.
    pub fn revision(&self) -> Result<u64, FileChanged> {
        let seen = self.refresh();
        let changed =
            |path, is_new| FileChanged { path, program: self.program.name.clone(), is_new };
        if let Some(path) = seen.first_changed.and_then(|at| self.program.files.keys().nth(at)) {
            return Err(changed(path.clone(), false));
        }
        let Some(path) = self.added.find() else { return Ok(seen.revision) };
        Err(changed(path.strip_prefix(&self.folder).unwrap_or(&path).display().to_string(), true))
    }

    fn refresh(&self) -> Arc<FileStates> {
        let stamps = || self.paths.iter().map(FileStamp::of);
        let is_current = |seen: &FileStates| stamps().eq(seen.stamps.iter().copied());
        let last = self.seen.lock().clone();
        if is_current(&last) {
            return last;
        }
        let mut seen = self.seen.lock();
        if !is_current(&seen) {
            let (stamps, disk) = (stamps().collect::<Vec<_>>(), Files::on_disk(&self.folder));
            let check = |(at, (path, hash)): (usize, (&String, &String))| {
                if seen.stamps.get(at) == Some(&stamps[at]) {
                    return seen.intact[at];
                }
                stamps[at].is_some() && disk.hash(path).is_ok_and(|found| found == *hash)
            };
            let intact: Vec<bool> = self.program.files.iter().enumerate().map(check).collect();
            *seen = Arc::new(FileStates {
                first_changed: intact.iter().position(|intact| !intact),
                revision: seen.revision + u64::from(stamps != seen.stamps),
                stamps,
                intact,
            });
        }
        seen.clone()
    }
}
