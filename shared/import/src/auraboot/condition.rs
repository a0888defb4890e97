//! Converts a condition that is given as a field, an operator and a value. An error tells what cannot be kept.

use super::model::Model;
use super::value::{literal, path, placeholder};
use serde_json::{Value as Json, json};

pub fn condition(model: &Model, field: &str, operator: &str, value: &Json) -> Result<Json, String> {
    let op = op(operator, value)?;
    let field = path(model, field)?.expression.replace("$record.", "");
    match (op, value) {
        ("is_null" | "not_null", _) => Ok(json!({ "field": field, "op": op })),
        ("in" | "not_in", Json::String(list)) => {
            let values: Vec<_> = list
                .split(',')
                .map(|value| literal(&value.trim().into()))
                .collect();
            Ok(json!({ "field": field, "op": op, "values": values }))
        }
        (_, Json::Array(given)) => {
            let mut values = Vec::new();
            for value in given {
                values.push(operand(model, value)?);
            }
            Ok(json!({ "field": field, "op": op, "values": values }))
        }
        _ => Ok(json!({ "field": field, "op": op, "value": operand(model, value)? })),
    }
}

pub fn op(operator: &str, value: &Json) -> Result<&'static str, String> {
    let op = match operator.to_lowercase().as_str() {
        "eq" | "==" | "=" if value.is_null() => "is_null",
        "neq" | "ne" | "!=" | "<>" if value.is_null() => "not_null",
        "eq" | "==" | "=" => "eq",
        "neq" | "ne" | "!=" | "<>" => "ne",
        "gt" | ">" => "gt",
        "gte" | "ge" | ">=" => "gte",
        "lt" | "<" => "lt",
        "lte" | "le" | "<=" => "lte",
        "in" => "in",
        "not_in" => "not_in",
        "between" => "between",
        "contains" => "contains",
        "null" | "is_null" => "is_null",
        "not_null" | "is_not_null" => "not_null",
        _ => return Err(format!("Aura has no operator `{operator}`")),
    };
    Ok(op)
}

fn operand(model: &Model, value: &Json) -> Result<Json, String> {
    match value.as_str().and_then(placeholder) {
        Some(field) => Ok(path(model, field)?.expression.into()),
        None => Ok(literal(value)),
    }
}
