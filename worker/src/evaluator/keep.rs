//! The files that are kept of an episode's scratch folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

/// What a file costs besides its path and contents, so that empty ones are not without number.
const OVERHEAD: u64 = 32;

/// The regular files that match, by their paths, and how many of them did not fit in `most_bytes`.
pub fn collect(
    scratch: &Path,
    patterns: &[Pattern],
    most_bytes: u64,
) -> (BTreeMap<String, Vec<u8>>, u32) {
    let (mut kept, mut left_out, mut room) = (BTreeMap::new(), 0, most_bytes);
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    for entry in
        WalkDir::new(scratch).follow_root_links(false).sort_by_file_name().into_iter().flatten()
    {
        let Some(path) = entry.path().strip_prefix(scratch).ok().and_then(Path::to_str) else {
            continue;
        };
        let is_match = patterns.iter().any(|pattern| pattern.matches_with(path, options));
        let Some(file) = is_match.then(|| open_regular(entry.path())).flatten() else { continue };
        let (mut contents, cost) = (Vec::new(), path.len() as u64 + OVERHEAD);
        match file
            .take(room)
            .read_to_end(&mut contents)
            .ok()
            .and_then(|size| room.checked_sub(size as u64 + cost))
        {
            Some(rest) => (room, _) = (rest, kept.insert(path.into(), contents)),
            None => left_out += 1,
        }
    }
    (kept, left_out)
}

/// A link of either kind may be to a file outside the folder.
fn open_regular(path: &Path) -> Option<File> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    file.metadata().is_ok_and(|found| found.is_file() && found.nlink() == 1).then_some(file)
}
