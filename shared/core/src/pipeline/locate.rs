//! Step 3: which vault the call is in. There, the caller holds only what their role in that vault gives.

use super::{Attempt, options};
use crate::account::{Caller, vaults};
use crate::audit::Row;
use crate::catalog::{Added, Builtin, Model, Slot, Tool};
use crate::navigation::Uri;
use crate::record::{self, Record};
use crate::store::codec::Stored;
use crate::value::Json;
use crate::{Error, Id, Result};

/// `None` for a call outside all vaults.
pub(super) async fn locate(attempt: Attempt<'_>, tool: &Tool, arguments: &Json) -> Result<Option<Caller>> {
    let caller = attempt.caller;
    let text = |name: &str| arguments.get(name).and_then(Json::as_str).filter(|text| !text.is_empty());
    // What is no id is simply not found.
    let id = |text: &str| text.parse::<Id>().unwrap_or_default();
    let enter = |vault| caller.within(vault).ok_or_else(vaults::not_found).map(Some);
    if let Some(param) = tool.vault_param() {
        return match options::unchecked(arguments, Added::Vault) {
            Some(vault) => enter(id(vault)),
            None if param.required => {
                Err(Error::invalid("`vault_id` is required, as a string. `get_current_context` lists your vaults."))
            }
            None => Ok(None),
        };
    }
    match (tool.builtin(), tool.model().map(|model| caller.catalog.model(model)).transpose()?) {
        (Some(Builtin::FetchResource), _) => match text("uri").and_then(|uri| Uri::parse(&caller.catalog, uri).ok()) {
            Some(Uri::Vault(vault)) => enter(vault),
            Some(Uri::Record(model, id)) => of_record(attempt, model, Some(id)).await,
            None => Ok(None),
        },
        (Some(Builtin::Undo), _) => {
            let row =
                Row::load(attempt.aura, attempt.reader, &caller.tenant, text("call_id").map(id).unwrap_or_default())
                    .await?;
            Ok(row.and_then(|row| caller.within(row.vault_id?)))
        }
        (_, Some(model)) => of_record(attempt, model, options::unchecked(arguments, Added::Target).map(id)).await,
        _ => Ok(None),
    }
}

async fn of_record(attempt: Attempt<'_>, model: &Model, id: Option<Id>) -> Result<Option<Caller>> {
    if !model.in_vault() {
        return Ok(None);
    }
    let id = id.ok_or_else(|| Error::invalid("`id` is required, as a string"))?;
    let item = attempt.reader.item_to_keep(Record::key(&attempt.caller.tenant, model.id, id)).await?;
    let vault =
        item.map(|item| Record::decode(&item.body)).transpose()?.and_then(|record| record.get(Slot::VAULT).id());
    vault.and_then(|vault| attempt.caller.within(vault)).ok_or_else(|| record::not_found(model, "id")).map(Some)
}
