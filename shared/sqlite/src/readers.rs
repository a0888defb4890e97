//! The connections that read. Each keeps its snapshot until a commit changes the table that it is asked for.
//!
//! SQLite empties a connection's page cache when it moves to a newer snapshot, and every call commits an audit row.
//! Without this, each read of a record would take the file's locks and fetch every page on its way again.

use crate::schema;
use aura_core::store::Table;
use parking_lot::Mutex;
use rusqlite::{Connection, Result};
use std::path::PathBuf;

pub struct Readers {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with the commits that it has seen.
    idle: Vec<(Box<Connection>, Commits)>,
    commits: Commits,
    /// A snapshot would keep the log from starting over.
    is_checkpointing: bool,
}

/// Each count rises before a commit and after it. While it is odd, no snapshot is known to be the newest.
#[derive(Clone, Copy, Default)]
struct Commits {
    all: u64,
    to_data: u64,
}

impl Readers {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            state: Mutex::default(),
        }
    }

    pub fn read<T>(
        &self,
        mut tables: impl Iterator<Item = Table>,
        read: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let (idle, now) = {
            let mut state = self.state.lock();
            (state.idle.pop(), state.commits)
        };
        let (connection, mut seen) = idle.map_or_else(
            || schema::open_reader(&self.path).map(|new| (Box::new(new), now)),
            Ok,
        )?;
        let is_behind = |seen: u64, now: u64| seen != now || now % 2 == 1;
        if is_behind(seen.to_data, now.to_data)
            || (is_behind(seen.all, now.all) && tables.any(|table| table == Table::Audit))
        {
            release(&connection)?;
        }
        if connection.is_autocommit() {
            connection.prepare_cached("BEGIN")?.execute([])?;
            seen = now;
        }
        let found = read(&connection)?;
        let mut state = self.state.lock();
        if state.is_checkpointing {
            release(&connection)?;
        }
        state.idle.push((connection, seen));
        Ok(found)
    }

    /// Runs `commit`. No read sees less than one that came before it, on whichever connection.
    pub fn during<T>(&self, changes_data: bool, commit: impl FnOnce() -> T) -> T {
        let count = || {
            let commits = &mut self.state.lock().commits;
            *commits = Commits {
                all: commits.all + 1,
                to_data: commits.to_data + u64::from(changes_data),
            };
        };
        count();
        let result = commit();
        count();
        result
    }

    pub fn close(&self) {
        self.state.lock().idle.clear();
    }

    pub fn set_checkpointing(&self, is_checkpointing: bool) {
        let mut state = self.state.lock();
        state.is_checkpointing = is_checkpointing;
        state
            .idle
            .retain(|(connection, _)| !is_checkpointing || release(connection).is_ok());
    }
}

fn release(connection: &Connection) -> Result<()> {
    if connection.is_autocommit() {
        Ok(())
    } else {
        connection.prepare_cached("COMMIT")?.execute([]).map(drop)
    }
}
