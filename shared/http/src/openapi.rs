//! Describes a caller's tools as an OpenAPI 3.1 document.

use aura_core::Listed;
use serde_json::{Map, Value as Json, json};

pub fn document(base_url: &str, tools: Vec<Listed>) -> Json {
    let mut paths = Map::new();
    for tool in tools {
        let path = format!("/api/tools/{}", tool.code);
        paths.insert(path, json!({ "post": operation(tool) }));
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Aura", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": base_url }],
        "security": [{ "bearer": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } },
            "schemas": { "Result": result_schema(), "Failure": failure_schema() },
        },
    })
}

fn result_schema() -> Json {
    json!({
        "type": "object",
        "required": ["call_id"],
        "properties": { "call_id": { "type": "string" } },
    })
}

fn failure_schema() -> Json {
    let error = json!({
        "type": "object",
        "required": ["code", "message"],
        "properties": { "code": { "type": "string" }, "message": { "type": "string" } },
    });
    json!({ "type": "object", "required": ["error"], "properties": { "error": error } })
}

fn operation(tool: Listed) -> Json {
    let mut responses = Map::new();
    responses.insert("200".into(), response("Done.", "Result"));
    responses.insert("default".into(), response("Refused or failed.", "Failure"));
    if !tool.read_only {
        let held = response("Held for approval. Nothing has changed yet.", "Result");
        responses.insert("202".into(), held);
    }
    json!({
        "operationId": tool.name,
        "description": tool.description,
        "x-risk": tool.risk,
        "requestBody": {
            "required": true,
            "content": { "application/json": { "schema": tool.input_schema } },
        },
        "responses": responses,
    })
}

fn response(description: &str, schema_name: &str) -> Json {
    let schema = json!({ "$ref": format!("#/components/schemas/{schema_name}") });
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}
