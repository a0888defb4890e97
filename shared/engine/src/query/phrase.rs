//! Takes a search such as "Ana's overdue tasks" for the named query that has its phrase, narrowed by its other words.

use super::Selection;
use super::keyword::Keyword;
use super::search::{self, Hit};
use crate::access::Access;
use crate::record::{View, join_next, with_titles};
use aura_catalog::{Action, Join, Model, Query, Tool};
use aura_types::value::{Record, Value, text};
use aura_types::{Result, Slot};

pub struct Found<'a> {
    pub tool: &'a Tool,
    query: &'a Query,
    pub other_words: Vec<String>,
}

/// The longest phrase in `search`, among the queries on `models` that the caller can run.
pub fn find<'a>(access: &Access<'a>, models: &[&Model], search: &str) -> Option<Found<'a>> {
    let folded = text::fold(search);
    let whole = pieces(&folded);
    // The bytes of `folded` that spell a phrase.
    let place = |phrase: &str| {
        let phrase = text::fold(phrase);
        let wanted = pieces(&phrase);
        let found = whole
            .windows(wanted.len().max(1))
            .find(|window| *window == wanted)?;
        let start = |piece: &str| piece.as_ptr().addr() - folded.as_ptr().addr();
        Some(start(found.first()?)..found.last().map(|last| start(last) + last.len())?)
    };
    let phrases = access
        .catalog()
        .tools
        .iter()
        .filter_map(|tool| match &tool.action {
            Action::Query(query) if models.iter().any(|model| model.id == query.model) => {
                Some((tool, &**query))
            }
            _ => None,
        });
    let usable = phrases.filter(|(tool, _)| access.caller().holds_all(&tool.permissions));
    let placed = usable.flat_map(|(tool, query)| {
        query
            .phrases
            .iter()
            .map(move |phrase| (tool, query, phrase))
    });
    let placed = placed.filter_map(|(tool, query, phrase)| Some((tool, query, place(phrase)?)));
    let (tool, query, bytes) = placed.max_by_key(|(_, _, bytes)| bytes.len())?;
    let mut rest = folded.clone();
    rest.replace_range(bytes, " ");
    Some(Found {
        tool,
        query,
        other_words: text::telling_words(&rest),
    })
}

/// In a script without spaces each character is a piece, so that a phrase is found inside a longer run.
fn pieces(folded: &str) -> Vec<&str> {
    text::beginnings(folded).map(text::first_piece).collect()
}

impl Found<'_> {
    pub async fn run(&self, access: &Access<'_>, count: usize) -> Result<Vec<Hit>> {
        let (query, catalog) = (self.query, access.catalog());
        let view = View::of(access, catalog.model(query.model)?)?;
        // The other words may be about a referenced record, as a name is in "Ana's birthday".
        let (mut joins, mut slots) = (
            query.joins.clone(),
            view.model
                .words()
                .map_or(Vec::new(), |(_, slots)| slots.to_vec()),
        );
        for (field, target) in view
            .model
            .declared()
            .filter_map(|field| Some((field, field.target()?)))
            .filter(|_| !self.other_words.is_empty())
        {
            for searched in catalog
                .model(target)?
                .words()
                .map_or(&[][..], |(_, slots)| slots)
            {
                let into = Slot(view.model.next_slot.0.saturating_add(joins.len() as u16));
                joins.push(Join {
                    reference: field.slot,
                    model: target,
                    field: *searched,
                    into,
                });
                slots.push(into);
            }
        }
        let mut columns = query.columns.clone().unwrap_or_else(|| view.columns());
        columns.retain(|column| {
            column.slot.is_declared()
                && Some(column.slot) != view.model.title
                && access.caller().holds_all(&column.needs)
        });
        let keyword = (!self.other_words.is_empty()).then_some(Keyword {
            list: None,
            slots: &slots,
            words: self.other_words.clone(),
        });
        let (model, conditions) = (view.model, super::bind(access, query, &Value::Empty)?);
        let reduce = |mut record: Record| {
            record.keep_texts(|slot| {
                Some(slot) == model.title || columns.iter().any(|column| column.slot == slot)
            });
            record
        };
        let selection = Selection {
            view,
            joins: &joins,
            conditions,
            keyword,
        };
        let mut records = search::first(&selection, &query.sort, count, reduce).await?;

        let (columns, titles) = with_titles(access, columns)?;
        let hit = |record: &Record| {
            let filled = columns
                .iter()
                .filter(|column| !matches!(record.get(column.slot), Value::Empty | Value::Id(_)));
            let facts: Vec<_> = filled
                .map(|column| {
                    format!(
                        "{}: {}",
                        column.label,
                        record.get(column.slot).shown(&column.kind).text()
                    )
                })
                .collect();
            Hit::new(model, record, search::excerpt(&facts.join(", "), 0))
        };
        let mut hits = Vec::new();
        while !records.is_empty() {
            hits.extend(
                join_next(access, &titles, &mut records)
                    .await?
                    .iter()
                    .map(hit),
            );
        }
        Ok(hits)
    }
}
