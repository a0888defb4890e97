//! Permissions and roles.

use super::plugin::{Plugin, each, label};
use crate::app::{Conversion, Entry};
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
    let asked = |entry: &'_ Entry| {
        list(at(&entry.json, "execution_config"), "permissions")
            .iter()
            .chain(entry.json.get("read_permission"))
            .cloned()
            .collect::<Vec<_>>()
    };
    let used: BTreeSet<_> = entries
        .iter()
        .flat_map(asked)
        .filter_map(|code| code.as_str().map(str::to_owned))
        .collect();
    let mut roles = Vec::new();
    for role in &plugin.roles {
        let code = text(role, "code");
        let narrows = |(key, value): &(&String, &Json)| {
            ["datascope", "polic"]
                .iter()
                .any(|word| key.to_lowercase().contains(word))
                && !is_blank(value)
                && !value
                    .as_str()
                    .is_some_and(|it| it.eq_ignore_ascii_case("all"))
        };
        if let Some((key, _)) = members(role).find(narrows) {
            report.skip(
                "role",
                code,
                format!("`{key}` narrows what it sees; give the models a `visible` rule first"),
            );
            continue;
        }
        let mut held = BTreeSet::new();
        for code in each(role, "permissions").iter().filter_map(Json::as_str) {
            let exact = permission(plugin, code);
            let covered = used.iter().filter(|used| {
                code.strip_suffix('*')
                    .map_or(**used == exact, |start| used.starts_with(start))
            });
            held.extend(covered);
        }
        if held.is_empty() {
            report.skip(
                "role",
                code,
                "no model or command asks for any of its permissions",
            );
            continue;
        }
        if !held
            .iter()
            .any(|code| code.starts_with("model.") && code.ends_with(".read"))
        {
            report.note(format!(
                "The role {code} holds no `model.<code>.read`, so it reads no record. Add those that it needs."
            ));
        }
        // The built-in `admin` holds every permission, which this one may not.
        let own = if code == "admin" {
            format!("{}_admin", plugin.namespace)
        } else {
            code.to_owned()
        };
        let json = json!({ "code": own, "description": label(role, &["description", "name"]), "permissions": held });
        roles.push(Entry {
            source: if own == code {
                String::new()
            } else {
                code.into()
            },
            ..Entry::new("roles", "role", json)
        });
    }
    roles
}
