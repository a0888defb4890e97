//! How large a request's body may be, and how much memory it will take once it is parsed.

use aura_core::catalog::portable_name;
use aura_core::limits;
use aura_core::tools::BuiltinTool;
use aura_core::tools::apply::Apply;
use percent_encoding::percent_decode_str;

/// The bytes that parsing spends on each JSON value or field of a form.
const VALUE_WEIGHT: usize = 20;
/// The bytes that parsing spends on each array or object.
const CONTAINER_WEIGHT: usize = 100;

/// The most bytes that a request to `path` may have.
pub fn body_limit(path: &str) -> usize {
    if is_apply(path) {
        limits::APP_BYTES
    } else {
        limits::BODY_BYTES
    }
}

/// Whether `path` is `api/<route>/<tool>` for the tool that applies an app, under either of its names.
fn is_apply(path: &str) -> bool {
    let Some((_, after_api)) = path.rsplit_once("api/") else {
        return false;
    };
    let Some((_, tool)) = after_api.split_once('/') else {
        return false;
    };
    let tool = percent_decode_str(tool).decode_utf8_lossy();
    portable_name(&tool) == portable_name(Apply::CODE)
}

/// Estimates the bytes that a body takes once it is parsed. Its structure counts besides its
/// length, because a megabyte of `[{},{},…]` becomes some fifty.
pub fn weight(body: &[u8]) -> usize {
    let mut weight = body.len();
    let mut in_string = false;
    let mut bytes = body.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => {
                // The escaped byte may be a quote, which must not end the string.
                bytes.next();
            }
            b',' | b'&' if !in_string => weight += VALUE_WEIGHT,
            b'[' | b'{' if !in_string => weight += CONTAINER_WEIGHT,
            _ => {}
        }
    }
    weight
}
