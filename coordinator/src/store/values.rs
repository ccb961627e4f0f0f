//! A row's `body`: CBOR behind its checksum, since SQLite does not notice damage inside a value.
//!
//! SQLite takes at most 1 GB in one value. So a large one goes into rows of `parts`, a piece each, and
//! its own row has a pointer to them, which is marked by an inverted checksum.

use std::io::{self, Write};

use archipel_core::stored::{decode, encode, encode_into};
use rusqlite::{Connection, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::Cause;

const CHECKSUM: usize = 8;
const PIECE: usize = 64 << 20;

/// The run and the `kind` of its pieces, and their number.
type Pointer = (u64, String, usize);

/// For a value that is known to be small.
pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = encode(value, vec![0; CHECKSUM]);
    put_checksum(&mut bytes);
    bytes
}

/// For a value of any size. `name` sets it apart from the run's other values.
pub fn seal_large(
    connection: &Connection,
    run: u64,
    name: &str,
    value: &impl Serialize,
) -> Result<Vec<u8>, Cause> {
    let mut pieces =
        Pieces { connection, run, name, buffer: vec![0; CHECKSUM], stored: 0, failure: None };
    if let Err(error) = encode_into(value, &mut pieces) {
        return Err(pieces.failure.map_or_else(|| io::Error::other(error).into(), Cause::Sql));
    }
    if pieces.stored == 0 {
        put_checksum(&mut pieces.buffer);
        return Ok(pieces.buffer);
    }
    pieces.store()?;
    let mut pointer = seal(&(run, kind_of_pieces(name), pieces.stored));
    pointer[..CHECKSUM].iter_mut().for_each(|byte| *byte = !*byte);
    Ok(pointer)
}

/// Call it before a value is written again.
pub fn remove_pieces(connection: &Connection, run: u64, name: &str) -> Result<(), Cause> {
    let mut remove = connection.prepare_cached("DELETE FROM parts WHERE run = ? AND kind = ?")?;
    Ok(_ = remove.execute((run, kind_of_pieces(name)))?)
}

pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Cause> {
    decoded(checked(bytes, 0)?)
}

/// The values of a query for one column of bodies.
pub fn bodies<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
) -> Result<Vec<T>, Cause> {
    let read = |row: &rusqlite::Row| {
        let bytes = blob(row)?;
        checked(bytes, 0)
            .map_or_else(|_| joined(connection, decoded(checked(bytes, !0)?)?), decoded)
    };
    connection.prepare_cached(query)?.query_and_then(parameters, read)?.collect()
}

fn joined<T: DeserializeOwned>(
    connection: &Connection,
    (run, kind, count): Pointer,
) -> Result<T, Cause> {
    let mut query = connection
        .prepare_cached("SELECT body FROM parts WHERE run = ? AND kind = ? ORDER BY position")?;
    let (mut rows, mut whole) = (query.query((run, kind))?, Vec::with_capacity(count * PIECE));
    while let Some(row) = rows.next()? {
        whole.extend(checked(blob(row)?, 0)?);
    }
    decoded(&whole)
}

fn blob<'a>(row: &'a rusqlite::Row) -> Result<&'a [u8], Cause> {
    row.get_ref(0)?.as_blob().map_err(|error| Cause::Damage(error.to_string()))
}

fn kind_of_pieces(name: &str) -> String {
    format!("pieces of {name}")
}

fn put_checksum(bytes: &mut [u8]) {
    let checksum = xxh3_64(&bytes[CHECKSUM..]);
    bytes[..CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
}

/// What follows the checksum. The bits that are set in `inverted` are inverted in it.
fn checked(bytes: &[u8], inverted: u64) -> Result<&[u8], Cause> {
    match bytes.split_first_chunk() {
        Some((checksum, body)) if xxh3_64(body) ^ inverted == u64::from_le_bytes(*checksum) => {
            Ok(body)
        }
        _ => Err(Cause::Damage("a record does not match its checksum".into())),
    }
}

fn decoded<T: DeserializeOwned>(body: &[u8]) -> Result<T, Cause> {
    decode(body).map_err(|error| Cause::Damage(error.to_string()))
}

/// Stores each piece as it fills up, so that a large value is never in memory whole.
struct Pieces<'a> {
    connection: &'a Connection,
    run: u64,
    name: &'a str,
    buffer: Vec<u8>,
    stored: usize,
    failure: Option<rusqlite::Error>,
}

impl Pieces<'_> {
    fn store(&mut self) -> rusqlite::Result<()> {
        put_checksum(&mut self.buffer);
        let mut put =
            self.connection.prepare_cached("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?)")?;
        put.execute((self.run, kind_of_pieces(self.name), self.stored, &self.buffer))?;
        self.buffer.truncate(CHECKSUM);
        self.stored += 1;
        Ok(())
    }
}

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == PIECE
            && let Err(error) = self.store()
        {
            self.failure = Some(error);
            return Err(io::ErrorKind::Other.into());
        }
        self.buffer.write(&bytes[..bytes.len().min(PIECE - self.buffer.len())])
    }

    /// The encoder writes a few bytes at a time, so this spares most calls a loop.
    #[inline]
    fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while bytes.len() > PIECE - self.buffer.len() {
            bytes = &bytes[self.write(bytes)?..];
        }
        self.buffer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
