//! Reads the calls of a batch before its arguments have been checked.

use aura_catalog::{Catalog, Tool};
use aura_types::value::{Json, coerce};
use aura_types::{Name, json};
use std::borrow::Cow;
use std::collections::BTreeSet;

pub const CALLS: &str = "calls";
pub const ACTION_ID: &str = "action_id";
pub const ARGUMENTS: &str = "arguments";
pub const FOR_EACH: &str = "for_each";

/// Some clients send a list or an object as text.
pub fn spelled<'j>(given: &'j Json, json_type: &str) -> Cow<'j, Json> {
    coerce(given, json_type).map_or(Cow::Borrowed(given), Cow::Owned)
}

/// What `read` gives for each call in the arguments of a batch.
pub fn each_call<T>(arguments: &Json, read: impl Fn(&Json) -> T) -> Vec<T> {
    let calls = spelled(json::at(arguments, CALLS), "array");
    let calls = calls.as_array().into_iter().flatten();
    calls.map(|call| read(&spelled(call, "object"))).collect()
}

pub fn tool_of<'c>(catalog: &'c Catalog, call: &Json) -> Option<&'c Tool> {
    catalog.tool(json::text(call, ACTION_ID))
}

/// The codes of the tools that a call of `tool` runs, if it is a batch.
pub fn tools(catalog: &Catalog, tool: Option<&Tool>, arguments: &Json) -> BTreeSet<Name> {
    if !tool.is_some_and(|tool| tool.traits().is_batch) {
        return BTreeSet::new();
    }
    let tools = each_call(arguments, |call| tool_of(catalog, call));
    tools
        .into_iter()
        .flatten()
        .map(|tool| tool.code.clone())
        .collect()
}
