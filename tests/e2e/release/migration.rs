//! A store is migrated as a whole or not at all.

use std::fs::{self, File};

use rusqlite::Connection;
use rusqlite::types::Value;

use super::RELEASES;
use crate::support::{Lab, assert_has, wait_until};

const FILE: &str = ".archipel/archipel.db";

/// Its format, and the rows of the tables that a migration writes.
fn contents(lab: &Lab) -> Vec<Vec<Value>> {
    let store = Connection::open(lab.path(FILE)).unwrap();
    let rows = |query| {
        let mut query = store.prepare(query).unwrap();
        let columns = query.column_count();
        let rows = query.query_map([], |row| (0..columns).map(|at| row.get(at)).collect());
        rows.unwrap().collect::<Result<Vec<_>, _>>().unwrap()
    };
    ["PRAGMA user_version", "SELECT * FROM runs", "SELECT * FROM parts"].map(rows).concat()
}

#[test]
fn a_killed_migration_loses_nothing() {
    let (lab, runs) = (RELEASES[1].lab_with("stopped"), RELEASES[1].runs("stopped"));
    let before = contents(&lab);
    // After the fifth run it writes so much that the log reaches the disk, and then it never ends.
    let stall = "CREATE TABLE ballast (bytes);
        CREATE TRIGGER stall AFTER UPDATE ON runs WHEN new.id = 5 BEGIN
            INSERT INTO ballast VALUES (zeroblob(100000000));
            SELECT (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n);
        END";
    Connection::open(lab.path(FILE)).unwrap().execute_batch(stall).unwrap();
    let (mut migrating, log) = (lab.spawn("list"), lab.path(&format!("{FILE}-wal")));
    wait_until("a long log", || fs::metadata(&log).is_ok_and(|log| log.len() > 10_000_000));
    migrating.kill();

    assert!(contents(&lab) == before);
    Connection::open(lab.path(FILE)).unwrap().execute_batch("DROP TRIGGER stall").unwrap();
    let list = lab.json("list");
    assert_eq!(list.as_array().unwrap().len(), runs.len());
    list.as_array().unwrap().iter().zip(runs).for_each(|(one, run)| run.assert_shows_as_left(one));
}

#[test]
fn a_store_stays_as_it_is_while_an_earlier_release_serves_it() {
    let lab = RELEASES[1].lab_with("stopped");
    lab.write(".archipel/locks/serve", "");
    let (before, lock) = (contents(&lab), File::open(lab.path(".archipel/locks/serve")).unwrap());
    lock.lock().unwrap();
    assert_has(&lab.fail("list", 1), &["an earlier release has the store"]);
    assert!(contents(&lab) == before);
    lock.unlock().unwrap();
    lab.run("list");
}
