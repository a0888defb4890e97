//! The methods of MCP that Aura serves.

use super::method_error::MethodError;
use super::protocol::Version;
use super::rpc::{self, Message, RpcError};
use super::{resources, tools};
use crate::request::RequestContext;
use aura_core::pipeline::Door;
use aura_core::tools::navigation::QUERY_GUIDE;
use serde_json::{Value as Json, json};

const INSTRUCTIONS: &str = "You work on a business's records with the permissions of the person \
    you act for, and every call is audited. Begin with get_current_context. Find records with \
    search, and read one with fetch_resource. If no listed tool fits a job, find an action with \
    discover_capabilities, see its arguments with describe_capability, and run it with \
    query_action or execute_action. To make several changes together, or one to many records, \
    use execute_batch. Records in a vault need its vault_id. A result with status \
    approval_required has changed nothing: give its URL to the person, and follow it with \
    get_approval.";

/// Runs a method, and gives its result as the text of a JSON object.
pub async fn dispatch(
    context: &RequestContext,
    version: Version,
    method: &str,
    message: &Message<'_>,
) -> Result<String, MethodError> {
    // The first three methods make a call, and the pipeline checks the token of a call itself.
    let result = match method {
        "tools/call" => return tools::call(context, message).await,
        "resources/list" => {
            let list = Box::pin(resources::list(context, message)).await?;
            version.with_cache_hints(list)
        }
        "resources/read" => {
            let contents = Box::pin(resources::read(context, version, message)).await?;
            version.with_cache_hints(contents)
        }
        _ => answer_without_call(context, version, method, message).await?,
    };
    Ok(result.to_string())
}

async fn answer_without_call(
    context: &RequestContext,
    version: Version,
    method: &str,
    message: &Message<'_>,
) -> Result<Json, MethodError> {
    let session = context.session(Door::Mcp).await?;
    match method {
        "tools/list" => {
            let list = tools::list(context, &session, message)?;
            Ok(version.with_cache_hints(list))
        }
        "resources/templates/list" => {
            let templates = resources::templates(context, &session)?;
            Ok(version.with_cache_hints(templates))
        }
        "initialize" if version.has_handshake() => Ok(initialize(message)),
        "ping" if version.has_handshake() => Ok(json!({})),
        "server/discover" if !version.has_handshake() => Ok(version.with_cache_hints(discover())),
        _ => {
            let reason = format!("Protocol {} has no such method here.", version.name());
            Err(RpcError::new(rpc::METHOD_NOT_FOUND, reason).into())
        }
    }
}

fn initialize(message: &Message<'_>) -> Json {
    let agreed = Version::negotiate(message.params.protocol_version.as_deref());
    json!({
        "protocolVersion": agreed.name(),
        "capabilities": capabilities(),
        "serverInfo": { "name": "aura", "title": "Aura", "version": env!("CARGO_PKG_VERSION") },
        "instructions": format!("{INSTRUCTIONS} {QUERY_GUIDE}"),
    })
}

fn discover() -> Json {
    json!({
        "supportedVersions": Version::ALL.map(Version::name),
        "capabilities": capabilities(),
        "instructions": format!("{INSTRUCTIONS} {QUERY_GUIDE}"),
    })
}

/// `listChanged` is left out. It would make clients hold a connection open, and with it a Lambda.
fn capabilities() -> Json {
    json!({ "tools": {}, "resources": {} })
}
