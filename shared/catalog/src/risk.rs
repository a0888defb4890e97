//! How much harm a call can do.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Risk {
    #[default]
    L0,
    L1,
    L2,
    L3,
    L4,
}

impl Risk {
    /// Whether a held call must be approved by someone other than its requester.
    pub fn needs_another_approver(self) -> bool {
        self == Self::L4
    }
}
