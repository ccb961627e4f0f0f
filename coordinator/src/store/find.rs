//! Finding a run by its request's key, or by the spec that it began with.

use archipel_core::spec::Spec;
use archipel_core::stored::Form;
use xxhash_rust::xxh3::xxh3_128;

use super::values::seal;
use super::{Store, StoreError, StoredSpec};
use crate::dispatch::RunId;

impl Store {
    /// The run that a request with this key made.
    pub fn keyed(&self, key: &str) -> Result<Option<RunId>, StoreError> {
        let query = "SELECT (SELECT id FROM runs WHERE request_key = ?)";
        let id: Option<u64> =
            self.attempt(|connection| Ok(connection.query_row(query, [key], |row| row.get(0))?))?;
        Ok(id.map(RunId))
    }

    /// The newest run of this spec and seed that is running or paused.
    pub fn unfinished(&self, spec: &Spec) -> Result<Option<RunId>, StoreError> {
        let query =
            "SELECT max(id) FROM runs WHERE identity = ? AND state IN ('running', 'paused')";
        self.attempt(|connection| {
            Ok(connection
                .query_row(query, [identity(spec)], |row| row.get::<_, Option<u64>>(0))?
                .map(RunId))
        })
    }

    pub fn began_with(&self, run: RunId, spec: &Spec) -> Result<bool, StoreError> {
        let query = "SELECT EXISTS (SELECT 1 FROM runs WHERE id = ? AND identity = ?)";
        self.attempt(|connection| {
            Ok(connection.query_row(query, (run.0, identity(spec)), |row| row.get(0))?)
        })
    }
}

/// What `run --resume` and a request's key know a spec by.
pub(super) fn identity(spec: &Spec) -> String {
    // A prior is of the moment at which it was taken.
    let input = StoredSpec { text: spec.to_toml_without_prior(), bundle: Form::of(&*spec.bundle) };
    format!("{:032x}", xxh3_128(&seal(&input)))
}
