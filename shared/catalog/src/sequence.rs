//! The patterns of `sequence` values.

use jiff::civil::Date;

/// Fills in a pattern such as `D-{yyyy}-{seq}`.
pub fn format(pattern: &str, number: u64, today: Date) -> Result<String, String> {
    let mut pieces = pattern.split('{');
    let (mut text, mut is_numbered) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let (name, after) = piece
            .split_once('}')
            .ok_or("a `{` in the pattern is not closed")?;
        let width = name
            .strip_prefix("seq:")
            .and_then(|width| width.parse::<u8>().ok())
            .or((name == "seq").then_some(0));
        let date = name
            .replace("yyyy", "%Y")
            .replace("yy", "%y")
            .replace("MM", "%m")
            .replace("dd", "%d");
        let is_date = name.chars().all(|c| "yMd-/".contains(c))
            && !date.contains(['M'])
            && date.matches('%').count() == date.matches(char::is_alphabetic).count();
        match width {
            Some(width) => text += &format!("{number:0width$}", width = usize::from(width)),
            None if is_date && !name.is_empty() => text += &today.strftime(&date).to_string(),
            None => {
                return Err(format!(
                    "unknown `{{{name}}}` in the pattern; use {{seq}}, {{seq:5}}, {{yyyy}}, {{yy}}, {{MM}} or {{dd}}"
                ));
            }
        }
        is_numbered |= width.is_some();
        text += after;
    }
    if is_numbered {
        Ok(text)
    } else {
        Err("the pattern needs {seq}".into())
    }
}
