//! The file's one table, and how connections to it are set up.

use crate::OpenError;
use aura_core::store::{Partition, Table};
use rusqlite::{Connection, OpenFlags};
use std::path::Path;
use std::time::Duration;

/// The file's `user_version`.
const FORMAT: i32 = 1;
/// The `user_version` of a file that SQLite has just created.
const NEW_FILE: i32 = 0;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// Each connection caches up to 4 MB of pages.
const CACHE_SIZE: &str = "PRAGMA cache_size = -4096";
/// FULL syncs the log at each commit, and macOS needs `fullfsync` for that to reach the disk. The
/// writer runs the checkpoints itself, and the log is then cut back to 64 MB.
const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = 67108864";

/// In a row's key, this byte ends the partition's name.
const SEPARATOR: u8 = 0;

pub fn open_writer(path: &Path) -> Result<Connection, OpenError> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format != NEW_FILE && format != FORMAT {
        return Err(OpenError::Format(format));
    }
    connection.execute_batch(WRITER_SETTINGS)?;
    connection.execute_batch(CACHE_SIZE)?;
    if format == NEW_FILE {
        connection.execute_batch(&format!(
            "BEGIN;
             CREATE TABLE items (key BLOB PRIMARY KEY, stamp INTEGER NOT NULL, expires INTEGER, body BLOB NOT NULL) WITHOUT ROWID;
             CREATE INDEX expiring ON items (expires) WHERE expires IS NOT NULL;
             PRAGMA user_version = {FORMAT};
             COMMIT"
        ))?;
    }
    Ok(connection)
}

pub fn open_reader(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch(CACHE_SIZE)?;
    Ok(connection)
}

/// A row's key. One file has no limit per partition, so a spread partition is stored like any other.
pub fn key(partition: &Partition, sort: &[u8]) -> Vec<u8> {
    let name = partition.name.as_bytes();
    [table_tag(partition.table), name, &[SEPARATOR], sort].concat()
}

/// A key above all of a partition's.
pub fn key_past(partition: &Partition) -> Vec<u8> {
    let name = partition.name.as_bytes();
    [table_tag(partition.table), name, &[SEPARATOR + 1]].concat()
}

fn table_tag(table: Table) -> &'static [u8] {
    match table {
        Table::Data => b"d",
        Table::Audit => b"t",
    }
}
