//! Compiles roles.

use super::{Compiler, Entry};
use crate::catalog::{ADMIN, Permission, Role, own};

impl<'a> Compiler<'a> {
    pub(super) fn role(&self, entry: Entry<'a>) -> Option<Role> {
        let Entry { definition, code, mut table } = entry;
        self.problems.require(code, definition.code != ADMIN.code, "`admin` is built in, and holds every permission");
        table.text("description");
        if table.choice("scope", &[("tenant", false), ("vault", true)]) == Some(true) {
            table.refuse("scope", "vaults");
        }
        table.refuse("given_to_creator", "vaults");
        let nodes = table.require("permissions").map(|node| node.items());
        table.finish();

        let (own, mut permissions) = (own::ALL, Vec::new());
        let known = || self.used_permissions.iter().chain(&own);
        for (node, text) in nodes?.iter().filter_map(|node| Some((node, self.problems.text(node)?))) {
            match Permission::pattern(text) {
                // A slip of the pen would otherwise grant nothing, silently.
                Some(permission) if is_misspelt(&permission, known()) => {
                    self.problems.unknown(node, "permission", text, known().map(Permission::as_str));
                }
                Some(permission) => permissions.push(permission),
                None => {
                    let help = "write it as <module>.<resource>.<action>, or end it in .*";
                    self.problems.advise(node, format!("`{text}` is not a permission"), help);
                }
            }
        }
        let since = self.previous.role(&definition.code).map_or(self.previous.version + 1, |role| role.since);
        Some(Role { code: definition.code, permissions, since })
    }
}

/// Whether nothing asks for `permission`, and it claims to be Aura's own or is a letter or two from a known one.
fn is_misspelt<'p>(permission: &Permission, known: impl Iterator<Item = &'p Permission> + Clone) -> bool {
    let close = |other: &Permission| strsim::damerau_levenshtein(permission.as_str(), other.as_str()) <= 2;
    known.clone().all(|other| !permission.covers(other))
        && (permission.as_str().starts_with("aura.") || known.clone().any(close))
}
