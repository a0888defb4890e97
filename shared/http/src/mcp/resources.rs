//! `resources/list`, `resources/templates/list` and `resources/read`, as calls of the tools that do
//! the same.

use super::method_error::MethodError;
use super::options::Options;
use super::protocol::Version;
use super::rpc::{self, Message};
use super::tools;
use crate::request::RequestContext;
use aura_core::pipeline::Session;
use aura_core::{Code, Error};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

const MIME_TYPE: &str = "application/json";

/// The part of `get_current_context`'s answer that lists vaults.
#[derive(Deserialize)]
struct CurrentContext {
    vaults: Option<Vec<Vault>>,
}

#[derive(Deserialize)]
struct Vault {
    id: String,
    name: Option<String>,
}

/// Lists the caller's vaults. Records are too many to list, and are found with `search`.
pub async fn list(context: &RequestContext, message: &Message<'_>) -> Result<Json, MethodError> {
    let current: CurrentContext = run(context, message, "get_current_context", Json::Null).await?;
    let mut resources = Vec::new();
    if let Some(vaults) = current.vaults {
        for vault in vaults {
            let uri = aura_core::uri("vault", &vault.id);
            resources.push(json!({ "uri": uri, "name": vault.name, "mimeType": MIME_TYPE }));
        }
    }
    Ok(json!({ "resources": resources }))
}

pub fn templates(context: &RequestContext, session: &Session) -> Result<Json, MethodError> {
    let options = Options::of(context)?;
    let mut templates = Vec::new();
    for model in session.models(&options.narrowing) {
        templates.push(template(&model.code, &model.description));
    }
    if session.is_in_a_vault() {
        templates.push(template("vault", "A vault and its members."));
    }
    Ok(json!({ "resourceTemplates": templates }))
}

fn template(code: &str, description: &str) -> Json {
    json!({
        "uriTemplate": format!("aura://{code}/{{id}}"),
        "name": code,
        "description": description,
        "mimeType": MIME_TYPE,
    })
}

pub async fn read(
    context: &RequestContext,
    version: Version,
    message: &Message<'_>,
) -> Result<Json, MethodError> {
    let uri = message.params.uri.as_deref();
    let found: Json = run(context, message, "fetch_resource", json!({ "uri": uri }))
        .await
        .map_err(|error| read_error(error, version, uri))?;
    let text = found.get("record").map(Json::to_string);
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

/// Calls a tool, and reads its answer.
async fn run<T: DeserializeOwned>(
    context: &RequestContext,
    message: &Message<'_>,
    tool: &str,
    arguments: Json,
) -> Result<T, Error> {
    let call = tools::build_call(context, message, tool, arguments)?;
    let (_summary, answer) = context.run_and_parse(call).await?;
    Ok(answer)
}
