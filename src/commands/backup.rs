//! `archipel backup`.

use std::path::PathBuf;

use archipel_coordinator::Error;
use archipel_coordinator::store::{Intent, Store, StoreError};
use archipel_core::figures::bytes;
use serde_json::json;

use crate::console::Context;
use crate::error::CommandError;
use crate::options::StoreFolder;

#[derive(clap::Args)]
pub struct Backup {
    /// The copy, which must not exist yet. As `archipel.db` in an empty folder, it is a store
    #[arg(value_name = "FILE")]
    path: PathBuf,
    #[command(flatten)]
    store: StoreFolder,
}

impl Backup {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let name = self.path.display().to_string();
        if self.path.symlink_metadata().is_ok() {
            return Err(CommandError::input(format!("`{name}` exists already"), "name a new file"));
        }
        let store = Store::open(&self.store.path(), Intent::Use).map_err(Error::from)?;
        store.backup(&self.path).map_err(|error| match error {
            StoreError::Unusable(_, why) => CommandError::Failed(format!(
                "cannot write `{name}`: {why}\n  help: check its folder, and the free space there"
            )),
            other => Error::from(other).into(),
        })?;
        let size = self.path.metadata().map_or(0, |file| file.len());
        context.print(&json!({ "file": name, "bytes": size }), || {
            format!("The store is copied to `{name}`, which has {}.", bytes(size))
        })
    }
}
