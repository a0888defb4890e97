//! The file's one table, and how connections to it are set up.

use crate::OpenError;
use aura_core::store::{Partition, Table};
use rusqlite::{Connection, OpenFlags};
use std::path::Path;
use std::time::Duration;

const FORMAT: i32 = 1;

pub fn open_writer(path: &Path) -> Result<Connection, OpenError> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format != 0 && format != FORMAT {
        return Err(OpenError::Format(format));
    }
    // FULL syncs the log at each commit. macOS needs `fullfsync` for that to reach the disk.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -4096;
         PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 67108864",
    )?;
    if format == 0 {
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
    connection.busy_timeout(Duration::from_secs(5))?;
    connection.execute_batch("PRAGMA cache_size = -4096")?;
    Ok(connection)
}

/// A row's key. One file has no limit per partition, so a spread partition is stored like any other.
pub fn key(partition: &Partition, sort: &[u8]) -> Vec<u8> {
    let table = match partition.table {
        Table::Data => b"d",
        Table::Audit => b"t",
    };
    [table, partition.name.as_bytes(), &[0], sort].concat()
}

/// A key above all of a partition's.
pub fn end(partition: &Partition) -> Vec<u8> {
    let mut end = key(partition, &[]);
    end.pop();
    end.push(1);
    end
}
