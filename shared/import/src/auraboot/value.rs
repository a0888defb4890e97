//! The plugin's templates, conditions and formulas, as Aura's values and conditions. An error tells what cannot be kept.

use super::model::{Field, Model};
use crate::yaml::tidy;
use aura_core::json::at;
use serde_json::{Value as Json, json};

/// A value that means itself, even if it starts with `$`.
pub fn literal(value: &Json) -> Json {
    value
        .as_str()
        .filter(|text| text.starts_with('$'))
        .map_or_else(|| value.clone(), |text| format!("${text}").into())
}

/// A field's name without the marks that an expression puts before it.
pub fn bare(name: &str) -> &str {
    let name = name.trim().trim_start_matches('#');
    ["record.", "current.", "payload."]
        .iter()
        .find_map(|start| name.strip_prefix(start))
        .unwrap_or(name)
}

/// The path to a field of the command's record, and the field's type.
fn path<'m>(model: &'m Model, name: &str) -> Result<(String, &'m str), String> {
    Ok(match bare(name) {
        "recordPid" | "recordId" | "pid" | "id" => ("$record.id".into(), "reference"),
        own @ ("created_at" | "updated_at") => (format!("$record.{own}"), "datetime"),
        "created_by" => ("$record.created_by".into(), "user"),
        name => model
            .field(name)
            .map(|field| (format!("$record.{}", field.code()), field.kind()))?,
    })
}

/// `value` as what `field` is set to. Anything can be written into text.
pub fn into_field((value, kind): (String, &str), field: &Field) -> Json {
    let is_text = |kind| matches!(kind, "string" | "text" | "enum");
    if is_text(field.kind()) && !is_text(kind) {
        json!({ "join": [value] })
    } else {
        value.into()
    }
}

/// There the database rounds a computed number to its column.
pub fn rounded(number: Json, field: &Field) -> Json {
    json!({ "round": number, "places": field.json.get("scale").cloned().unwrap_or(if field.kind() == "integer" { 0 } else { 6 }.into()) })
}

/// A value that may hold `${field}`.
pub fn template(model: &Model, value: &Json, field: &Field) -> Result<Json, String> {
    let Some(text) = value.as_str() else {
        return Ok(value.clone());
    };
    let whole = text
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
        .filter(|name| !name.contains('}'));
    if let Some(name) = whole.or(text
        .strip_prefix('$')
        .filter(|name| name.starts_with("current.")))
    {
        return Ok(into_field(path(model, name)?, field));
    }
    if !text.contains("${") {
        let is_expression = text.starts_with(['$', '#'])
            && text
                .chars()
                .nth(1)
                .is_some_and(|c| c.is_alphabetic() || c == '{');
        return if is_expression {
            Err(format!("`{text}` is an expression that Aura lacks"))
        } else {
            Ok(literal(value))
        };
    }
    let mut pieces = text.split("${");
    let mut parts = vec![literal(&pieces.next().into())];
    for piece in pieces {
        let (name, after) = piece
            .split_once('}')
            .ok_or_else(|| format!("`{text}` has an open brace"))?;
        parts.extend([path(model, name)?.0.into(), literal(&after.into())]);
    }
    parts.retain(|part| part != "");
    Ok(json!({ "join": parts }))
}

pub fn condition(model: &Model, field: &str, operator: &str, value: &Json) -> Result<Json, String> {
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
    let field = path(model, field)?.0.replace("$record.", "");
    let operand = |value: &Json| match value
        .as_str()
        .and_then(|text| text.strip_prefix("${")?.strip_suffix('}'))
    {
        Some(other) => path(model, other).map(|(path, _)| path.into()),
        None => Ok(literal(value)),
    };
    Ok(match (op, value) {
        ("is_null" | "not_null", _) => json!({ "field": field, "op": op }),
        ("in" | "not_in", Json::String(text)) => {
            json!({ "field": field, "op": op, "values": text.split(',').map(|it| literal(&it.trim().into())).collect::<Json>() })
        }
        (_, Json::Array(values)) => {
            json!({ "field": field, "op": op, "values": values.iter().map(operand).collect::<Result<Json, _>>()? })
        }
        _ => json!({ "field": field, "op": op, "value": operand(value)? }),
    })
}

pub fn with_message(mut condition: Json, message: String) -> Json {
    let message = tidy(json!({ "message": message }));
    condition
        .as_object_mut()
        .into_iter()
        .zip(message.as_object())
        .for_each(|(own, more)| own.extend(more.clone()));
    condition
}

/// Comparisons joined by `&&` or `and`, such as `status == 'won' && amount > 0`.
pub fn conditions(model: &Model, source: &Json) -> Result<Vec<Json>, String> {
    let text = match source {
        Json::Null | Json::Bool(true) => return Ok(Vec::new()),
        Json::Object(_) => {
            let text = |key| aura_core::json::text(source, key);
            return Ok(vec![condition(
                model,
                text("field"),
                text("operator"),
                at(source, "value"),
            )?]);
        }
        other => other
            .as_str()
            .ok_or_else(|| format!("the condition {other} is not understood"))?,
    };
    let comparison = |text: &str| {
        let unclear = || format!("the condition `{text}` is not a plain comparison");
        let marks = ["==", "!=", "<>", ">=", "<=", ">", "<", "="];
        let (operator, (left, right)) = marks
            .iter()
            .find_map(|mark| Some((mark, text.split_once(mark)?)))
            .ok_or_else(unclear)?;
        let (left, right) = (
            left.trim().trim_start_matches("${").trim_end_matches('}'),
            right.trim(),
        );
        let quoted = right
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''))
            .filter(|inner| !inner.contains('\''));
        let other = || {
            path(model, right)
                .ok()
                .map(|_| format!("${{{right}}}").into())
        };
        let value = quoted
            .map(Json::from)
            .or_else(|| right.parse().ok())
            .or_else(other)
            .ok_or_else(unclear)?;
        condition(model, left, operator, &value)
    };
    let choices: Vec<_> = text
        .split("||")
        .flat_map(|part| part.split(" or "))
        .collect();
    if choices.len() > 1 && !text.contains("&&") {
        let each = choices
            .into_iter()
            .map(comparison)
            .collect::<Result<Vec<_>, _>>()?;
        let field = each.first().map(|first| at(first, "field"));
        return match each
            .iter()
            .all(|one| at(one, "op") == "eq" && Some(at(one, "field")) == field)
        {
            true => Ok(vec![
                json!({ "field": field, "op": "in", "values": each.iter().map(|one| at(one, "value")).collect::<Vec<_>>() }),
            ]),
            false => Err(format!(
                "the condition `{text}` is not one field against several values"
            )),
        };
    }
    let joined = text.replace(" and ", " && ").replace(" AND ", " && ");
    joined
        .split("&&")
        .map(str::trim)
        .filter(|part| !matches!(*part, "" | "true"))
        .map(comparison)
        .collect()
}

/// Arithmetic on fields and numbers.
pub fn formula(model: &Model, text: &str) -> Result<Json, String> {
    let text = text.trim();
    for marks in [&['+', '-'][..], &['*', '/']] {
        let mut depth = 0;
        let outermost = text.char_indices().rev().find(|(at, c)| {
            depth += i32::from(*c == ')') - i32::from(*c == '(');
            depth == 0 && *at > 0 && marks.contains(c)
        });
        if let Some((at, mark)) = outermost.filter(|_| text.len() < 500) {
            let (left, right) = text.split_at(at);
            let operator = [('+', "add"), ('-', "subtract"), ('/', "divide")]
                .iter()
                .find(|(own, _)| *own == mark)
                .map_or("multiply", |it| it.1);
            return Ok(
                json!({ operator: [formula(model, left)?, formula(model, right.get(1..).unwrap_or_default())?] }),
            );
        }
    }
    match (
        text.strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .filter(|_| text.len() < 500),
        text.parse::<serde_json::Number>(),
    ) {
        (Some(inner), _) => formula(model, inner),
        (_, Ok(number)) => Ok(number.to_string().into()),
        _ => path(model, text)
            .map(|(path, _)| path.into())
            .map_err(|_| format!("the formula `{text}` is more than arithmetic on fields")),
    }
}
