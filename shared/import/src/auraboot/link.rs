//! Finds the references that commands imply, as a plugin often declares such a field as plain text.

use super::effect::actions;
use super::plugin::{Plugin, each, first, validation_rules};
use aura_core::json::text;
use serde_json::Value as Json;

/// The `field` of `model` names a record of `target`.
pub struct Link<'a> {
    pub model: &'a str,
    pub field: &'a str,
    pub target: &'a str,
    /// A delete of the target deletes the record too.
    pub cascades: bool,
}

impl<'a> Link<'a> {
    fn new(model: &'a str, field: &'a str, target: &'a str) -> Self {
        Self {
            model,
            field,
            target,
            cascades: false,
        }
    }

    fn of_child(rule: &'a Json, parent: &'a str) -> Self {
        Self::new(text(rule, "childModel"), text(rule, "parentField"), parent)
    }
}

pub fn links(plugin: &Plugin) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    for command in &plugin.commands {
        let own = text(command, "modelCode");
        let mut parents = vec![(own, command)];
        while let Some((parent, holder)) = parents.pop() {
            for child in each(holder, "cascadeDelete") {
                links.push(Link {
                    cascades: true,
                    ..Link::of_child(child, parent)
                });
                parents.push((text(child, "childModel"), child));
            }
        }
        for rule in validation_rules(command) {
            links.push(Link::of_child(rule, own));
        }
        for action in actions(command) {
            let json = action.json;
            let target = first(json, &["targetModel", "modelCode"]);
            let id_field = first(json, &["targetIdField", "recordIdField"]);
            links.push(Link::new(own, id_field, target));
            links.push(Link::new(
                text(json, "childModel"),
                text(json, "parentFk"),
                target,
            ));
        }
    }
    links.retain(|link| !link.target.is_empty());
    links
}
