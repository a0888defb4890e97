//! `resources/list`, `resources/templates/list` and `resources/read`, as calls of the tools that do
//! the same.

use super::method_error::MethodError;
use super::options::Options;
use super::protocol::Version;
use super::rpc::{self, Message};
use super::tools;
use crate::request::{RequestContext, parse_reply};
use aura_core::pipeline::Session;
use aura_core::tools::BuiltinTool;
use aura_core::tools::navigation::{FetchResource, GetContext};
use aura_core::{Code, Error, ResourceTemplate};
use serde_json::{Value as Json, json};

const MIME_TYPE: &str = "application/json";

/// Lists the caller's vaults. Records are too many to list, and are found with `search`.
pub async fn list(context: &RequestContext, message: &Message<'_>) -> Result<Json, MethodError> {
    let current = run::<GetContext>(context, message, Json::Null).await?;
    let mut resources = Vec::new();
    for vault in current.vaults {
        let uri = aura_core::uri("vault", vault.id);
        resources.push(json!({ "uri": uri, "name": vault.name, "mimeType": MIME_TYPE }));
    }
    Ok(json!({ "resources": resources }))
}

pub fn templates(context: &RequestContext, session: &Session) -> Result<Json, MethodError> {
    let options = Options::of(context)?;
    let mut templates = Vec::new();
    for template in ResourceTemplate::all(session, &options.narrowing) {
        templates.push(json!({
            "uriTemplate": template.uri_template,
            "name": template.name,
            "description": template.description,
            "mimeType": MIME_TYPE,
        }));
    }
    Ok(json!({ "resourceTemplates": templates }))
}

pub async fn read(
    context: &RequestContext,
    version: Version,
    message: &Message<'_>,
) -> Result<Json, MethodError> {
    let uri = message.params.uri.as_deref();
    // A missing URI is sent too, so that the pipeline refuses and audits the call.
    let found = run::<FetchResource>(context, message, json!({ "uri": uri }))
        .await
        .map_err(|error| read_error(error, version, uri))?;
    let text = found.record.to_string();
    Ok(json!({ "contents": [{ "uri": uri, "mimeType": MIME_TYPE, "text": text }] }))
}

fn read_error(error: Error, version: Version, uri: Option<&str>) -> MethodError {
    let is_missing = error.code == Code::NotFound;
    match MethodError::from(error) {
        MethodError::Rpc(mut error) => {
            // Only the older versions have a code of its own for a missing resource.
            if is_missing && version.has_handshake() {
                error.code = rpc::RESOURCE_NOT_FOUND;
            }
            MethodError::Rpc(error.with_data(json!({ "uri": uri })))
        }
        other => other,
    }
}

/// Calls a built-in tool, and reads its answer.
async fn run<T: BuiltinTool>(
    context: &RequestContext,
    message: &Message<'_>,
    arguments: Json,
) -> Result<T::Answer, Error> {
    let call = tools::build_call(context, message, T::CODE, arguments)?;
    let (_summary, answer) = parse_reply(context.run(call).await)?;
    Ok(answer)
}
