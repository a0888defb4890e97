//! Takes the arguments that Aura adds out of a call's own. They leave here, once.

use super::aliases::Aliased;
use super::idempotency;
use aura_catalog::Added;
use aura_engine::access::{Access, Options};
use aura_store::codec;
use aura_types::value::Value;
use aura_types::{Name, Result};

/// Takes the options out of checked `arguments`, which keep only the tool's own inputs.
pub(super) fn take(
    access: &Access<'_>,
    arguments: &mut Value,
    aliased: &Aliased,
) -> Result<Options> {
    let mut options = Options::default();
    for added in access.tool().added() {
        let value = arguments.get(added.name());
        match added {
            Added::Target => options.target = value.id(),
            Added::ExpectedVersion => options.expected_version = value.count(),
            Added::Clear => options.clear = names(value),
            Added::DryRun => options.dry_run = value.is_true(),
            Added::IdempotencyKey => {
                if let Some(key) = value.text() {
                    options.idempotency =
                        Some(idempotency::key_of(access, key, arguments, aliased)?);
                }
            }
            Added::Where
            | Added::Keyword
            | Added::Sort
            | Added::Fields
            | Added::GroupBy
            | Added::Aggregates
            | Added::Having
            | Added::Include => {
                if !value.is_empty() {
                    options
                        .query
                        .push((Name::new_static(added.name()), value.clone()));
                }
            }
            Added::Limit => options.page.limit = value.count(),
            Added::Cursor => {
                options.page.cursor = value.text().map(Name::from);
                options.page.selection = selection(access, arguments)?;
            }
            Added::WithTotal => options.page.with_total = value.is_true(),
            // The caller is in it already.
            Added::Vault | Added::VaultOfKey => {}
        }
    }
    if let Value::Object(members) = arguments {
        members.retain(|(name, _)| access.tool().added_as(name).is_none());
    }
    Ok(options)
}

fn names(list: &Value) -> Vec<Name> {
    list.texts().map(Name::from).collect()
}

fn selection(access: &Access<'_>, arguments: &Value) -> Result<Vec<u8>> {
    let mut selecting = Vec::new();
    for param in access.tool().params() {
        let added = access.tool().added_as(&param.code);
        if !matches!(
            added,
            Some(Added::Cursor | Added::Limit | Added::WithTotal | Added::Fields | Added::Include)
        ) {
            let value = arguments.get(&param.code);
            selecting.push(if value.is_empty() { None } else { Some(value) });
        }
    }
    codec::packed(&(access.caller().id(), &access.tool().code, selecting))
}
