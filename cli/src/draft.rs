//! A private, hidden folder for files that are not whole yet. If its process is killed, the next draft beside it clears it.

use std::fs::{self, File};
use std::io::{ErrorKind, Result};
use std::path::Path;
use tempfile::{Builder, TempDir};

const PREFIX: &str = ".aura-draft-";
/// A draft is in use while this file in it is locked. The system ends the lock with its process.
const LOCK: &str = "lock";

pub struct Draft {
    folder: TempDir,
    _lock: File,
}

impl Draft {
    pub fn new_in(parent: &Path) -> Result<Self> {
        clear_abandoned(parent);
        let mut builder = Builder::new();
        builder.prefix(PREFIX);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        // Until a new draft is locked, another process can take it for an abandoned one.
        loop {
            let folder = builder.tempdir_in(parent)?;
            let path = folder.path().join(LOCK);
            let lock = match File::create(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                created => created?,
            };
            // On a file system that has no locks, nobody else can take this one either.
            _ = lock.lock();
            if path.exists() {
                return Ok(Self {
                    folder,
                    _lock: lock,
                });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A draft that cannot be cleared, such as another user's, is no reason to stop.
fn clear_abandoned(parent: &Path) {
    let Ok(entries) = fs::read_dir(parent) else {
        return;
    };
    for entry in entries.flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder && entry.file_name().to_string_lossy().starts_with(PREFIX) {
            _ = clear_unless_locked(&entry.path());
        }
    }
}

fn clear_unless_locked(folder: &Path) -> Result<()> {
    let path = folder.join(LOCK);
    if !path.is_file() {
        return fs::remove_dir(folder);
    }
    let lock = File::open(&path)?;
    lock.try_lock()?;
    // The lock goes last, so that a draft is still known as one if this process is killed too.
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != LOCK {
            fs::remove_file(entry.path())?;
        }
    }
    fs::remove_dir_all(folder)
}
