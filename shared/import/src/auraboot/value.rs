//! Converts the plugin's templates and names of fields to Aura's values. An error tells what cannot be kept.

use super::field::Field;
use super::model::Model;
use serde_json::{Value as Json, json};

/// A computed decimal is rounded to this many places if its field names none.
const DEFAULT_PLACES: u32 = 6;

/// An expression such as `$record.name`, with the type of its value.
pub struct Typed<'a> {
    pub expression: String,
    kind: &'a str,
}

impl<'a> Typed<'a> {
    pub fn new(expression: impl Into<String>, kind: &'a str) -> Self {
        Self {
            expression: expression.into(),
            kind,
        }
    }

    /// The expression as what `field` is set to. Anything can be written into text.
    pub fn into_field(self, field: &Field) -> Json {
        let is_text = |kind| matches!(kind, "string" | "text" | "enum");
        if is_text(field.kind()) && !is_text(self.kind) {
            json!({ "join": [self.expression] })
        } else {
            self.expression.into()
        }
    }
}

/// A value that means itself, even if it starts with `$`.
pub fn literal(value: &Json) -> Json {
    match value {
        Json::String(text) if text.starts_with('$') => format!("${text}").into(),
        other => other.clone(),
    }
}

/// The name in `${name}`.
pub fn placeholder(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}')
}

/// A name that may or may not be written as `${name}`.
pub fn without_braces(name: &str) -> &str {
    name.trim_start_matches("${").trim_end_matches('}')
}

/// A field's name without the marks that an expression puts before it.
pub fn bare(name: &str) -> &str {
    let name = name.trim().trim_start_matches('#');
    ["record.", "current.", "payload."]
        .iter()
        .find_map(|start| name.strip_prefix(start))
        .unwrap_or(name)
}

/// The path to a field of the command's record.
pub fn path<'m>(model: &'m Model, name: &str) -> Result<Typed<'m>, String> {
    Ok(match bare(name) {
        "recordPid" | "recordId" | "pid" | "id" => Typed::new("$record.id", "reference"),
        own @ ("created_at" | "updated_at") => Typed::new(format!("$record.{own}"), "datetime"),
        "created_by" => Typed::new("$record.created_by", "user"),
        name => {
            let field = model.field(name)?;
            Typed::new(format!("$record.{}", field.code()), field.kind())
        }
    })
}

/// In AuraBoot, the database rounds a computed number to its column.
pub fn rounded(number: Json, field: &Field) -> Json {
    let places = match field.json.get("scale") {
        Some(scale) => scale.clone(),
        None if field.kind() == "integer" => json!(0),
        None => json!(DEFAULT_PLACES),
    };
    json!({ "round": number, "places": places })
}

/// A value that may hold `${field}`.
pub fn template(model: &Model, value: &Json, field: &Field) -> Result<Json, String> {
    let Some(text) = value.as_str() else {
        return Ok(value.clone());
    };
    if let Some(name) = lone_field(text) {
        Ok(path(model, name)?.into_field(field))
    } else if text.contains("${") {
        joined(model, text)
    } else if is_expression(text) {
        Err(format!("`{text}` is an expression that Aura lacks"))
    } else {
        Ok(literal(value))
    }
}

/// The field that a template names, if it has nothing else: `${name}` or `$current.name`.
fn lone_field(text: &str) -> Option<&str> {
    if text.starts_with("$current.") {
        return text.strip_prefix('$');
    }
    placeholder(text).filter(|name| !name.contains('}'))
}

fn is_expression(text: &str) -> bool {
    let rest = text.strip_prefix(['$', '#']);
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '{'))
}

/// A text with fields in it, as the pieces to join.
fn joined(model: &Model, text: &str) -> Result<Json, String> {
    let mut pieces = text.split("${");
    let mut parts = vec![literal(&pieces.next().into())];
    for piece in pieces {
        let Some((name, after)) = piece.split_once('}') else {
            return Err(format!("`{text}` has an open brace"));
        };
        parts.push(path(model, name)?.expression.into());
        parts.push(literal(&after.into()));
    }
    parts.retain(|part| part != "");
    Ok(json!({ "join": parts }))
}
