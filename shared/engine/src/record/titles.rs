//! Shows each reference with the title of the record that it names.

use super::{Joiner, ScreenedRecord, View};
use crate::call::Output;
use aura_catalog::{Column, Join};
use aura_types::value::Kind;
use aura_types::{Result, Slot};

/// Follows each column that is a reference with a `<column>_title`, and adds the joins that fill those in.
pub fn add_titles(view: &View<'_>, columns: &mut Vec<Column>, joins: &mut Vec<Join>) -> Result<()> {
    let is_reference = |column: &Column| matches!(column.kind, Kind::Reference(_));
    if !columns.iter().any(is_reference) {
        return Ok(());
    }
    let access = view.access;
    let in_use = columns.iter().map(|column| column.slot);
    let joined = joins.iter().map(|join| join.into);
    let mut last_slot = in_use.chain(joined).fold(view.model.next_slot, Slot::max);
    let mut titled = Vec::new();
    for column in columns.iter() {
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
    *columns = titled;
    Ok(())
}

impl View<'_> {
    /// Puts a record into an answer, with the titles of those that it refers to.
    pub async fn show(&self, record: ScreenedRecord, output: Output) -> Result<Output> {
        let mut columns = self.columns();
        let mut joins = Vec::new();
        add_titles(self, &mut columns, &mut joins)?;
        let joined = Joiner::new(self, &joins)?.next(&mut vec![record]).await?;
        output.with(
            "record",
            &joined.first().map(|record| record.shown(&columns)),
        )
    }
}
