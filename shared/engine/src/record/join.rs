//! Brings fields of referenced records into the records that refer to them, as far as the caller may see them.

use super::View;
use crate::access::Access;
use aura_catalog::{Column, Join};
use aura_types::value::{Kind, Record, Value};
use aura_types::{Result, Slot, limits};
use std::collections::{BTreeMap, BTreeSet};

/// Takes the leading records out of `pending`, and gives them joined: as many as fit in a piece, and at least one.
pub async fn join_next(
    access: &Access<'_>,
    joins: &[Join],
    pending: &mut Vec<Record>,
) -> Result<Vec<Record>> {
    let mut count = pending.len();
    for group in joins.chunk_by(|a, b| a.reference == b.reference) {
        let Some(first) = group.first() else { continue };
        let view = View::of(access, access.catalog().model(first.model)?)?;
        let most = view.piece_len();
        let mut ids = BTreeSet::new();
        let mut reached = 0;
        for record in pending.iter().take(count) {
            if let Some(id) = record.get(first.reference).id() {
                if ids.len() == most && !ids.contains(&id) {
                    break;
                }
                ids.insert(id);
            }
            reached += 1;
        }
        let targets: BTreeMap<_, _> = view
            .fetch(ids)
            .await?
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
                record.set(
                    join.into,
                    target.map_or(Value::Empty, |target| target.get(join.field).clone()),
                );
            }
            count += 1;
            bytes += record.text_bytes(joins.iter().map(|join| join.into));
            if bytes > limits::PIECE_BYTES {
                break;
            }
        }
        for record in pending.iter_mut().skip(count) {
            for join in joins {
                record.set(join.into, Value::Empty);
            }
        }
    }
    let rest = pending.split_off(count);
    Ok(std::mem::replace(pending, rest))
}

/// Follows each column that is a reference with a `<column>_title`, and gives the joins that fill those in.
pub fn with_titles(access: &Access<'_>, columns: Vec<Column>) -> Result<(Vec<Column>, Vec<Join>)> {
    if !columns
        .iter()
        .any(|column| matches!(column.kind, Kind::Reference(_)))
    {
        return Ok((columns, Vec::new()));
    }
    let last = columns
        .iter()
        .map(|column| column.slot.0)
        .max()
        .unwrap_or(0)
        .max(Slot::FIRST_DECLARED.0);
    let (mut titled, mut joins) = (Vec::new(), Vec::new());
    for column in &columns {
        titled.push(column.clone());
        let Kind::Reference(target) = column.kind else {
            continue;
        };
        let (model, label) = (
            access.catalog().model(target)?,
            format!("{}_title", column.label),
        );
        let title = model
            .title
            .and_then(|slot| model.field_at(slot))
            .filter(|title| access.caller().holds_all(&title.needs));
        if let Some(title) = title.filter(|_| columns.iter().all(|other| other.label != label)) {
            let into = Slot(last.saturating_add(1 + joins.len() as u16));
            joins.push(Join {
                reference: column.slot,
                model: target,
                field: title.slot,
                into,
            });
            titled.push(Column {
                label: label.into(),
                slot: into,
                kind: title.kind().clone(),
                needs: Vec::new(),
            });
        }
    }
    Ok((titled, joins))
}
