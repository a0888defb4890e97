//! Makes the codes of a document's service, commands and groups of commands.

use super::document::{Document, Operation};
use crate::text::{short_hash, slug};
use aura_core::catalog::portable_name;
use aura_core::json::{at, text};
use std::collections::HashMap;

const TITLE_LENGTH: usize = 200;
const SERVICE_LENGTH: usize = 30;
const GROUP_LENGTH: usize = 40;
const OPERATION_LENGTH: usize = 78;
/// This leaves room for an underscore and a short hash.
const HASHED_OPERATION_LENGTH: usize = 85;

/// The given name, or else the first word of the title that says something.
pub fn of_service(document: &Document, given: Option<&str>) -> String {
    let title = slug(text(at(&document.0, "info"), "title"), TITLE_LENGTH);
    let word = title.split('_').find(|word| {
        word.starts_with(char::is_alphabetic) && !matches!(*word, "the" | "swagger" | "open")
    });
    let name = slug(given.or(word).unwrap_or("api"), SERVICE_LENGTH);
    if name.starts_with(char::is_alphabetic) && name != "aura" {
        name
    } else {
        format!("api_{name}")
    }
}

/// An operation's first tag, or else the first segment of its path.
pub fn of_group(operation: &Operation<'_>) -> String {
    for name in operation.tags().chain(operation.path.split('/')) {
        let code = slug(name, GROUP_LENGTH);
        if !code.is_empty() {
            return code;
        }
    }
    "root".into()
}

/// Each operation's `operationId`. Those that lack or share one are told apart by method and path, whatever their order.
pub fn of_operations(operations: &[Operation<'_>]) -> Vec<String> {
    let mut codes: Vec<_> = operations
        .iter()
        .map(|operation| slug(text(operation.json, "operationId"), OPERATION_LENGTH))
        .collect();
    let routes: Vec<_> = operations.iter().map(route).collect();
    let spelled = routes.iter().map(|route| slug(route, OPERATION_LENGTH));
    tell_apart(&mut codes, spelled, OPERATION_LENGTH);
    let hashed = routes.iter().map(|route| short_hash(route));
    tell_apart(&mut codes, hashed, HASHED_OPERATION_LENGTH);
    codes
}

fn route(operation: &Operation<'_>) -> String {
    let path = operation.path.replace('{', " by ");
    format!("{} {path}", operation.method)
}

/// Adds its suffix to each code that is empty, or that a client could not tell from another.
fn tell_apart(codes: &mut [String], suffixes: impl Iterator<Item = String>, most: usize) {
    let mut uses = HashMap::new();
    for code in codes.iter() {
        *uses.entry(portable_name(code)).or_insert(0) += 1;
    }
    for (code, suffix) in codes.iter_mut().zip(suffixes) {
        let is_shared = uses.get(&portable_name(code)).is_some_and(|uses| *uses > 1);
        if code.is_empty() || is_shared {
            *code = slug(&format!("{code} {suffix}"), most);
        }
    }
}
