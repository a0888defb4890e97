//! Takes a search such as "Ana's overdue tasks" for the named query that has its phrase, narrowed by its other words.

use super::best::Best;
use super::find;
use super::hit::{Hit, excerpt};
use super::keyword::Keyword;
use super::order::Order;
use super::selection::Selection;
use super::shape::Shape;
use super::top::Top;
use crate::access::Access;
use crate::record::{ScreenedRecord, View};
use aura_catalog::{Action, Catalog, Column, Join, Joined, Model, Query, Tool};
use aura_types::value::Value;
use aura_types::value::search::Sought;
use aura_types::value::text::{self, offset_in};
use aura_types::{Result, Slot, limits};
use std::ops::Range;

/// A named query's phrase that a search has.
pub struct Phrase<'a> {
    pub tool: &'a Tool,
    query: &'a Query,
    pub other_words: Vec<String>,
}

impl<'a> Phrase<'a> {
    /// The longest phrase in `search`, among the queries on `models` that the caller can run.
    pub fn find(access: &Access<'a>, models: &[&Model], search: &str) -> Option<Self> {
        let mut folded = text::fold(search);
        let searched = pieces(&folded);
        let mut found = Vec::new();
        for tool in &access.catalog().tools {
            let Action::Query(query) = &tool.action else {
                continue;
            };
            if !models.iter().any(|model| model.id == query.selection.model)
                || !access.caller().holds_all(&tool.permissions)
            {
                continue;
            }
            for phrase in &query.phrases {
                if let Some(bytes) = place_of(phrase, &folded, &searched) {
                    found.push((tool, &**query, bytes));
                }
            }
        }
        let (tool, query, bytes) = found.into_iter().max_by_key(|(_, _, bytes)| bytes.len())?;
        folded.replace_range(bytes, " ");
        let other_words = text::telling_words(&folded);
        // Cutting out fillers can leave more words than a search may have.
        if other_words.len() > limits::KEYWORDS {
            return None;
        }
        Some(Self {
            tool,
            query,
            other_words,
        })
    }

    /// What its other words ask for, if it has any.
    pub fn narrowing(&self) -> Option<Sought> {
        Sought::parse(&self.other_words.join(" "))
    }

    pub async fn run(
        &self,
        access: &Access<'_>,
        narrowing: Option<Sought>,
        count: usize,
    ) -> Result<Vec<Hit>> {
        let model = access.catalog().model(self.query.selection.model)?;
        let view = View::of(access, model)?;
        let searched;
        let mut selection = Selection::bind(view, &self.query.selection, &Value::Empty)?;
        if let Some(sought) = narrowing {
            searched = searched_slots(access.catalog(), &mut selection)?;
            selection.keyword = Some(Keyword::new(None, &searched, sought));
        }
        let view = &selection.view;
        let mut shape = Shape::of(view, self.query)?;
        shape
            .columns
            .retain(|column| column.slot.is_declared() && Some(column.slot) != model.title);
        if let Some(title) = model.title {
            shape.also_read(title);
        }

        let order = Order::new(&self.query.sort, None);
        let projection = shape.projection(view);
        let mut best = Best::new(&order, &projection, Top::new(count, usize::MAX));
        find::matches(&selection, &mut best).await?;
        let rows = best.into_screened(view).await?;
        let mut records: Vec<_> = rows.into_iter().map(|(_, record)| record).collect();

        let mut joiner = shape.joiner(view)?;
        let mut hits = Vec::new();
        while !records.is_empty() {
            for record in joiner.next(&mut records).await? {
                hits.push(Hit::new(model, &record, facts(&record, &shape.columns)));
            }
        }
        Ok(hits)
    }
}

/// In a script without spaces each character is a piece, so that a phrase is found inside a longer run.
fn pieces(folded: &str) -> Vec<&str> {
    text::beginnings(folded).map(text::first_piece).collect()
}

/// The bytes of `folded` that spell `phrase`. `searched` are the pieces of `folded`.
fn place_of(phrase: &str, folded: &str, searched: &[&str]) -> Option<Range<usize>> {
    let phrase = text::fold(phrase);
    let wanted = pieces(&phrase);
    let found = searched
        .windows(wanted.len().max(1))
        .find(|window| *window == wanted)?;
    let last = found.last()?;
    Some(offset_in(folded, found.first()?)..offset_in(folded, last) + last.len())
}

/// The model's own searchable fields, and those of the records that it refers to, for which it adds joins.
///
/// The other words may be about a referenced record, as a name is in "Ana's birthday".
fn searched_slots(catalog: &Catalog, selection: &mut Selection<'_>) -> Result<Vec<Slot>> {
    let model = selection.view.model;
    let mut slots = Vec::new();
    if let Some((_, own)) = model.words() {
        slots.extend(own);
    }
    for field in model.declared() {
        let Some(target) = field.target() else {
            continue;
        };
        let Some((_, searchable)) = catalog.model(target)?.words() else {
            continue;
        };
        for searched in searchable {
            let spare_slots = selection.joins.len() + selection.has.len();
            let into = Slot(model.next_slot.0.saturating_add(spare_slots as u16));
            selection.joins.push(Join {
                reference: field.slot,
                value: Joined::Field(target, *searched),
                into,
            });
            slots.push(into);
        }
    }
    Ok(slots)
}

/// A line with the columns that have a value which a person can read.
fn facts(record: &ScreenedRecord, columns: &[Column]) -> String {
    let mut facts = Vec::new();
    for column in columns {
        let value = record.get(column.slot);
        if !matches!(value, Value::Empty | Value::Id(_)) {
            facts.push(format!(
                "{}: {}",
                column.label,
                value.shown(&column.kind).text()
            ));
        }
    }
    excerpt(&facts.join(", "), 0)
}
