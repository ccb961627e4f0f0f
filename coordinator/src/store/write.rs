//! Creating, checkpointing and removing runs. Each is one transaction.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use archipel_core::spec::Spec;
use archipel_core::stored::Form;
use archipel_search::SearchChanges;
use archipel_search::history::{ALWAYS_KEPT, Journal, stride};
use archipel_search::stored::{StoredEvaluations, StoredIsland, StoredRow, StoredSearch};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use xxhash_rust::xxh3::xxh3_128;

use super::read::part;
use super::{Cause, Lock, Store, StoreError, StoredInfo, StoredSpec, seal};
use crate::dispatch::RunId;
use crate::engine::{Changes, Run};
use crate::status::State;

/// Where a new run came from.
#[derive(Default)]
pub struct Submission {
    /// A second run with the same key is the first one.
    pub request_key: Option<String>,
    /// The folder of a spec file that was named on this machine.
    pub folder: Option<PathBuf>,
}

impl Store {
    /// Stores a new run, already claimed, so that no other process takes it for an orphan.
    pub fn create(
        &self,
        run: &mut Run,
        submission: &Submission,
    ) -> Result<(RunId, Lock), StoreError> {
        let transaction = self.begin()?;
        let id = self.attempt(|connection| {
            let folder = submission.folder.as_ref().map(|folder| folder.as_os_str().as_bytes());
            connection.execute(
                "INSERT INTO runs (state, identity, request_key, folder, status) VALUES ('running', ?, ?, ?, '')",
                params![identity(run.search.spec()), submission.request_key, folder],
            )?;
            Ok(RunId(connection.last_insert_rowid() as u64))
        })?;
        let taken = || {
            StoreError::Unusable(
                self.folder.clone(),
                format!("another process still has an old run {id}"),
            )
        };
        let lock = self.claim(id)?.ok_or_else(taken)?;
        self.attempt(|connection| {
            write(connection, &run.take_changes(id, Vec::new()))?;
            Ok(transaction.commit()?)
        })?;
        Ok((id, lock))
    }

    pub fn save(&self, runs: &[Changes]) -> Result<(), StoreError> {
        if runs.is_empty() {
            return Ok(());
        }
        let transaction = self.begin()?;
        self.attempt(|connection| {
            runs.iter().try_for_each(|changes| write(connection, changes))?;
            Ok(transaction.commit()?)
        })
    }

    /// Changes the state of a run that is not in an engine, and whose spec may not even be readable.
    pub fn set_state(
        &self,
        run: RunId,
        state: State,
        error: Option<String>,
        _claim: &Lock,
    ) -> Result<(), StoreError> {
        let transaction = self.begin()?;
        self.attempt(|connection| {
            let info = StoredInfo { state, error: error.clone(), ..part(connection, run, "ledger")? };
            connection.execute("UPDATE parts SET body = ? WHERE run = ? AND kind = 'ledger'", (seal(&info), run.0))?;
            connection.execute(
                "UPDATE runs SET state = ?1, status = json_set(status, '$.state', ?1, '$.error', ?2, '$.notices', json('[]')) WHERE id = ?3",
                (state.name(), error, run.0),
            )?;
            Ok(transaction.commit()?)
        })
    }

    /// Moves the log into the file, which on a full disk makes room for the next transaction.
    pub fn empty_log(&self) {
        _ = self
            .attempt(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?));
    }

    pub fn remove(&self, run: RunId, _claim: Lock) -> Result<(), StoreError> {
        self.attempt(|connection| {
            Ok(connection.execute("DELETE FROM runs WHERE id = ?", [run.0])?)
        })?;
        // A leftover is an empty file, and ids are never used twice.
        _ = std::fs::remove_file(self.lock_path(&run.to_string()));
        Ok(())
    }

    /// The run that an earlier request with this key made, and whether it is of the same spec.
    pub fn requested(&self, key: &str, spec: &Spec) -> Result<Option<(RunId, bool)>, StoreError> {
        let query = "SELECT id, identity = ? FROM runs WHERE request_key = ?";
        let read = |row: &rusqlite::Row| Ok((RunId(row.get(0)?), row.get(1)?));
        self.attempt(|connection| {
            Ok(connection.query_row(query, [&identity(spec), key], read).optional()?)
        })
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

    fn begin(&self) -> Result<Transaction<'_>, StoreError> {
        self.attempt(|connection| {
            Ok(Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?)
        })
    }
}

/// What `run --resume` and a request's key know a spec by.
fn identity(spec: &Spec) -> String {
    format!("{:032x}", xxh3_128(&seal(&StoredSpec::of(spec))))
}

fn write(connection: &Connection, changes: &Changes) -> Result<(), Cause> {
    let Changes { snapshot, info, has_new_spec, search } = changes;
    let run = snapshot.run.0;
    let status =
        serde_json::to_string(&snapshot.clone().into_status()).expect("a status is plain data");
    let mut update =
        connection.prepare_cached("UPDATE runs SET state = ?, status = ? WHERE id = ?")?;
    update.execute(params![info.state.name(), status, run])?;

    let mut put = connection.prepare_cached(
        "INSERT INTO parts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
    )?;
    put.execute(params![run, "ledger", 0, seal(&StoredInfo::of(info))])?;
    if *has_new_spec {
        put.execute(params![run, "spec", 0, seal(&StoredSpec::of(&snapshot.spec))])?;
    }
    let Some(SearchChanges { state, islands, journal }) = search else { return Ok(()) };
    put.execute(params![run, "core", 0, seal(&StoredSearch::of(state))])?;
    for island in islands.iter().map(StoredIsland::of) {
        put.execute(params![run, "island", island.index(), seal(&island)])?;
    }
    write_journal(connection, run, journal)
}

fn write_journal(connection: &Connection, run: u64, journal: &Journal) -> Result<(), Cause> {
    let mut put =
        connection.prepare_cached("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?)")?;
    for evaluations in &journal.evaluations {
        put.execute(params![
            run,
            evaluations.generation,
            evaluations.island,
            seal(&StoredEvaluations::of(evaluations))
        ])?;
    }
    let Some(last) = journal.rows.last().map(|row| row.counts.generations) else { return Ok(()) };
    let stride = stride(last);
    let mut thin = connection.prepare_cached(
        "DELETE FROM history WHERE run = ? AND generation > ? AND generation % ? != 0",
    )?;
    thin.execute([run, ALWAYS_KEPT, stride])?;
    let mut put = connection.prepare_cached("INSERT OR REPLACE INTO history VALUES (?, ?, ?)")?;
    for row in &journal.rows {
        let generation = row.counts.generations;
        if generation <= ALWAYS_KEPT || generation.is_multiple_of(stride) || generation == last {
            put.execute(params![run, generation, seal(&StoredRow::of(row))])?;
        }
    }
    Ok(())
}
