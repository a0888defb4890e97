//! Keeps a copy of what a pipe gave. An import reads its file several times, which a pipe does not allow.

use crate::draft::Draft;
use anyhow::Result;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub struct Piped {
    pub path: PathBuf,
    _folder: Draft,
}

impl Piped {
    /// Gives `None` for an ordinary file.
    pub fn copy(file: &Path) -> Result<Option<Self>> {
        let mut pipe: Box<dyn Read> = if file.as_os_str() == "-" {
            Box::new(std::io::stdin())
        } else if is_pipe(file) {
            Box::new(File::open(file)?)
        } else {
            return Ok(None);
        };
        let folder = Draft::new_in(&std::env::temp_dir())?;
        let path = folder.path().join("piped");
        std::io::copy(&mut pipe, &mut File::create(&path)?)?;
        Ok(Some(Self {
            path,
            _folder: folder,
        }))
    }
}

fn is_pipe(file: &Path) -> bool {
    file.metadata()
        .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
