//! The empty folder that each episode gets.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

/// One process's folder. It is emptied between episodes, which costs far less than a new one.
pub(super) struct ScratchFolder(TempDir);

impl ScratchFolder {
    pub fn new() -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        tempfile::Builder::new().prefix("archipel-").permissions(private).tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Empties the folder, and says how many entries it had if that worked.
    pub fn reset(&self) -> Option<usize> {
        let remove = |count, entry: io::Result<fs::DirEntry>| {
            let path = entry?.path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).map(|()| count + 1)
        };
        fs::read_dir(self.path()).and_then(|mut entries| entries.try_fold(0, remove)).ok()
    }

    /// Moves its entries, if it has any, to a folder that stays on the disk.
    pub fn move_out(&self) -> Option<PathBuf> {
        let mut entries = fs::read_dir(self.path()).ok()?.flatten().peekable();
        let other = entries.peek().and_then(|_| Self::new().ok())?;
        entries
            .for_each(|entry| _ = fs::rename(entry.path(), other.path().join(entry.file_name())));
        other.keep()
    }

    /// Leaves the folder on the disk, if there is anything in it.
    pub fn keep(self) -> Option<PathBuf> {
        let is_used = fs::read_dir(self.path()).is_ok_and(|mut entries| entries.next().is_some());
        is_used.then(|| self.0.keep())
    }
}
