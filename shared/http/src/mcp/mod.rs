//! The MCP door: stateless Streamable HTTP, in four versions of the protocol.

mod options;
mod protocol;
mod resources;
mod rpc;
mod tools;

pub use crate::credentials::bearer;
pub use protocol::{Version, headers_for};
pub use rpc::{Message, failure};

use crate::request::RequestContext;
use crate::response;
use crate::route::Route;
use aura_core::pipeline::Door;
use aura_core::{Code, Error};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rpc::RpcError;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use std::time::{Duration, Instant};

const BATCH: usize = 50;
/// Past either, a batch starts no further call. The answers of those that ran must fit Lambda's 29 seconds and 6 MB.
const BATCH_TIME: Duration = Duration::from_secs(2);
const BATCH_BYTES: usize = 1024 * 1024;
const INSTRUCTIONS: &str = "You work on a business's records with the permissions of the person you act for, and every call is \
    audited. Begin with get_current_context. Find records with search, and read one with fetch_resource. If no listed tool \
    fits a job, find an action with discover_capabilities, see its arguments with describe_capability, and run it with \
    query_action or execute_action. Records in a vault need its vault_id. A result with status approval_required has \
    changed nothing: give its URL to the person, and follow it with get_approval.";

pub fn routes() -> Vec<Route> {
    vec![Route::post("/mcp", serve)]
}

/// Why a message gets no result.
enum Failure {
    /// Answered in JSON-RPC.
    Rpc(RpcError),
    /// Answered in HTTP, as clients look there for a reason to sign in or to retry.
    Http(Error),
    /// A tool's refusal, as its result, which a new consent could lift. Its status is 403.
    InsufficientScope(String),
}

impl From<RpcError> for Failure {
    fn from(rpc_error: RpcError) -> Self {
        Self::Rpc(rpc_error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Unauthenticated | Code::Unavailable => Self::Http(error),
            _ => Self::Rpc(RpcError::new(rpc::INVALID_PARAMS, error.message)),
        }
    }
}

async fn serve(context: RequestContext) -> Response {
    let mut response = match answer(&context).await {
        Ok(Some((status, body))) => response::json(status, body),
        Ok(None) => StatusCode::ACCEPTED.into_response(),
        Err(error) => context.refuse(error).into_response(),
    };
    if matches!(
        response.status(),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
    ) && let Some(challenge) =
        response::challenge(response.status(), &context.base_url, context.raw_query())
    {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}

async fn answer(context: &RequestContext) -> Result<Answer, Error> {
    context.token()?;
    if context.body.trim_ascii_start().starts_with(b"[") {
        Box::pin(batch(context)).await
    } else {
        one(context, &context.body).await
    }
}

type Answer = Option<(StatusCode, String)>;

async fn batch(context: &RequestContext) -> Result<Answer, Error> {
    let refuse = |rpc_error: RpcError| Ok(Some((StatusCode::BAD_REQUEST, rpc_error.to_json(None))));
    let messages: Vec<&RawValue> = match serde_json::from_slice(&context.body) {
        Ok(messages) => messages,
        Err(error) => return refuse(RpcError::unreadable(&error)),
    };
    if Version::in_header(context).ok() != Some(Version::V2025_03_26)
        || !(1..=BATCH).contains(&messages.len())
    {
        return refuse(RpcError::new(
            rpc::INVALID_REQUEST,
            format!("A batch needs protocol 2025-03-26, and 1 to {BATCH} messages."),
        ));
    }
    let (mut answers, started) = (Vec::<String>::new(), Instant::now());
    for message in messages {
        if started.elapsed() > BATCH_TIME
            || answers.iter().map(String::len).sum::<usize>() > BATCH_BYTES
        {
            answers.extend(failure(
                message.get().as_bytes(),
                "This was not run, as the batch took too long or grew too large. Send it again.",
            ));
            continue;
        }
        match one(context, message.get().as_bytes()).await {
            Ok(answer) => answers.extend(answer.map(|(_, body)| body)),
            Err(error) if answers.is_empty() => return Err(error),
            // Earlier calls have run, so their answers must still be delivered.
            Err(error) => answers.extend(failure(message.get().as_bytes(), &error.message)),
        }
    }
    Ok((!answers.is_empty()).then(|| (StatusCode::OK, format!("[{}]", answers.join(",")))))
}

async fn one(context: &RequestContext, body: &[u8]) -> Result<Answer, Error> {
    let checked = Message::parse(body)
        .map_err(|rpc_error| (None, rpc_error))
        .and_then(|message| {
            let version = message
                .check()
                .and_then(|()| Version::of(context, &message))
                .map_err(|rpc_error| (message.valid_id(), rpc_error))?;
            Ok((message, version))
        });
    let (message, version) = match checked {
        Ok(checked) => checked,
        Err((id, rpc_error)) => {
            return context
                .session(Door::Mcp)
                .await
                .map(|_| Some((StatusCode::BAD_REQUEST, rpc_error.to_json(id))));
        }
    };
    // A notification or a response asks for nothing. In particular, a `tools/call` with no id is not run.
    let (Some(id), Some(method)) = (message.id, &message.method) else {
        return context.session(Door::Mcp).await.map(|_| None);
    };
    match dispatch(context, version, method, &message).await {
        Ok(members) => Ok(Some((
            StatusCode::OK,
            rpc::result(id, version.result_type(), &members),
        ))),
        Err(Failure::Rpc(rpc_error)) => Ok(Some((
            version.status(&rpc_error),
            rpc_error.to_json(Some(id)),
        ))),
        Err(Failure::Http(error)) => Err(error),
        Err(Failure::InsufficientScope(members)) => Ok(Some((
            StatusCode::FORBIDDEN,
            rpc::result(id, version.result_type(), &members),
        ))),
    }
}

/// Gives the result as the text of a JSON object.
async fn dispatch(
    context: &RequestContext,
    version: Version,
    method: &str,
    message: &Message<'_>,
) -> Result<String, Failure> {
    match method {
        "tools/call" => return tools::call(context, message).await,
        "resources/list" => {
            return Ok(version
                .cacheable(Box::pin(resources::list(context, message)).await?)
                .to_string());
        }
        "resources/read" => {
            return Ok(version
                .cacheable(Box::pin(resources::read(context, version, message)).await?)
                .to_string());
        }
        _ => {}
    }
    let session = context.session(Door::Mcp).await?;
    let server = json!({ "name": "aura", "title": "Aura", "version": env!("CARGO_PKG_VERSION") });
    // `listChanged` would make clients hold a connection open, and with it a Lambda.
    let capabilities = json!({ "tools": {}, "resources": {} });
    let result: Json = match (method, version.has_handshake()) {
        ("tools/list", _) => version.cacheable(tools::list(context, &session, message)?),
        ("resources/templates/list", _) => {
            version.cacheable(resources::templates(context, &session)?)
        }
        ("initialize", true) => {
            let agreed = Version::negotiate(message.params.protocol_version.as_deref());
            json!({ "protocolVersion": agreed.name(), "capabilities": capabilities, "serverInfo": server, "instructions": INSTRUCTIONS })
        }
        ("ping", true) => json!({}),
        ("server/discover", false) => version.cacheable(json!({
            "supportedVersions": Version::ALL.map(Version::name),
            "capabilities": capabilities,
            "instructions": INSTRUCTIONS,

        })),
        _ => {
            return Err(RpcError::new(
                rpc::METHOD_NOT_FOUND,
                format!("Protocol {} has no such method here.", version.name()),
            )
            .into());
        }
    };
    Ok(result.to_string())
}
