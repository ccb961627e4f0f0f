//! Controls for a run that another process owns. They travel through the store, which is all that
//! the two processes share.

use serde::{Deserialize, Serialize};

use super::values::{bodies, seal, unseal};
use super::{Store, StoreError};
use crate::dispatch::RunId;
use crate::{Class, Control};

/// Why an owner has not carried a request out.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub class: Class,
    pub message: String,
}

impl Store {
    /// Returns the request's number.
    pub fn request(&self, run: RunId, control: &Control) -> Result<i64, StoreError> {
        self.attempt_with_reserve(|connection| {
            let mut put = connection.prepare("INSERT INTO requests (run, body) VALUES (?, ?)")?;
            Ok(put.insert((run.0, seal(control)))?)
        })
    }

    pub fn unanswered(&self) -> Result<Vec<(i64, RunId, Control)>, StoreError> {
        self.attempt(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT id, run, body FROM requests WHERE answer IS NULL ORDER BY id",
            )?;
            query
                .query_and_then([], |row| {
                    let control: Control = unseal(&row.get::<_, Vec<u8>>(2)?)?;
                    Ok((row.get(0)?, RunId(row.get(1)?), control))
                })?
                .collect()
        })
    }

    pub fn answer(&self, request: i64, answer: &Result<(), Refusal>) -> Result<(), StoreError> {
        self.attempt_with_reserve(|connection| {
            Ok(_ = connection
                .execute("UPDATE requests SET answer = ? WHERE id = ?", (seal(answer), request))?)
        })
    }

    pub fn answer_to(&self, request: i64) -> Result<Option<Result<(), Refusal>>, StoreError> {
        let query = "SELECT answer FROM requests WHERE id = ? AND answer IS NOT NULL";
        self.attempt(|connection| Ok(bodies(connection, query, [request])?.pop()))
    }

    pub fn withdraw(&self, request: i64) -> Result<(), StoreError> {
        self.attempt_with_reserve(|connection| {
            Ok(_ = connection.execute("DELETE FROM requests WHERE id = ?", [request])?)
        })
    }
}
