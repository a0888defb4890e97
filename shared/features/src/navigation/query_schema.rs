//! How the parts of a query are listed.
//!
//! A schema that refers to itself makes some clients drop every tool. So a condition's keys are listed once, and those
//! of the conditions within it are left open.

use aura_catalog::{Added, Tool};
use aura_types::value::Json;
use aura_types::value::condition::Op;
use serde_json::json;

/// Teaches the language to whoever connects. Each tool's schema then needs only a few words on it.
pub const QUERY_GUIDE: &str = r#"A list tool answers a whole question in one call. A path such as customer.country works wherever a field does. Revenue by month from Brazil: {"where":[{"field":"customer.country","op":"eq","value":"Brazil"}],"group_by":["day:month"],"aggregates":{"revenue":{"sum":{"multiply":["price","quantity"]}},"orders":"count"},"having":[{"field":"orders","op":"gt","value":3}],"sort":["-revenue"]}. Conditions nest: {"any":[...]}, {"all":[...]}, {"not":[...]}, {"field":"paid","op":"lt","other_field":"total"}, and {"has":{"model":"invoice","where":[...]}} for the records that refer to it. Each customer's last three invoices: {"include":[{"model":"invoice","sort":["-day"],"limit":3}]}."#;

/// Gives the conditions of a listed tool their keys. It leaves out how long each list may be, which no query comes near.
pub fn fill_in(schema: &mut Json, tool: &Tool) {
    for part in tool.added().filter(|added| added.is_query_part()) {
        let pointer = format!("/properties/{}", part.name());
        if let Some(Json::Object(list)) = schema.pointer_mut(&pointer) {
            list.shift_remove("maxItems");
        }
    }
    if !tool.takes(Added::Where) {
        return;
    }
    let pointer = format!("/properties/{}/items", Added::Where.name());
    let Some(condition) = schema.pointer_mut(&pointer) else {
        return;
    };
    let text = json!({ "type": "string" });
    let conditions = json!({ "type": "array", "items": { "type": "object" } });
    *condition = json!({
        "type": "object",
        "properties": {
            "field": text,
            "op": { "type": "string", "enum": Op::ALL.map(|(name, _)| name) },
            "value": text,
            "values": { "type": "array", "items": text },
            "other_field": text,
            "any": conditions,
            "all": conditions,
            "not": conditions,
            "has": { "type": "object", "description": "A referring record: {model,by,where}." },
        },
    });
}
