//! An API token. It is stored in its account, so checking one costs a call no further read.

use aura_types::{Id, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApiToken {
    pub id: Id,
    pub name: Name,
    pub hash: String,
    pub expires_at: Timestamp,
    pub read_only: bool,
    /// In any one hour.
    pub max_writes: Option<u64>,
}
