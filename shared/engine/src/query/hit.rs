//! One result of a search.

use super::keyword::Keyword;
use crate::record::ScreenedRecord;
use aura_catalog::Model;
use aura_types::value::search::Searchable;
use aura_types::value::text;
use aura_types::{Id, uri};
use serde::{Deserialize, Serialize};

/// How many characters an excerpt has before the place that it is about, and from there on.
const CHARS_BEFORE: usize = 53;
const CHARS_AFTER: usize = 106;

#[derive(Debug, Serialize, Deserialize)]
pub struct Hit {
    #[serde(skip)]
    pub(super) id: Id,
    pub uri: String,
    pub title: String,
    pub snippet: String,
}

impl Hit {
    pub(super) fn new(model: &Model, record: &ScreenedRecord, snippet: String) -> Self {
        let mut title = model.code.to_string();
        if let Some(field) = model.title.and_then(|slot| model.field_at(slot)) {
            let text = record.get(field.slot).shown(field.kind()).text();
            if !text.is_empty() {
                title = excerpt(&text, 0);
            }
        }
        Self {
            id: record.id(),
            uri: uri(&model.code, record.id()),
            title,
            snippet,
        }
    }
}

/// The text around a searched word, from a field other than the title if one has it.
pub fn snippet(keyword: &Keyword<'_>, record: &ScreenedRecord) -> String {
    let mut texts: Vec<_> = keyword
        .slots
        .iter()
        .filter_map(|slot| record.get(*slot).text())
        .collect();
    if texts.is_empty() {
        return String::new();
    }
    // The title goes last.
    texts.rotate_left(1);
    for text in &texts {
        if let Some(at) = find_word(keyword, text) {
            return excerpt(text, at);
        }
    }
    texts
        .first()
        .map_or_else(String::new, |text| excerpt(text, 0))
}

/// About the byte of `whole` at which a searched word first begins.
fn find_word(keyword: &Keyword<'_>, whole: &str) -> Option<usize> {
    for piece in whole.split_whitespace() {
        let searchable = Searchable::of(piece);
        if let Some(found) = searchable
            .beginnings()
            .find(|own| keyword.sought.is_at(own))
        {
            let within_piece = searchable.place_of(found).unwrap_or(0).min(piece.len());
            return Some(text::offset_in(whole, piece) + within_piece);
        }
    }
    None
}

/// One line of `text` from a little before the byte `at`, with … where it was cut.
pub fn excerpt(text: &str, at: usize) -> String {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let start = before
        .char_indices()
        .rev()
        .nth(CHARS_BEFORE)
        .map_or(0, |(start, _)| start);
    let end = after
        .char_indices()
        .nth(CHARS_AFTER)
        .map_or(text.len(), |(end, _)| before.len() + end);
    let words: Vec<_> = text
        .get(start..end)
        .unwrap_or(text)
        .split_whitespace()
        .collect();
    let opening = if start > 0 { "…" } else { "" };
    let closing = if end < text.len() { "…" } else { "" };
    format!("{opening}{}{closing}", words.join(" "))
}
