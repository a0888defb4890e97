//! What makes a row the same as one that was imported before.

use aura_types::value::Json;
use aura_types::{Error, Result};
use serde_json::Map;

const DIGEST_DIGITS: usize = 32;

/// It depends on a row's values and not on its line, so a row is known again after others are mended or moved.
pub struct RowIdentity {
    /// Equal rows have the same digest.
    pub digest: String,
    /// The length of what was digested, which is a little more than the row takes in a request.
    pub bytes: usize,
}

impl RowIdentity {
    /// `label` tells this import from others of the same rows.
    ///
    /// It sorts `arguments`, so that the order of a file's columns does not matter.
    pub fn of(tool: &str, label: &str, arguments: &mut Map<String, Json>) -> Result<Self> {
        arguments.sort_keys();
        let import = format!("{tool} {label}");
        let content = serde_json::to_vec(&(import, arguments)).map_err(Error::internal)?;
        Ok(Self {
            digest: format!("{:.DIGEST_DIGITS$}", blake3::hash(&content).to_hex()),
            bytes: content.len(),
        })
    }

    /// Equal rows of one file are separate records. `occurrence` counts them, from 1.
    pub fn idempotency_key(&self, occurrence: u64) -> String {
        format!("import-{}-{occurrence}", self.digest)
    }
}
