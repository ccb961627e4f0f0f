//! `archipel files`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use archipel_core::figures::{bytes, counted};
use archipel_core::input::{printable, stays_inside};
use archipel_core::limits;
use archipel_proto::GetKeptFilesRequest;
use serde::Serialize;

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::output::check_output;
use crate::session::Target;

#[derive(clap::Args)]
pub struct Files {
    /// The folder to write them to. With several validation episodes, each gets a folder in it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct Written {
    files: Vec<String>,
    left_out: u64,
}

impl Files {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let mut session = self.target.place.open(&context.registry)?;
        let best = session.status(&self.target.run).await?.best;
        let episodes = best
            .and_then(|best| best.validation)
            .map_or(1, |played| played.episodes + played.failures);
        let reply = session
            .client
            .get_kept_files(GetKeptFilesRequest { id: self.target.run.clone() })
            .await;
        let (mut replies, mut written) =
            (session.answer(reply)?, Written { files: Vec::new(), left_out: 0 });
        while let Some(kept) = replies.message().await.map_err(|status| session.explain(status))? {
            written.left_out += u64::from(kept.left_out);
            let folder =
                if episodes > 1 { format!("episode-{}", kept.episode) } else { String::new() };
            for (path, contents) in kept.contents {
                let path = Path::new(&folder).join(path);
                let shown = printable(&self.out.join(&path).display().to_string());
                check_output(&self.out.join(&path), "--out", &self.target.place.files())?;
                write(&self.out, &path, &contents).map_err(|error| {
                    CommandError::input(
                        format!("cannot write `{shown}`: {error}"),
                        "name another folder with --out",
                    )
                })?;
                written.files.push(shown);
            }
        }
        if written.left_out > 0 {
            let (files, limit) = (counted(written.left_out, "file"), bytes(limits::KEPT_BYTES));
            tell(&format!(
                "Note: {files} did not fit: the first episode may keep {limit}, and the n-th an n-th of that."
            ));
        } else if written.files.is_empty() {
            tell(
                "Note: no file in the winner's scratch folder matched the `keep` of its worker's offer.",
            );
        }
        context.print(&written, || written.files.join("\n"))
    }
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
