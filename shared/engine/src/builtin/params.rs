//! Derives a built-in tool's parameters from its type, so that they are checked and listed like a declared tool's.

use aura_types::value::{Json, Kind, Param, Rule, Value};
use aura_types::{Error, Result, json};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

/// The description of `T`, and a parameter for each of its members.
pub fn of<T: JsonSchema>() -> Result<(String, Vec<Param>)> {
    let mut settings = SchemaSettings::default();
    settings.inline_subschemas = true;
    let schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    Ok((description(&schema), members(&schema)?))
}

fn members(object: &Json) -> Result<Vec<Param>> {
    let required = json::list(object, "required");
    let mut params = Vec::new();
    for (name, schema) in json::members(json::at(object, "properties")) {
        params.push(Param {
            required: required.iter().any(|required| required == name),
            sensitive: schema.get("writeOnly") == Some(&Json::Bool(true)),
            ..Param::optional(name, rule(schema)?, &description(schema))
        });
    }
    Ok(params)
}

/// A doc comment is broken into lines only to fit the source.
fn description(schema: &Json) -> String {
    json::text(schema, "description").replace('\n', " ")
}

fn rule(schema: &Json) -> Result<Rule> {
    let number = |keyword| schema.get(keyword).and_then(Json::as_u64);
    let length = |keyword| number(keyword).map(|length| length as usize);
    Ok(Rule {
        min: number("minimum").map(Value::from),
        max: number("maximum").map(Value::from),
        min_length: length("minLength"),
        max_length: length("maxLength").or(length("maxItems")),
        ..kind(schema)?.into()
    })
}

fn kind(schema: &Json) -> Result<Kind> {
    let json_type = match schema.get("type") {
        // That of an `Option` ends with "null".
        Some(Json::Array(types)) => types.first().and_then(Json::as_str),
        Some(single) => single.as_str(),
        None => return Ok(Kind::Json),
    };
    Ok(
        match (json_type, schema.get("format").and_then(Json::as_str)) {
            (Some("boolean"), _) => Kind::Boolean,
            (Some("integer"), _) => Kind::Integer,
            (Some("string"), None) => Kind::String,
            (Some("string"), Some("text")) => Kind::Text,
            (Some("string"), Some("email")) => Kind::Email,
            (Some("string"), Some("uuid")) => Kind::Id,
            (Some("string"), Some("date-time")) => Kind::Datetime,
            (Some("array"), _) => Kind::List(Box::new(rule(json::at(schema, "items"))?)),
            (Some("object"), _) => Kind::Object(members(schema)?),
            _ => {
                return Err(Error::internal(format!(
                    "no parameter has the schema {schema}"
                )));
            }
        },
    )
}
