//! One SQLite file that holds every run: its spec, last checkpoint, history and evaluations.

mod forms;
mod lock;
mod open;
mod read;
mod requests;
mod write;

use std::path::{Path, PathBuf};

use archipel_core::stored::{decode, encode};
use archipel_proto::RELEASE;
pub use forms::{StoredError, StoredInfo, StoredSpec};
pub use lock::Lock;
pub use open::Intent;
pub use read::StoredRun;
use rusqlite::{Connection, ErrorCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use write::Submission;
use xxhash_rust::xxh3::xxh3_64;

/// Serialised as [`Error`](crate::Error) is.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum StoreError {
    #[error("there is no store in `{0}`")]
    Missing(#[serde(skip)] PathBuf),
    #[error("the store `{0}` is damaged, and is left untouched: {1}")]
    Damaged(#[serde(skip)] PathBuf, #[serde(skip)] String),
    #[error(
        "the store `{0}` has format {1}, from a newer release than this one ({RELEASE}), and is left untouched"
    )]
    Newer(#[serde(skip)] PathBuf, i64),
    #[error("another `archipel serve` has the store `{0}`")]
    Served(#[serde(skip)] PathBuf),
    #[error("cannot use the store `{0}`: {1}")]
    Unusable(#[serde(skip)] PathBuf, #[serde(skip)] String),
}

/// Why a statement failed, before we say of which store.
enum Cause {
    Sql(rusqlite::Error),
    Io(std::io::Error),
    Damage(String),
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<std::io::Error> for Cause {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl Cause {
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
        work: impl FnOnce(&'a Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        let closed = || Cause::Io(std::io::Error::other("the coordinator is shutting down"));
        self.connection
            .as_ref()
            .ok_or_else(closed)
            .and_then(work)
            .map_err(|cause| cause.of(&self.folder))
    }
}

/// CBOR behind its checksum, since SQLite does not notice damage inside a value.
fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = encode(value, vec![0; 8]);
    let checksum = xxh3_64(&bytes[8..]);
    bytes[..8].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Cause> {
    match bytes.split_first_chunk() {
        Some((checksum, body)) if xxh3_64(body) == u64::from_le_bytes(*checksum) => {
            decode(body).map_err(|error| Cause::Damage(error.to_string()))
        }
        _ => Err(Cause::Damage("a record does not match its checksum".into())),
    }
}
