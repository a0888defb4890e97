//! A search for words: each must begin a word of the record's searchable text.

use crate::record::words;
use aura_catalog::Model;
use aura_types::value::{Record, Value, text};
use aura_types::{DerivedId, Error, Result, Slot, limits};

/// Reading more lists than this would cost more than it narrows.
const LISTS: usize = 6;

#[derive(Clone)]
pub struct Keyword<'a> {
    /// The word list that covers `slots`, if one does.
    pub list: Option<DerivedId>,
    /// The title first.
    pub slots: &'a [Slot],
    /// Folded.
    pub words: Vec<String>,
}

impl<'a> Keyword<'a> {
    pub fn words(given: &str, argument: &str) -> Result<Vec<String>> {
        let plain = text::without_possessives(&text::fold(given));
        let words: Vec<_> = text::words(&plain)
            .take(limits::KEYWORDS + 1)
            .map(str::to_owned)
            .collect();
        let unusable = || {
            Error::invalid(format!(
                "`{argument}` must have 1 to {} words; punctuation is not searched.",
                limits::KEYWORDS
            ))
        };
        (1..=limits::KEYWORDS)
            .contains(&words.len())
            .then_some(words)
            .ok_or_else(unusable)
    }

    pub fn listed(model: &'a Model, words: Vec<String>) -> Option<Self> {
        model.words().map(|(list, slots)| Self {
            list: Some(list),
            slots,
            words,
        })
    }

    pub fn parse(model: &'a Model, given: &Value) -> Result<Option<Self>> {
        let Some(given) = given.text().filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        let unsearchable = || {
            Error::invalid(format!(
                "{} has no searchable field. Use `where` with `contains`.",
                model.code
            ))
        };
        Self::listed(model, Self::words(given, "keyword")?)
            .ok_or_else(unsearchable)
            .map(Some)
    }

    /// The term of the longest word, which gives the order of the results.
    fn leading(&self) -> &str {
        self.words
            .iter()
            .rev()
            .max_by_key(|word| word.len())
            .map_or("", |word| text::term(word))
    }

    /// Beginnings of terms that every match is listed under, the leading one first.
    pub fn prefixes(&self) -> Vec<&str> {
        let inner = self
            .words
            .iter()
            .flat_map(|word| text::beginnings(word).skip(1))
            .map(text::term)
            .filter(|t| t.chars().count() > 1);
        let mut prefixes = vec![self.leading()];
        for prefix in self.words.iter().map(|word| text::term(word)).chain(inner) {
            if prefixes.len() < LISTS && !prefixes.contains(&prefix) {
                prefixes.push(prefix);
            }
        }
        prefixes
    }

    pub fn matches(&self, record: &Record) -> bool {
        let texts = self.texts(record);
        self.words.iter().all(|word| {
            texts
                .iter()
                .flat_map(|text| text::beginnings(text))
                .any(|own| own.starts_with(word))
        })
    }

    /// The record's first entry in the word list under the leading term.
    pub fn closest_entry(&self, record: &Record) -> Vec<u8> {
        let (texts, prefix) = (self.texts(record), self.leading());
        words::entry(
            words::terms(&texts)
                .filter(|(term, _)| term.starts_with(prefix))
                .min()
                .unwrap_or_default(),
            record.id(),
        )
    }

    /// Greater is better: words in the title, whole words, the words in a row, then a short title.
    pub fn score(&self, record: &Record) -> (usize, std::cmp::Reverse<usize>) {
        let texts = self.texts(record);
        let points = |word: &String| {
            let found = texts.iter().enumerate().flat_map(|(at, text)| {
                text::beginnings(text)
                    .filter(|own| own.starts_with(word))
                    .map(move |own| (at, own))
            });
            found
                .map(|(at, own)| if at == 0 { 3 } else { 1 } + usize::from(own == word))
                .max()
                .unwrap_or(0)
        };
        let phrase = self.words.join(" ");
        let in_a_row = self.words.len() > 1 && texts.iter().any(|text| text.contains(&phrase));
        let title = texts
            .first()
            .map(String::len)
            .filter(|length| *length > 0)
            .unwrap_or(usize::MAX);
        (
            self.words.iter().map(points).sum::<usize>() + usize::from(in_a_row),
            std::cmp::Reverse(title),
        )
    }

    fn texts(&self, record: &Record) -> Vec<String> {
        self.slots
            .iter()
            .map(|slot| text::searchable(record.get(*slot).text().unwrap_or_default()))
            .collect()
    }
}
