//! The words that a word may be a slip of the fingers for. They depend on the word alone, and on nothing stored.

use crate::value::text;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// Only words of these lengths have near spellings.
const LETTERS: RangeInclusive<usize> = 3..=24;
/// Of two words that are near, one has at least this many letters. Shorter ones are near too many others.
const LONGER_WORD_LETTERS: usize = 4;
/// The folded letters of Latin, Greek, Cyrillic, Hebrew and Arabic.
const ALPHABETS: [RangeInclusive<char>; 5] =
    ['a'..='z', 'α'..='ω', 'а'..='я', 'א'..='ת', 'ا'..='ي'];
/// English endings of one and of many that are more than a letter apart.
const ENDINGS: [(&str, &str); 3] = [("", "es"), ("y", "ies"), ("f", "ves")];

/// The words that are one letter off, or have two neighbours swapped. A word with a digit has none, as it is a code.
pub fn spellings(word: &str) -> BTreeSet<String> {
    let letters: Vec<char> = word.chars().collect();
    let mut spellings = BTreeSet::new();
    if !LETTERS.contains(&letters.len())
        || text::is_unspaced(word)
        || word.contains(char::is_numeric)
    {
        return spellings;
    }
    let alphabet = alphabet_of(word);
    for at in 0..=letters.len() {
        let (before, rest) = letters.split_at(at);
        let mut add = |middle: &[char], after: &[char]| {
            spellings.insert(before.iter().chain(middle).chain(after).collect());
        };
        for letter in &alphabet {
            // Hardly anyone leaves out a first letter, and looking for one costs a read for each.
            if at > 0 {
                add(&[*letter], rest);
            }
            if let [_, after @ ..] = rest {
                add(&[*letter], after);
            }
        }
        if let [_, after @ ..] = rest {
            add(&[], after);
        }
        if let [first, second, after @ ..] = rest {
            add(&[*second, *first], after);
        }
    }
    for (one, many) in ENDINGS {
        for (from, to) in [(one, many), (many, one)] {
            spellings.extend(word.strip_suffix(from).map(|stem| format!("{stem}{to}")));
        }
    }
    spellings.retain(|spelling| {
        let length = spelling.chars().count();
        length >= *LETTERS.start() && length.max(letters.len()) >= LONGER_WORD_LETTERS
    });
    spellings
}

/// In another script, only the word's own letters are tried.
fn alphabet_of(word: &str) -> Vec<char> {
    for alphabet in ALPHABETS {
        if word.starts_with(|c| alphabet.contains(&c)) {
            return alphabet.collect();
        }
    }
    word.chars().collect()
}
