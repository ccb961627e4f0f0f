//! Paths and hashes that come from another machine.

use std::path::{Component, Path};

/// Whether a path names something inside the folder that it is joined to.
pub fn stays_inside(path: &Path) -> bool {
    path.components().next().is_some()
        && path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Whether it is a SHA-256 in lower-case hex, and so safe as a file's name.
pub fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
