//! The arguments of a call, from a built-in tool's type or from the fields of a form.

use aura_core::catalog::Added;
use aura_core::json::members;
use aura_core::tools::BuiltinTool;
use serde_json::{Map, Value as Json, json};
use std::marker::PhantomData;

/// The arguments of a call of the built-in tool `T`.
pub struct Arguments<T> {
    members: Map<String, Json>,
    tool: PhantomData<fn() -> T>,
}

impl<T: BuiltinTool> From<T> for Arguments<T> {
    fn from(tool: T) -> Self {
        let mut given = Map::new();
        for (name, value) in members(&json!(tool)) {
            given.insert(name.clone(), value.clone());
        }
        Self::new(given)
    }
}

impl<T> Arguments<T> {
    fn new(members: Map<String, Json>) -> Self {
        Self {
            members,
            tool: PhantomData,
        }
    }

    /// One argument, as the browser sent it. The console does not parse such text, so that the
    /// pipeline refuses and audits a bad value as it does at every door.
    pub fn unparsed(name: &str, text: &str) -> Self {
        Self::new(Map::from_iter([(name.to_owned(), text.into())]))
    }

    /// Adds an argument as the browser sent it, unless it is empty.
    pub fn and_unparsed(mut self, name: &str, text: &str) -> Self {
        if !text.is_empty() {
            self.members.insert(name.to_owned(), text.into());
        }
        self
    }

    /// The fields of a form, which are also left for the pipeline to parse.
    pub fn from_form<'a>(fields: impl IntoIterator<Item = &'a (String, String)>) -> Self {
        Self::new(form_arguments(fields))
    }

    /// Sets one of the arguments that Aura adds to many tools, such as the cursor of a page.
    pub fn with(mut self, added: Added, value: impl Into<Json>) -> Self {
        self.members.insert(added.name().to_owned(), value.into());
        self
    }

    /// Leaves out the members that are null, so that the audit row shows only what was asked for.
    pub fn into_members(mut self) -> Map<String, Json> {
        self.members.retain(|_, value| !value.is_null());
        self.members
    }
}

/// The arguments that a form's fields stand for.
///
/// Values stay text, which the pipeline reads as the type that it expects. Empty values are left
/// out. Fields whose names end in `[]` make a list.
pub fn form_arguments<'a>(
    fields: impl IntoIterator<Item = &'a (String, String)>,
) -> Map<String, Json> {
    let mut arguments = Map::new();
    for (name, value) in fields {
        let value = value.replace("\r\n", "\n");
        if let Some(name) = name.strip_suffix("[]") {
            // An empty value still starts the list, so that a form can send a list of nothing.
            let list = arguments.entry(name).or_insert(Json::Array(Vec::new()));
            if let Json::Array(items) = list
                && !value.is_empty()
            {
                items.push(value.into());
            }
        } else if !value.is_empty() {
            arguments.insert(name.clone(), value.into());
        }
    }
    arguments
}
