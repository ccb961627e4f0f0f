//! Who owns a run, and who serves the store. These are file locks, so a crash releases them.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use archipel_core::input::store_files::LOCKS;
use archipel_sys::{create_private_folder, private_file};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use super::{Cause, Store, StoreError};
use crate::dispatch::RunId;

/// Held until it is dropped.
pub struct Lock(pub(super) File);

impl Lock {
    /// Whether its file is still the one at this path.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        let [ours, there] = [self.0.metadata(), path.metadata()]
            .map(|file| file.ok().map(|file| (file.dev(), file.ino())));
        ours.is_some() && ours == there
    }

    pub fn crash_count(&self) -> Option<CrashCount> {
        self.0.try_clone().ok().map(CrashCount)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is just starting shares the descriptor.
        _ = self.0.unlock();
    }
}

/// A number that outlives a crash of the run's owner. It is the length of the lock's file, which
/// takes no room and no transaction to set.
pub struct CrashCount(File);

impl CrashCount {
    pub fn get(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    pub fn set(&self, count: u64) {
        _ = self.0.set_len(count);
    }
}

impl Store {
    /// Makes this process the run's owner, unless another is.
    pub fn claim(&self, run: RunId) -> Result<Option<Lock>, StoreError> {
        let lock = match self.is_in_memory() {
            // No other process can reach it, so any file will do.
            true => File::open("/dev/null").map(|file| Some(Lock(file))).map_err(Cause::from),
            false => claim(&self.lock_path(&run.to_string())),
        };
        lock.map_err(|cause| cause.of(&self.folder))
    }

    pub fn claim_study(&self, name: &str, owner: &str) -> Result<Option<Lock>, StoreError> {
        let key = Sha256::digest(format!("{name:?}{owner:?}"));
        claim(&self.lock_path(&format!("study-{key:x}"))).map_err(|cause| cause.of(&self.folder))
    }

    pub fn is_claimed(&self, run: RunId) -> bool {
        self.is_locked(&run.to_string())
    }

    /// Whether a process serves it, or computes one of its runs.
    pub(super) fn is_in_use(&self) -> Result<bool, StoreError> {
        Ok(self.is_locked("serve") || self.states()?.iter().any(|(run, _)| self.is_claimed(*run)))
    }

    fn is_locked(&self, name: &str) -> bool {
        let file = File::open(self.lock_path(name)).map(Lock);
        file.is_ok_and(|file| matches!(file.0.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn claim_to_serve(&self) -> Result<Lock, StoreError> {
        let lock = claim(&self.lock_path("serve")).map_err(|cause| cause.of(&self.folder))?;
        lock.ok_or(StoreError::Served(self.folder.clone()))
    }

    /// Makes a lock of a store that was lost one of this store. Without a run, it is that to serve.
    pub fn renew(&self, lock: &mut Lock, run: Option<RunId>) -> Result<(), StoreError> {
        let path = self.lock_path(&run.map_or("serve".into(), |run| run.to_string()));
        if !lock.is_at(&path) {
            let renewed = claim(&path).map_err(|cause| cause.of(&self.folder))?;
            *lock = renewed.ok_or(StoreError::Busy(self.folder.clone()))?;
        }
        Ok(())
    }

    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.folder.join(LOCKS).join(name)
    }
}

/// On NFS a shared lock needs a readable file, and an exclusive one a writable file.
pub(super) fn open(path: &Path) -> io::Result<File> {
    path.parent().map(create_private_folder).transpose()?;
    private_file().read(true).write(true).create(true).truncate(false).open(path)
}

/// Says whether a try has got the lock.
pub(super) fn is_granted(tried: Result<(), TryLockError>) -> Result<bool, Cause> {
    match tried {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(match Errno::from_io_error(&error) {
            Some(Errno::NOSYS | Errno::NOLCK | Errno::OPNOTSUPP) => {
                Cause::NoLocks(format!("flock fails with: {error}"))
            }
            _ => error.into(),
        }),
    }
}

fn claim(path: &Path) -> Result<Option<Lock>, Cause> {
    /// Somebody who only looks holds a shared lock for a moment.
    const TRIES: usize = 1_000;
    const PAUSE: Duration = Duration::from_millis(2);
    let lock = Lock(open(path)?);
    for _ in 0..TRIES {
        if is_granted(lock.0.try_lock())? {
            return Ok(Some(lock));
        }
        if !is_granted(lock.0.try_lock_shared())? {
            break;
        }
        lock.0.unlock()?;
        std::thread::sleep(PAUSE);
    }
    Ok(None)
}
