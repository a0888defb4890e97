//! `sequence` values, and their patterns.

use aura_types::Name;
use aura_types::value::Period;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequence {
    /// Such as `D-{yyyy}-{seq}`.
    pub pattern: Name,
    pub is_gapless: bool,
    /// Each such period counts from one.
    pub restart: Option<Period>,
}

impl Sequence {
    /// Whether a call takes its number in its own commit. If not, instances lease blocks of numbers.
    pub fn is_counted_in_commit(&self) -> bool {
        self.is_gapless || self.restart.is_some()
    }
}

/// Each part of a date as a pattern writes it, and as `strftime` does. The longer year must be replaced first.
const DATE_PARTS: [(&str, &str); 4] = [("yyyy", "%Y"), ("yy", "%y"), ("MM", "%m"), ("dd", "%d")];

/// Fills in a pattern such as `D-{yyyy}-{seq}`.
pub fn format(pattern: &str, number: u64, today: Date) -> Result<String, String> {
    let mut text = String::new();
    let mut is_numbered = false;
    let mut pieces = pattern.split('{');
    if let Some(start) = pieces.next() {
        text += start;
    }
    for piece in pieces {
        let (name, after) = piece
            .split_once('}')
            .ok_or("a `{` in the pattern is not closed")?;
        if let Some(width) = number_width(name) {
            text += &format!("{number:0width$}");
            is_numbered = true;
        } else if let Some(format) = date_format(name) {
            text += &today.strftime(&format).to_string();
        } else {
            return Err(format!(
                "unknown `{{{name}}}` in the pattern; use {{seq}}, {{seq:5}}, {{yyyy}}, {{yy}}, {{MM}} or {{dd}}"
            ));
        }
        text += after;
    }
    if !is_numbered {
        return Err("the pattern needs {seq}".into());
    }
    Ok(text)
}

/// How many digits the placeholder `seq` or `seq:5` is padded to.
fn number_width(name: &str) -> Option<usize> {
    if name == "seq" {
        return Some(0);
    }
    let width: u8 = name.strip_prefix("seq:")?.parse().ok()?;
    Some(width.into())
}

/// The `strftime` format of a placeholder such as `yyyy-MM`.
fn date_format(name: &str) -> Option<String> {
    if name.is_empty() || !name.chars().all(|c| "yMd-/".contains(c)) {
        return None;
    }
    let mut format = name.to_owned();
    for (part, directive) in DATE_PARTS {
        format = format.replace(part, directive);
    }
    // A letter with no `%` of its own belongs to no part, as the third in `yyy` does.
    let letters = format.matches(char::is_alphabetic).count();
    if format.contains('M') || letters != format.matches('%').count() {
        return None;
    }
    Some(format)
}
