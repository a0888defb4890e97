//! Converts a plugin's permissions and roles.

use super::plugin::{Plugin, label, texts};
use crate::app::{Conversion, Entry, Kind};
use aura_core::json::{at, is_blank, list, members, text};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;

/// `code` in three parts. None becomes one of Aura's own.
pub fn permission(plugin: &Plugin, code: &str) -> String {
    let parts: Vec<_> = code
        .split(['.', ':'])
        .map(|part| part.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
        .collect();
    match parts.as_slice() {
        [module, resource @ .., action] if !resource.is_empty() && module != "aura" => {
            format!("{module}.{}.{action}", resource.join("_"))
        }
        [resource @ .., action] if !resource.is_empty() => {
            format!("{}.{}.{action}", plugin.namespace, resource.join("_"))
        }
        _ => format!("{}.{}.use", plugin.namespace, parts.concat()),
    }
}

pub fn roles(plugin: &Plugin, entries: &[Entry], report: &mut Conversion) -> Vec<Entry> {
    let used = used_permissions(entries);
    let mut roles = Vec::new();
    for source in &plugin.roles {
        match role(plugin, source, &used, report) {
            Ok(entry) => roles.push(entry),
            Err(reason) => report.skip("role", text(source, "code"), reason),
        }
    }
    roles
}

/// The permissions that the models and the commands ask for.
fn used_permissions(entries: &[Entry]) -> BTreeSet<&str> {
    let mut used = BTreeSet::new();
    for entry in entries {
        let of_command = list(at(&entry.json, "execution_config"), "permissions");
        used.extend(of_command.iter().filter_map(Json::as_str));
        if let Some(of_model) = at(&entry.json, "read_permission").as_str() {
            used.insert(of_model);
        }
    }
    used
}

fn role(
    plugin: &Plugin,
    source: &Json,
    used: &BTreeSet<&str>,
    report: &mut Conversion,
) -> Result<Entry, String> {
    let code = text(source, "code");
    if let Some((key, _)) = members(source).find(|(key, value)| narrows_rows(key, value)) {
        return Err(format!(
            "`{key}` narrows what it sees; give the models a `visible` rule first"
        ));
    }
    let held = held_permissions(plugin, source, used);
    if held.is_empty() {
        return Err("no model or command asks for any of its permissions".into());
    }
    let reads_records = held
        .iter()
        .any(|code| code.starts_with("model.") && code.ends_with(".read"));
    if !reads_records {
        report.note(format!(
            "The role {code} holds no `model.<code>.read`, so it reads no record. \
             Add those that it needs."
        ));
    }
    // The built-in `admin` holds every permission, which this one may not.
    let own_code = match code {
        "admin" => format!("{}_admin", plugin.namespace),
        other => other.to_owned(),
    };
    let json = json!({
        "code": own_code,
        "description": label(source, &["description", "name"]),
        "permissions": held,
    });
    let mut entry = Entry::new("roles", Kind::Role, json);
    if own_code != code {
        entry.source = code.into();
    }
    Ok(entry)
}

/// Whether this member of a role is a data scope or a policy that hides some records.
fn narrows_rows(key: &str, value: &Json) -> bool {
    let key = key.to_lowercase();
    let is_scope = key.contains("datascope") || key.contains("polic");
    let allows_all = value
        .as_str()
        .is_some_and(|scope| scope.eq_ignore_ascii_case("all"));
    is_scope && !is_blank(value) && !allows_all
}

/// Those of the `used` permissions that the role names, in full or by a wildcard.
fn held_permissions<'u>(
    plugin: &Plugin,
    role: &Json,
    used: &BTreeSet<&'u str>,
) -> BTreeSet<&'u str> {
    let mut held = BTreeSet::new();
    for code in texts(role, "permissions") {
        if let Some(prefix) = code.strip_suffix('*') {
            held.extend(used.iter().filter(|used| used.starts_with(prefix)));
        } else if let Some(exact) = used.get(permission(plugin, code).as_str()) {
            held.insert(*exact);
        }
    }
    held
}
