//! The table `pieces`, which holds long bodies: compressed, and cut into small rows that fill their pages.
//!
//! Left whole, a body of 1.1 KB would take an overflow page of 4 KB, and one of 5 KB would take two.

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, params};

/// Eight fill a page.
const PIECE_BYTES: usize = 496;
/// The pieces of a body have consecutive ids, from a multiple of this.
const IDS_PER_BODY: i64 = 4096;
/// No body comes near this, so a damaged size cannot ask for much memory.
const MOST_BYTES: usize = PIECE_BYTES * IDS_PER_BODY as usize;

const SELECT_LAST_ID: &str = "SELECT coalesce(max(id), 0) FROM pieces";
const SELECT: &str = "SELECT bytes FROM pieces WHERE id >= ? AND id < ? ORDER BY id";
const INSERT: &str = "INSERT INTO pieces VALUES (?, ?)";
const DELETE: &str = "DELETE FROM pieces WHERE id >= ? AND id < ?";

/// Gives the id of the first piece.
pub fn write(connection: &Connection, body: &[u8]) -> Result<i64> {
    let last: i64 = connection
        .prepare_cached(SELECT_LAST_ID)?
        .query_row([], |row| row.get(0))?;
    let first = (last / IDS_PER_BODY + 1) * IDS_PER_BODY;
    let compressed = lz4_flex::compress_prepend_size(body);
    let mut insert = connection.prepare_cached(INSERT)?;
    for (id, piece) in (first..).zip(compressed.chunks(PIECE_BYTES)) {
        insert.execute(params![id, piece])?;
    }
    Ok(first)
}

pub fn read(connection: &Connection, first: i64) -> Result<Vec<u8>> {
    let mut select = connection.prepare_cached(SELECT)?;
    let mut rows = select.query(ids(first))?;
    let mut compressed = Vec::new();
    while let Some(row) = rows.next()? {
        compressed.extend_from_slice(row.get_ref(0)?.as_blob()?);
    }
    match decompress(&compressed) {
        Some(body) => Ok(body),
        None => Err(FromSqlError::Other(Box::new(Damaged)).into()),
    }
}

pub fn delete(connection: &Connection, first: i64) -> Result<()> {
    connection.prepare_cached(DELETE)?.execute(ids(first))?;
    Ok(())
}

fn ids(first: i64) -> [i64; 2] {
    [first, first.saturating_add(IDS_PER_BODY)]
}

fn decompress(compressed: &[u8]) -> Option<Vec<u8>> {
    let (size, rest) = lz4_flex::block::uncompressed_size(compressed).ok()?;
    if size > MOST_BYTES {
        return None;
    }
    lz4_flex::decompress(rest, size).ok()
}

#[derive(Debug, thiserror::Error)]
#[error("the pieces of a long body are damaged")]
struct Damaged;
