//! `resources/list`, `resources/templates/list` and `resources/read`, as calls of the tools that do the same.

use super::rpc::{self, Message};
use super::{Failure, Version, tools};
use crate::request::RequestContext;
use aura_core::Code;
use aura_core::pipeline::Session;
use serde_json::{Value as Json, json};

const JSON: &str = "application/json";

/// The caller's vaults. Records are too many to list, and are found with `search`.
pub async fn list(context: &RequestContext, message: &Message<'_>) -> Result<Json, Failure> {
    let vaults = answer(context, message, "get_current_context", Json::Null).await?;
    let resource = |vault: &Json| {
        let id = vault.get("id").and_then(Json::as_str).unwrap_or_default();
        json!({ "uri": aura_core::uri("vault", id), "name": vault.get("name"), "mimeType": JSON })
    };
    Ok(
        json!({ "resources": vaults.get("vaults").and_then(Json::as_array).into_iter().flatten().map(resource).collect::<Json>() }),
    )
}

pub fn templates(context: &RequestContext, session: &Session) -> Result<Json, Failure> {
    let models = session
        .models(&super::options::Options::of(context)?.narrowing)
        .into_iter();
    let vault = session
        .is_in_a_vault()
        .then(|| ("vault".into(), "A vault and its members.".into()));
    let kinds = models
        .map(|model| (model.code, model.description))
        .chain(vault);
    let template = |(code, description)| json!({ "uriTemplate": format!("aura://{code}/{{id}}"), "name": code, "description": description, "mimeType": JSON });
    Ok(json!({ "resourceTemplates": kinds.map(template).collect::<Json>() }))
}

pub async fn read(
    context: &RequestContext,
    version: Version,
    message: &Message<'_>,
) -> Result<Json, Failure> {
    let uri = &message.params.uri;
    let refused = |error: aura_core::Error| match (error.code, Failure::from(error)) {
        (code, Failure::Rpc(mut rpc_error)) => {
            if code == Code::NotFound && version.has_handshake() {
                rpc_error.code = rpc::RESOURCE_NOT_FOUND;
            }
            Failure::Rpc(rpc_error.with(json!({ "uri": uri })))
        }
        (_, failure) => failure,
    };
    let found = answer(context, message, "fetch_resource", json!({ "uri": uri }))
        .await
        .map_err(refused)?;
    Ok(
        json!({ "contents": [{ "uri": uri, "mimeType": JSON, "text": found.get("record").map(Json::to_string) }] }),
    )
}

async fn answer(
    context: &RequestContext,
    message: &Message<'_>,
    tool: &str,
    arguments: Json,
) -> aura_core::Result<Json> {
    let reply = tools::run(context, message, tool, arguments).await?;
    reply.outcome.as_ref().map_err(Clone::clone)?;
    serde_json::from_str(&reply.into_texts().1).map_err(aura_core::Error::internal)
}
