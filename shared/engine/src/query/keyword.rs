//! A search for words: each must begin a word of the record's searchable text.

use crate::record::words;
use aura_catalog::Model;
use aura_types::value::{Record, Value, text};
use aura_types::{DerivedId, Error, Result, Slot, limits};
use std::cmp::Reverse;

/// Reading more lists than this would cost more than it narrows.
const LISTS: usize = 6;

/// The points of a word that is found in the title, or elsewhere.
const IN_TITLE: usize = 3;
const ELSEWHERE: usize = 1;
/// The extra points of a word that is found whole, and of all the words in a row.
const WHOLE: usize = 1;
const IN_A_ROW: usize = 1;

/// Greater is better: more points, then a shorter title.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    points: usize,
    title_bytes: Reverse<usize>,
}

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
        if !(1..=limits::KEYWORDS).contains(&words.len()) {
            return Err(Error::invalid(format!(
                "`{argument}` must have 1 to {} words; punctuation is not searched.",
                limits::KEYWORDS
            )));
        }
        Ok(words)
    }

    pub fn listed(model: &'a Model, words: Vec<String>) -> Option<Self> {
        model.words().map(|(list, slots)| Self {
            list: model.is_filled(list).then_some(list),
            slots,
            words,
        })
    }

    pub fn parse(model: &'a Model, given: &Value) -> Result<Option<Self>> {
        let Some(given) = given.text().filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        match Self::listed(model, Self::words(given, "keyword")?) {
            Some(keyword) => Ok(Some(keyword)),
            None => Err(Error::invalid(format!(
                "{} has no searchable field. Use `where` with `contains`.",
                model.code
            ))),
        }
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
            .filter(|term| term.chars().count() > 1);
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
        let texts = self.texts(record);
        let prefix = self.leading();
        let closest = words::terms(&texts)
            .filter(|(term, _)| term.starts_with(prefix))
            .min();
        // Only a match is asked for its position, and every match has such a term.
        words::entry(closest.unwrap_or_default(), record.id())
    }

    pub fn score(&self, record: &Record) -> Score {
        let texts = self.texts(record);
        let mut points = self
            .words
            .iter()
            .map(|word| best_points(word, &texts))
            .sum();
        let phrase = self.words.join(" ");
        if self.words.len() > 1 && texts.iter().any(|text| text.contains(&phrase)) {
            points += IN_A_ROW;
        }
        let title_bytes = match texts.first() {
            Some(title) if !title.is_empty() => title.len(),
            _ => usize::MAX,
        };
        Score {
            points,
            title_bytes: Reverse(title_bytes),
        }
    }

    fn texts(&self, record: &Record) -> Vec<String> {
        self.slots
            .iter()
            .map(|slot| text::searchable(record.get(*slot).text().unwrap_or_default()))
            .collect()
    }
}

/// Those of the best place where `word` begins a word of `texts`, of which the first is the title.
fn best_points(word: &str, texts: &[String]) -> usize {
    let mut best = 0;
    for (at, text) in texts.iter().enumerate() {
        let place = if at == 0 { IN_TITLE } else { ELSEWHERE };
        for own in text::beginnings(text).filter(|own| own.starts_with(word)) {
            best = best.max(if own == word { place + WHOLE } else { place });
        }
    }
    best
}
