//! Takes sensitive values out of a call's arguments before they are stored.

use aura_catalog::{Catalog, Model, Tool};
use aura_types::value::{Json, Kind, Param, coerce};
use aura_types::{Name, suggest};

pub const REDACTED: &str = "[redacted]";
/// How many names that no argument accounts for are kept of one object.
const UNKNOWN_NAMES: usize = 20;

/// A value that no argument accounts for may be a sensitive one under a misspelt name, so it goes too.
pub fn redact(catalog: &Catalog, tool: Option<&Tool>, arguments: &Json) -> Json {
    let model = tool
        .and_then(Tool::model)
        .and_then(|id| Model::among(&catalog.models, id));
    let mut kept = object(tool.into_iter().flat_map(Tool::params), arguments, model);
    if let Some(http) = tool.and_then(Tool::http) {
        let sensitive: Vec<_> = http.sensitive.iter().map(Name::as_str).collect();
        by_name(&sensitive, &mut kept);
    }
    kept
}

fn object<'p>(
    params: impl Iterator<Item = &'p Param> + Clone,
    given: &Json,
    model: Option<&Model>,
) -> Json {
    let Json::Object(members) = given else {
        return REDACTED.into();
    };
    // The operands of a condition are as sensitive as the field that it names.
    let field = || model?.field(members.get("field")?.as_str()?).ok();
    let is_safe = |param: &&Param| {
        let kind = if let Kind::List(item) = param.kind() {
            &item.kind
        } else {
            param.kind()
        };
        !param.sensitive
            && (*kind != Kind::Operand || field().is_some_and(|field| !field.param.sensitive))
    };
    let mut kept = serde_json::Map::new();
    let mut unknown = 0;
    for (name, json) in members {
        match params.clone().find(|param| param.code == name.as_str()) {
            Some(param) if is_safe(&param) => {
                kept.insert(name.clone(), value(param.kind(), json, model));
            }
            Some(_) => {
                kept.insert(name.clone(), REDACTED.into());
            }
            None => {
                unknown += 1;
                if unknown <= UNKNOWN_NAMES {
                    kept.insert(suggest::shown(name).to_owned(), REDACTED.into());
                }
            }
        }
    }
    if unknown > UNKNOWN_NAMES {
        kept.insert(
            format!("[{} more names]", unknown - UNKNOWN_NAMES),
            REDACTED.into(),
        );
    }
    Json::Object(kept)
}

fn value(kind: &Kind, given: &Json, model: Option<&Model>) -> Json {
    let spelled = || coerce(given, kind.json_type()).unwrap_or_else(|| given.clone());
    match kind {
        _ if given.is_null() => Json::Null,
        Kind::Object(params) => object(params.iter(), &spelled(), model),
        Kind::List(item) => match spelled() {
            Json::Array(items) => items
                .iter()
                .map(|json| value(&item.kind, json, model))
                .collect(),
            other => value(&item.kind, &other, model),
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
        .filter(|tool| !tool.traits().is_indirect)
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
