//! Shows each reference with the title of the record that it names, and each person with their email.

use super::{Joiner, ScreenedRecord, View};
use crate::call::Output;
use aura_catalog::{Column, Join, Joined};
use aura_types::value::Kind;
use aura_types::{Error, Id, Result, Slot};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::BTreeMap;

/// Whose choice an answer's columns are.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    /// All of a model's fields. Every record has `created_by`, whose title would cost each of them a read.
    All,
    Named,
}

/// Follows each column that has a title with a `<column>_title`, and adds the joins that fill those in.
pub fn add_titles(
    view: &View<'_>,
    chosen: Columns,
    columns: &mut Vec<Column>,
    joins: &mut Vec<Join>,
) -> Result<()> {
    let wants_title = |column: &Column| {
        matches!(column.kind, Kind::Reference(_) | Kind::User)
            && (chosen == Columns::Named || column.slot != Slot::CREATED_BY)
    };
    if !columns.iter().any(wants_title) {
        return Ok(());
    }
    let in_use = columns.iter().map(|column| column.slot);
    let joined = joins.iter().map(|join| join.into);
    let mut last_slot = in_use.chain(joined).fold(view.model.next_slot, Slot::max);
    let mut titled = Vec::new();
    for column in columns.iter() {
        titled.push(column.clone());
        if !wants_title(column) {
            continue;
        }
        let Some((value, kind)) = title_of(view, &column.kind)? else {
            continue;
        };
        let label = format!("{}_title", column.label);
        if columns.iter().any(|other| other.label == label) {
            continue;
        }
        last_slot = Slot(last_slot.0.saturating_add(1));
        joins.push(Join {
            reference: column.slot,
            value,
            into: last_slot,
        });
        titled.push(Column {
            label: label.into(),
            slot: last_slot,
            kind,
            needs: Vec::new(),
        });
    }
    *columns = titled;
    Ok(())
}

/// The title of a reference or a user, with its own kind. `None` if there is none that the caller may see.
fn title_of(view: &View<'_>, kind: &Kind) -> Result<Option<(Joined, Kind)>> {
    let Kind::Reference(target) = *kind else {
        return Ok(Some((Joined::Email, Kind::Email)));
    };
    let model = view.access.catalog().model(target)?;
    match model.title.and_then(|slot| model.field_at(slot)) {
        Some(title) if view.access.caller().holds_all(&title.needs) => Ok(Some((
            Joined::Field(target, title.slot),
            title.kind().clone(),
        ))),
        _ => Ok(None),
    }
}

impl<'a> View<'a> {
    /// Puts a record into an answer, with the titles of those that it refers to.
    pub async fn show(&self, record: ScreenedRecord, output: Output) -> Result<Output> {
        let (columns, mut joiner) = self.titled()?;
        let joined = joiner.next(&mut vec![record]).await?;
        output.with(
            "record",
            &joined.first().map(|record| record.shown(&columns)),
        )
    }

    /// The same for many records, as the JSON of each by its id.
    pub(crate) async fn show_all(
        &self,
        mut records: Vec<ScreenedRecord>,
    ) -> Result<BTreeMap<Id, Box<RawValue>>> {
        let (columns, mut joiner) = self.titled()?;
        let mut shown = BTreeMap::new();
        while !records.is_empty() {
            for record in joiner.next(&mut records).await? {
                let json = to_raw_value(&record.shown(&columns)).map_err(Error::internal)?;
                shown.insert(record.id(), json);
            }
        }
        Ok(shown)
    }

    fn titled(&self) -> Result<(Vec<Column>, Joiner<'a>)> {
        let mut columns = self.columns();
        let mut joins = Vec::new();
        add_titles(self, Columns::All, &mut columns, &mut joins)?;
        Ok((columns, Joiner::new(self, &joins)?))
    }
}
