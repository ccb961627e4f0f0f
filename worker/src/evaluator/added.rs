//! Notices a file that is added to one of a program's folders.
//!
//! Many programs write their own output there, and nothing tells who has made a file. So a folder
//! that is written to during the first episodes is taken for the program's own, and is not watched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use archipel_core::input::{Files, is_passed_over};
use parking_lot::RwLock;

use super::watched::FileStamp;

pub(super) struct AddedFiles(RwLock<State>);

struct State {
    folders: Vec<Folder>,
    /// True until an episode has passed in which no watched folder has changed.
    is_learning: bool,
    has_changed_in_episode: bool,
}

struct Folder {
    path: PathBuf,
    stamp: Option<FileStamp>,
    entries: BTreeSet<PathBuf>,
}

impl Folder {
    fn read(path: PathBuf) -> Self {
        let stamp = FileStamp::of(&path);
        let entries = path.read_dir().into_iter().flatten().flatten();
        Self { entries: entries.map(|entry| entry.path()).collect(), stamp, path }
    }

    fn is_current(&self) -> bool {
        FileStamp::of(&self.path) == self.stamp
    }
}

impl AddedFiles {
    /// Watches the `named` folders of `base`, and all below them.
    pub fn new(base: &Path, named: &[String]) -> Self {
        let disk = Files::on_disk(base);
        let all = named.iter().flat_map(|folder| disk.listing(folder).unwrap_or_default().folders);
        let folders = all.map(|folder| Folder::read(base.join(folder))).collect();
        Self(RwLock::new(State { folders, is_learning: true, has_changed_in_episode: false }))
    }

    /// A file that is new, for as long as it is there.
    pub fn find(&self) -> Option<PathBuf> {
        if self.0.read().is_current() { None } else { self.0.write().look() }
    }

    /// For an episode that has succeeded.
    pub fn end_episode(&self) {
        if self.0.read().is_learning {
            let mut state = self.0.write();
            state.look();
            state.is_learning &= std::mem::take(&mut state.has_changed_in_episode);
        }
    }
}

impl State {
    fn is_current(&self) -> bool {
        self.folders.iter().all(Folder::is_current)
    }

    fn look(&mut self) -> Option<PathBuf> {
        let (mut pending, mut added) = (std::mem::take(&mut self.folders), None);
        while let Some(before) = pending.pop() {
            if before.is_current() {
                self.folders.push(before);
                continue;
            }
            self.has_changed_in_episode = true;
            let now = Folder::read(before.path.clone());
            let new: Vec<_> = now.entries.difference(&before.entries).collect();
            let (subfolders, files): (Vec<&PathBuf>, Vec<_>) = (new.iter().copied())
                .filter(|path| !is_passed_over(path))
                .partition(|path| path.is_dir() && !path.is_symlink());
            // A change that has left no new entry was a temporary file.
            let is_written = new.is_empty() || !files.is_empty() || !subfolders.is_empty();
            if self.is_learning && is_written {
                continue;
            }
            if let Some(file) = files.first() {
                added = Some(file.to_path_buf());
                self.folders.push(before);
                continue;
            }
            let unread =
                |path: &PathBuf| Folder { path: path.clone(), stamp: None, entries: [].into() };
            pending.extend(subfolders.into_iter().map(unread));
            self.folders.push(now);
        }
        added
    }
}
