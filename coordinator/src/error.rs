//! Why a request was not carried out.

use archipel_core::input::{Invalid, printable};
use serde::{Deserialize, Serialize};

use crate::dispatch::RunId;
use crate::store::StoreError;

/// Each variant holds the whole message for the user.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    NotFound(String),
    /// The run's state, or a limit, does not allow it now.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Store(String),
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::BadInput(invalid.to_string())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Missing(_) => Self::NotFound(error.to_string()),
            _ => Self::Store(error.to_string()),
        }
    }
}

impl Error {
    pub fn no_run(run: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("there is no run `{run}`\n  help: `archipel list` shows the runs"))
    }
}

impl std::str::FromStr for RunId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.trim()
            .parse()
            .ok()
            .map(Self)
            .filter(|run| !run.is_guest())
            .ok_or_else(|| Error::no_run(printable(text)))
    }
}
