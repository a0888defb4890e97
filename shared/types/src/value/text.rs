//! Folds text for comparing and sorting, and cuts it into words for searching.

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::props::{
    ExtendedPictographic, GeneralCategory, GeneralCategoryGroup, LineBreak, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};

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

/// Folded text, followed by the ends of each phone number in it. So any part of one is found, however it is spaced.
pub fn searchable(text: &str) -> String {
    let mut folded = fold(text);
    let runs = folded
        .split(|c: char| !(c.is_alphanumeric() || " -.()/".contains(c)))
        .flat_map(|run| run.split("  "));
    let mut ends = String::new();
    for run in runs.filter(|run| run.bytes().filter(u8::is_ascii_digit).count() >= 7) {
        let words: Vec<_> = words(run).collect();
        let is_digits = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
        let numbers = words
            .chunk_by(|a, b| is_digits(a) && is_digits(b))
            .filter(|group| group.iter().all(is_digits))
            .map(<[&str]>::concat);
        for digits in numbers.filter(|digits| (7..=15).contains(&digits.len())) {
            ends.extend(
                (0..digits.len() - 2)
                    .filter_map(|start| digits.get(start..))
                    .flat_map(|end| [" ", end]),
            );
        }
    }
    folded += &ends;
    folded
}

/// Words of a request that say nothing of what is wanted.
pub fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about all an and any are at be by can could do does for from has have i in is it its me my of on our please s \
        show that the their there these this to us want was we what which who will with would you your 的 の";
    FILLERS.split(' ').any(|filler| filler == word)
}

/// Folded text without the `'s` of its possessives.
pub fn without_possessives(folded: &str) -> String {
    let mut parts = folded.split(['\'', '’']);
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part
            .strip_prefix('s')
            .filter(|rest| !rest.starts_with(char::is_alphanumeric));
        plain.extend([" ", rest.unwrap_or(part)]);
    }
    plain
}

/// The words of a folded request that say what it is about. In "Will's", "will" is a name and no filler.
pub fn telling_words(folded: &str) -> Vec<String> {
    let spaced = ["的", "の", "显示", "列出", "查找", "所有", "请"]
        .iter()
        .fold(folded.to_owned(), |text, filler| text.replace(filler, " "));
    let is_owner = |word: &str| {
        !matches!(word, "what" | "who" | "it" | "that" | "there" | "s")
            && ["'s", "’s"]
                .iter()
                .any(|mark| spaced.contains(&format!("{word}{mark}")))
    };
    let is_empty = |word: &str| is_filler(word) || matches!(word, "list" | "find" | "get" | "give");
    words(&spaced)
        .filter(|word| !is_empty(word) || is_owner(word))
        .map(str::to_owned)
        .collect()
}

/// A whole word or, in a script without spaces, its first character.
pub fn first_piece(word: &str) -> &str {
    word.chars()
        .next()
        .filter(|_| is_unspaced(word))
        .and_then(|first| word.get(..first.len_utf8()))
        .unwrap_or(word)
}

/// Unicode does not decompose these letters, but people type them without their strokes.
fn unstroked(c: char) -> char {
    "łøđħŧı"
        .chars()
        .zip("lodhti".chars())
        .find(|(stroked, _)| *stroked == c)
        .map_or(c, |(_, plain)| plain)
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

fn class(c: char) -> Class {
    if c.is_ascii() {
        return if c.is_ascii_alphanumeric() {
            Class::Spaced
        } else {
            Class::Separator
        };
    }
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
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| class(c) == Class::Separator);
        let kind = class(rest.chars().next()?);
        let (word, after) = rest.split_at(rest.find(|c| class(c) != kind).unwrap_or(rest.len()));
        rest = after;
        Some(word)
    })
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
pub fn term(word: &str) -> &str {
    let chars = if is_unspaced(word) { 2 } else { 32 };
    word.char_indices()
        .nth(chars)
        .and_then(|(at, _)| word.get(..at))
        .unwrap_or(word)
}

fn is_unspaced(word: &str) -> bool {
    word.chars()
        .next()
        .is_some_and(|c| class(c) == Class::Unspaced)
}
