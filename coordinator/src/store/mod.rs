//! One SQLite file that holds every run: its spec, last checkpoint, history and evaluations.

mod lock;
mod open;
mod read;
mod requests;
mod write;

use std::path::{Path, PathBuf};

use archipel_core::input::Bundle;
pub use lock::Lock;
pub use open::Intent;
pub use read::Stored;
use rusqlite::{Connection, ErrorCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use write::Origin;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "there is no store in `{0}`\n  help: name one with --store DIR, or a coordinator with --coordinator HOST:PORT"
    )]
    Missing(PathBuf),
    #[error(
        "the store `{0}` is damaged, and is left untouched: {1}\n  help: restore the folder from a backup, or use another with --store DIR"
    )]
    Damaged(PathBuf, String),
    #[error("the store `{0}` has format {1}, from a newer release than this one ({release}), and is left untouched\n  help: upgrade Archipel, or use another store with --store DIR", release = archipel_proto::RELEASE)]
    Newer(PathBuf, i64),
    #[error(
        "another `archipel serve` has the store `{0}`\n  help: stop that one, or use another store with --store DIR"
    )]
    Served(PathBuf),
    #[error(
        "cannot use the store `{0}`: {1}\n  help: check the disk's free space and the folder's permissions"
    )]
    Unusable(PathBuf, String),
}

/// Why a statement failed, before we say of which store.
enum Fault {
    Sql(rusqlite::Error),
    Io(std::io::Error),
    Damage(String),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl Fault {
    fn of(self, folder: &Path) -> StoreError {
        let folder = folder.to_owned();
        match self {
            Self::Damage(what) => StoreError::Damaged(folder, what),
            Self::Io(error) => StoreError::Unusable(folder, error.to_string()),
            Self::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                    StoreError::Damaged(folder, error.to_string())
                }
                Some(_) => StoreError::Unusable(folder, error.to_string()),
            },
        }
    }
}

/// One connection to a store.
pub struct Store {
    folder: PathBuf,
    /// `None` once it is closed.
    connection: Option<Connection>,
}

impl Store {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The last connection to close folds the log into the file, which can then be copied alone.
    pub fn close(&mut self) {
        self.connection = None;
    }

    fn attempt<'a, T>(
        &'a self,
        work: impl FnOnce(&'a Connection) -> Result<T, Fault>,
    ) -> Result<T, StoreError> {
        let closed = || Fault::Io(std::io::Error::other("the coordinator is shutting down"));
        self.connection
            .as_ref()
            .ok_or_else(closed)
            .and_then(work)
            .map_err(|fault| fault.of(&self.folder))
    }
}

/// A resolved spec with the files that it names.
#[derive(Serialize, Deserialize)]
pub struct SavedSpec {
    pub text: String,
    pub bundle: Bundle,
}

/// CBOR behind its checksum, since SQLite does not notice damage inside a value.
fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![0; 8];
    ciborium::into_writer(value, &mut bytes).expect("plain data encodes into memory");
    let checksum = xxh3_64(&bytes[8..]);
    bytes[..8].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    match bytes.split_first_chunk() {
        Some((checksum, body)) if xxh3_64(body) == u64::from_le_bytes(*checksum) => {
            ciborium::from_reader(body).map_err(|error| Fault::Damage(error.to_string()))
        }
        _ => Err(Fault::Damage("a record does not match its checksum".into())),
    }
}
