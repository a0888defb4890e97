//! Replies as HTTP responses. Each error code has one status.

use aura_core::oauth::{READ, WRITE};
use aura_core::pipeline::Reply;
use aura_core::{Code, Error};
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::sync::Arc;

const RETRY_AFTER_SECONDS: u32 = 1;
/// The characters that cannot stand in a quoted string of a header.
const NOT_IN_QUOTES: &AsciiSet = &CONTROLS.add(b'"').add(b'\\');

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
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::OutcomeUnknown => StatusCode::GATEWAY_TIMEOUT,
    }
}

pub fn json(status: StatusCode, body: impl Into<Body>) -> Response {
    let headers = [
        (
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        ),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    (status, headers, body.into()).into_response()
}

/// A response with the status 200 and this JSON text.
pub(crate) fn ok(body: impl Into<Body>) -> Response {
    json(StatusCode::OK, body)
}

pub(crate) fn reply(reply: Reply, base_url: &str) -> Response {
    let status = match &reply.outcome {
        Ok(output) if output.held.is_some() => StatusCode::ACCEPTED,
        Ok(_) => StatusCode::OK,
        Err(error) => status(error.code),
    };
    let (_summary, body) = reply.into_texts();
    let mut response = json(status, body);
    if status == StatusCode::UNAUTHORIZED {
        add_challenge(&mut response, base_url, "");
    }
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS.into());
    }
    response
}

/// Sets the `WWW-Authenticate` header of a 401 or a 403. It sends the client to the OAuth metadata
/// of `/mcp`, with `options` as that URL's query.
pub(crate) fn add_challenge(response: &mut Response, base_url: &str, options: &str) {
    let options = utf8_percent_encode(options, NOT_IN_QUOTES).to_string();
    let metadata = format!("{base_url}/.well-known/oauth-protected-resource/mcp");
    let metadata = with_query(metadata, &options);
    let error = if response.status() == StatusCode::FORBIDDEN {
        r#"error="insufficient_scope", "#
    } else {
        ""
    };
    let challenge =
        format!(r#"Bearer {error}resource_metadata="{metadata}", scope="{READ} {WRITE}""#);
    if let Ok(challenge) = HeaderValue::try_from(challenge) {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, challenge);
    }
}

pub(crate) fn with_query(url: String, query: &str) -> String {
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

/// The response for an error that arose outside any route, where no base URL is known.
pub fn refusal(error: Error) -> Response {
    let refused = Reply {
        call_id: None,
        outcome: Err(error),
    };
    reply(refused, "")
}

pub(crate) async fn no_route() -> Response {
    refusal(Code::NotFound.because(
        "There is nothing at this path. MCP is at /mcp, and /api/openapi.json describes REST.",
    ))
}
