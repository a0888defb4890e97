//! `include`: adds to each row the first of the records that refer to it, and their total.

use super::best::Best;
use super::find::{self, Piece, Sink};
use super::order::Order;
use super::rows::Rows;
use super::selection::Selection;
use super::shape::Shape;
use super::top::Top;
use crate::record::{ScreenedRecord, View};
use aura_catalog::{Include, Query};
use aura_types::value::Value;
use aura_types::{Id, Name, Result, Slot, limits};
use foldhash::HashMap;
use serde::Serialize;
use serde_json::value::RawValue;
use std::{iter, slice};

/// About how many included records are held at a time.
const RECORDS_AT_ONCE: usize = 1000;
/// One parent can include a page of bytes, and more if its records are long. Few of them would then be shown.
const MOST_PARENTS: usize = 25;

pub struct Includes<'a> {
    each: Vec<Referrers<'a>>,
}

/// One item of `include`, bound to its call.
struct Referrers<'a> {
    include: &'a Include,
    selection: Selection<'a>,
    shape: Shape,
    limit: usize,
    /// Its share of a page, for one parent.
    most_bytes: usize,
}

/// A row, with what it includes.
#[derive(Serialize)]
pub struct Row<'r, Own> {
    #[serde(skip)]
    id: Id,
    #[serde(flatten)]
    own: Own,
    #[serde(flatten, serialize_with = "as_members")]
    included: Vec<(&'r Name, Included)>,
}

#[derive(Serialize)]
struct Included {
    rows: Box<RawValue>,
    total: u64,
    #[serde(skip)]
    ids: Vec<Id>,
}

impl<Own> Row<'_, Own> {
    /// Those of all the records that it shows.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        let included = self.included.iter().flat_map(|(_, included)| &included.ids);
        iter::once(self.id).chain(included.copied())
    }
}

fn as_members<S: serde::Serializer>(
    included: &[(&Name, Included)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(included.iter().map(|(label, included)| (label, included)))
}

impl<'a> Includes<'a> {
    /// `view` is that of the query's own model.
    pub fn bind(view: &View<'a>, query: &'a Query, arguments: &Value) -> Result<Self> {
        let mut each = Vec::new();
        for include in &query.includes {
            let declared = &include.query.selection;
            let selection = Selection::bind(view.open(declared.model)?, declared, arguments)?;
            each.push(Referrers {
                include,
                shape: Shape::of(&selection.view, &include.query)?,
                selection,
                limit: include.query.limit.unwrap_or(limits::DEFAULT_PAGE_ROWS),
                most_bytes: limits::PAGE_BYTES / query.includes.len(),
            });
        }
        Ok(Self { each })
    }

    /// How many to give `add_to`.
    pub fn parents_at_once(&self) -> usize {
        let for_one: usize = self.each.iter().map(|referrers| referrers.limit).sum();
        (RECORDS_AT_ONCE / for_one.max(1)).clamp(1, MOST_PARENTS)
    }

    pub async fn add_to<'r>(
        &'r self,
        parents: &'r [ScreenedRecord],
        shape: &'r Shape,
    ) -> Result<Vec<Row<'r, impl Serialize + Send + use<'r>>>> {
        let mut rows = Vec::with_capacity(parents.len());
        for parent in parents {
            rows.push(Row {
                id: parent.id(),
                own: parent.shown(&shape.columns),
                included: Vec::new(),
            });
        }
        for referrers in &self.each {
            let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
            let found = Box::pin(referrers.of(&ids)).await?;
            for (row, included) in rows.iter_mut().zip(found) {
                row.included.push((&referrers.include.label, included));
            }
        }
        Ok(rows)
    }
}

impl Referrers<'_> {
    /// What each of `parents` includes. All are looked for together, to save round trips.
    async fn of(&self, parents: &[Id]) -> Result<Vec<Included>> {
        let by = self.include.by;
        let selection = self.selection.under(by, parents.iter().copied().collect());
        let order = Order::new(&self.include.query.sort, None);
        let projection = self.shape.projection(&selection.view);
        let mut sink = ByParent {
            by,
            order: &order,
            best: HashMap::default(),
        };
        for parent in parents {
            let top = Top::new(self.limit, self.most_bytes);
            sink.best
                .insert(*parent, Best::new(&order, &projection, top));
        }
        find::matches(&selection, &mut sink).await?;

        let mut lists = Vec::new();
        let mut list_of = HashMap::default();
        let mut stored = Vec::new();
        for best in parents.iter().filter_map(|parent| sink.best.remove(parent)) {
            let list = List::new(Rows::within(self.limit, self.most_bytes), best.matches);
            for (_, record) in best.into_stored() {
                list_of.insert(record.id(), lists.len());
                stored.push(record);
            }
            lists.push(list);
        }
        let mut records = selection.view.screen_admitted(stored).await?;
        let mut joiner = self.shape.joiner(&selection.view)?;
        while !records.is_empty() {
            for record in joiner.next(&mut records).await? {
                if let Some(list) = list_of.get(&record.id()).and_then(|at| lists.get_mut(*at)) {
                    list.push(&record, &self.shape)?;
                }
            }
        }
        lists.into_iter().map(List::finish).collect()
    }
}

/// The included rows of one parent, as they are written.
struct List {
    rows: Rows,
    total: u64,
    ids: Vec<Id>,
    is_full: bool,
}

impl List {
    fn new(rows: Rows, total: u64) -> Self {
        Self {
            rows,
            total,
            ids: Vec::new(),
            is_full: false,
        }
    }

    fn push(&mut self, record: &ScreenedRecord, shape: &Shape) -> Result<()> {
        if !self.is_full && self.rows.push(&record.shown(&shape.columns))? {
            self.ids.push(record.id());
        } else {
            self.is_full = true;
        }
        Ok(())
    }

    fn finish(self) -> Result<Included> {
        Ok(Included {
            rows: self.rows.into_json()?,
            total: self.total,
            ids: self.ids,
        })
    }
}

struct ByParent<'b> {
    by: Slot,
    order: &'b Order<'b>,
    best: HashMap<Id, Best<'b>>,
}

impl Sink for ByParent<'_> {
    fn slots(&self) -> Vec<Slot> {
        self.order.slots()
    }

    fn take(&mut self, matches: &[ScreenedRecord], piece: &Piece<'_>) -> Result<()> {
        for record in matches {
            let parent = record.get(self.by).id();
            if let Some(best) = parent.and_then(|parent| self.best.get_mut(&parent)) {
                best.take(slice::from_ref(record), piece)?;
            }
        }
        Ok(())
    }

    fn restart(&mut self) {
        for best in self.best.values_mut() {
            best.restart();
        }
    }
}
