//! Files that a command writes. None may take the place of a store, or of a file that the command reads.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use archipel_core::input::store_files::is_store_file;
use archipel_core::spec::Spec;

use crate::error::CommandError;
use crate::subject::Subject;

/// Call it before the work, so that a refusal costs none. `flag` is the option that gave the path.
pub fn check_output(path: &Path, flag: &str, inputs: &[PathBuf]) -> Result<(), CommandError> {
    let identity = |path: &Path| {
        // A terminal may well be both read and written.
        path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
    };
    let existing = identity(path);
    let what = if is_store_file(path) {
        "it is a store's file"
    } else if existing.is_some() && inputs.iter().any(|input| identity(input) == existing) {
        "this command reads it"
    } else {
        return Ok(());
    };
    Err(CommandError::input(
        format!("will not write `{}`: {what}", path.display()),
        format!("give {flag} another path"),
    ))
}

/// The spec's file, the files that it names, and the genome's file.
pub fn inputs_of(subject: &Subject, spec: &Spec) -> Vec<PathBuf> {
    let (folder, named) =
        (subject.folder(), spec.bundle.contents.keys().chain(spec.bundle.hashes.keys()));
    let given = [&subject.problem].into_iter().chain(&subject.genome).map(PathBuf::from);
    given.chain(named.map(|path| folder.join(path))).collect()
}
