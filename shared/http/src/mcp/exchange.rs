//! Answers one JSON-RPC message.

use super::method_error::MethodError;
use super::protocol::Version;
use super::rpc::{self, Message, RpcError};
use super::{headers, methods};
use crate::request::RequestContext;
use aura_core::Result;
use aura_core::pipeline::Door;
use axum::http::StatusCode;
use serde_json::value::RawValue;

/// The JSON text of a response, and the HTTP status that it is sent with.
pub struct Answer {
    pub status: StatusCode,
    pub body: String,
}

impl Answer {
    pub fn bad_request(error: &RpcError, id: Option<&RawValue>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            body: error.to_json(id),
        }
    }
}

/// Gives `None` for a message that takes no answer. An `Err` is to be answered in HTTP.
pub async fn answer(context: &RequestContext, body: &[u8]) -> Result<Option<Answer>> {
    let message = match Message::parse(body) {
        Ok(message) => message,
        Err(error) => return reject(context, &error, None).await,
    };
    let version = match check(context, &message) {
        Ok(version) => version,
        Err(error) => return reject(context, &error, message.valid_id()).await,
    };
    let (Some(id), Some(method)) = (message.id, &message.method) else {
        // A notification or a response asks for nothing, so a `tools/call` with no id is not run.
        context.session(Door::Mcp).await?;
        return Ok(None);
    };

    let with_result = |status, result: String| Answer {
        status,
        body: rpc::response(id, version.leading_members(), &result),
    };
    let answer = match methods::dispatch(context, version, method, &message).await {
        Ok(result) => with_result(StatusCode::OK, result),
        Err(MethodError::InsufficientScope(result)) => with_result(StatusCode::FORBIDDEN, result),
        Err(MethodError::Rpc(error)) => Answer {
            status: version.status_of(&error),
            body: error.to_json(Some(id)),
        },
        Err(MethodError::Http(error)) => return Err(error),
    };
    Ok(Some(answer))
}

/// Checks a message and its headers, and gives the version of the protocol that it uses.
fn check(context: &RequestContext, message: &Message<'_>) -> Result<Version, RpcError> {
    message.check()?;
    headers::version_of(context, message)
}

/// Answers an invalid message. A token that does not hold is reported first, so that the client
/// knows to sign in.
async fn reject(
    context: &RequestContext,
    error: &RpcError,
    id: Option<&RawValue>,
) -> Result<Option<Answer>> {
    context.session(Door::Mcp).await?;
    Ok(Some(Answer::bad_request(error, id)))
}
