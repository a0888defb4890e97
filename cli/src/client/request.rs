//! The arguments of a call to a built-in tool, as they are sent.

use anyhow::Result;
use aura_core::catalog::Added;
use aura_core::tools::BuiltinTool;
use serde_json::{Map, Value as Json};
use std::marker::PhantomData;

/// A call to `T`, with the arguments that the pipeline adds to the tool's own.
pub struct Request<T> {
    arguments: Map<String, Json>,
    tool: PhantomData<fn() -> T>,
}

impl<T: BuiltinTool> Request<T> {
    pub fn of(tool: &T) -> Result<Self> {
        let mut arguments: Map<String, Json> = serde_json::from_value(serde_json::to_value(tool)?)?;
        arguments.retain(|_, value| !value.is_null());
        Ok(Self {
            arguments,
            tool: PhantomData,
        })
    }

    /// For a tool that needs only an id, where the person gave a text that is none.
    ///
    /// It is sent all the same, so that the server words the refusal and records it in the trail.
    pub fn with_malformed_id(member: &str, given: &str) -> Self {
        Self {
            arguments: Map::from_iter([(member.to_owned(), given.into())]),
            tool: PhantomData,
        }
    }

    /// A null leaves the argument out.
    pub fn with(mut self, added: Added, value: impl Into<Json>) -> Self {
        let value = value.into();
        if !value.is_null() {
            self.arguments.insert(added.name().to_owned(), value);
        }
        self
    }

    pub fn into_json(self) -> Json {
        Json::Object(self.arguments)
    }
}
