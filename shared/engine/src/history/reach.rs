//! Tells from an audit row whether a caller's query stayed within its own model.

use aura_catalog::{Added, Tool};
use aura_types::json;
use aura_types::value::Json;

/// It errs towards yes, as a part of the arguments may have been left out of the row.
pub fn may_read_other_models(tool: &Tool, arguments: &Json) -> bool {
    let Json::Object(members) = arguments else {
        return tool.takes(Added::Include);
    };
    members
        .iter()
        .any(|(name, given)| match tool.added_as(name) {
            Some(Added::Keyword) | None => false,
            Some(Added::Include) => !is_blank(given),
            // An aggregate's name is free, and so says nothing of what is under it.
            Some(Added::Aggregates) if given.is_object() => {
                json::members(given).any(|(_, aggregate)| leaves_model(aggregate))
            }
            Some(added) => added.is_query_part() && leaves_model(given),
        })
}

fn leaves_model(part: &Json) -> bool {
    match part {
        // A path, a title, or what stands for a value that was too long.
        Json::String(name) => name.contains(['.', '[']) || name.contains("_title"),
        Json::Array(items) => items.iter().any(leaves_model),
        Json::Object(members) => members.iter().any(|(key, given)| match key.as_str() {
            "value" | "values" => false,
            "has" => !is_blank(given),
            _ => leaves_model(given),
        }),
        Json::Null | Json::Bool(_) | Json::Number(_) => false,
    }
}

fn is_blank(given: &Json) -> bool {
    given.is_null() || given.as_array().is_some_and(Vec::is_empty)
}
