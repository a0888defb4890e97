//! Compiles roles.

use crate::compiler::Compiler;
use crate::definition::Entry;
use aura_catalog::{ADMIN, Model, Role};
use aura_types::{Permission, own};

impl<'a> Compiler<'a> {
    pub(super) fn roles(&self, entries: Vec<Entry<'a>>) -> Vec<Role> {
        let roles: Vec<_> = entries
            .into_iter()
            .filter_map(|entry| self.role(entry))
            .collect();
        let in_vault = self
            .model_nodes
            .iter()
            .find(|(id, _)| Model::among(&self.models, *id).is_some_and(Model::in_vault));
        if let Some((_, at)) =
            in_vault.filter(|_| roles.iter().filter(|role| role.given_to_creator).count() != 1)
        {
            self.problems.add(
                at,
                "an app with vaults needs exactly one role that is `given_to_creator`",
            );
        }
        roles
    }

    fn role(&self, entry: Entry<'a>) -> Option<Role> {
        let Entry {
            definition,
            code,
            mut table,
        } = entry;
        self.problems.require(
            code,
            definition.code != ADMIN.code,
            "`admin` is built in, and holds every permission",
        );
        table.text("description");
        let (is_in_vault, given_to_creator) = (table.is_in_vault(), table.flag("given_to_creator"));
        let nodes = table.require("permissions").map(|node| node.items());
        table.finish();

        let (own, mut permissions) = (own::ALL, Vec::new());
        let known = || self.used_permissions.iter().chain(&own);
        for (node, text) in nodes?
            .iter()
            .filter_map(|node| Some((node, self.problems.text(node)?)))
        {
            match Permission::pattern(text) {
                // A slip of the pen would otherwise grant nothing, silently.
                Some(permission) if self.is_new_apply && is_misspelt(&permission, known()) => {
                    self.problems.unknown(
                        node,
                        "permission",
                        text,
                        known().map(Permission::as_str),
                    );
                }
                Some(permission) => permissions.push(permission.in_vault(is_in_vault)),
                None => {
                    let help = "write it as <module>.<resource>.<action>, or end it in .*";
                    self.problems
                        .advise(node, format!("`{text}` is not a permission"), help);
                }
            }
        }
        let since = self.previous.role_since(&definition.code, is_in_vault);
        let role = Role {
            code: definition.code,
            permissions,
            since,
            is_in_vault,
            given_to_creator,
        };
        let can_found = is_in_vault && role.holds(&own::VAULT_MANAGE);
        self.problems.require(
            code,
            can_found || !given_to_creator,
            "`given_to_creator` needs `scope: vault` and aura.vault.manage",
        );
        Some(role)
    }
}

/// Whether nothing asks for `permission`, and it claims to be Aura's own or is a letter or two from a known one.
fn is_misspelt<'p>(
    permission: &Permission,
    known: impl Iterator<Item = &'p Permission> + Clone,
) -> bool {
    let close =
        |other: &Permission| strsim::damerau_levenshtein(permission.as_str(), other.as_str()) <= 2;
    known.clone().all(|other| !permission.covers(other))
        && (permission.as_str().starts_with("aura.") || known.clone().any(close))
}
