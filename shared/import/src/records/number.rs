//! Numbers as they are written in different countries.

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
    let (decimal, group) = if mark == Mark::Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let text = text.replacen(CURRENCIES, "", 1).replace('−', "-");
    let text = text.trim();
    let negative = text
        .strip_prefix('-')
        .or(text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negative.or(text.strip_prefix('+')).unwrap_or(text).trim();
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<_> = whole
        .split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
        .collect();
    let is_grouped_well = match groups.as_slice() {
        // India groups by two above the thousands.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|it| (2..=3).contains(&it.len()))
        }
        _ => true,
    };
    let (whole, exponent) = (groups.concat(), exponent.parse::<i16>().ok()?);
    let is_digits = whole.len() + fraction.len() > 0
        && whole
            .chars()
            .chain(fraction.chars())
            .all(|c| c.is_ascii_digit());
    (is_digits && is_grouped_well).then(|| {
        let (whole, fraction) = (
            whole.trim_start_matches('0'),
            fraction.trim_end_matches('0'),
        );
        let mut plain = [
            if negative.is_some() { "-" } else { "" },
            if whole.is_empty() { "0" } else { whole },
        ]
        .concat();
        plain.extend((!fraction.is_empty()).then(|| format!(".{fraction}")));
        plain.extend((exponent != 0).then(|| format!("e{exponent}")));
        plain
    })
}
