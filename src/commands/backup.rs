//! `archipel backup`.

use std::path::PathBuf;

use archipel_coordinator::Error;
use archipel_coordinator::store::{Intent, Store, StoreError};
use archipel_core::figures::bytes;
use archipel_core::input::store_files::{FILE, SIDE_FILES};
use serde_json::json;

use crate::console::Context;
use crate::error::CommandError;
use crate::options::StoreFolder;
use crate::output::check_output;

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
        // SQLite would take a log that lies beside the copy for the copy's own.
        let mut beside = SIDE_FILES.iter().map(|ending| format!("{name}{ending}"));
        if let Some(log) = beside.find(|log| std::path::Path::new(log).exists()) {
            let message = format!("`{log}` is left of another store, and would damage the copy");
            return Err(CommandError::input(message, "name a file in another folder"));
        }
        if !self.path.ends_with(FILE) {
            check_output(&self.path, "`backup`", &[])?;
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
