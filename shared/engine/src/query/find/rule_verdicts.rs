//! Tests records against a compound row rule.
//!
//! Their own fields, and what the call knows already, decide most. For the rest it follows all paths and asks each `has`
//! side by side.

use super::race::Nested;
use super::{has, index, rule};
use crate::access::{Access, CompoundRules};
use crate::plan::Planned;
use crate::query::selection::{Has, IdSet, Selection};
use crate::record::{Joiner, ScreenedRecord};
use async_trait::async_trait;
use aura_catalog::{CompoundRule, Parent};
use aura_types::value::Record;
use aura_types::value::filter::Filter;
use aura_types::{Id, Result, Slot};
use futures_util::future::{try_join, try_join_all};
use std::collections::BTreeMap;

/// How many sets of records are tested side by side, if a rule takes values from each record.
const SETS_AT_ONCE: usize = 64;

pub struct RulesAsQueries;

/// A record that is tested, with its position among the others.
type Tested<'r> = (usize, &'r Record);

#[async_trait]
impl CompoundRules for RulesAsQueries {
    async fn test(
        &self,
        access: &Access<'_>,
        planned: &Planned,
        rule: &CompoundRule,
        records: &[&Record],
    ) -> Result<Vec<bool>> {
        let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (position, record) in records.iter().enumerate() {
            let set = alike.entry(rule::operands(rule, record)?).or_default();
            set.push((position, *record));
        }
        let sets = Vec::from_iter(alike.into_values());
        let mut verdicts = vec![false; records.len()];
        for sets in sets.chunks(SETS_AT_ONCE) {
            let mut tests = Vec::new();
            for set in sets {
                tests.push(meeting(access, planned, rule, set));
            }
            for position in try_join_all(tests).await?.into_iter().flatten() {
                if let Some(verdict) = verdicts.get_mut(position) {
                    *verdict = true;
                }
            }
        }
        Ok(verdicts)
    }

    /// It reads the claims of unique values by which each `has` will look for its records.
    async fn read_ahead(&self, access: &Access<'_>, rule: &CompoundRule, id: Id) -> Result<()> {
        let Some(selection) = rule::for_all(access, Planned::NOTHING, rule)? else {
            return Ok(());
        };
        let mut reads = Vec::new();
        for has in &selection.has {
            let mut referrers = has.selection.clone();
            if has.parent == Parent::Field(Slot::ID) {
                referrers.parents = Some((has.by, IdSet::from_iter([id])));
            }
            if has.known.lock().all.is_none()
                && let Some(claims) = index::claims_of(&referrers)
            {
                reads.push(selection.view.cached(claims));
            }
        }
        try_join_all(reads).await?;
        Ok(())
    }
}

/// The positions of those of `set` that meet the rule. It takes the same values from all of them.
async fn meeting(
    access: &Access<'_>,
    planned: &Planned,
    rule: &CompoundRule,
    set: &[Tested<'_>],
) -> Result<Vec<usize>> {
    let mut meeting = Vec::new();
    let Some((_, first)) = set.first() else {
        return Ok(meeting);
    };
    let selection = rule::for_record(access, planned, rule, first)?;
    let mut open = Vec::new();
    let mut copies = Vec::new();
    for (position, record) in set {
        match all_known(&selection, &selection.filter, record) {
            Some(true) => meeting.push(*position),
            Some(false) => {}
            None => {
                open.push(*position);
                copies.push(copy_for(rule, record));
            }
        }
    }
    if open.is_empty() {
        return Ok(meeting);
    }
    let filled = Box::pin(fill(&selection, copies)).await?;
    for (position, record) in open.into_iter().zip(filled) {
        if Filter::all_hold(&selection.filter, &record, access.zone()) {
            meeting.push(position);
        }
    }
    Ok(meeting)
}

/// The rule's spare slots are its own, so it fills them in a copy.
fn copy_for(rule: &CompoundRule, record: &Record) -> ScreenedRecord {
    let mut copy = Record::default();
    for slot in &rule.reads {
        copy.set(*slot, record.get(*slot).clone());
    }
    ScreenedRecord::new(copy)
}

/// Whether the filter holds for `record`. `None` if it takes a read to tell.
fn known(selection: &Selection<'_>, filter: &Filter, record: &Record) -> Option<bool> {
    let view = &selection.view;
    let is_own = |slot: Slot| slot < view.model.next_slot;
    match filter {
        Filter::Field(condition) if !is_own(condition.slot) => None,
        Filter::Fields(both) if !is_own(both.slot) || !is_own(both.other) => None,
        Filter::Field(_) | Filter::Fields(_) => Some(filter.holds(record, view.access.zone())),
        Filter::Has(slot) => {
            let has = selection.has.iter().find(|has| has.into == *slot)?;
            if is_at_end_of_path(selection, has) {
                return None;
            }
            match has.parent_of(record) {
                Some(parent) => has.known.lock().holds_for(parent),
                None => Some(false),
            }
        }
        Filter::All(parts) => all_known(selection, parts, record),
        Filter::Not(parts) => Some(!all_known(selection, parts, record)?),
        Filter::Any(parts) => decided_by(true, selection, parts, record),
    }
}

fn all_known(selection: &Selection<'_>, filters: &[Filter], record: &Record) -> Option<bool> {
    decided_by(false, selection, filters, record)
}

/// It is `verdict` if one of `filters` is known to be so, and the opposite if all of them are known not to be.
fn decided_by(
    verdict: bool,
    selection: &Selection<'_>,
    filters: &[Filter],
    record: &Record,
) -> Option<bool> {
    let mut otherwise = Some(!verdict);
    for filter in filters {
        match known(selection, filter, record) {
            Some(holds) if holds == verdict => return Some(verdict),
            Some(_) => {}
            None => otherwise = None,
        }
    }
    otherwise
}

fn is_at_end_of_path(selection: &Selection<'_>, has: &Has<'_>) -> bool {
    matches!(has.parent, Parent::Field(slot) if slot >= selection.view.model.next_slot)
}

/// Gives `records` in their order, with the values of the selection's paths and `has`.
async fn fill(
    selection: &Selection<'_>,
    records: Vec<ScreenedRecord>,
) -> Result<Vec<ScreenedRecord>> {
    let (after_paths, direct): (Vec<_>, Vec<_>) = selection
        .has
        .iter()
        .partition(|has| is_at_end_of_path(selection, has));
    let mut asking = Vec::new();
    for has in &direct {
        let parents = records.iter().filter_map(|record| has.parent_of(record));
        asking.push(has::holding(has, parents.collect(), &Nested));
    }
    let (mut records, found) = try_join(join(selection, records), try_join_all(asking)).await?;
    for (has, found) in direct.into_iter().zip(found) {
        has::mark(has, &mut records, &found);
    }
    for has in after_paths {
        has::fill(has, &mut records, &Nested).await?;
    }
    Ok(records)
}

async fn join(
    selection: &Selection<'_>,
    mut pending: Vec<ScreenedRecord>,
) -> Result<Vec<ScreenedRecord>> {
    let mut joiner = Joiner::new(&selection.view, &selection.joins)?;
    let mut joined = Vec::with_capacity(pending.len());
    while !pending.is_empty() {
        joined.extend(joiner.next(&mut pending).await?);
    }
    Ok(joined)
}
