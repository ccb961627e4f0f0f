//! Writing the files that a run has kept of its winner.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use archipel_core::input::{printable, stays_inside};
use archipel_proto::GetKeptFilesRequest;

use crate::error::CommandError;
use crate::output::check_output;
use crate::session::Session;

#[derive(Default)]
pub struct WrittenFiles {
    pub paths: Vec<PathBuf>,
    /// How many matched, and did not fit.
    pub left_out: u64,
}

/// With several validation episodes, each gets a folder in `out`. None of the `inputs` is replaced.
pub async fn write_kept_files(
    session: &mut Session,
    run: &str,
    out: &Path,
    inputs: &[PathBuf],
) -> Result<WrittenFiles, CommandError> {
    let validation = session.status(run).await?.best.and_then(|best| best.validation);
    let episodes = validation.map_or(1, |played| played.episodes + played.failures);
    let reply = session.client.get_kept_files(GetKeptFilesRequest { id: run.into() }).await;
    let (mut replies, mut written) = (session.answer(reply)?, WrittenFiles::default());
    while let Some(kept) = replies.message().await.map_err(|status| session.explain(status))? {
        written.left_out += u64::from(kept.left_out);
        let folder = if episodes > 1 { format!("episode-{}", kept.episode) } else { String::new() };
        for (path, contents) in kept.contents {
            let path = Path::new(&folder).join(path);
            let target = out.join(&path);
            check_output(&target, "--out", inputs)?;
            write(out, &path, &contents).map_err(|error| {
                let message =
                    format!("cannot write `{}`: {error}", printable(&target.display().to_string()));
                CommandError::input(message, "name another folder with --out")
            })?;
            written.paths.push(target);
        }
    }
    Ok(written)
}

/// It follows no link that is in the folder already.
fn write(folder: &Path, path: &Path, contents: &[u8]) -> io::Result<()> {
    if !stays_inside(path)
        || path.ancestors().any(|part| stays_inside(part) && folder.join(part).is_symlink())
    {
        return Err(io::Error::other("it would land outside the folder"));
    }
    let target = folder.join(path);
    fs::create_dir_all(target.parent().unwrap_or(folder))?;
    File::create(target)?.write_all(contents)
}
