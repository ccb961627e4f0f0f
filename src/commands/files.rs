//! `archipel files`.

use std::path::PathBuf;

use archipel_core::figures::{bytes, counted};
use archipel_core::input::printable;
use archipel_core::limits;
use serde_json::json;

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::kept::write_kept_files;
use crate::session::Target;

#[derive(clap::Args)]
pub struct Files {
    /// The folder to write them to. With several validation episodes, each gets a folder in it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
}

impl Files {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let mut session = self.target.place.open(&context.registry)?;
        let inputs = self.target.place.remote.files();
        let kept = write_kept_files(&mut session, &self.target.run, &self.out, &inputs).await?;
        let files: Vec<_> =
            kept.paths.iter().map(|path| printable(&path.display().to_string())).collect();
        if kept.left_out > 0 {
            let (files, limit) = (counted(kept.left_out, "file"), bytes(limits::KEPT_BYTES));
            tell(&format!(
                "Note: {files} did not fit: the first episode may keep {limit}, and the n-th an n-th of that."
            ));
        } else if files.is_empty() {
            tell(
                "Note: no file in the winner's scratch folder matched the `keep` of its worker's offer.",
            );
        }
        context.print(&json!({ "files": files, "left_out": kept.left_out }), || files.join("\n"))
    }
}
