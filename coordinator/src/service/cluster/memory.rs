//! How much memory this process has for its runs.

use std::fs;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::Cluster;
use crate::Error;

/// For the program itself, its connections, and evaluations on their way to the store.
const OWN_USE: u64 = 200 << 20;

impl Cluster {
    /// The bytes that no running run is expected to take.
    pub(crate) fn spare_memory(&self) -> u64 {
        self.0.memory.saturating_sub(self.0.state.lock().engine.memory())
    }

    /// `promised` bytes are for runs that are about to start.
    pub fn check_memory(&self, needed: u64, promised: u64) -> Result<(), Error> {
        match (self.0.memory, self.spare_memory().saturating_sub(promised)) {
            (limit, _) if needed > limit => Err(Error::TooLarge { needed, limit }),
            (_, spare) if needed > spare => Err(Error::NoSpareMemory { needed, spare }),
            _ => Ok(()),
        }
    }
}

/// In bytes: the least of the machine's, the container's and the process's limits, or else what
/// `ARCHIPEL_MEMORY_MIB` says.
pub fn memory_for_runs() -> u64 {
    let given =
        std::env::var("ARCHIPEL_MEMORY_MIB").ok().and_then(|mib| mib.trim().parse::<u64>().ok());
    let limit = given.map(|mib| mib.saturating_mul(1 << 20)).unwrap_or_else(|| {
        let own = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = [of_machine(), of_cgroups(&groups, "/sys/fs/cgroup".as_ref())];
        limits.into_iter().chain(own).flatten().min().unwrap_or(u64::MAX)
    });
    limit - OWN_USE.min(limit / 4)
}

fn of_machine() -> Option<u64> {
    let figures = fs::read_to_string("/proc/meminfo").ok()?;
    let total = figures.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// A group's parents limit it too. Inside a container, the root is the container's own group.
fn of_cgroups(groups: &str, root: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (root.into(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group| {
            fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok()
        };
        Path::new(group).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("pod/memory.max", "2000\n"),
            ("pod/container/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "3000\n"),
        ] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), limit).unwrap();
        }
        let limit = |groups| of_cgroups(groups, root.path());
        assert_eq!(limit("0::/pod/container\n"), Some(2000));
        assert_eq!(limit("5:cpu:/docker/1\n4:memory:/docker/1\n0::/\n"), Some(3000));
        assert_eq!(limit("0::/other"), None);
    }
}
