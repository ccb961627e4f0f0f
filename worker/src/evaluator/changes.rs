//! Has the kernel say when any of many files may have changed, which spares looking at each.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::ioctl_fionread;

/// The file systems that only this kernel writes to, by their numbers in statfs(2): ext4, XFS,
/// Btrfs, F2FS, ZFS, tmpfs and overlayfs. It would not hear of another host's writes.
const LOCAL: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];

pub struct ChangeWatch(OwnedFd);

impl ChangeWatch {
    /// Of a folder it reports new entries. `None` where the kernel cannot watch them all, or one is missing.
    pub fn new(paths: &[PathBuf]) -> Option<Self> {
        let watch = Self(inotify::init(CreateFlags::CLOEXEC).ok()?);
        let mut seen = BTreeSet::new();
        for path in paths {
            // It also refuses a loop of links.
            let system = rustix::fs::statfs(path).ok()?;
            LOCAL.contains(&(system.f_type as u32)).then_some(())?;
            watch.add(path, &mut seen)?;
        }
        for folder in paths.iter().filter(|path| path.is_dir()) {
            let events = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MASK_ADD;
            inotify::add_watch(&watch.0, folder, events).ok()?;
        }
        Some(watch)
    }

    pub fn is_quiet(&self) -> bool {
        ioctl_fionread(&self.0) == Ok(0)
    }

    /// Watches every folder and link on the way too, since replacing one replaces the file.
    fn add(&self, path: &Path, seen: &mut BTreeSet<PathBuf>) -> Option<()> {
        for part in path.ancestors() {
            if !seen.insert(part.into()) {
                break;
            }
            let kind = part.symlink_metadata().ok()?.file_type();
            let mut events = WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
            // On a folder these would report its other files too.
            if !kind.is_dir() {
                events |= WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            }
            inotify::add_watch(&self.0, part, events | WatchFlags::DONT_FOLLOW).ok()?;
            if kind.is_symlink() {
                self.add(&part.parent()?.join(part.read_link().ok()?), seen)?;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_way_to_change_a_file_is_noticed_and_nothing_else() {
        for (change, is_noticed) in [
            ("cat data/file; echo log > v1/other; touch v2/file", false),
            ("echo more >> v1/file", true),
            ("echo more >> hard", true),
            ("mv v2/file v1/file", true),
            ("rm v1/file", true),
            ("mv v1 v0; mv v2 v1", true),
            ("ln -sfn v2 current", true),
        ] {
            let folder = tempfile::tempdir_in("/dev/shm").unwrap();
            let shell = |line| {
                let ended = Command::new("sh").args(["-ec", line]).current_dir(&folder).status();
                assert!(ended.unwrap().success());
            };
            shell(
                "mkdir v1 v2; touch v1/file v2/file; ln v1/file hard; ln -s v1 current; ln -s current data",
            );
            let watch = ChangeWatch::new(&[folder.path().join("data/file")]).unwrap();
            shell(change);
            assert_eq!(!watch.is_quiet(), is_noticed, "{change}");
        }
    }
}
