//! Who owns a run, and who serves the store. These are file locks, so a crash releases them.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::{Cause, Store, StoreError};
use crate::dispatch::RunId;

/// Held until it is dropped.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is just starting shares the descriptor.
        _ = self.0.unlock();
    }
}

impl Store {
    /// Makes this process the run's owner, unless another is.
    pub fn claim(&self, run: RunId) -> Result<Option<Lock>, StoreError> {
        claim(&self.lock_path(&run.to_string()))
            .map_err(|error| Cause::from(error).of(&self.folder))
    }

    pub fn is_claimed(&self, run: RunId) -> bool {
        File::open(self.lock_path(&run.to_string())).is_ok_and(|file| is_taken(&Lock(file).0))
    }

    pub fn claim_to_serve(&self) -> Result<Lock, StoreError> {
        let lock =
            claim(&self.lock_path("serve")).map_err(|error| Cause::from(error).of(&self.folder))?;
        lock.ok_or(StoreError::Served(self.folder.clone()))
    }

    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.folder.join("locks").join(name)
    }
}

fn claim(path: &Path) -> io::Result<Option<Lock>> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let file = File::options().append(true).create(true).open(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if is_taken(&file) => return Ok(None),
            // Somebody was only looking.
            Err(TryLockError::WouldBlock) => file.unlock()?,
        }
    }
}

fn is_taken(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}
