//! The arguments that Aura adds to a tool's own. They leave the arguments here, once, so that no later step looks one up
//! by name and finds an input of the app that has the same name.

use super::Access;
use super::idempotency::Request;
use crate::catalog::Added;
use crate::store::codec;
use crate::value::{Json, Param, Value};
use crate::{Id, Name, Result};

/// Each is empty if the call does not give it, or if the tool does not take it.
#[derive(Debug, Default)]
pub(crate) struct Options {
    /// The record that the call is aimed at.
    pub target: Option<Id>,
    pub expected_version: Option<u64>,
    /// The fields to empty.
    pub clear: Vec<Name>,
    pub dry_run: bool,
    pub idempotency: Option<Request>,
    pub list: ListOptions,
    pub page: PageOptions,
}

#[derive(Debug, Default)]
pub(crate) struct ListOptions {
    /// The items of `where`.
    pub conditions: Vec<Value>,
    pub keyword: Value,
    pub sort: Vec<Name>,
    pub fields: Vec<Name>,
}

#[derive(Debug, Default)]
pub(crate) struct PageOptions {
    pub limit: Option<u64>,
    pub cursor: Option<Name>,
    pub with_total: bool,
    /// The caller, the tool and the arguments that choose the rows. A cursor opens only for the same.
    pub selection: Vec<u8>,
}

impl Options {
    /// Takes the options out of checked `arguments`, which keep only the tool's own inputs.
    pub(super) fn take(access: &Access<'_>, arguments: &mut Value) -> Result<Self> {
        let mut options = Self::default();
        for added in access.tool.added() {
            let value = arguments.get(added.name());
            match added {
                Added::Target => options.target = value.id(),
                Added::ExpectedVersion => options.expected_version = value.count(),
                Added::Clear => options.clear = names(value),
                Added::DryRun => options.dry_run = value.is_true(),
                Added::IdempotencyKey => {
                    if let Some(key) = value.text() {
                        options.idempotency = Some(Request::new(access, key, arguments)?);
                    }
                }
                Added::Where => options.list.conditions = value.items().to_vec(),
                Added::Keyword => options.list.keyword = value.clone(),
                Added::Sort => options.list.sort = names(value),
                Added::Fields => options.list.fields = names(value),
                Added::Limit => options.page.limit = value.count(),
                Added::Cursor => {
                    options.page.cursor = value.text().map(Name::from);
                    options.page.selection = selection(access, arguments)?;
                }
                Added::WithTotal => options.page.with_total = value.is_true(),
                // The caller is in it already.
                Added::Vault => {}
            }
        }
        if let Value::Object(members) = arguments {
            members.retain(|(name, _)| access.tool.added_as(name).is_none());
        }
        Ok(options)
    }

    /// Whether the call gives `input` or clears it.
    pub fn uses(&self, input: &Param, arguments: &Value) -> bool {
        !arguments.get(&input.code).is_empty() || self.clear.contains(&input.code)
    }
}

/// The text of an option in a call whose arguments have not been checked yet.
pub(super) fn unchecked(given: &Json, added: Added) -> Option<&str> {
    given.get(added.name())?.as_str().filter(|text| !text.is_empty())
}

fn names(list: &Value) -> Vec<Name> {
    list.texts().map(Name::from).collect()
}

fn selection(access: &Access<'_>, arguments: &Value) -> Result<Vec<u8>> {
    let mut selecting = Vec::new();
    for param in access.tool.params() {
        let added = access.tool.added_as(&param.code);
        if !matches!(added, Some(Added::Cursor | Added::Limit | Added::WithTotal | Added::Fields)) {
            let value = arguments.get(&param.code);
            selecting.push(if value.is_empty() { None } else { Some(value) });
        }
    }
    codec::packed(&(access.caller.id(), &access.tool.code, selecting))
}
