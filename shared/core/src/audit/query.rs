//! Reads the trail, newest first.

use super::filter::Filter;
use super::{Row, history, screen, signed};
use crate::pipeline::{Access, Plan};
use crate::query::Pager;
use crate::value::Value;
use crate::{Id, Result};

pub async fn query(access: &Access<'_>, filters: &Value) -> Result<Plan> {
    let filter = Filter::new(access, filters)?;
    let mut pager = Pager::new(access, filter.range())?;
    // Reads are not indexed by record, so they are found only within a range of time.
    let chain = filters.get("record").id().filter(|_| filters.get("since").is_empty());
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
        let id = Id::ending(&sort).unwrap_or_default();
        let is_wanted = signed::peek(&item.body).is_none_or(|row| filter.admits(id, &row));
        if !is_wanted && chain.is_none() {
            continue;
        }
        let Some(row) = signed::open(&access.aura.keyring(), access.tenant(), &sort, &item.body) else {
            // Nothing in it can be trusted, but the rows beyond it can still be read.
            filter
                .reads_all
                .then(|| pager.keep(&serde_json::json!({ "id": id, "time": id.time(), "status": "tampered" })))
                .transpose()?;
            link = None;
            continue;
        };
        link = chain.and_then(|record| history::call_before(&row, record));
        if is_wanted && filter.concerns(&row) {
            // Asked again of what is left, so that the filter tells nothing of a hidden record.
            Some(screen(access, row).await?)
                .filter(|row| filter.concerns(row))
                .iter()
                .try_for_each(|row| pager.keep(row))?;
        }
    }
}
