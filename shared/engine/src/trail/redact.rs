//! Takes sensitive values out of a call's arguments before they are stored.

use super::redact_query;
pub use super::redacted::REDACTED;
use super::redacted::Unknown;
use crate::call::batch;
use aura_catalog::{Catalog, Model, Tool};
use aura_types::value::{Json, Kind, Param, coerce};
use aura_types::{Name, json};

pub fn redact(catalog: &Catalog, tool: Option<&Tool>, arguments: &Json) -> Json {
    let mut kept = object(tool.into_iter().flat_map(Tool::params), arguments);
    let Some(tool) = tool else { return kept };
    if tool.traits().is_batch {
        restore_calls(catalog, arguments, &mut kept);
    }
    if let Some(http) = tool.http() {
        let sensitive: Vec<_> = http.sensitive.iter().map(Name::as_str).collect();
        by_name(&sensitive, &mut kept);
    }
    if let Some(model) = tool
        .model()
        .and_then(|id| Model::among(&catalog.models, id))
    {
        for added in tool.added().filter(|added| added.is_query_part()) {
            if let Some(part) = kept.get_mut(added.name()) {
                *part = redact_query::part(catalog, model, added, part, arguments);
            }
        }
    }
    kept
}

/// A batch's calls count as sensitive until their tools are known. This puts back what each would keep alone.
fn restore_calls(catalog: &Catalog, arguments: &Json, kept: &mut Json) {
    let Some(Json::Array(calls)) = kept.get_mut(batch::CALLS) else {
        return;
    };
    let restored = batch::each_call(arguments, |call| plain_parts(catalog, call));
    for (call, parts) in calls.iter_mut().zip(restored) {
        for (name, part) in parts {
            if let Some(redacted) = call.get_mut(name) {
                *redacted = part;
            }
        }
    }
}

fn plain_parts(catalog: &Catalog, call: &Json) -> Vec<(&'static str, Json)> {
    let Some(tool) = batch::tool_of(catalog, call) else {
        return Vec::new();
    };
    let Some(model) = tool
        .command()
        .and_then(|command| catalog.model(command.model).ok())
    else {
        return Vec::new();
    };
    let arguments = batch::spelled(json::at(call, batch::ARGUMENTS), "object");
    let mut parts = vec![(batch::ARGUMENTS, redact(catalog, Some(tool), &arguments))];
    let for_each = batch::spelled(json::at(call, batch::FOR_EACH), "object");
    let list = catalog.tool(&format!("list:{}", model.code));
    if for_each.is_object() {
        let mut choice = redact(catalog, list, &for_each);
        // No id or key is sensitive.
        if let (Some(redacted), Some(Json::Array(ids))) =
            (choice.get_mut("ids"), for_each.get("ids"))
            && ids.iter().all(Json::is_string)
        {
            *redacted = ids.clone().into();
        }
        parts.push((batch::FOR_EACH, choice));
    }
    parts
}

fn object<'p>(params: impl Iterator<Item = &'p Param> + Clone, given: &Json) -> Json {
    let Json::Object(members) = given else {
        return REDACTED.into();
    };
    let mut kept = serde_json::Map::new();
    let mut unknown = Unknown::default();
    for (name, json) in members {
        match params.clone().find(|param| param.code == name.as_str()) {
            Some(param) if param.sensitive => _ = kept.insert(name.clone(), REDACTED.into()),
            Some(param) => _ = kept.insert(name.clone(), value(param.kind(), json)),
            None => unknown.add(name, &mut kept),
        }
    }
    unknown.finish(&mut kept);
    Json::Object(kept)
}

fn value(kind: &Kind, given: &Json) -> Json {
    let spelled = || coerce(given, kind.json_type()).unwrap_or_else(|| given.clone());
    match kind {
        _ if given.is_null() => Json::Null,
        Kind::Object(params) => object(params.iter(), &spelled()),
        Kind::List(item) => match spelled() {
            Json::Array(items) => items.iter().map(|json| value(&item.kind, json)).collect(),
            other => value(&item.kind, &other),
        },
        _ => given.clone(),
    }
}

/// Redacts, in JSON of any shape, each member that is named like something sensitive in the catalog.
pub fn redact_named(catalog: &Catalog, json: &mut Json) {
    let fields = catalog
        .models
        .iter()
        .flat_map(|model| &model.fields)
        .map(|field| &field.param);
    let inputs = catalog
        .all_tools()
        .filter(|tool| !tool.traits().is_indirect && !tool.traits().is_batch)
        .flat_map(|tool| &tool.inputs)
        .flat_map(Param::with_members);
    let names: Vec<_> = fields
        .chain(inputs)
        .filter(|param| param.sensitive)
        .map(|param| param.code.as_str())
        .collect();
    by_name(&names, json);
}

pub fn by_name(names: &[&str], json: &mut Json) {
    match json {
        Json::Object(members) => {
            let is_condition = members
                .get("field")
                .and_then(Json::as_str)
                .and_then(|path| path.rsplit('.').next())
                .is_some_and(|field| names.contains(&field));
            for (name, member) in members {
                if names.contains(&name.as_str()) || (is_condition && name.starts_with("value")) {
                    *member = REDACTED.into();
                }
                by_name(names, member);
            }
        }
        Json::Array(items) => {
            for item in items {
                by_name(names, item);
            }
        }
        // A result's text repeats its JSON.
        Json::String(text)
            if names
                .iter()
                .any(|name| text.contains(&format!("\"{name}\""))) =>
        {
            *json = REDACTED.into()
        }
        _ => {}
    }
}
