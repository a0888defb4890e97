//! Works out a `has` from whichever side is small.
//!
//! It asks after the parents at hand, and now and then tries to find all parents at once, with as much work as the
//! asking has cost so far. So it costs at most a few times the better of the two.

use super::sink::Subqueries;
use crate::query::selection::{Has, IdSet};
use crate::record::ScreenedRecord;
use aura_catalog::Parent;
use aura_types::value::Value;
use aura_types::{Error, Id, Result};
use std::sync::Arc;

/// More parents than this are not kept. Their set takes about 9 MB.
const MOST_PARENTS: usize = 450_000;

/// Puts into each record whether `has` holds for it.
pub async fn fill(
    has: &Has<'_>,
    records: &mut [ScreenedRecord],
    subqueries: &dyn Subqueries,
) -> Result<()> {
    let asked: IdSet = records
        .iter()
        .filter_map(|record| parent_of(has, record))
        .collect();
    let view = &has.selection.view;
    let probing = asked.len() * view.access.reader().range_work(&view.partition());
    let allowance = has.known.lock().probed + probing;
    let found = match all_parents(has, allowance, subqueries).await? {
        Some(all) => all,
        None => Arc::new(probe(has, asked, subqueries).await?),
    };
    for record in records {
        let holds = parent_of(has, record).is_some_and(|parent| found.contains(&parent));
        record.fill(has.into, Value::Bool(holds));
    }
    Ok(())
}

/// All the parents that it holds for, if they are known or can be found within `allowance`.
pub async fn all_parents(
    has: &Has<'_>,
    allowance: usize,
    subqueries: &dyn Subqueries,
) -> Result<Option<Arc<IdSet>>> {
    {
        let mut known = has.known.lock();
        // A try starts from nothing, so it is worth making only with much more than the last one had.
        if known.all.is_some() || allowance <= known.tried.saturating_mul(2) {
            return Ok(known.all.clone());
        }
        known.tried = allowance;
    }
    let found = subqueries
        .ids(&has.selection, has.by, MOST_PARENTS, allowance)
        .await?;
    let mut known = has.known.lock();
    match found {
        Some(parents) if parents.len() < MOST_PARENTS => known.all = Some(Arc::new(parents)),
        Some(_) => known.tried = usize::MAX,
        None => {}
    }
    Ok(known.all.clone())
}

/// Those of `parents` that it holds for.
async fn probe(has: &Has<'_>, parents: IdSet, subqueries: &dyn Subqueries) -> Result<IdSet> {
    if parents.is_empty() {
        return Ok(parents);
    }
    let reader = has.selection.view.access.reader();
    let work_before = reader.work();
    let most = parents.len();
    let referrers = has.selection.under(has.by, parents);
    let found = subqueries.ids(&referrers, has.by, most, usize::MAX).await?;
    has.known.lock().probed += reader.work() - work_before;
    found.ok_or_else(|| Error::internal("a query with no bound on its work gave up"))
}

fn parent_of(has: &Has<'_>, record: &ScreenedRecord) -> Option<Id> {
    match has.parent {
        Parent::Field(slot) => record.get(slot).id(),
        Parent::Given(id) => id,
    }
}
