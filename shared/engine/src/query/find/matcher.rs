//! Tests stored records against a selection. It reads only the values that the test and the sink need.

use super::has;
use super::sieve::Sieve;
use super::sink::{Piece, Sink, Subqueries};
use crate::query::selection::Selection;
use crate::record::{Joiner, ScreenedRecord};
use aura_catalog::{Join, Parent};
use aura_store::records::Projection;
use aura_types::value::Record;
use aura_types::value::filter::Filter;
use aura_types::{Result, Slot};

pub struct Matcher<'s> {
    selection: &'s Selection<'s>,
    subqueries: &'s dyn Subqueries,
    projection: Projection,
    joiner: Joiner<'s>,
    /// The conditions are tested from the cheapest on, so that other records are read only for those that pass.
    sieve: Sieve<'s>,
    own: Vec<&'s Filter>,
    on_paths: Vec<&'s Filter>,
    with_has: Vec<&'s Filter>,
}

impl<'s> Matcher<'s> {
    pub fn new(
        selection: &'s Selection<'s>,
        sink: &dyn Sink,
        subqueries: &'s dyn Subqueries,
    ) -> Result<Self> {
        let mut slots = [sink.slots(), tested_slots(selection)].concat();
        let joins = Join::needed_for(&selection.joins, &slots);
        for join in &joins {
            slots.extend([join.reference, join.into]);
        }
        let mut matcher = Self {
            selection,
            subqueries,
            projection: selection.view.projection(slots),
            joiner: Joiner::new(&selection.view, &joins)?,
            sieve: Sieve::new(selection),
            own: Vec::new(),
            on_paths: Vec::new(),
            with_has: Vec::new(),
        };
        for filter in &selection.filter {
            let read = filter.slots();
            if selection.has.iter().any(|has| read.contains(&has.into)) {
                matcher.with_has.push(filter);
            } else if joins.iter().any(|join| read.contains(&join.into)) {
                matcher.on_paths.push(filter);
            } else if !Sieve::takes(selection, filter) {
                matcher.own.push(filter);
            }
        }
        Ok(matcher)
    }

    /// Hands the matches among some stored records to `sink`.
    pub async fn examine(&mut self, bodies: &[&[u8]], sink: &mut dyn Sink) -> Result<()> {
        let selection = self.selection;
        let bodies = self.sieve.sift(bodies)?;
        let mut stored = Vec::with_capacity(bodies.len());
        for body in &bodies {
            stored.push(self.projection.decode(body)?);
        }
        let ids: Vec<_> = stored.iter().map(Record::id).collect();
        let mut pending = selection.view.screen(stored).await?;
        if let Some((by, parents)) = &selection.parents {
            pending.retain(|record| record.get(*by).id().is_some_and(|id| parents.contains(&id)));
        }
        self.retain(&mut pending, &self.own);

        while !pending.is_empty() {
            let mut records = self.joiner.next(&mut pending).await?;
            self.retain(&mut records, &self.on_paths);
            if let Some(keyword) = &selection.keyword {
                records.retain(|record| keyword.matches(record));
            }
            for has in &selection.has {
                Box::pin(has::fill(has, &mut records, self.subqueries)).await?;
            }
            self.retain(&mut records, &self.with_has);
            sink.take(&records, &Piece::new(&ids, &bodies))?;
        }
        Ok(())
    }

    fn retain(&self, records: &mut Vec<ScreenedRecord>, filters: &[&Filter]) {
        let zone = self.selection.view.access.zone();
        for filter in filters {
            records.retain(|record| filter.holds(record, zone));
        }
    }
}

/// Those that are tested once a record has passed the sieve.
fn tested_slots(selection: &Selection<'_>) -> Vec<Slot> {
    let mut slots = Vec::new();
    for filter in &selection.filter {
        if !Sieve::takes(selection, filter) {
            slots.extend(filter.slots());
        }
    }
    if let Some(keyword) = &selection.keyword {
        slots.extend(keyword.slots);
    }
    if let Some((by, _)) = &selection.parents {
        slots.push(*by);
    }
    for has in &selection.has {
        if let Parent::Field(slot) = has.parent {
            slots.push(slot);
        }
    }
    slots
}
