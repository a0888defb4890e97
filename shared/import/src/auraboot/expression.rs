//! Converts conditions and formulas that are written as text, in a part of Spring's expression language.
//!
//! Each function splits at the operator that binds least tightly. An error tells what cannot be kept.

use super::condition::{condition, op};
use super::model::Model;
use super::split::{self, Split, bracketed};
use super::value::{literal, path, without_braces};
use aura_core::json::{at, text};
use serde_json::{Value as Json, json};

/// A text of this many bytes is not taken apart, which bounds the recursion.
const LONG_TEXT: usize = 1000;
const OR: [&str; 3] = ["||", " or ", " OR "];
const AND: [&str; 3] = ["&&", " and ", " AND "];
const COMPARISONS: [&str; 8] = ["==", "!=", "<>", ">=", "<=", ">", "<", "="];

/// A condition as an object, or as text such as `status == 'won' && amount > 0`. All that it gives must hold.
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
        Json::String(text) if matches!(text.trim(), "" | "true") => Ok(Vec::new()),
        Json::String(text) => all_of(model, text),
        other => Err(format!("the condition {other} is not understood")),
    }
}

fn all_of(model: &Model, text: &str) -> Result<Vec<Json>, String> {
    check_length(text)?;
    let alternatives = split::pieces(text, &OR);
    if alternatives.len() > 1 {
        let mut any = Vec::new();
        for alternative in alternatives {
            any.push(match all_of(model, alternative)?.as_slice() {
                [only] => only.clone(),
                all => json!({ "all": all }),
            });
        }
        return Ok(vec![json!({ "any": any })]);
    }
    let mut all = Vec::new();
    for part in split::pieces(text, &AND) {
        if part != "true" {
            all.extend(term(model, part)?);
        }
    }
    Ok(all)
}

fn term(model: &Model, text: &str) -> Result<Vec<Json>, String> {
    if let Some(inner) = bracketed(text) {
        return all_of(model, inner);
    }
    if let Some(split) = split::first(text, &COMPARISONS) {
        return Ok(vec![comparison(model, split)?]);
    }
    if let Some(negated) = text.strip_prefix('!').or(text.strip_prefix("not ")) {
        return Ok(vec![json!({ "not": term(model, negated.trim())? })]);
    }
    let flag = condition(model, without_braces(text), "==", &true.into());
    let flag = flag.map_err(|_| format!("the condition `{text}` is not a comparison"))?;
    Ok(vec![flag])
}

fn comparison(model: &Model, Split { left, mark, right }: Split<'_>) -> Result<Json, String> {
    let subject = match formula(model, left)? {
        Json::String(path) if path.starts_with("$record.") => path.replace("$record.", "").into(),
        computed @ Json::Object(_) => computed,
        _ => {
            return Err(format!(
                "a comparison starts with `{}`, which is no field",
                left.trim()
            ));
        }
    };
    let value = formula(model, right)?;
    let op = op(mark, &value)?;
    Ok(if value.is_null() {
        json!({ "field": subject, "op": op })
    } else {
        json!({ "field": subject, "op": op, "value": value })
    })
}

/// Fields and literals, with arithmetic, `a ? b : c`, `a ?: b`, and `abs`, `max` and `min`.
pub fn formula(model: &Model, text: &str) -> Result<Json, String> {
    let text = text.trim();
    check_length(text)?;
    if let Some(split) = split::first(text, &["?:", "?"]) {
        return choice(model, split);
    }
    for marks in [["+", "-"], ["*", "/"]] {
        if let Some(split) = split::splits(text, &marks).into_iter().rfind(is_binary) {
            return arithmetic(model, split);
        }
    }
    if let Some(inner) = bracketed(text) {
        return formula(model, inner);
    }
    if let Some(quoted) = text
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''))
    {
        return Ok(literal(&quoted.replace("''", "'").into()));
    }
    if let Ok(json @ (Json::Null | Json::Bool(_) | Json::Number(_) | Json::String(_))) =
        text.parse()
    {
        return Ok(literal(&json));
    }
    if let Some(value) = function(model, text)? {
        return Ok(value);
    }
    match path(model, without_braces(text)) {
        Ok(field) => Ok(field.expression.into()),
        Err(_) => Err(format!(
            "`{text}` is no field, and no formula that Aura has"
        )),
    }
}

/// A mark at the start, or after another operator, is a number's sign.
fn is_binary(split: &Split<'_>) -> bool {
    let left = split.left.trim_end();
    !left.is_empty() && !left.ends_with(['+', '-', '*', '/'])
}

fn arithmetic(model: &Model, Split { left, mark, right }: Split<'_>) -> Result<Json, String> {
    let name = match mark {
        "+" => "add",
        "-" => "subtract",
        "/" => "divide",
        _ => "multiply",
    };
    Ok(json!({ name: [formula(model, left)?, formula(model, right)?] }))
}

fn choice(model: &Model, Split { left, mark, right }: Split<'_>) -> Result<Json, String> {
    if mark == "?:" {
        return Ok(json!({ "coalesce": [formula(model, left)?, formula(model, right)?] }));
    }
    // The first branch may be a choice too, whose own colon comes first.
    let mut open = 0;
    for branches in split::splits(right, &["?:", "?", ":"]) {
        match branches.mark {
            "?" => open += 1,
            ":" if open > 0 => open -= 1,
            ":" => {
                return Ok(json!({
                    "if": all_of(model, left)?,
                    "then": formula(model, branches.left)?,
                    "else": formula(model, branches.right)?,
                }));
            }
            _ => {}
        }
    }
    Err(format!("the choice `{left}?{right}` has no `:`"))
}

/// `None` if the text is no call of a function that a choice can stand for.
fn function(model: &Model, text: &str) -> Result<Option<Json>, String> {
    let call = text
        .strip_prefix("T(Math).")
        .or(text.strip_prefix("T(java.lang.Math)."));
    let Some((name, list)) = call.and_then(|call| call.strip_suffix(')')?.split_once('(')) else {
        return Ok(None);
    };
    // A choice repeats its values, so one function within another would grow without bound.
    if list.contains("T(") {
        return Ok(None);
    }
    let mut arguments = Vec::new();
    for argument in split::pieces(list, &[","]) {
        arguments.push(formula(model, argument)?);
    }
    let pick = |value: &Json, op: &str, other: &Json, otherwise: &Json| json!({ "if": [{ "field": value, "op": op, "value": other }], "then": value, "else": otherwise });
    let op = if name == "max" { "gte" } else { "lte" };
    Ok(match (name, arguments.as_slice()) {
        ("abs", [value]) => Some(pick(
            value,
            "gte",
            &json!(0),
            &json!({ "subtract": [0, value] }),
        )),
        // A condition starts with what is worked out, and not with a number.
        ("max" | "min", [other @ Json::Number(_), value] | [value, other]) => {
            Some(pick(value, op, other, other))
        }
        _ => None,
    })
}

fn check_length(text: &str) -> Result<(), String> {
    if text.len() < LONG_TEXT {
        Ok(())
    } else {
        Err(format!("an expression has more than {LONG_TEXT} bytes"))
    }
}
