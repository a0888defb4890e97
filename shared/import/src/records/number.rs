//! Numbers as they are written in different countries.

/// What comes before the decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Point,
    Comma,
}

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

pub fn currency(text: &str) -> Option<char> {
    text.chars().find(|c| CURRENCIES.contains(c))
}

/// `text` in plain digits, if it is a number whose decimals follow `mark`.
pub fn read(text: &str, mark: Mark) -> Option<String> {
    let (decimal_mark, group_mark) = match mark {
        Mark::Point => ('.', ','),
        Mark::Comma => (',', '.'),
    };
    let text = text.replacen(CURRENCIES, "", 1).replace('−', "-");
    let (sign, unsigned) = split_sign(text.trim());
    let unsigned = unsigned.trim();
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent: i16 = exponent.parse().ok()?;
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let whole = ungrouped(whole, group_mark)?;
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    if !whole
        .chars()
        .chain(fraction.chars())
        .all(|c| c.is_ascii_digit())
    {
        return None;
    }

    let mut plain = match whole.trim_start_matches('0') {
        "" => format!("{sign}0"),
        whole => format!("{sign}{whole}"),
    };
    let fraction = fraction.trim_end_matches('0');
    if !fraction.is_empty() {
        plain += &format!(".{fraction}");
    }
    if exponent != 0 {
        plain += &format!("e{exponent}");
    }
    Some(plain)
}

/// Gives `-` or nothing, and the rest. Accountants also write a negative number as `5-` or `(5)`.
fn split_sign(text: &str) -> (&'static str, &str) {
    let negative = text
        .strip_prefix('-')
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    match negative {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

/// The whole part without the marks between its thousands, if those are in the right places.
fn ungrouped(whole: &str, group_mark: char) -> Option<String> {
    let groups: Vec<_> = whole
        .split([group_mark, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
        .collect();
    if let [first, middle @ .., last] = groups.as_slice() {
        let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
        // India groups by two above the thousands.
        let goes_on_well = middle.iter().all(|group| (2..=3).contains(&group.len()));
        if !starts_well || !goes_on_well || last.len() != 3 {
            return None;
        }
    }
    Some(groups.concat())
}
