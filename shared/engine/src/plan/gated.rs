//! The answers that the gate gives in place of a write's own.

use crate::trail::{Change, LeftOut, Mention};
use aura_catalog::Risk;
use aura_types::CallId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The approval that a call waits for.
#[derive(Debug, Serialize, Deserialize)]
pub struct Held {
    pub id: CallId,
    pub url: String,
    pub risk: Risk,
    pub expires_at: Timestamp,
}

impl Held {
    /// The `status` of an answer that has one as its `approval`.
    pub const STATUS: &str = "approval_required";
}

/// What a call would do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Preview {
    pub risk: Risk,
    pub needs_approval: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summary: Vec<String>,
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes_left_out: Vec<LeftOut>,
    /// Those that the caller may read, if there are any at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub later_calls: Option<Vec<Mention>>,
}

impl Preview {
    /// The `status` of an answer that is one.
    pub const STATUS: &str = "dry_run";
}
