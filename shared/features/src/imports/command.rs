//! The commands that a file can be imported through.

use aura_catalog::{Action, Catalog, Field, Tool};
use aura_types::{Error, Result};

pub fn creates(tool: &Tool) -> bool {
    matches!(&tool.action, Action::Write(command) if command.verb.may_create())
}

/// The codes of the fields that it fills from sequences.
pub fn numbered_fields<'c>(catalog: &'c Catalog, tool: &Tool) -> Result<Vec<&'c str>> {
    let mut codes = Vec::new();
    if let Action::Write(command) = &tool.action {
        for (model, slot) in command.numbered_fields() {
            codes.extend(catalog.model(model)?.field_at(slot).map(Field::code));
        }
    }
    Ok(codes)
}

pub fn named<'c>(catalog: &'c Catalog, action_id: &str) -> Result<&'c Tool> {
    match catalog.tool(action_id) {
        Some(tool) if creates(tool) => Ok(tool),
        _ => Err(Error::invalid(
            "`action_id` must be a command that creates or upserts a record.",
        )),
    }
}
