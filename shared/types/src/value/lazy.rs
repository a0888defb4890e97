//! Puts off compiling a pattern or a schema until it is needed.

use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// Source text that is compiled on first use, so that loading a catalog stays quick.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Lazy<T> {
    pub source: Arc<str>,
    #[serde(skip)]
    compiled: Arc<OnceLock<Result<T, String>>>,
}

impl<T> Lazy<T> {
    pub fn new(source: &str) -> Self {
        Self {
            source: source.into(),
            compiled: Arc::default(),
        }
    }

    pub fn get(&self, compile: impl FnOnce(&str) -> Result<T, String>) -> Result<&T, String> {
        self.compiled
            .get_or_init(|| compile(&self.source))
            .as_ref()
            .map_err(String::clone)
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self {
            source: self.source.clone(),
            compiled: self.compiled.clone(),
        }
    }
}

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}
