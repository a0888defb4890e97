//! One call of a command, with the arguments that it was admitted with.

use super::Access;
use aura_catalog::{Catalog, Command, Tool};
use aura_types::value::Value;
use aura_types::{Error, Id, Name, Result};
use std::sync::Arc;

#[derive(Clone)]
pub struct Invocation<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) command: &'a Command,
    pub(crate) arguments: Arc<Value>,
    pub(crate) clear: Vec<Name>,
    pub(crate) expected_version: Option<u64>,
    pub target: Option<Id>,
    /// If a query chose the target: the version that it found. The call starts again if that is no longer stored.
    pub matched_version: Option<u64>,
    /// In a batch: what an error calls it.
    pub label: Option<Name>,
    /// In a batch: the id that later calls have in place of its record's.
    pub stand_in: Option<Id>,
}

impl<'a> Invocation<'a> {
    /// `catalog` is that of `admitted`, which the invocation may outlive.
    pub fn new(catalog: &'a Catalog, admitted: &Access<'_>, arguments: Value) -> Result<Self> {
        let tool = catalog.tool(&admitted.tool().name);
        let Some((tool, command)) = tool.and_then(|tool| Some((tool, tool.command()?))) else {
            return Err(Error::internal("a tool that is no command was run as one"));
        };
        let options = admitted.options();
        Ok(Self {
            tool,
            command,
            arguments: Arc::new(arguments),
            clear: options.clear.clone(),
            expected_version: options.expected_version,
            target: options.target,
            matched_version: None,
            label: None,
            stand_in: None,
        })
    }
}
