//! Works out a `has` from whichever side is small.
//!
//! It asks after the parents at hand, and now and then tries to find all parents at once, with as much work as the
//! asking has cost so far. So it costs at most a few times the better of the two.

use super::sink::Subqueries;
use crate::query::selection::{Has, IdSet};
use crate::record::ScreenedRecord;
use aura_types::value::Value;
use aura_types::{Error, Result};
use std::sync::Arc;

/// More parents than this are not kept. Their set takes about 9 MB.
const MOST_PARENTS: usize = 450_000;
/// The answers for single parents that are kept.
const MOST_ANSWERS: usize = 10_000;

/// Puts into each record whether `has` holds for it.
pub async fn fill(
    has: &Has<'_>,
    records: &mut [ScreenedRecord],
    subqueries: &dyn Subqueries,
) -> Result<()> {
    let asked = records.iter().filter_map(|record| has.parent_of(record));
    let found = holding(has, asked.collect(), subqueries).await?;
    mark(has, records, &found);
    Ok(())
}

/// The same, once `found` has those of their parents that it holds for.
pub fn mark(has: &Has<'_>, records: &mut [ScreenedRecord], found: &IdSet) {
    for record in records {
        let parent = has.parent_of(record);
        let holds = parent.is_some_and(|parent| found.contains(&parent));
        record.fill(has.into, Value::Bool(holds));
    }
}

/// Those of `asked` that it holds for, and perhaps other parents that it holds for.
pub async fn holding(
    has: &Has<'_>,
    asked: IdSet,
    subqueries: &dyn Subqueries,
) -> Result<Arc<IdSet>> {
    let mut found = IdSet::default();
    let mut unknown = IdSet::default();
    let probed = {
        let known = has.known.lock();
        if let Some(all) = &known.all {
            return Ok(all.clone());
        }
        for parent in asked {
            match known.holds_for(parent) {
                Some(true) => _ = found.insert(parent),
                Some(false) => {}
                None => _ = unknown.insert(parent),
            }
        }
        known.probed
    };
    if unknown.is_empty() {
        return Ok(Arc::new(found));
    }
    // A call on one record asks after one parent, and then no more.
    let is_first_parent = probed == 0 && unknown.len() == 1;
    let view = &has.selection.view;
    let probing = unknown.len() * view.access.reader().range_work(&view.partition());
    if !is_first_parent && let Some(all) = all_parents(has, probed + probing, subqueries).await? {
        return Ok(all);
    }
    found.extend(probe(has, unknown, subqueries).await?);
    Ok(Arc::new(found))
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
    let reader = has.selection.view.access.reader();
    let work_before = reader.work();
    let referrers = has.selection.under(has.by, parents.clone());
    let found = subqueries
        .ids(&referrers, has.by, parents.len(), usize::MAX)
        .await?
        .ok_or_else(|| Error::internal("a query with no bound on its work gave up"))?;
    let mut known = has.known.lock();
    known.probed += reader.work() - work_before;
    if known.single.len() < MOST_ANSWERS {
        let answers = parents.iter().map(|id| (*id, found.contains(id)));
        known.single.extend(answers);
    }
    Ok(found)
}
