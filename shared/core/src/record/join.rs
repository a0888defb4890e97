//! Brings fields of referenced records into the records that refer to them, as far as the caller may see them.

use super::{Record, View};
use crate::Result;
use crate::catalog::{Column, Join, Slot};
use crate::pipeline::Access;
use crate::value::{Kind, Value};
use std::collections::{BTreeMap, BTreeSet};

pub async fn join(access: &Access<'_>, joins: &[Join], records: &mut [Record]) -> Result<()> {
    for joins in joins.chunk_by(|a, b| a.reference == b.reference) {
        let Some(first) = joins.first() else { continue };
        let ids: BTreeSet<_> = records.iter().filter_map(|record| record.get(first.reference).id()).collect();
        let targets = View::of(access, access.catalog().model(first.model)?)?.fetch(ids).await?;
        let targets: BTreeMap<_, _> = targets.into_iter().map(|target| (target.id(), target)).collect();
        for record in records.iter_mut() {
            let target = record.get(first.reference).id().and_then(|id| targets.get(&id));
            joins.iter().for_each(|join| {
                record.set(join.into, target.map_or(Value::Empty, |target| target.get(join.field).clone()))
            });
        }
    }
    Ok(())
}

/// Follows each column that is a reference with a `<column>_title`, and fills that in.
pub async fn with_titles(access: &Access<'_>, columns: Vec<Column>, records: &mut [Record]) -> Result<Vec<Column>> {
    if !columns.iter().any(|column| matches!(column.kind, Kind::Reference(_))) {
        return Ok(columns);
    }
    let last = columns.iter().map(|column| column.slot.0).max().unwrap_or(0).max(Slot::FIRST_DECLARED.0);
    let (mut titled, mut joins) = (Vec::new(), Vec::new());
    for column in &columns {
        titled.push(column.clone());
        let Kind::Reference(target) = column.kind else { continue };
        let (model, label) = (access.catalog().model(target)?, format!("{}_title", column.label));
        let title =
            model.title.and_then(|slot| model.field_at(slot)).filter(|title| access.caller.holds_all(&title.needs));
        if let Some(title) = title.filter(|_| columns.iter().all(|other| other.label != label)) {
            let into = Slot(last.saturating_add(1 + joins.len() as u16));
            joins.push(Join { reference: column.slot, model: target, field: title.slot, into });
            titled.push(Column { label: label.into(), slot: into, kind: title.kind().clone(), needs: Vec::new() });
        }
    }
    join(access, &joins, records).await.map(|()| titled)
}
