//! Brings fields of referenced records into the records that refer to them, as far as the caller may see them.

use super::{ScreenedRecord, View};
use crate::access::Access;
use aura_catalog::{Column, Join};
use aura_types::value::Kind;
use aura_types::{Id, Result, Slot, limits};
use std::collections::{BTreeMap, BTreeSet};

/// Takes the leading records out of `pending`, and gives them joined: as many as fit in a piece, and at least one.
pub async fn join_next(
    access: &Access<'_>,
    joins: &[Join],
    pending: &mut Vec<ScreenedRecord>,
) -> Result<Vec<ScreenedRecord>> {
    // How many of the leading records have had every join so far.
    let mut count = pending.len();
    for group in joins.chunk_by(|a, b| a.reference == b.reference) {
        let Some(first) = group.first() else { continue };
        let view = View::of(access, access.catalog().model(first.model)?)?;
        let (ids, reached) = first_targets(
            pending.iter().take(count),
            first.reference,
            view.piece_len(),
        );
        let fetched = view.fetch(ids).await?;
        let targets: BTreeMap<_, _> = fetched
            .into_iter()
            .map(|target| (target.id(), target))
            .collect();

        let mut bytes = 0;
        count = 0;
        for record in pending.iter_mut().take(reached) {
            let target = record
                .get(first.reference)
                .id()
                .and_then(|id| targets.get(&id));
            for join in group {
                record.join(join.into, target, join.field);
            }
            count += 1;
            bytes += record.text_bytes(joins.iter().map(|join| join.into));
            if bytes > limits::PIECE_BYTES {
                break;
            }
        }
        // The rest wait for a later piece, and hold no joined text until then.
        for record in pending.iter_mut().skip(count) {
            for join in joins {
                record.join(join.into, None, join.field);
            }
        }
    }
    let rest = pending.split_off(count);
    Ok(std::mem::replace(pending, rest))
}

/// The first `most` ids that `records` refer to, and how many of the leading records need no other.
fn first_targets<'r>(
    records: impl Iterator<Item = &'r ScreenedRecord>,
    reference: Slot,
    most: usize,
) -> (BTreeSet<Id>, usize) {
    let mut ids = BTreeSet::new();
    let mut reached = 0;
    for record in records {
        if let Some(id) = record.get(reference).id() {
            if ids.len() == most && !ids.contains(&id) {
                break;
            }
            ids.insert(id);
        }
        reached += 1;
    }
    (ids, reached)
}

/// Follows each column that is a reference with a `<column>_title`, and gives the joins that fill those in.
pub fn with_titles(access: &Access<'_>, columns: Vec<Column>) -> Result<(Vec<Column>, Vec<Join>)> {
    if !columns
        .iter()
        .any(|column| matches!(column.kind, Kind::Reference(_)))
    {
        return Ok((columns, Vec::new()));
    }
    let mut last_slot = columns
        .iter()
        .map(|column| column.slot)
        .fold(Slot::FIRST_DECLARED, Slot::max);
    let mut titled = Vec::new();
    let mut joins = Vec::new();
    for column in &columns {
        titled.push(column.clone());
        let Kind::Reference(target) = column.kind else {
            continue;
        };
        let model = access.catalog().model(target)?;
        let Some(title) = model.title.and_then(|slot| model.field_at(slot)) else {
            continue;
        };
        let label = format!("{}_title", column.label);
        if !access.caller().holds_all(&title.needs)
            || columns.iter().any(|other| other.label == label)
        {
            continue;
        }
        last_slot = Slot(last_slot.0.saturating_add(1));
        joins.push(Join {
            reference: column.slot,
            model: target,
            field: title.slot,
            into: last_slot,
        });
        titled.push(Column {
            label: label.into(),
            slot: last_slot,
            kind: title.kind().clone(),
            needs: Vec::new(),
        });
    }
    Ok((titled, joins))
}
