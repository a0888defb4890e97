//! Group commit: several commits are written in one transaction, so that they share one fsync.

use crate::readers::Readers;
use crate::{read, schema, unavailable};
use aura_core::store::{Action, Expect, Stamp, StoreError, Table, Write, counters};
use rusqlite::{CachedStatement, Connection, ErrorCode, OptionalExtension, params};
use std::sync::Arc;
use tokio::sync::oneshot;

/// What the caller of one commit is told.
type Outcome = Result<(), StoreError>;

pub struct QueuedCommit {
    pub writes: Arc<[Write]>,
    pub reply: oneshot::Sender<Outcome>,
}

/// Writes the commits that are `waiting`, and answers each one that it has taken.
pub fn commit(
    connection: &Connection,
    readers: &Readers,
    waiting: impl Iterator<Item = QueuedCommit>,
) {
    let mut taken = Vec::new();
    let outcomes = match write_group(connection, readers, waiting, &mut taken) {
        Ok(outcomes) => outcomes,
        Err(error) => vec![Err(error); taken.len()],
    };
    if !connection.is_autocommit() {
        _ = connection.execute_batch("ROLLBACK");
    }
    for (commit, outcome) in taken.into_iter().zip(outcomes) {
        // The caller may have stopped waiting.
        _ = commit.reply.send(outcome);
    }
}

/// Moves commits from `waiting` to `taken` as it writes them, and gives the outcome of each. An
/// `Err` is the outcome of all that were taken.
fn write_group(
    connection: &Connection,
    readers: &Readers,
    mut waiting: impl Iterator<Item = QueuedCommit>,
    taken: &mut Vec<QueuedCommit>,
) -> Result<Vec<Outcome>, StoreError> {
    let mut statements = match Statements::begin(connection) {
        Ok(statements) => statements,
        Err(error) => {
            // The first commit has already left the queue, so it must be answered.
            if let Some(first) = waiting.next() {
                taken.push(first);
            }
            return Err(unavailable(error));
        }
    };
    let mut outcomes = Vec::new();
    let mut changes_data = false;
    for commit in waiting {
        changes_data |= touches_data(&commit.writes);
        let applied = statements.apply(&commit.writes);
        taken.push(commit);
        outcomes.push(applied.map_err(unavailable)?);
    }

    let end_transaction = || connection.prepare_cached("COMMIT")?.execute([]);
    match readers.during_commit(changes_data, end_transaction) {
        Ok(_) => Ok(outcomes),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
            Err(unavailable(error))
        }
        // After a failed sync, the log may hold the commit or not.
        Err(error) => Err(StoreError::Unknown(error.to_string())),
    }
}

fn touches_data(writes: &[Write]) -> bool {
    writes
        .iter()
        .any(|write| write.key.partition.table == Table::Data)
}

/// The statements of an open transaction.
struct Statements<'c> {
    select_stamp: CachedStatement<'c>,
    select_item: CachedStatement<'c>,
    put: CachedStatement<'c>,
    delete: CachedStatement<'c>,
}

impl<'c> Statements<'c> {
    fn begin(connection: &'c Connection) -> rusqlite::Result<Self> {
        connection.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(Self {
            select_stamp: connection.prepare_cached("SELECT stamp FROM items WHERE key = ?")?,
            select_item: connection.prepare_cached(read::SELECT_ITEM)?,
            put: connection.prepare_cached("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)")?,
            delete: connection.prepare_cached("DELETE FROM items WHERE key = ?")?,
        })
    }

    /// Tests every expectation before it writes, so a refused commit leaves nothing to roll back.
    fn apply(&mut self, writes: &[Write]) -> rusqlite::Result<Outcome> {
        let keys: Vec<_> = writes
            .iter()
            .map(|write| schema::key(&write.key.partition, &write.key.sort))
            .collect();
        for (position, (write, key)) in writes.iter().zip(&keys).enumerate() {
            if !self.holds(write.expect, key)? {
                return Ok(Err(StoreError::Unexpected(position)));
            }
        }
        for (write, key) in writes.iter().zip(&keys) {
            self.perform(&write.action, key)?;
        }
        Ok(Ok(()))
    }

    fn holds(&mut self, expect: Expect, key: &[u8]) -> rusqlite::Result<bool> {
        if expect == Expect::Anything {
            return Ok(true);
        }
        let stamp = self.select_stamp.query_row([key], |row| row.get(0));
        Ok(expect.holds(stamp.optional()?.map(Stamp)))
    }

    fn perform(&mut self, action: &Action, key: &[u8]) -> rusqlite::Result<()> {
        match action {
            Action::Put { item, expires } => {
                let expires = expires.map(|time| time.as_second());
                self.put
                    .execute(params![key, item.stamp.0, expires, item.body])?;
            }
            Action::Delete => {
                self.delete.execute([key])?;
            }
            Action::Check => {}
            Action::Add(amounts) => self.add(amounts, key)?,
        }
        Ok(())
    }

    fn add(&mut self, amounts: &[i128], key: &[u8]) -> rusqlite::Result<()> {
        let mut sums = match read::item(&mut self.select_item, key)? {
            Some(item) => counters::decode(&item.body),
            None => Vec::new(),
        };
        counters::add(&mut sums, amounts);
        // Counters start at zero, so a row of zeros need not be kept.
        if sums.iter().all(|sum| *sum == 0) {
            self.delete.execute([key])?;
        } else {
            let stamp = Stamp::default();
            let expires: Option<i64> = None;
            self.put
                .execute(params![key, stamp.0, expires, counters::encode(&sums)])?;
        }
        Ok(())
    }
}
