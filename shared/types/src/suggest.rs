//! Words the error for a name that does not exist.

/// A name that is less like the given one than this is not suggested.
const LEAST_LIKENESS: f64 = 0.5;
/// What it adds to their likeness that one name contains the other.
const CONTAINED_BONUS: f64 = 0.4;
/// A shorter name is contained in others by chance.
const LEAST_CONTAINED_BYTES: usize = 3;
/// It adds this much more if the given name is a whole word of the other, as `date` is of `due_date`.
const WORD_BONUS: f64 = 0.4;
/// What other products call an argument of ours.
const SYNONYMS: [(&str, &str); 8] = [
    ("order_by", "sort"),
    ("orderby", "sort"),
    ("filter", "where"),
    ("filters", "where"),
    ("select", "fields"),
    ("columns", "fields"),
    ("offset", "cursor"),
    ("page", "cursor"),
];
const LISTED_CHOICES: usize = 20;
const SHOWN_BYTES: usize = 128;

/// The valid name closest to `given`, if one is close enough to be what was meant.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = shown(given).to_lowercase();
    let scored = valid
        .into_iter()
        .map(|name| (likeness(&given, &name.to_lowercase()), name));
    scored
        .filter(|(score, _)| *score >= LEAST_LIKENESS)
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .map(|(_, name)| name)
}

fn likeness(given: &str, valid: &str) -> f64 {
    if SYNONYMS.contains(&(given, valid)) {
        return 1.0;
    }
    let mut likeness = strsim::normalized_damerau_levenshtein(given, valid);
    let are_long_enough = given.len().min(valid.len()) >= LEAST_CONTAINED_BYTES;
    if are_long_enough && (given.contains(valid) || valid.contains(given)) {
        likeness += CONTAINED_BONUS;
        if valid.split('_').any(|word| word == given) {
            likeness += WORD_BONUS;
        }
    }
    likeness
}

/// Advice for a wrong name: the nearest valid one, or else the choices.
pub fn hint<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let mut choices: Vec<&str> = valid.into_iter().collect();
    if choices.is_empty() {
        return "there are none".to_owned();
    }
    if let Some(name) = nearest(given, choices.iter().copied()) {
        return format!("did you mean `{name}`?");
    }
    if choices.len() > LISTED_CHOICES {
        choices.truncate(LISTED_CHOICES);
        choices.push("…");
    }
    format!("expected one of: {}", choices.join(", "))
}

pub fn unknown<'a>(what: &str, given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {what} `{}`; {}", shown(given), hint(given, valid))
}

/// As much of a caller's name for something as is worth repeating.
pub fn shown(name: &str) -> &str {
    let (start, _) = name.split_at(name.floor_char_boundary(SHOWN_BYTES));
    start
}
