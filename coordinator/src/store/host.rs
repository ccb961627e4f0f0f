//! One host at a time. SQLite's processes share the index of its log through memory, which works
//! on NFS or Lustre only as long as they all run under one kernel.
//!
//! Each process holds a shared lock on a file that is named for its host, and then looks for another
//! host's. Of two hosts that come at once, at least one therefore sees the other.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::lock::{self, Lock, is_granted};
use super::{Cause, StoreError};

const PREFIX: &str = "host-";
/// How long to wait for another host, which may only be looking.
const PATIENCE: Duration = Duration::from_secs(3);
/// Mount options with which each host has locks of its own.
const LOCAL_LOCKS: [&str; 4] = ["localflock", "nolock", "local_lock=all", "local_lock=flock"];

/// `None` where no lock's file can be made, as in a folder that may only be read.
pub(super) fn claim(folder: &Path) -> Result<Option<Lock>, StoreError> {
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    let device = folder.metadata().map_or(0, |folder| folder.dev());
    if let Some(option) = local_locks(&mounts, device) {
        return Err(Cause::NoLocks(format!("it is mounted with `{option}`")).of(folder));
    }
    let name = rustix::system::uname().nodename().to_string_lossy().replace('/', "_");
    // Containers on one machine have names of their own, and one kernel.
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or(name.clone());
    let (kernel, began) = (format!("{PREFIX}{}@", boot.trim()), Instant::now());
    let locks = folder.join(lock::FOLDER);
    loop {
        let look =
            || Ok((hold(&locks.join(format!("{kernel}{name}")))?, other_host(&locks, &kernel)?));
        match look().map_err(|cause: Cause| cause.of(folder))? {
            (own, None) => return Ok(own),
            (_, Some(other)) if began.elapsed() > PATIENCE => {
                return Err(StoreError::OnOtherHost(folder.into(), other));
            }
            _ => {}
        }
        std::thread::sleep(Duration::from_millis(rand::random_range(50..250)));
    }
}

fn hold(path: &Path) -> Result<Option<Lock>, Cause> {
    use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    loop {
        let lock = match lock::open(path) {
            Err(error)
                if matches!(
                    error.kind(),
                    PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded
                ) =>
            {
                return Ok(None);
            }
            file => Lock(file?),
        };
        // Another host may be removing the file as a leftover.
        if is_granted(lock.0.try_lock_shared())? && lock.is_at(path) {
            return Ok(Some(lock));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The name of a host that has the store. The files of those that no longer do are removed.
fn other_host(locks: &Path, kernel: &str) -> Result<Option<String>, Cause> {
    for entry in fs::read_dir(locks).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(PREFIX)
            && !name.starts_with(kernel)
            && let Ok(file) = lock::open(&entry.path()).or_else(|_| fs::File::open(entry.path()))
        {
            if !is_granted(file.try_lock())? {
                return Ok(name.rsplit('@').next().map(Into::into));
            }
            _ = fs::remove_file(entry.path());
        }
    }
    Ok(None)
}

/// Such an option of the device's mount. In proc_pid_mountinfo(5), the device is the third field and
/// its options are the last.
fn local_locks(mounts: &str, device: u64) -> Option<&str> {
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(&device))?;
    mount.rsplit(' ').next()?.split(',').find(|option| LOCAL_LOCKS.contains(option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_with_local_locks_are_known_by_their_options() {
        let mounts = "30 1 0:50 / /home rw - nfs4 srv:/home rw,vers=4.2,hard,local_lock=none\n\
                      31 1 0:51 / /old rw - nfs srv:/old rw,vers=3,nolock,local_lock=all\n\
                      32 1 0:52 / /scratch rw shared:9 - lustre mds@tcp:/fs rw,localflock,lazystatfs";
        let found =
            [50, 51, 52, 53].map(|minor| local_locks(mounts, rustix::fs::makedev(0, minor)));
        assert_eq!(found, [None, Some("nolock"), Some("localflock"), None]);
    }
}
