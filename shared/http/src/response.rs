//! Replies as HTTP responses. Each error code has one status.

use aura_core::oauth::{READ, WRITE};
use aura_core::pipeline::Reply;
use aura_core::{Code, Error};
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::sync::Arc;

pub fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidArguments => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound | Code::UnknownTool => StatusCode::NOT_FOUND,
        Code::Conflict => StatusCode::CONFLICT,
        Code::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::UpstreamFailed => StatusCode::BAD_GATEWAY,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::OutcomeUnknown => StatusCode::GATEWAY_TIMEOUT,
    }
}

pub fn json(status: StatusCode, body: impl Into<Body>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (
        status,
        headers.map(|(name, value)| (name, HeaderValue::from_static(value))),
        body.into(),
    )
        .into_response()
}

pub fn reply(reply: Reply, base_url: &str) -> Response {
    let status = match &reply.outcome {
        Ok(output) if output.held.is_some() => StatusCode::ACCEPTED,
        Ok(_) => StatusCode::OK,
        Err(error) => status(error.code),
    };
    let advice = match status {
        StatusCode::UNAUTHORIZED => {
            challenge(status, base_url, "").map(|value| (header::WWW_AUTHENTICATE, value))
        }
        StatusCode::SERVICE_UNAVAILABLE => {
            Some((header::RETRY_AFTER, HeaderValue::from_static("1")))
        }
        _ => None,
    };
    let mut response = json(status, reply.into_texts().1);
    response.headers_mut().extend(advice);
    response
}

/// The `WWW-Authenticate` of a 401 or a 403, which sends a client to the metadata of `/mcp` with these URL options.
pub fn challenge(status: StatusCode, base_url: &str, options: &str) -> Option<HeaderValue> {
    const NOT_IN_QUOTES: &AsciiSet = &CONTROLS.add(b'"').add(b'\\');
    let options = utf8_percent_encode(options, NOT_IN_QUOTES).to_string();
    let metadata = with_query(
        format!("{base_url}/.well-known/oauth-protected-resource/mcp"),
        &options,
    );
    let error = if status == StatusCode::FORBIDDEN {
        "error=\"insufficient_scope\", "
    } else {
        ""
    };
    HeaderValue::try_from(format!(
        "Bearer {error}resource_metadata=\"{metadata}\", scope=\"{READ} {WRITE}\""
    ))
    .ok()
}

pub fn with_query(url: String, query: &str) -> String {
    if query.is_empty() {
        url
    } else {
        format!("{url}?{query}")
    }
}

/// A request that was turned away before it became a call.
pub struct Refusal {
    pub error: Error,
    pub base_url: Arc<str>,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        reply(Reply::unaudited(self.error), &self.base_url)
    }
}

pub fn refusal(error: Error) -> Response {
    reply(
        Reply {
            call_id: None,
            outcome: Err(error),
        },
        "",
    )
}

pub async fn no_route() -> Response {
    refusal(Code::NotFound.because(
        "There is nothing at this path. MCP is at /mcp, and /api/openapi.json describes REST.",
    ))
}
