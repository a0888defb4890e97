//! A keyword on one model: which records have it, how well, and where its word list names them.

use crate::record::words;
use aura_catalog::Model;
use aura_types::value::search::{Lookup, Part, Searchable, Sought};
use aura_types::value::{Record, Value};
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
    pub sought: Sought,
    /// Each of these covers a term of every match in the list. The first is in the order of the results.
    pub lookups: Vec<Vec<Lookup>>,
    /// All the terms of the longest word, which gives that order.
    leading: Vec<Lookup>,
}

impl<'a> Keyword<'a> {
    pub fn sought(given: &str, argument: &str) -> Result<Sought> {
        Sought::parse(given).ok_or_else(|| {
            Error::invalid(format!(
                "`{argument}` must have 1 to {} words; punctuation is not searched.",
                limits::KEYWORDS
            ))
        })
    }

    pub fn new(list: Option<DerivedId>, slots: &'a [Slot], sought: Sought) -> Self {
        let parts = sought.parts();
        let exact_parts = parts.iter().filter(|part| !part.is_approximate());
        let others = exact_parts.flat_map(Part::other_lookups);
        let mut lookups = Vec::new();
        for found in parts.iter().map(Part::lookups).chain(others) {
            if lookups.len() < LISTS && !lookups.contains(&found) {
                lookups.push(found);
            }
        }
        Self {
            list,
            slots,
            sought,
            leading: lookups.first().cloned().unwrap_or_default(),
            lookups,
        }
    }

    /// `None` if the model has no searchable field.
    pub fn on(model: &'a Model, sought: Sought) -> Option<Self> {
        let (list, slots) = model.words()?;
        let usable = if model.is_filled(list) {
            Some(list)
        } else {
            None
        };
        Some(Self::new(usable, slots, sought))
    }

    pub fn parse(model: &'a Model, given: &Value) -> Result<Option<Self>> {
        let Some(given) = given.text().filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        match Self::on(model, Self::sought(given, "keyword")?) {
            Some(keyword) => Ok(Some(keyword)),
            None => Err(Error::invalid(format!(
                "{} has no searchable field. Use `where` with `contains`.",
                model.code
            ))),
        }
    }

    pub fn matches(&self, record: &Record) -> bool {
        self.sought.is_in(&self.texts(record))
    }

    /// The record's first entry in the word list under the leading word.
    pub fn closest_entry(&self, record: &Record) -> Vec<u8> {
        let texts = self.texts(record);
        let closest = words::terms(&texts)
            .filter(|(term, _)| Lookup::any_covers(&self.leading, term))
            .min();
        // Only a match is asked for its position, and every match has such a term.
        words::entry(closest.unwrap_or_default(), record.id())
    }

    pub fn score(&self, record: &Record) -> Score {
        let texts = self.texts(record);
        let parts = self.sought.parts().iter();
        let mut points = parts.map(|part| best_points(part, &texts)).sum();
        if let Some(phrase) = &self.sought.phrase
            && texts.iter().any(|text| text.plain().contains(phrase))
        {
            points += IN_A_ROW;
        }
        let title_bytes = match texts.first().map(Searchable::plain) {
            Some(title) if !title.is_empty() => title.len(),
            _ => usize::MAX,
        };
        Score {
            points,
            title_bytes: Reverse(title_bytes),
        }
    }

    fn texts(&self, record: &Record) -> Vec<Searchable> {
        self.slots
            .iter()
            .map(|slot| Searchable::of(record.get(*slot).text().unwrap_or_default()))
            .collect()
    }
}

/// Those of the best place where `texts` have a part that they match. The first text is the title.
fn best_points(part: &Part, texts: &[Searchable]) -> usize {
    let (title, _) = texts.split_at(texts.len().min(1));
    if part.is_whole_in(title) {
        IN_TITLE + WHOLE
    } else if part.is_in(title) {
        IN_TITLE
    } else if part.is_whole_in(texts) {
        ELSEWHERE + WHOLE
    } else {
        ELSEWHERE
    }
}
