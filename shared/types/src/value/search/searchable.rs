//! A stored text, with all the spellings under which it is found.

use super::phone::{self, Phone};
use super::spelling;
use crate::value::text;

/// The fewest last digits by which a phone number is found.
const SHORTEST_PHONE_END: usize = 3;

pub struct Searchable {
    /// The plain text, and then the further words.
    text: String,
    plain_bytes: usize,
    pub(super) phones: Vec<Phone>,
}

impl Searchable {
    pub fn of(stored: &str) -> Self {
        let plain = spelling::plain(stored);
        let mut further = joined_spellings(&plain);
        if let Some(spelled) = spelling::with_digraphs(stored) {
            for (word, plain_word) in text::words(&spelled).zip(text::words(&plain)) {
                if word != plain_word {
                    further.push(word.to_owned());
                }
            }
            further.extend(joined_spellings(&spelled));
        }
        let mut phones = Vec::new();
        for run in phone::runs(&plain) {
            match Phone::of(&plain, run) {
                Some(phone) => phones.push(phone),
                None => further.extend(phone::windows(run)),
            }
        }

        let plain_bytes = plain.len();
        let mut text = plain;
        for word in further
            .iter()
            .map(String::as_str)
            .chain(phones.iter().flat_map(ends))
        {
            text.push(' ');
            text.push_str(word);
        }
        Self {
            text,
            plain_bytes,
            phones,
        }
    }

    /// The text in its first spelling.
    pub fn plain(&self) -> &str {
        let (plain, _) = self.text.split_at(self.plain_bytes);
        plain
    }

    /// Each place where a searched word may begin, with the text from there to the end of its word.
    pub fn beginnings(&self) -> impl Iterator<Item = &str> {
        text::beginnings(&self.text)
    }

    /// The byte of the plain text at which one of its beginnings is. A further spelling is at none.
    pub fn place_of(&self, beginning: &str) -> Option<usize> {
        let place = text::offset_in(&self.text, beginning);
        if place < self.plain_bytes {
            Some(place)
        } else {
            None
        }
    }
}

fn joined_spellings(plain: &str) -> Vec<String> {
    // Most text has no compound, and is spared being cut into words.
    if !plain.contains(spelling::COMPOUND_MARKS) {
        return Vec::new();
    }
    let mut compounds = text::joined_words(plain, spelling::is_compound);
    compounds.retain(|word| word.contains(spelling::COMPOUND_MARKS));
    compounds.into_iter().map(spelling::closed_up).collect()
}

/// Any part of a phone number begins one of these.
fn ends(phone: &Phone) -> impl Iterator<Item = &str> {
    let last_start = phone.digits.len() - SHORTEST_PHONE_END;
    (0..=last_start).filter_map(|start| phone.digits.get(start..))
}
