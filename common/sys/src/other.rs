//! Systems other than Linux, which tell none of this. Callers then take the careful way.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::time::SystemTime;

use crate::{Mount, User};

pub fn connection_owner(_own: SocketAddr, _peer: SocketAddr) -> io::Result<Option<User>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn listener_owner(_address: SocketAddr) -> io::Result<Option<User>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn mount_of(_path: &Path) -> Option<Mount> {
    None
}

pub fn boot_id() -> Option<String> {
    None
}

pub fn boot_time() -> Option<SystemTime> {
    None
}
