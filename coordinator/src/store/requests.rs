//! Controls for a run that another process owns. They travel through the store, which is all that
//! the two processes share.

use archipel_core::stored::Form;

use super::forms::{StoredControl, StoredError};
use super::values::{bodies, seal, unseal};
use super::{Store, StoreError};
use crate::Control;
use crate::dispatch::RunId;

impl Store {
    /// Returns the request's number.
    pub fn request(&self, run: RunId, control: &Control) -> Result<i64, StoreError> {
        self.attempt_with_reserve(|connection| {
            connection.execute(
                "INSERT INTO requests (run, body) VALUES (?, ?)",
                (run.0, seal(&StoredControl::of(control))),
            )?;
            Ok(connection.last_insert_rowid())
        })
    }

    pub fn unanswered(&self) -> Result<Vec<(i64, RunId, Control)>, StoreError> {
        self.attempt(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT id, run, body FROM requests WHERE answer IS NULL ORDER BY id",
            )?;
            query
                .query_and_then([], |row| {
                    let control: StoredControl = unseal(&row.get::<_, Vec<u8>>(2)?)?;
                    Ok((row.get(0)?, RunId(row.get(1)?), control.into_live()))
                })?
                .collect()
        })
    }

    pub fn answer(&self, request: i64, answer: &Result<(), StoredError>) -> Result<(), StoreError> {
        self.attempt_with_reserve(|connection| {
            Ok(_ = connection
                .execute("UPDATE requests SET answer = ? WHERE id = ?", (seal(answer), request))?)
        })
    }

    pub fn answer_to(&self, request: i64) -> Result<Option<Result<(), StoredError>>, StoreError> {
        let query = "SELECT answer FROM requests WHERE id = ? AND answer IS NOT NULL";
        self.attempt(|connection| Ok(bodies(connection, query, [request])?.pop()))
    }

    pub fn withdraw(&self, request: i64) -> Result<(), StoreError> {
        self.attempt_with_reserve(|connection| {
            Ok(_ = connection.execute("DELETE FROM requests WHERE id = ?", [request])?)
        })
    }
}
