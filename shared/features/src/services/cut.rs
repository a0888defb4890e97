//! Shortens JSON to a number of bytes, and names what it leaves out.

use aura_types::value::Json;
use serde_json::Map;
use std::collections::HashSet;

/// How many of an object's largest members are shortened, where others that do not fit are dropped.
const SHORTENED_MEMBERS: usize = 4;
/// A member whose key is this long is dropped, and never shortened.
const LONG_KEY_BYTES: usize = 200;
const LONGEST_NUMBER_BYTES: usize = 100;
/// The quotes around a key, its colon and a comma.
const MEMBER_PUNCTUATION_BYTES: usize = 4;
/// The most that JSON needs for a control character, as in `\u0001`.
const CONTROL_ESCAPE_BYTES: usize = 6;

/// Shortens `json` to about `budget` bytes. Each entry that it adds to `cuts` starts with a path from `place`.
pub fn cut(json: &mut Json, budget: usize, place: &str, cuts: &mut Vec<String>) {
    let bytes = size(json);
    if bytes <= budget {
        return;
    }
    match json {
        Json::String(text) => cut_text(text, budget, place, cuts),
        Json::Array(items) => cut_list(items, budget, place, cuts),
        Json::Object(members) => cut_object(members, budget, place, cuts),
        _ if bytes > LONGEST_NUMBER_BYTES => {
            *json = Json::Null;
            cuts.push(format!("{place} is a number of {bytes} digits"));
        }
        _ => {}
    }
}

fn cut_text(text: &mut String, budget: usize, place: &str, cuts: &mut Vec<String>) {
    let whole = text.len();
    let kept = count_fitting(text.chars().map(escaped_size), budget);
    *text = text.chars().take(kept).collect();
    cuts.push(format!("{place} has {} of its {whole} bytes", text.len()));
}

/// If not even the first item fits, that one is kept and shortened.
fn cut_list(items: &mut Vec<Json>, budget: usize, place: &str, cuts: &mut Vec<String>) {
    let whole = items.len();
    let sizes_with_commas = items.iter().map(|item| size(item) + 1);
    let fitting = count_fitting(sizes_with_commas, budget);
    items.truncate(fitting.max(1));
    if items.len() < whole {
        cuts.push(format!("{place} has {} of its {whole} items", items.len()));
    }
    if fitting == 0
        && let Some(first) = items.first_mut()
    {
        cut(first, budget, &format!("{place}[0]"), cuts);
    }
}

/// Small members, such as the cursor beside a long list, are kept first.
fn cut_object(
    members: &mut Map<String, Json>,
    mut budget: usize,
    place: &str,
    cuts: &mut Vec<String>,
) {
    let mut sizes: Vec<_> = members
        .iter()
        .map(|(key, member)| {
            (
                key.len() + MEMBER_PUNCTUATION_BYTES + size(member),
                key.clone(),
            )
        })
        .collect();
    sizes.sort();
    let whole = members.len();
    let mut kept = HashSet::new();
    for (at, (bytes, key)) in sizes.into_iter().enumerate() {
        // The last few share what is left, and any before them that do not fit are dropped.
        let remaining = whole - at;
        let share = budget / remaining.min(SHORTENED_MEMBERS);
        if bytes > share {
            if remaining > SHORTENED_MEMBERS || key.len() >= LONG_KEY_BYTES {
                continue;
            }
            if let Some(member) = members.get_mut(&key) {
                cut(member, share, &format!("{place}.{key}"), cuts);
            }
        }
        budget -= bytes.min(share);
        kept.insert(key);
    }
    members.retain(|key, _| kept.contains(key));
    if members.len() < whole {
        cuts.push(format!(
            "{place} has {} of its {whole} members",
            members.len()
        ));
    }
}

/// How many of the first `sizes` fit in `budget` together.
fn count_fitting(sizes: impl Iterator<Item = usize>, mut budget: usize) -> usize {
    let mut count = 0;
    for size in sizes {
        if size > budget {
            break;
        }
        budget -= size;
        count += 1;
    }
    count
}

fn size(json: &Json) -> usize {
    json.to_string().len()
}

fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' => 2,
        _ if character.is_control() => CONTROL_ESCAPE_BYTES,
        _ => character.len_utf8(),
    }
}
