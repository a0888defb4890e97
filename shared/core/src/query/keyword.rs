//! A search for words: each must begin a word of the record's searchable text.

use crate::catalog::{DerivedId, Model, Slot};
use crate::record::Record;
use crate::value::{Value, text};
use crate::{Error, Result, limits};

/// Reading more lists than this would cost more than it narrows.
const LISTS: usize = 6;

pub struct Keyword<'a> {
    pub list: DerivedId,
    slots: &'a [Slot],
    /// Folded, the longest first.
    words: Vec<String>,
}

impl<'a> Keyword<'a> {
    pub fn parse(model: &'a Model, given: &Value) -> Result<Option<Self>> {
        let Some(given) = given.text().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let unsearchable =
            || Error::invalid(format!("{} has no searchable field. Use `where` with `contains`.", model.code));
        let (list, slots) = model.words().ok_or_else(unsearchable)?;
        let mut words: Vec<_> = text::words(&text::fold(given)).take(limits::KEYWORDS + 1).map(str::to_owned).collect();
        if !(1..=limits::KEYWORDS).contains(&words.len()) {
            return Err(Error::invalid(format!(
                "`keyword` must have 1 to {} words; punctuation is not searched.",
                limits::KEYWORDS
            )));
        }
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        Ok(Some(Self { list, slots, words }))
    }

    /// Beginnings of terms that every match is listed under. The first gives the order of the results.
    pub fn prefixes(&self) -> Vec<&str> {
        let firsts = self.words.iter().map(|word| text::term(word));
        let inner = self
            .words
            .iter()
            .flat_map(|word| text::beginnings(word).skip(1))
            .map(text::term)
            .filter(|t| t.chars().count() > 1);
        let mut prefixes = Vec::new();
        for prefix in firsts.chain(inner) {
            if prefixes.len() < LISTS && !prefixes.contains(&prefix) {
                prefixes.push(prefix);
            }
        }
        prefixes
    }

    pub fn matches(&self, record: &Record) -> bool {
        let texts = self.texts(record);
        self.words
            .iter()
            .all(|word| texts.iter().flat_map(|text| text::beginnings(text)).any(|own| own.starts_with(word)))
    }

    /// The record's least term under the first prefix: the searched word itself, if it has it.
    pub fn closest_term(&self, record: &Record) -> String {
        let (texts, prefix) = (self.texts(record), self.words.first().map_or("", |word| text::term(word)));
        let terms = texts.iter().flat_map(|text| text::beginnings(text)).map(text::term);
        terms.filter(|term| term.starts_with(prefix)).min().unwrap_or_default().to_owned()
    }

    fn texts(&self, record: &Record) -> Vec<String> {
        self.slots.iter().filter_map(|slot| record.get(*slot).text()).map(text::fold).collect()
    }
}
