//! Describes a caller's tools as an OpenAPI 3.1 document.

use aura_core::Listed;
use serde_json::{Map, Value as Json, json};

pub fn document(base_url: &str, tools: Vec<Listed>) -> Json {
    let path = |tool: Listed| {
        (
            format!("/api/tools/{}", tool.code),
            json!({ "post": operation(tool) }),
        )
    };
    let text = json!({ "type": "string" });
    let error = json!({ "type": "object", "required": ["code", "message"], "properties": { "code": text, "message": text } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Aura", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": base_url }],
        "security": [{ "bearer": [] }],
        "paths": tools.into_iter().map(path).collect::<Map<_, _>>(),
        "components": {
            "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } },
            "schemas": {
                "Result": { "type": "object", "required": ["call_id"], "properties": { "call_id": text } },
                "Failure": { "type": "object", "required": ["error"], "properties": { "error": error } },
            },
        },
    })
}

fn operation(tool: Listed) -> Json {
    let response = |description: &str, schema: &str| {
        let schema = json!({ "$ref": format!("#/components/schemas/{schema}") });
        json!({ "description": description, "content": { "application/json": { "schema": schema } } })
    };
    let held = (!tool.read_only).then(|| {
        (
            "202",
            response("Held for approval. Nothing has changed yet.", "Result"),
        )
    });
    let responses = [
        ("200", response("Done.", "Result")),
        ("default", response("Refused or failed.", "Failure")),
    ];
    json!({
        "operationId": tool.name,
        "description": tool.description,
        "x-risk": tool.risk,
        "requestBody": { "required": true, "content": { "application/json": { "schema": tool.input_schema } } },
        "responses": responses.into_iter().chain(held).collect::<Json>(),
    })
}
