//! The connections that read. Each keeps its snapshot until a commit changes the table that it is asked for.
//!
//! SQLite empties a connection's page cache when it moves to a newer snapshot, and every call commits an audit row.
//! Without this, each read of a record would take the file's locks and fetch every page on its way again.

use crate::database::Database;
use crate::schema;
use parking_lot::Mutex;
use rusqlite::Result;
use std::path::PathBuf;

pub struct Readers {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Reader>,
    commits: CommitCounts,
    /// While this is set no snapshot is kept, as it would keep the log from starting over.
    is_checkpointing: bool,
}

struct Reader {
    /// It is boxed so that it is cheap to move while the state is locked.
    database: Box<Database>,
    /// The counts at the time that its snapshot was taken.
    seen: CommitCounts,
}

/// Each count rises before a commit and again after it, so it is odd while a commit is under way.
#[derive(Clone, Copy, Default)]
struct CommitCounts {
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

    /// Runs `read` on a snapshot that has every commit to the data table and, if `reads_audit`,
    /// every commit to the audit table too.
    pub fn read<T>(
        &self,
        reads_audit: bool,
        read: impl FnOnce(&mut Database) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.state.lock();
        let idle = state.idle.pop();
        let now = state.commits;
        drop(state);

        let mut reader = match idle {
            Some(reader) => reader,
            None => Reader {
                database: Box::new(schema::open_reader(&self.path)?),
                seen: now,
            },
        };
        reader.catch_up(now, reads_audit)?;
        let found = read(&mut reader.database)?;

        let mut state = self.state.lock();
        if state.is_checkpointing {
            reader.release_snapshot()?;
        }
        state.idle.push(reader);
        Ok(found)
    }

    /// Runs `commit`. No read sees less than one that came before it, on whichever connection.
    pub fn during_commit<T>(&self, changes_data: bool, commit: impl FnOnce() -> T) -> T {
        self.raise_counts(changes_data);
        let result = commit();
        self.raise_counts(changes_data);
        result
    }

    fn raise_counts(&self, changes_data: bool) {
        let mut state = self.state.lock();
        state.commits.all += 1;
        if changes_data {
            state.commits.to_data += 1;
        }
    }

    pub fn close(&self) {
        self.state.lock().idle.clear();
    }

    pub fn set_checkpointing(&self, is_checkpointing: bool) {
        let mut state = self.state.lock();
        state.is_checkpointing = is_checkpointing;
        if is_checkpointing {
            // A connection that cannot release its snapshot is closed.
            state
                .idle
                .retain(|reader| reader.release_snapshot().is_ok());
        }
    }
}

impl Reader {
    /// Takes a new snapshot, unless the one that it has will do.
    fn catch_up(&mut self, now: CommitCounts, reads_audit: bool) -> Result<()> {
        let misses_data = may_be_behind(self.seen.to_data, now.to_data);
        let misses_audit = reads_audit && may_be_behind(self.seen.all, now.all);
        if misses_data || misses_audit {
            self.release_snapshot()?;
        }
        if !self.has_snapshot() {
            self.database
                .connection()
                .prepare_cached("BEGIN")?
                .execute([])?;
            self.seen = now;
        }
        Ok(())
    }

    fn has_snapshot(&self) -> bool {
        !self.database.connection().is_autocommit()
    }

    fn release_snapshot(&self) -> Result<()> {
        if self.has_snapshot() {
            self.database
                .connection()
                .prepare_cached("COMMIT")?
                .execute([])?;
        }
        Ok(())
    }
}

/// While a commit is under way, no snapshot is known to be the newest.
fn may_be_behind(seen: u64, now: u64) -> bool {
    let is_committing = now % 2 == 1;
    seen != now || is_committing
}
