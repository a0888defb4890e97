//! The spellings of a text that people take for the same.

use crate::value::text;

/// What people type for an apostrophe, besides `'`.
const APOSTROPHES: [char; 7] = ['’', '‘', 'ʼ', 'ʻ', '´', '`', '′'];
/// What can stand inside a compound in plain text.
pub const COMPOUND_MARKS: [char; 5] = ['\'', '-', '/', '&', '.'];
/// Letters that folding keeps, and that a keyboard without them spells in one way.
const LIGATURES: [(char, &str); 4] = [('æ', "ae"), ('œ', "oe"), ('þ', "th"), ('ð', "d")];
/// Letters that are typed either without their mark or as two.
const DIGRAPHS: [(char, &str); 6] = [
    ('ä', "ae"),
    ('ö', "oe"),
    ('ü', "ue"),
    ('ø', "oe"),
    ('å', "aa"),
    ('đ', "dj"),
];
/// The dots and the ring of those letters, where they are encoded apart.
const DIGRAPH_MARKS: [char; 2] = ['\u{308}', '\u{30a}'];

/// Folded text, with no ligatures and one kind of apostrophe.
pub fn plain(text: &str) -> String {
    if text.is_ascii() && !text.contains('`') {
        return text.to_ascii_lowercase();
    }
    replaced(&text::fold(&text.replace(APOSTROPHES, "'")), &LIGATURES)
}

/// The same with `ae` for `ä` and so on, if the text has such a letter. It has as many words as the plain text.
pub fn with_digraphs(text: &str) -> Option<String> {
    if text.is_ascii() {
        return None;
    }
    let lower = text::canonical(text).to_lowercase();
    if !DIGRAPHS.iter().any(|(letter, _)| lower.contains(*letter)) {
        return None;
    }
    Some(plain(&replaced(&lower, &DIGRAPHS)))
}

pub fn has_digraph(plain: &str) -> bool {
    DIGRAPHS.iter().any(|(_, digraph)| plain.contains(digraph))
}

/// Whether it has a character that people type in several ways. Most text has none, and is spared the work.
pub fn may_vary(text: &str) -> bool {
    if text.is_ascii() {
        return text.contains(['\'', '`']);
    }
    let varies = |c: char| {
        c == '\''
            || APOSTROPHES.contains(&c)
            || DIGRAPH_MARKS.contains(&c)
            || LIGATURES
                .iter()
                .chain(&DIGRAPHS)
                .any(|(letter, _)| *letter == c)
    };
    text.chars().flat_map(char::to_lowercase).any(varies)
}

fn replaced(text: &str, letters: &[(char, &str)]) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        match letters.iter().find(|(letter, _)| *letter == c) {
            Some((_, replacement)) => spelled.push_str(replacement),
            None => spelled.push(c),
        }
    }
    spelled
}

/// Whether this gap between two words is an apostrophe inside one, as in "o'neil".
fn is_apostrophe(gap: &str) -> bool {
    gap == "'"
}

/// Whether people also type two words as one: "o'neil", "anne-marie", "ac/dc", "at&t" and "i.b.m".
pub fn is_compound(word: &str, gap: &str, next: &str) -> bool {
    let are_letters = || word.chars().chain(next.chars()).all(char::is_alphabetic);
    match gap {
        "-" | "/" | "&" => are_letters(),
        // Between longer words, a dot is that of an address.
        "." => are_letters() && word.chars().count() == 1 && next.chars().count() == 1,
        _ => is_apostrophe(gap),
    }
}

/// The words of a piece of plain text, with nothing between them.
pub fn closed_up(plain: &str) -> String {
    text::words(plain).collect()
}

/// The words of plain text that have an apostrophe inside.
pub fn words_with_apostrophes(plain: &str) -> Vec<&str> {
    if !plain.contains('\'') {
        return Vec::new();
    }
    let mut words = text::joined_words(plain, |_, gap, _| is_apostrophe(gap));
    words.retain(|word| word.contains('\''));
    words
}

pub fn without_apostrophes(plain: &str) -> String {
    plain.replace('\'', "")
}
