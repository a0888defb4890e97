//! Folds text for comparing and sorting, and cuts it into words for searching.

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::props::{
    ExtendedPictographic, GeneralCategory, GeneralCategoryGroup, LineBreak, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use std::borrow::Cow;
use std::iter;
use std::ops::Range;

/// The characters of a term, in scripts with and without spaces.
const SPACED_TERM_CHARS: usize = 32;
const UNSPACED_TERM_CHARS: usize = 2;
/// No encoding or case of a text takes more than this many times the bytes of another.
const MOST_GROWTH: usize = 12;
/// Fillers in scripts without spaces, which have to be cut out of the words around them.
const UNSPACED_FILLERS: [&str; 7] = ["的", "の", "显示", "列出", "查找", "所有", "请"];

/// One spelling for all of Unicode's encodings of the same text.
pub fn canonical(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    ComposingNormalizer::new_nfc().normalize(text)
}

pub fn are_equal(a: &str, b: &str, caseless: bool) -> bool {
    // This spares going through a very long operand again for each record.
    if a.len().max(b.len()) > MOST_GROWTH * a.len().min(b.len()) {
        return false;
    }
    if !a.is_ascii() || !b.is_ascii() {
        return comparable(a, caseless) == comparable(b, caseless);
    }
    if caseless {
        a.eq_ignore_ascii_case(b)
    } else {
        a == b
    }
}

/// Two texts are equal if these are.
pub fn comparable(text: &str, caseless: bool) -> Cow<'_, str> {
    if caseless {
        Cow::Owned(canonical(text).to_lowercase())
    } else {
        canonical(text)
    }
}

/// Whether no other encoding of the text exists. The Kelvin sign and two Greek signs are encodings of ASCII.
pub fn has_one_encoding(text: &str) -> bool {
    text.is_ascii() && !text.contains(['K', ';', '`'])
}

/// The encoding in which each accent is a character of its own, as macOS writes the names of files.
pub fn decomposed(text: &str) -> Cow<'_, str> {
    DecomposingNormalizer::new_nfd().normalize(text)
}

/// Removes differences of case, accents and width.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let decomposed = DecomposingNormalizer::new_nfkd().normalize(text);
    let plain: String = CaseMapper::new()
        .fold_string(&decomposed)
        .chars()
        .filter(|c| !is_optional(*c))
        .map(unstroked)
        .collect();
    ComposingNormalizer::new_nfc()
        .normalize(&plain)
        .into_owned()
}

/// Words of a request that say nothing of what is wanted.
pub fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about all an and any are at be by can could do does for from has have i in is it its me my of on our please s \
        show that the their there these this to us want was we what which who will with would you your 的 の";
    FILLERS.split(' ').any(|filler| filler == word)
}

/// The words of a folded request that say what it is about. In "Will's", "will" is a name and no filler.
pub fn telling_words(folded: &str) -> Vec<String> {
    let mut spaced = folded.to_owned();
    for filler in UNSPACED_FILLERS {
        spaced = spaced.replace(filler, " ");
    }
    let mut telling = Vec::new();
    for word in words(&spaced) {
        let says_nothing = is_filler(word) || matches!(word, "list" | "find" | "get" | "give");
        if !says_nothing || is_possessor(word, &spaced) {
            telling.push(word.to_owned());
        }
    }
    telling
}

/// Whether `text` has the word with a possessive `'s`. After some words, that is short for "is".
fn is_possessor(word: &str, text: &str) -> bool {
    if matches!(word, "what" | "who" | "it" | "that" | "there" | "s") {
        return false;
    }
    text.contains(&format!("{word}'s")) || text.contains(&format!("{word}’s"))
}

/// A whole word or, in a script without spaces, its first character.
pub fn first_piece(word: &str) -> &str {
    if is_unspaced(word) {
        first_chars(word, 1)
    } else {
        word
    }
}

#[inline]
fn first_chars(word: &str, count: usize) -> &str {
    let Some((end, _)) = word.char_indices().nth(count) else {
        return word;
    };
    let (start, _) = word.split_at(end);
    start
}

/// Unicode does not decompose these letters, but people type them without their strokes.
fn unstroked(c: char) -> char {
    match c {
        'ł' => 'l',
        'ø' => 'o',
        'đ' => 'd',
        'ħ' => 'h',
        'ŧ' => 't',
        'ı' => 'i',
        other => other,
    }
}

/// Marks that people leave out when they type. The vowel signs of Indic scripts and kana's voicing marks are not.
fn is_optional(c: char) -> bool {
    let script = CodePointMapData::<Script>::new().get(c);
    CodePointMapData::<GeneralCategory>::new().get(c) == GeneralCategory::NonspacingMark
        && matches!(script, Script::Inherited | Script::Hebrew | Script::Arabic)
        && !matches!(c, '\u{3099}' | '\u{309a}')
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Separator,
    Spaced,
    /// Of a script that puts no spaces between words, or an emoji.
    Unspaced,
}

/// A search asks it of every character, from another crate.
#[inline]
fn class(c: char) -> Class {
    if c.is_ascii_alphanumeric() {
        Class::Spaced
    } else if c.is_ascii() {
        Class::Separator
    } else {
        class_beyond_ascii(c)
    }
}

fn class_beyond_ascii(c: char) -> Class {
    let wordy = GeneralCategoryGroup::Letter
        .union(GeneralCategoryGroup::Mark)
        .union(GeneralCategoryGroup::Number);
    if CodePointSetData::new::<ExtendedPictographic>().contains(c) {
        return Class::Unspaced;
    }
    if !wordy.contains(CodePointMapData::<GeneralCategory>::new().get(c)) {
        return Class::Separator;
    }
    match CodePointMapData::<LineBreak>::new().get(c) {
        LineBreak::Ideographic
        | LineBreak::ComplexContext
        | LineBreak::ConditionalJapaneseStarter
        | LineBreak::Nonstarter
        | LineBreak::H2
        | LineBreak::H3 => Class::Unspaced,
        _ => Class::Spaced,
    }
}

/// The words of folded text. In a script without spaces, an unbroken run counts as one.
pub fn words(folded: &str) -> impl Iterator<Item = &str> {
    let mut rest = folded;
    iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| class(c) == Class::Separator);
        let kind = class(rest.chars().next()?);
        let end = rest.find(|c| class(c) != kind).unwrap_or(rest.len());
        let (word, after) = rest.split_at(end);
        rest = after;
        Some(word)
    })
}

/// The words of folded text, with those as one that `belong_together`. It is given a word, a gap and the next word.
pub fn joined_words(folded: &str, belong_together: impl Fn(&str, &str, &str) -> bool) -> Vec<&str> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut previous = "";
    for word in words(folded) {
        let start = offset_in(folded, word);
        let end = start + word.len();
        if let Some(span) = spans.last_mut()
            && let Some(gap) = folded.get(span.end..start)
            && belong_together(previous, gap, word)
        {
            span.end = end;
        } else {
            spans.push(start..end);
        }
        previous = word;
    }
    spans
        .into_iter()
        .filter_map(|span| folded.get(span))
        .collect()
}

/// The byte at which `part`, a slice of `whole`, starts.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Each place where a searched word may begin, with the text from there to the end of its word.
/// Without spaces to go by, a word may begin at any character.
pub fn beginnings(folded: &str) -> impl Iterator<Item = &str> {
    words(folded).flat_map(|word| {
        let places = if is_unspaced(word) { usize::MAX } else { 1 };
        word.char_indices()
            .take(places)
            .filter_map(|(at, _)| word.get(at..))
    })
}

/// As much of a word's beginning as the word list holds.
#[inline]
pub fn term(word: &str) -> &str {
    if is_unspaced(word) {
        first_chars(word, UNSPACED_TERM_CHARS)
    } else {
        first_chars(word, SPACED_TERM_CHARS)
    }
}

#[inline]
pub fn is_unspaced(word: &str) -> bool {
    word.chars()
        .next()
        .is_some_and(|c| class(c) == Class::Unspaced)
}
