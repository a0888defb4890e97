//! What each row of an answer shows.

use crate::record::{Columns, Joiner, View, add_titles};
use aura_catalog::{Column, Join, Query};
use aura_store::records::Projection;
use aura_types::{Result, Slot};

pub struct Shape {
    /// Those of the query's columns that the caller may see, each reference with its title.
    pub columns: Vec<Column>,
    /// They fill the columns that are no fields of the row itself.
    joins: Vec<Join>,
    /// The record's own fields that the columns and the joins read.
    stored: Vec<Slot>,
}

impl Shape {
    pub fn of(view: &View<'_>, query: &Query) -> Result<Self> {
        let mut columns = query.columns.clone().unwrap_or_else(|| view.columns());
        columns.retain(|column| view.access.caller().holds_all(&column.needs));
        let mut stored: Vec<_> = columns.iter().map(|column| column.slot).collect();
        let mut joins = Vec::new();
        // A group's row has the values of its paths already.
        if query.grouping.is_none() {
            joins = Join::needed_for(&query.selection.joins, &stored);
        }
        stored.extend(joins.iter().map(|join| join.reference));
        let chosen = match query.columns {
            Some(_) => Columns::Named,
            None => Columns::All,
        };
        add_titles(view, chosen, &mut columns, &mut joins)?;
        Ok(Self {
            columns,
            joins,
            stored,
        })
    }

    /// It reads no text that a row leaves out, since a page takes the size of its records for that of its rows.
    pub fn projection(&self, view: &View<'_>) -> Projection {
        view.projection_of_admitted(self.stored.iter().copied())
    }

    /// Has `slot` read too, though it is no column.
    pub fn also_read(&mut self, slot: Slot) {
        self.stored.push(slot);
    }

    pub fn joiner<'a>(&self, view: &View<'a>) -> Result<Joiner<'a>> {
        Joiner::new(view, &self.joins)
    }
}
