//! `search`: words across every model that the caller can read, or a plain phrase that stands for a named query.

use super::keyword::Keyword;
use super::order::Order;
use super::{SMALL_RECORD_BYTES, Selection, phrase, scan};
use crate::access::Access;
use crate::call::Output;
use crate::plan::Read;
use crate::record::View;
use aura_catalog::{Model, SortKey};
use aura_types::Name;
use aura_types::value::{Record, text};
use aura_types::{Id, Result};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Of each model, this many matches are ranked: those with the exact word in their title first.
const CANDIDATES: usize = 100;
const MODELS_AT_ONCE: usize = 16;
const SNIPPET_CHARS: usize = 160;

#[derive(Debug, Serialize, Deserialize)]
pub struct Hit {
    #[serde(skip)]
    id: Id,
    pub uri: String,
    pub title: String,
    pub snippet: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub results: Vec<Hit>,
    pub more: bool,
    /// The named query that the words were taken as.
    pub matched_query: Option<Name>,
    /// Always false: words are matched as they are written.
    pub semantic_vector_search: bool,
}

/// A match that waits to be ranked. A large record is reduced to its hit at once, and a small one only if it wins.
enum Candidate {
    Whole(Record),
    Reduced(Hit),
}

impl Hit {
    pub fn new(model: &Model, record: &Record, snippet: String) -> Self {
        let title = model
            .title
            .and_then(|slot| Some(record.get(slot).shown(model.field_at(slot)?.kind()).text()));
        let title = title
            .filter(|title| !title.is_empty())
            .map_or_else(|| model.code.to_string(), |title| excerpt(&title, 0));
        Self {
            id: record.id(),
            uri: aura_types::uri(&model.code, record.id()),
            title,
            snippet,
        }
    }
}

/// Its answer is a [`Found`].
pub async fn search(access: &Access<'_>, query: &str, limit: usize) -> Result<Read> {
    let words = Keyword::words(query, "query")?;
    let is_here = |model: &&Model| {
        model.in_vault() == access.caller().vault.is_some() && access.permit_reading(model).is_ok()
    };
    let models: Vec<_> = access.catalog().models.iter().filter(is_here).collect();

    let mut phrase = phrase::find(access, &models, query);
    let mut hits = match &phrase {
        Some(found) => found.run(access, limit + 1).await?,
        None => Vec::new(),
    };
    // With other words and no match, it may be no request for the query but, say, a title.
    if hits.is_empty()
        && phrase
            .as_ref()
            .is_none_or(|found| !found.other_words.is_empty())
    {
        hits = ranked(access, &models, words, limit + 1).await?;
        phrase = phrase.filter(|_| hits.is_empty());
    }
    let taken_for = phrase.as_ref().map(|found| &found.tool.code);
    let more = hits.len() > limit;
    hits.truncate(limit);
    let mut summary = format!(
        "{} results{}.",
        hits.len(),
        if more { ", and there are more" } else { "" }
    );
    summary.extend(taken_for.map(|code| format!(" The words were taken as the query {code}.")));
    let narrowing = phrase
        .iter()
        .map(|found| found.other_words.join(" "))
        .filter(|words| !words.is_empty());
    summary
        .extend(narrowing.map(|words| format!(" It was narrowed to records that match: {words}.")));
    if hits.is_empty()
        && access.caller().vault.is_none()
        && !access.caller().account.vaults.is_empty()
    {
        summary += " To search a vault, give its vault_id.";
    }
    let returned = hits.iter().map(|hit| hit.id).collect();
    let found = Found {
        results: hits,
        more,
        matched_query: taken_for.cloned(),
        semantic_vector_search: false,
    };
    Ok(Read {
        returned,
        ..Read::new(Output::of(summary, &found)?)
    })
}

/// A score depends on its record alone, and on no count of words, so hidden records cannot move it.
async fn ranked(
    access: &Access<'_>,
    models: &[&Model],
    words: Vec<String>,
    wanted: usize,
) -> Result<Vec<Hit>> {
    let best_of = async |model: &Model| {
        let Some(keyword) = Keyword::listed(model, words.clone()) else {
            return Ok(Vec::new());
        };
        let selection = Selection {
            view: View::of(access, model)?,
            joins: &[],
            conditions: Vec::new(),
            keyword: Some(keyword.clone()),
        };
        let hit = |record: &Record| Hit::new(model, record, snippet(&keyword, record));
        let candidate = |record: Record| {
            let rank = (keyword.score(&record), record.id());
            if record.all_text_bytes() > SMALL_RECORD_BYTES {
                (rank, Candidate::Reduced(hit(&record)))
            } else {
                (rank, Candidate::Whole(record))
            }
        };
        let mut candidates = first(&selection, &[], CANDIDATES, candidate).await?;
        candidates.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        let best =
            candidates
                .into_iter()
                .take(wanted)
                .map(|((score, _), candidate)| match candidate {
                    Candidate::Whole(record) => (score, hit(&record)),
                    Candidate::Reduced(hit) => (score, hit),
                });
        Ok::<_, aura_types::Error>(best.collect())
    };
    let mut scored = Vec::new();
    for models in models.chunks(MODELS_AT_ONCE) {
        let searches: Vec<_> = models.iter().map(|model| best_of(model)).collect();
        scored.extend(try_join_all(searches).await?.into_iter().flatten());
    }
    scored.sort_by_key(|(score, hit)| std::cmp::Reverse((*score, hit.id)));
    Ok(scored
        .into_iter()
        .take(wanted)
        .map(|(_, hit)| hit)
        .collect())
}

/// What `reduce` makes of the first `count` matches, in order.
pub async fn first<T: Send + Sync>(
    selection: &Selection<'_>,
    sort: &[SortKey],
    count: usize,
    reduce: impl Fn(Record) -> T + Send + Sync,
) -> Result<Vec<T>> {
    let order = Order::new(
        sort,
        selection
            .keyword
            .as_ref()
            .filter(|keyword| keyword.list.is_some()),
    );
    let mut kept = BTreeMap::new();
    let mut keep = |position, record| {
        if kept.len() < count
            || kept
                .last_key_value()
                .is_some_and(|(last, _)| position < *last)
        {
            kept.insert(position, reduce(record));
        }
        if kept.len() > count {
            kept.pop_last();
        }
        Ok(())
    };
    scan::scan(
        selection,
        &order,
        Some(scan::First { count, after: None }),
        &mut keep,
    )
    .await?;
    Ok(kept.into_values().collect())
}

/// The text around a searched word, from a field other than the title if one has it.
fn snippet(keyword: &Keyword<'_>, record: &Record) -> String {
    let mut texts: Vec<_> = keyword
        .slots
        .iter()
        .filter_map(|slot| record.get(*slot).text())
        .collect();
    let title = usize::from(!texts.is_empty());
    texts.rotate_left(title);
    let place = |whole: &str| {
        text::words(whole).find_map(|word| {
            let (folded, start) = (
                text::fold(word),
                word.as_ptr().addr() - whole.as_ptr().addr(),
            );
            let found = text::beginnings(&folded)
                .find(|rest| keyword.words.iter().any(|wanted| rest.starts_with(wanted)))?;
            Some(start + (folded.len() - found.len()).min(word.len()))
        })
    };
    let found = texts.iter().find_map(|text| Some((*text, place(text)?)));
    found
        .or(texts.first().map(|text| (*text, 0)))
        .map(|(text, at)| excerpt(text, at))
        .unwrap_or_default()
}

/// One line of `text` from a little before the byte `at`, with … where it was cut.
pub fn excerpt(text: &str, at: usize) -> String {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let start = before
        .char_indices()
        .rev()
        .nth(SNIPPET_CHARS / 3)
        .map_or(0, |(start, _)| start);
    let end = after
        .char_indices()
        .nth(SNIPPET_CHARS * 2 / 3)
        .map_or(text.len(), |(end, _)| before.len() + end);
    let line = text
        .get(start..end)
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    format!(
        "{}{line}{}",
        if start > 0 { "…" } else { "" },
        if end < text.len() { "…" } else { "" }
    )
}
