//! The commands that a file can be imported through.

use aura_catalog::{Action, Catalog, Tool, Verb};
use aura_types::{Error, Result};

pub fn creates(tool: &Tool) -> bool {
    matches!(&tool.action, Action::Write(command) if command.verb == Verb::Create)
}

pub fn named<'c>(catalog: &'c Catalog, action_id: &str) -> Result<&'c Tool> {
    match catalog.tool(action_id) {
        Some(tool) if creates(tool) => Ok(tool),
        _ => Err(Error::invalid(
            "`action_id` must be a command that creates a record.",
        )),
    }
}
