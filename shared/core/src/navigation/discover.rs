//! `discover_capabilities` and `describe_capability`.

use super::Index;
use super::listing;
use crate::catalog::Tool;
use crate::pipeline::{Access, Output, Plan, authorize};
use crate::query::Paging;
use crate::value::{Json, Value};
use crate::{Code, Result, suggest};
use serde_json::json;

pub fn discover(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (catalog, paging) = (access.catalog(), Paging::new(access)?);
    let tools: Vec<_> = catalog.all_tools().collect();
    let ranked = match arguments.get("query").text() {
        Some(query) => catalog.index.get_or_init(|| Index::of(catalog)).rank(query)?,
        None => (0..tools.len()).collect(),
    };
    let is_action = |tool: &&&Tool| tool.builtin().is_none_or(|builtin| !builtin.is_indirect() && !builtin.decides());
    let with_verdicts =
        ranked.iter().filter_map(|at| tools.get(*at)).filter(is_action).map(|tool| (*tool, refusal(access, tool)));
    let shown = with_verdicts.filter(|(_, refusal)| refusal.is_none() || arguments.get("include_forbidden").is_true());

    let skipped =
        paging.after.as_ref().and_then(|after| after.first_chunk()).map_or(0, |count| usize::from_be_bytes(*count));
    let mut actions: Vec<_> =
        shown.skip(skipped).take(paging.limit + 1).map(|(tool, refusal)| summary(tool, refusal)).collect();
    let cursor =
        (actions.len() > paging.limit).then(|| paging.cursor(&(skipped + paging.limit).to_be_bytes())).transpose()?;
    actions.truncate(paging.limit);
    let advice = if actions.is_empty() {
        " Try other words, or no query."
    } else {
        " `describe_capability` gives an action's arguments."
    };
    Output::new(format!("{} actions, best first.{advice}", actions.len()))
        .with("actions", &actions)?
        .with("next_cursor", &cursor)
        .map(Plan::answering)
}

pub fn describe(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (caller, code) = (access.caller, arguments.get("action_id").text().unwrap_or_default());
    let unknown = || {
        Code::NotFound.because(suggest::unknown(
            "action",
            code,
            caller.catalog.all_tools().map(|tool| tool.code.as_str()),
        ))
    };
    let tool = caller.catalog.tool(code).ok_or_else(unknown)?;
    let permitted = authorize::permit_somewhere(caller, tool, &access.call.narrowing);
    let listed = listing::describe(permitted.as_deref().unwrap_or(caller), tool)?;
    let permissions: Vec<_> = tool.permissions.iter().map(|permission| permission.as_str()).collect();
    let more = json!({
        "description": listed.description,
        "input_schema": listed.input_schema,
        "method": "POST",
        "path": format!("/api/tools/{}", tool.code),
        "risk": tool.risk,
        "permissions": permissions,
    });
    let mut members = summary(tool, permitted.err().map(|error| error.message));
    members.as_object_mut().into_iter().zip(more.as_object()).for_each(|(members, more)| members.extend(more.clone()));
    let output =
        Output::new(format!("Run it with `{}`.", if tool.writes() { "execute_action" } else { "query_action" }));
    members
        .as_object()
        .into_iter()
        .flatten()
        .try_fold(output, |output, (name, value)| output.with(name, value))
        .map(Plan::answering)
}

fn refusal(access: &Access<'_>, tool: &Tool) -> Option<String> {
    authorize::permit_somewhere(access.caller, tool, &access.call.narrowing).err().map(|error| error.message)
}

fn summary(tool: &Tool, refusal: Option<String>) -> Json {
    let members = [
        ("action_id", json!(tool.code)),
        ("description", json!(tool.description)),
        ("read_only", json!(!tool.writes())),
        ("destructive", json!(tool.is_destructive())),
        ("allowed", json!(refusal.is_none())),
    ];
    members.into_iter().chain(refusal.map(|reason| ("reason", reason.into()))).collect()
}
