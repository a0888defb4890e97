//! The calls that changed one record. A record names its last call, and each change names the call before it, so
//! this needs no index and no scan.

use aura_engine::access::Access;
use aura_engine::record::marker::Marker;
use aura_engine::trail::Row;
use aura_store::layout;
use aura_store::records;
use aura_types::{CallId, Id, Result};

pub async fn last_call(access: &Access<'_>, record: Id) -> Result<Option<CallId>> {
    let places = access
        .catalog()
        .models
        .iter()
        .map(|model| layout::record(access.tenant(), model.id, record));
    let mut found = access
        .reader()
        .get(
            places
                .chain([layout::guard(access.tenant(), record)])
                .collect(),
        )
        .await?;
    let guard = found
        .pop()
        .flatten()
        .map(|guard| Marker::of(&guard))
        .transpose()?;
    match found.into_iter().flatten().next() {
        Some(stored) => Ok(Some(records::decode(&stored.body)?.last_call)),
        None => Ok(guard.and_then(|guard| guard.deleted_by)),
    }
}

/// The call that changed `record` before `row` did.
pub fn call_before(row: &Row, record: Id) -> Option<CallId> {
    row.changes
        .iter()
        .find(|change| change.id.parse() == Ok(record))?
        .origin
        .as_ref()?
        .previous
}
