//! The CLI's own files, which only their owner can read.

use crate::draft::Draft;
use anyhow::{Context, Result};
use aura_core::TenantId;
use aura_core::keyring::Secret;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub fn path(name: &str) -> Result<PathBuf> {
    let chosen = std::env::var_os("AURA_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from);
    let home = chosen.or_else(|| Some(std::env::home_dir()?.join(".aura")));
    Ok(home
        .context("there is no home folder; set AURA_HOME")?
        .join(name))
}

#[derive(Serialize, Deserialize)]
pub struct SignIn {
    /// The deployment that issued the token, and the only one that it is sent to.
    pub url: String,
    pub tenant: TenantId,
    pub email: String,
    pub token: Secret,
    /// `aura dev` saved it, and so may replace it.
    pub from_dev: bool,
}

impl SignIn {
    pub fn load() -> Result<Option<Self>> {
        read(&path("login.json")?)
    }

    pub fn save(&self) -> Result<()> {
        write(&path("login.json")?, self)
    }
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

/// Replaces the file whole, or not at all.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let written =
        draft(path, value).and_then(|(_folder, file)| Ok(file.persist(path).map(drop)?));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// What the file holds. If there is none it is made first, and of two processes that try, one wins.
pub fn read_or_make<T: Serialize + DeserializeOwned>(
    path: &Path,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if let Some(value) = read(path)? {
        return Ok(value);
    }
    let made = draft(path, &make()?).and_then(|(_folder, file)| Ok(file.persist_noclobber(path)?));
    let cannot = || format!("cannot write {}", path.display());
    read(path)?.map_or_else(
        || {
            made.and(Err(anyhow::anyhow!("it was removed")))
                .with_context(cannot)
        },
        Ok,
    )
}

fn draft(path: &Path, value: &impl Serialize) -> Result<(Draft, NamedTempFile)> {
    let folder = Draft::new_in(make_parent(path)?)?;
    let mut file = NamedTempFile::new_in(folder.path())?;
    file.write_all(&serde_json::to_vec_pretty(value)?)?;
    file.as_file().sync_all()?;
    Ok((folder, file))
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn append_to(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let opened =
        make_parent(path).and_then(|_| Ok(options.create(true).append(true).open(path)?));
    opened.with_context(|| format!("cannot open {}", path.display()))
}

pub fn make_parent(path: &Path) -> Result<&Path> {
    let (mut builder, parent) = (
        DirBuilder::new(),
        path.parent().context("the path has no folder")?,
    );
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(parent)?;
    Ok(parent)
}
