//! What stands in the trail for a value that is kept out of it.

use aura_types::suggest;
use aura_types::value::Json;
use serde_json::Map;

pub const REDACTED: &str = "[redacted]";
/// How many names that no argument accounts for are kept of one object.
const UNKNOWN_NAMES: usize = 20;

/// The members of one object that no argument accounts for. Each may be a sensitive value under a misspelt name.
#[derive(Default)]
pub struct Unknown(usize);

impl Unknown {
    pub fn add(&mut self, name: &str, kept: &mut Map<String, Json>) {
        self.0 += 1;
        if self.0 <= UNKNOWN_NAMES {
            kept.insert(suggest::shown(name).to_owned(), REDACTED.into());
        }
    }

    pub fn finish(self, kept: &mut Map<String, Json>) {
        if self.0 > UNKNOWN_NAMES {
            let name = format!("[{} more names]", self.0 - UNKNOWN_NAMES);
            kept.insert(name, REDACTED.into());
        }
    }
}
