//! What a JSON value costs the validator to handle.

use aura_types::limits;
use aura_types::value::Json;

/// What a JSON value weighs, besides its text.
pub const VALUE_BYTES: usize = 16;

/// About how many bytes it takes to copy or compare.
pub fn weight(json: &Json) -> usize {
    let content = match json {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(weight).sum(),
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| name.len() + weight(member))
            .sum(),
        Json::Number(digits) => digits.as_str().len(),
        Json::Null | Json::Bool(_) => 0,
    };
    VALUE_BYTES + content
}

/// The validator computes exactly, and would spell out `1e999999` to do so.
pub fn check_numbers(json: &Json) -> Result<(), String> {
    match json {
        Json::Array(items) => {
            for item in items {
                check_numbers(item)?;
            }
        }
        Json::Object(members) => {
            for member in members.values() {
                check_numbers(member)?;
            }
        }
        Json::Number(number) => check_number(number.as_str())?,
        _ => {}
    }
    Ok(())
}

fn check_number(number: &str) -> Result<(), String> {
    let most = limits::SCHEMA_DIGITS;
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let is_moderate = exponent
        .parse::<isize>()
        .is_ok_and(|exponent| exponent.unsigned_abs() <= most);
    if is_moderate && digits.len() <= most {
        return Ok(());
    }
    Err(format!(
        "a number has at most {most} digits, and an exponent of at most {most}"
    ))
}
