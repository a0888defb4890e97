//! `tools/list` and `tools/call`.

use super::Failure;
use super::options::Options;
use super::rpc::{self, Message, RpcError};
use crate::request::RequestContext;
use aura_core::Code;
use aura_core::Listed;
use aura_core::pipeline::{Call, Door, Reply, Session};
use serde_json::{Value as Json, json};

/// Always one page, since some clients read no further.
pub fn list(
    context: &RequestContext,
    session: &Session,
    message: &Message<'_>,
) -> Result<Json, Failure> {
    if message
        .params
        .cursor
        .as_ref()
        .is_some_and(|cursor| !cursor.is_empty())
    {
        return Err(RpcError::new(
            rpc::INVALID_PARAMS,
            "The list of tools has one page, and takes no cursor.",
        )
        .into());
    }
    let options = Options::of(context)?;
    let entry = |tool: Listed| {
        let annotations = json!({
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.read_only,
            "openWorldHint": tool.open_world,
        });
        let name = if options.codes_as_names {
            &tool.code
        } else {
            &tool.name
        };
        let members = [
            ("name", json!(name)),
            ("title", json!(tool.code)),
            ("description", tool.description.into()),
        ];
        members
            .into_iter()
            .chain([
                ("inputSchema", tool.input_schema),
                ("annotations", annotations),
            ])
            .collect::<Json>()
    };
    let tools: Json = session
        .tools(options.listing, &options.narrowing)?
        .into_iter()
        .map(entry)
        .collect();
    Ok([("tools", tools)].into_iter().collect())
}

pub async fn call(context: &RequestContext, message: &Message<'_>) -> Result<String, Failure> {
    let reply = context.run(requested(context, message)?).await;
    match &reply.outcome {
        Err(error) if matches!(error.code, Code::Unauthenticated | Code::UnknownTool) => {
            Err(error.clone().into())
        }
        Err(error) if error.code == Code::Forbidden => {
            let lacks_scope = context
                .session(Door::Mcp)
                .await?
                .lacks_write_scope(requested(context, message)?);
            let result = result(reply)?;
            if lacks_scope {
                Err(Failure::InsufficientScope(result))
            } else {
                Ok(result)
            }
        }
        _ => Ok(result(reply)?),
    }
}

/// The call that a `tools/call` asks for.
fn requested(context: &RequestContext, message: &Message<'_>) -> Result<Call, Failure> {
    let params = &message.params;
    let name = params
        .name
        .as_deref()
        .ok_or_else(|| RpcError::new(rpc::INVALID_PARAMS, "`params.name` must name a tool."))?;
    let arguments = params
        .arguments
        .map(|arguments| serde_json::from_str(arguments.get()))
        .transpose();
    let arguments = arguments
        .map_err(|error| RpcError::new(rpc::INVALID_PARAMS, format!("In `arguments`: {error}.")))?;
    Ok(call_of(
        context,
        message,
        name,
        arguments.unwrap_or_default(),
    )?)
}

fn result(reply: Reply) -> aura_core::Result<String> {
    let is_error = if reply.outcome.is_err() {
        "true"
    } else {
        "false"
    };
    let (summary, json) = reply.into_texts();
    let text = serde_json::to_string(&[&summary, "\n", &json].concat())
        .map_err(aura_core::Error::internal)?;
    Ok([
        r#"{"content":[{"type":"text","text":"#,
        &text,
        r#"}],"structuredContent":"#,
        &json,
        r#","isError":"#,
        is_error,
        "}",
    ]
    .concat())
}

pub async fn run(
    context: &RequestContext,
    message: &Message<'_>,
    tool: &str,
    arguments: Json,
) -> aura_core::Result<Reply> {
    Ok(context
        .run(call_of(context, message, tool, arguments)?)
        .await)
}

fn call_of(
    context: &RequestContext,
    message: &Message<'_>,
    tool: &str,
    arguments: Json,
) -> aura_core::Result<Call> {
    let mut call = context.call(Door::Mcp, tool, arguments)?;
    call.narrowing = Options::of(context)?.narrowing;
    call.client = message
        .params
        .meta
        .as_ref()
        .and_then(|meta| Some(meta.client.as_ref()?.name.clone()))
        .or(call.client);
    Ok(call)
}
