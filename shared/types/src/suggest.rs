//! Words the error for a name that does not exist.

/// The valid name closest to `given`, if one is close enough to be what was meant.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = shown(given).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let contained =
            given.len() > 2 && name.len() > 2 && (name.contains(&given) || given.contains(&name));
        strsim::normalized_damerau_levenshtein(&given, &name) + if contained { 0.4 } else { 0.0 }
    };
    let scored = valid.into_iter().map(|name| (likeness(name), name));
    scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Advice for a wrong name: the nearest valid one, or else the choices.
pub fn hint<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let valid: Vec<&str> = valid.into_iter().collect();
    match nearest(given, valid.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if valid.is_empty() => "there are none".to_owned(),
        None => {
            let more = if valid.len() > LISTED { ", …" } else { "" };
            format!(
                "expected one of: {}{more}",
                valid
                    .into_iter()
                    .take(LISTED)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    }
}

pub fn unknown<'a>(what: &str, given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {what} `{}`; {}", shown(given), hint(given, valid))
}

/// As much of a caller's name for something as is worth repeating.
pub fn shown(name: &str) -> &str {
    name.get(..name.floor_char_boundary(128))
        .unwrap_or_default()
}
