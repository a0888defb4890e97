//! Reads the trail, newest first.

use super::{Row, history, screen, signed};
use crate::catalog::{Slot, own};
use crate::pipeline::{Access, Plan};
use crate::query::Pager;
use crate::store::{Range, layout};
use crate::value::condition::{Condition, Op};
use crate::value::{Json, Kind, Value};
use crate::{Id, Result};
use jiff::SignedDuration;

pub async fn query(access: &Access<'_>, filters: &Value) -> Result<Plan> {
    let (caller, code, user) =
        (access.caller, filters.get("command_code").text(), filters.get("user").text().map(str::to_lowercase));
    let user = user.map(|user| if user == "me" { caller.id().to_string() } else { user });
    let (since, record) = (filters.get("since").time(), filters.get("record").id());
    let until =
        access.call.arguments.get("until").and_then(|given| Kind::Datetime.parse_operand(given, access.zone()).ok());
    let until = until.map(|until| Condition::new(Slot::CREATED_AT, &Kind::Datetime, Op::Lte, vec![until]));
    if user.as_ref().is_some_and(|user| *user != caller.account.email && *user != caller.id().to_string()) {
        caller.require("Reading other people's calls", [&own::AUDIT_READ])?;
    }
    let reads_all = caller.holds(&own::AUDIT_READ);
    let concerns = |row: &Row| {
        let target = row.arguments.get("id").and_then(Json::as_str);
        let mut named = row.changes.iter().map(|change| change.id.as_str()).chain(target);
        record.is_none_or(|id| row.returned_ids.contains(&id) || named.any(|text| text.parse() == Ok(id)))
    };
    let matches = |row: &Row| {
        (reads_all || row.user_id == caller.id())
            && code.is_none_or(|code| row.command_code == code || row.tool_code() == code)
            && user.as_ref().is_none_or(|user| row.user_email == *user || user.parse() == Ok(row.user_id))
            && filters.get("token").text().is_none_or(|name| row.token.as_deref() == Some(name))
            && (filters.get("success").is_empty() || filters.get("success").is_true() == row.success)
            && since.is_none_or(|since| row.time >= since)
            && until.as_ref().is_none_or(|until| until.holds(&Value::Time(row.time), access.zone()))
            && concerns(row)
    };

    let first_key = |time| Id::first_at(time).bytes().to_vec();
    let latest = until.as_ref().and_then(|until| until.in_times(access.zone())?.operands.first()?.time());
    let end = latest.and_then(|latest| latest.checked_add(SignedDuration::from_millis(1)).ok()).map(first_key);
    let range = Range { start: since.map(first_key).unwrap_or_default(), end, ..layout::audit(access.tenant()).all() };
    let mut pager = Pager::new(access, filters, range.reversed())?;
    // Reads are not indexed by record, so they are found only within a range of time.
    let chain = record.filter(|_| since.is_none());
    let mut link = match chain {
        Some(record) if pager.resumed_after().is_none() => history::last_call(access, record).await?,
        Some(record) => {
            let shown = pager.resumed_after().and_then(Id::ending).unwrap_or_default();
            Row::load(access.aura, access.reader, access.tenant(), shown)
                .await?
                .and_then(|row| history::call_before(&row, record))
        }
        None => None,
    };
    loop {
        let next = match (chain, link) {
            (None, _) => pager.next_entry().await?,
            (Some(_), Some(call)) if pager.step_to(call.bytes().to_vec()) => {
                access.reader.item(Row::key(access.tenant(), call)).await?.map(|item| (call.bytes().to_vec(), item))
            }
            (Some(_), _) => None,
        };
        let Some((sort, item)) = next else { return pager.finish() };
        let Some(row) = signed::open(&access.aura.keyring(), access.tenant(), &sort, &item.body) else {
            // Nothing in it can be trusted, so it matches any filter, and the rows beyond it can still be read.
            let id = Id::ending(&sort).unwrap_or_default();
            reads_all
                .then(|| pager.keep(&serde_json::json!({ "id": id, "time": id.time(), "status": "tampered" })))
                .transpose()?;
            link = None;
            continue;
        };
        link = chain.and_then(|record| history::call_before(&row, record));
        if matches(&row) {
            // Asked again of what is left, so that the filter tells nothing of a hidden record.
            Some(screen(access, row).await?).filter(concerns).iter().try_for_each(|row| pager.keep(row))?;
        }
    }
}
