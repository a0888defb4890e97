//! Phone numbers, however they are spaced and with or without their country's code.

use crate::value::text;

pub const FEWEST_DIGITS: usize = 7;
/// Without the zeros that it starts with.
const MOST_DIGITS: usize = 15;
/// With no `+` or `00`, only a number this long is taken to start with a country's code.
const FEWEST_DIGITS_WITH_COUNTRY: usize = 10;
/// What may stand between the digits of a phone number.
const PUNCTUATION: &str = " -‐–.()/";
/// All other countries have codes of three digits.
const SHORT_COUNTRY_CODES: &str = "1 7 20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 \
    60 61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98";
const LONG_COUNTRY_CODE_DIGITS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Phone {
    pub digits: String,
    /// Whether it starts with `+` or `00`.
    is_international: bool,
}

/// Whether two words with this gap between them may be parts of one number. Two spaces in a row end one.
pub fn continues(word: &str, gap: &str, next: &str) -> bool {
    is_digits(word)
        && is_digits(next)
        && !gap.contains("  ")
        && gap.chars().all(|c| PUNCTUATION.contains(c))
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_run(part: &str) -> bool {
    part.chars()
        .all(|c| c.is_ascii_digit() || PUNCTUATION.contains(c))
}

/// The runs of digits and their punctuation in plain text, if it has enough digits for a phone number.
pub fn runs(plain: &str) -> Vec<&str> {
    // Most text has too few digits, and is spared being cut into words.
    if plain.bytes().filter(u8::is_ascii_digit).count() < FEWEST_DIGITS {
        return Vec::new();
    }
    let mut runs = text::joined_words(plain, continues);
    runs.retain(|run| is_run(run));
    runs
}

/// For a run that is too long to be one number: the digits from each of its groups on, as many as one may have.
pub fn windows(run: &str) -> Vec<String> {
    let digits: String = text::words(run).collect();
    let mut windows = Vec::new();
    if digits.len() > MOST_DIGITS {
        let mut start = 0;
        for group in text::words(run) {
            let end = digits.len().min(start + "00".len() + MOST_DIGITS);
            windows.extend(digits.get(start..end).map(str::to_owned));
            start += group.len();
        }
    }
    windows
}

impl Phone {
    /// The number that `run`, a slice of `plain`, spells, if it has the length of one.
    pub fn of(plain: &str, run: &str) -> Option<Self> {
        let (before, _) = plain.split_at(text::offset_in(plain, run));
        let has_plus = before.trim_end_matches([' ', '(']).ends_with('+');
        let phone = Self {
            // The zero in +44 (0)20 is not dialled.
            digits: text::words(&run.replace("(0)", " ")).collect(),
            is_international: has_plus || run.starts_with("00"),
        };
        if phone.digits.len() < FEWEST_DIGITS || phone.significant().len() > MOST_DIGITS {
            return None;
        }
        Some(phone)
    }

    fn significant(&self) -> &str {
        self.digits.trim_start_matches('0')
    }

    /// Its digits, and the same without the zeros that dial another town or country. A number that has either is found.
    pub fn spellings(&self) -> Vec<&str> {
        let mut spellings = vec![self.digits.as_str()];
        if self.significant().len() >= FEWEST_DIGITS {
            spellings.push(self.significant());
        }
        spellings
    }

    /// Its country's code, and its number there, if it may have both.
    pub fn split(&self) -> Option<(&str, &str)> {
        let digits = self.significant();
        let may_have_country = self.is_international
            || (digits == self.digits && digits.len() >= FEWEST_DIGITS_WITH_COUNTRY);
        if !may_have_country {
            return None;
        }
        let short_code = SHORT_COUNTRY_CODES
            .split(' ')
            .find(|code| digits.starts_with(code));
        let (country, rest) =
            digits.split_at_checked(short_code.map_or(LONG_COUNTRY_CODE_DIGITS, str::len))?;
        let national = rest.trim_start_matches('0');
        if national.len() < FEWEST_DIGITS {
            return None;
        }
        Some((country, national))
    }

    /// Whether `stored` is the whole of this number as it is dialled within its country.
    pub fn is_same_line(&self, stored: &Self) -> bool {
        let Some((country, national)) = self.split() else {
            return false;
        };
        if stored.is_international {
            stored.split() == Some((country, national))
        } else {
            stored.significant() == national
        }
    }
}
