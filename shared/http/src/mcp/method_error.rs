//! The ways in which an MCP method can fail.

use super::rpc::{self, RpcError};
use aura_core::{Code, Error};

pub enum MethodError {
    /// It is answered in JSON-RPC.
    Rpc(RpcError),
    /// It is answered in HTTP, as clients look there for a reason to sign in or to retry.
    Http(Error),
    /// A tool refused, and a new consent could lift that. This holds the tool's result, which is
    /// sent with the status 403.
    InsufficientScope(String),
}

impl From<RpcError> for MethodError {
    fn from(error: RpcError) -> Self {
        Self::Rpc(error)
    }
}

impl From<Error> for MethodError {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Unauthenticated | Code::Unavailable | Code::Internal => Self::Http(error),
            _ => Self::Rpc(RpcError::new(rpc::INVALID_PARAMS, error.message)),
        }
    }
}
