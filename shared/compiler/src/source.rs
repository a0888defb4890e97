//! The files that an app is written in.

use serde::{Deserialize, Serialize};

/// One file of an app.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub text: String,
}
