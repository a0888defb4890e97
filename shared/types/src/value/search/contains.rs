//! The operator `contains`.

use super::phone::{self, Phone};
use super::spelling;
use crate::value::text;

/// Whether `whole` has `part` anywhere, in any of their spellings.
pub fn contains(whole: &str, part: &str) -> bool {
    text::fold(whole).contains(&text::fold(part))
        || has_other_spelling(whole, part)
        || has_phone(whole, part)
}

fn has_other_spelling(whole: &str, part: &str) -> bool {
    if !spelling::may_vary(whole) && !spelling::may_vary(part) {
        return false;
    }
    let plain_whole = spelling::plain(whole);
    let plain_part = spelling::plain(part);
    if has_part(&plain_whole, &plain_part) {
        return true;
    }
    if let Some(spelled_part) = spelling::with_digraphs(part) {
        return has_part(&plain_whole, &spelled_part);
    }
    // Without a digraph in the part, "Müller" would have "ell".
    spelling::has_digraph(&plain_part)
        && spelling::with_digraphs(whole).is_some_and(|spelled| has_part(&spelled, &plain_part))
}

fn has_part(whole: &str, part: &str) -> bool {
    whole.contains(part)
        || without_inner_apostrophes(whole).contains(&without_inner_apostrophes(part))
}

/// One at the edge of a word stays, since whoever looks for `'s` does not mean every `s`.
fn without_inner_apostrophes(plain: &str) -> String {
    let mut joined = String::with_capacity(plain.len());
    let mut rest = plain;
    for word in spelling::words_with_apostrophes(plain) {
        let (before, from_word) = rest.split_at(text::offset_in(rest, word));
        joined.push_str(before);
        joined.push_str(&spelling::without_apostrophes(word));
        (_, rest) = from_word.split_at(word.len());
    }
    joined + rest
}

/// Whether `part` is nothing but a phone number, and `whole` has that number.
fn has_phone(whole: &str, part: &str) -> bool {
    if part.bytes().filter(u8::is_ascii_digit).count() < phone::FEWEST_DIGITS {
        return false;
    }
    let part = spelling::plain(part);
    if !phone::is_run(part.trim_start_matches(['+', '(', ' '])) {
        return false;
    }
    let runs = phone::runs(&part);
    let [run] = runs.as_slice() else { return false };
    let Some(sought) = Phone::of(&part, run) else {
        return false;
    };
    let whole = spelling::plain(whole);
    for run in phone::runs(&whole) {
        let Some(stored) = Phone::of(&whole, run) else {
            continue;
        };
        let has_digits = |digits: &&str| stored.digits.contains(digits);
        if sought.spellings().iter().any(has_digits) || sought.is_same_line(&stored) {
            return true;
        }
    }
    false
}
