//! From a host's name to its addresses.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::process::Command;
use std::sync::LazyLock;

/// glibc loads the host's own modules for a lookup, such as those for mDNS or systemd. In a static
/// program they bring a second C library with them, and may crash it. Only the last step of a build
/// decides on static linking, so this asks whether the process has a shared C library.
static IS_STATIC_GLIBC: LazyLock<bool> = LazyLock::new(|| {
    let maps = std::fs::read("/proc/self/maps");
    cfg!(target_env = "gnu")
        && maps.is_ok_and(|maps| !String::from_utf8_lossy(&maps).contains("/libc"))
});

/// For `HOST:PORT`. It blocks.
pub fn addresses_of(address: &str) -> io::Result<Vec<SocketAddr>> {
    if *IS_STATIC_GLIBC
        && address.parse::<SocketAddr>().is_err()
        && let Some(found) = ask_getent(address)
    {
        return found;
    }
    Ok(address.to_socket_addrs()?.collect())
}

/// `None` on a host without `getent`, which has no such modules either.
fn ask_getent(address: &str) -> Option<io::Result<Vec<SocketAddr>>> {
    let (host, port) = address.rsplit_once(':')?;
    let (port, mut getent) = (port.parse().ok()?, Command::new("getent"));
    let listing = getent.args(["ahosts", "--", host]).output().ok()?.stdout;
    let address = |line: &str| {
        Some(SocketAddr::new(line.split_whitespace().next()?.parse::<IpAddr>().ok()?, port))
    };
    let mut found: Vec<_> = String::from_utf8_lossy(&listing).lines().filter_map(address).collect();
    found.dedup();
    Some(if found.is_empty() {
        Err(io::Error::other(format!("no host is named `{host}`")))
    } else {
        Ok(found)
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn getent_knows_the_loopback_address() {
        let found = ask_getent("localhost:7470").unwrap().unwrap();
        assert!(found.contains(&"127.0.0.1:7470".parse().unwrap()), "{found:?}");
    }
}
