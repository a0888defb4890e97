//! A data folder: the database, and the keys that belong to it.

use crate::home;
use anyhow::{Context, Result, ensure};
use aura_core::Aura;
use aura_core::clock::SystemClock;
use aura_core::keyring::Seeds;
use aura_sqlite::SqliteStore;
use std::path::Path;
use std::sync::Arc;

pub fn open(folder: &Path) -> Result<Arc<Aura>> {
    let (database, keys) = (folder.join("aura.db"), folder.join("keys.json"));
    // Made here so that it is private, as SQLite's other files then are too.
    let is_new = home::append_to(&database)?.metadata()?.len() == 0;
    ensure!(is_new || keys.exists(), "{} is missing; restore it from the same backup as the database", keys.display());
    let seeds = home::read_or_make(&keys, || Ok(Seeds::random()?))?;
    let store =
        SqliteStore::open(&database).with_context(|| format!("cannot open the data folder {}", folder.display()))?;
    Ok(Arc::new(Aura::new(Arc::new(store), Arc::new(SystemClock), &seeds)?))
}
