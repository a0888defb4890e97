//! Remembers what a file's rows have held so far. It spills to a temporary file, so memory stays flat.

use anyhow::Result;
use rusqlite::Connection;

pub struct Ledger(Connection);

impl Ledger {
    pub fn new() -> Result<Self> {
        let connection = Connection::open("")?;
        connection.execute_batch(
            "PRAGMA journal_mode = OFF; CREATE TABLE seen (key BLOB PRIMARY KEY, line, times) WITHOUT ROWID; BEGIN",
        )?;
        Ok(Self(connection))
    }

    /// Notes `key`, and gives the first line that had it and how many have.
    pub fn note(&self, key: &[u8], line: u64) -> Result<(u64, u64)> {
        let mut note = self.0.prepare_cached(
            "INSERT INTO seen VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET times = times + 1",
        )?;
        note.execute((key, line.cast_signed()))?;
        Ok(self.find(key)?.unwrap_or((line, 1)))
    }

    pub fn find(&self, key: &[u8]) -> Result<Option<(u64, u64)>> {
        let mut find = self
            .0
            .prepare_cached("SELECT line, times FROM seen WHERE key = ?")?;
        let found = find
            .query_map([key], |row| {
                Ok((
                    row.get::<_, i64>(0)?.unsigned_abs(),
                    row.get::<_, i64>(1)?.unsigned_abs(),
                ))
            })?
            .next();
        Ok(found.transpose()?)
    }
}
