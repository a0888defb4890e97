//! Converts the plugin's conditions. An error tells what cannot be kept.

use super::model::Model;
use super::value::{literal, path, placeholder, without_braces};
use aura_core::json::{at, text};
use serde_json::{Value as Json, json};

/// Each comes before any shorter one that it holds.
const COMPARISON_MARKS: [&str; 8] = ["==", "!=", "<>", ">=", "<=", ">", "<", "="];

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

fn op(operator: &str, value: &Json) -> Result<&'static str, String> {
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

/// A condition as an object, or as text such as `status == 'won' && amount > 0`.
pub fn conditions(model: &Model, source: &Json) -> Result<Vec<Json>, String> {
    match source {
        Json::Null | Json::Bool(true) => Ok(Vec::new()),
        Json::Object(_) => {
            let field = text(source, "field");
            let operator = text(source, "operator");
            Ok(vec![condition(
                model,
                field,
                operator,
                at(source, "value"),
            )?])
        }
        Json::String(expression) => parse(model, expression),
        other => Err(format!("the condition {other} is not understood")),
    }
}

fn parse(model: &Model, expression: &str) -> Result<Vec<Json>, String> {
    let alternatives: Vec<_> = expression
        .split("||")
        .flat_map(|part| part.split(" or "))
        .collect();
    if alternatives.len() > 1 && !expression.contains("&&") {
        return Ok(vec![one_of(model, expression, &alternatives)?]);
    }
    let joined = expression.replace(" and ", " && ").replace(" AND ", " && ");
    joined
        .split("&&")
        .map(str::trim)
        .filter(|part| !matches!(*part, "" | "true"))
        .map(|part| comparison(model, part))
        .collect()
}

/// Alternatives can be kept only if they compare one field with several values.
fn one_of(model: &Model, expression: &str, alternatives: &[&str]) -> Result<Json, String> {
    let mut comparisons = Vec::new();
    for alternative in alternatives {
        comparisons.push(comparison(model, alternative)?);
    }
    let field = comparisons.first().map(|first| at(first, "field"));
    let mut values = Vec::new();
    for comparison in &comparisons {
        if at(comparison, "op") != "eq" || Some(at(comparison, "field")) != field {
            return Err(format!(
                "the condition `{expression}` is not one field against several values"
            ));
        }
        values.push(at(comparison, "value"));
    }
    Ok(json!({ "field": field, "op": "in", "values": values }))
}

fn comparison(model: &Model, text: &str) -> Result<Json, String> {
    let unclear = || format!("the condition `{text}` is not a plain comparison");
    for mark in COMPARISON_MARKS {
        if let Some((left, right)) = text.split_once(mark) {
            let value = right_side(model, right.trim()).ok_or_else(unclear)?;
            return condition(model, without_braces(left.trim()), mark, &value);
        }
    }
    Err(unclear())
}

/// Reads a quoted text, a JSON value or the name of a field.
fn right_side(model: &Model, text: &str) -> Option<Json> {
    if let Some(rest) = text.strip_prefix('\'')
        && let Some(quoted) = rest.strip_suffix('\'')
        && !quoted.contains('\'')
    {
        Some(quoted.into())
    } else if let Ok(json) = text.parse() {
        Some(json)
    } else if path(model, text).is_ok() {
        Some(format!("${{{text}}}").into())
    } else {
        None
    }
}
