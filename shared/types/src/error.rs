//! The one error type. Each door maps its code to JSON-RPC, HTTP or an exit code.

use serde::{Deserialize, Serialize};
use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Audit rows store it by position, so new variants go at the end.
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
    /// A bug in Aura, or damaged data. The same call would fail again.
    Internal,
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

    /// A bug, or damaged data. The cause goes to the log, and never to the caller.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "call failed");
        Code::Internal.because("Aura met a fault of its own, and nothing changed. Its operator finds the cause in the log.")
    }

    /// The store, or something else that Aura runs on, is busy or down. The cause goes to the log.
    pub fn unavailable(cause: impl Display) -> Self {
        tracing::error!(%cause, "call failed");
        Code::Unavailable
            .because("Aura could not complete the call, and nothing changed. Try again shortly.")
    }

    /// Whether it is no verdict on the call, which may well be allowed.
    pub fn is_inconclusive(&self) -> bool {
        matches!(
            self.code,
            Code::Unavailable | Code::Internal | Code::OutcomeUnknown | Code::RateLimited
        )
    }
}
