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
