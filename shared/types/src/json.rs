//! Reads loose JSON at the edges, where a member that is missing or of another type counts as empty.

use serde_json::Value as Json;

pub fn at<'a>(json: &'a Json, member: &str) -> &'a Json {
    json.get(member).unwrap_or(&Json::Null)
}

pub fn text<'a>(json: &'a Json, member: &str) -> &'a str {
    at(json, member).as_str().unwrap_or_default()
}

pub fn list<'a>(json: &'a Json, member: &str) -> &'a [Json] {
    match at(json, member) {
        Json::Array(items) => items,
        _ => &[],
    }
}

pub fn members(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

pub fn is_blank(json: &Json) -> bool {
    match json {
        Json::Null | Json::Bool(false) => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.values().all(is_blank),
        _ => false,
    }
}
