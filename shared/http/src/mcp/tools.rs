//! `tools/list` and `tools/call`.

use super::method_error::MethodError;
use super::options::Options;
use super::rpc::{self, Message, RpcError};
use crate::request::RequestContext;
use aura_core::pipeline::{Call, Door, Reply, Session};
use aura_core::{Code, Error, Listed};
use serde_json::{Value as Json, json};

/// The list is always one page, since some clients read no further.
pub fn list(
    context: &RequestContext,
    session: &Session,
    message: &Message<'_>,
) -> Result<Json, MethodError> {
    if let Some(cursor) = &message.params.cursor
        && !cursor.is_empty()
    {
        let reason = "The list of tools has one page, and takes no cursor.";
        return Err(RpcError::new(rpc::INVALID_PARAMS, reason).into());
    }
    let options = Options::of(context)?;
    let tools = session.tools(options.listing, &options.narrowing)?;
    let entries: Json = tools
        .into_iter()
        .map(|tool| entry(tool, &options))
        .collect();
    Ok(Json::from_iter([("tools", entries)]))
}

fn entry(tool: Listed, options: &Options) -> Json {
    let name = if options.codes_as_names {
        &tool.code
    } else {
        &tool.name
    };
    let annotations = json!({
        "readOnlyHint": tool.read_only,
        "destructiveHint": tool.destructive,
        "idempotentHint": tool.read_only,
        "openWorldHint": tool.open_world,
    });
    // This moves the schema, which `json!` would copy.
    Json::from_iter([
        ("name", json!(name)),
        ("title", json!(tool.code)),
        ("description", tool.description.into()),
        ("inputSchema", tool.input_schema),
        ("annotations", annotations),
    ])
}

pub async fn call(context: &RequestContext, message: &Message<'_>) -> Result<String, MethodError> {
    let reply = context.run(requested_call(context, message)?).await;
    if let Err(error) = &reply.outcome {
        // These two are errors of the protocol. Any other is the tool's result.
        if matches!(error.code, Code::Unauthenticated | Code::UnknownTool) {
            return Err(error.clone().into());
        }
        if error.is_for_lack_of_write_scope() {
            return Err(MethodError::InsufficientScope(result(reply)?));
        }
    }
    Ok(result(reply)?)
}

/// The call that a `tools/call` asks for.
fn requested_call(context: &RequestContext, message: &Message<'_>) -> Result<Call, MethodError> {
    let Some(name) = &message.params.name else {
        return Err(RpcError::new(rpc::INVALID_PARAMS, "`params.name` must name a tool.").into());
    };
    let arguments = match message.params.arguments {
        Some(arguments) => serde_json::from_str(arguments.get()).map_err(|error| {
            RpcError::new(rpc::INVALID_PARAMS, format!("In `arguments`: {error}."))
        })?,
        None => Json::Null,
    };
    Ok(build_call(context, message, name, arguments)?)
}

/// Builds a call with the URL's options, and with the name that the message gives its client.
pub fn build_call(
    context: &RequestContext,
    message: &Message<'_>,
    tool: &str,
    arguments: Json,
) -> Result<Call, Error> {
    let mut call = context.call(Door::Mcp, tool, arguments)?;
    call.narrowing = Options::of(context)?.narrowing;
    if let Some(meta) = &message.params.meta
        && let Some(client) = &meta.client
    {
        call.client = Some(client.name.clone());
    }
    Ok(call)
}

/// The result of a `tools/call`. It is joined as text, so that the answer is not parsed again.
fn result(reply: Reply) -> Result<String, Error> {
    let is_error = if reply.outcome.is_err() {
        "true"
    } else {
        "false"
    };
    let (summary, json) = reply.into_texts();
    let text = [&summary, "\n", &json].concat();
    let quoted_text = serde_json::to_string(&text).map_err(Error::internal)?;
    let pieces = [
        r#"{"content":[{"type":"text","text":"#,
        &quoted_text,
        r#"}],"structuredContent":"#,
        &json,
        r#","isError":"#,
        is_error,
        "}",
    ];
    Ok(pieces.concat())
}
