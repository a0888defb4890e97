//! The one error type. Each door maps its code to JSON-RPC, HTTP or an exit code.

use serde::{Deserialize, Serialize};
use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArguments,
    Unauthenticated,
    Forbidden,
    NotFound,
    /// MCP answers this one as a protocol error; everywhere else it is `not_found`.
    #[serde(rename(serialize = "not_found"))]
    UnknownTool,
    Conflict,
    PreconditionFailed,
    TooLarge,
    RateLimited,
    UpstreamFailed,
    OutcomeUnknown,
    Unavailable,
}

/// A refusal or failure, worded for the caller. It repeats no value that could be sensitive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
        }
    }
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Code::InvalidArguments.because(message)
    }

    /// A fault of Aura or its store. The cause goes to the log, and never to the caller.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "call failed");
        Code::Unavailable
            .because("Aura could not complete the call, and nothing changed. Try again shortly.")
    }

    /// Whether the same call could succeed if it were repeated.
    pub fn is_inconclusive(&self) -> bool {
        matches!(
            self.code,
            Code::Unavailable | Code::OutcomeUnknown | Code::RateLimited
        )
    }
}
