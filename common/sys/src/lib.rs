//! Calls that are not portable: a file for any Unix, one for Linux, and one that stands in for that
//! on other systems.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod system;
mod unix;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use system::use_builtin_host_lookup;
pub use system::{boot_id, boot_time, connection_owner, listener_owner, mount_of};
pub use unix::{User, create_private_folder, host_name, make_private, private_file, user_name};

/// A mounted file system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// Its type, such as `ext4` or `fuse.sshfs`.
    pub kind: String,
    pub options: Vec<String>,
}
