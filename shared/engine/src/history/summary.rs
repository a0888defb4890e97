//! Puts a batch into a few sentences. It has only changes that were screened, so it tells their reader no more.

use crate::access::Access;
use crate::people;
use crate::plan::Written;
use crate::trail::{Change, Verb};
use aura_types::value::{Json, Kind};
use aura_types::{AccountId, Name, Result};
use indexmap::IndexMap;

/// A longer value is left to the changes themselves.
const SHOWN_CHARS: usize = 80;

/// The changes of one kind to the records of one model.
#[derive(Default)]
struct Group<'c> {
    records: usize,
    /// For each field that an update changes, its new values.
    fields: IndexMap<&'c Name, Vec<&'c Json>>,
}

/// Which commands it runs, and what they change. Only a reader who `knows_all` its records is told how many they are.
pub async fn summarize(
    access: &Access<'_>,
    written: &Written,
    changes: &[Change],
    knows_all: bool,
) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    if !written.calls.is_empty() {
        sentences.push(format!("Runs {}.", commands_run(written, knows_all)));
    }
    sentences.extend(of_changes(access, changes).await?);
    Ok(sentences)
}

/// Such as "`cmd:customer.assign` 120 times, and `cmd:team.create` once".
pub fn commands_run(written: &Written, with_counts: bool) -> String {
    let mut parts = Vec::new();
    for (tool, times) in written.times_run() {
        parts.push(match times {
            _ if !with_counts => format!("`{tool}`"),
            1 => format!("`{tool}` once"),
            _ => format!("`{tool}` {times} times"),
        });
    }
    parts.join(", and ")
}

/// A sentence for each model and kind of change, such as "Updates 120 customer records: `owner` becomes …".
async fn of_changes(access: &Access<'_>, changes: &[Change]) -> Result<Vec<String>> {
    let mut groups: IndexMap<(&Name, &str), Group<'_>> = IndexMap::new();
    for change in changes {
        let verb = match change.action {
            Verb::Created => "Creates",
            Verb::Updated => "Updates",
            Verb::Deleted => "Deletes",
        };
        let group = groups.entry((&change.model, verb)).or_default();
        group.records += 1;
        if matches!(change.action, Verb::Updated) {
            for (name, difference) in &change.fields {
                group.fields.entry(name).or_default().push(&difference.to);
            }
        }
    }
    let mut sentences = Vec::new();
    for ((model, verb), group) in groups {
        let plural = if group.records == 1 { "" } else { "s" };
        let mut sentence = format!("{verb} {} {model} record{plural}", group.records);
        let mut separator = ":";
        for (field, values) in group.fields {
            let what = new_value(access, model, field, &values).await?;
            sentence += &format!("{separator} `{field}` {what}");
            if values.len() < group.records {
                sentence += &format!(" in {}", values.len());
            }
            separator = ";";
        }
        sentences.push(sentence + ".");
    }
    Ok(sentences)
}

/// It names the value only if all the records get the same.
async fn new_value(
    access: &Access<'_>,
    model: &str,
    field: &str,
    values: &[&Json],
) -> Result<String> {
    let shared = values
        .first()
        .filter(|first| values.iter().all(|value| value == *first));
    let Some(value) = shared else {
        return Ok("changes".into());
    };
    let model = access.catalog().model_named(model);
    let field = model.and_then(|model| model.field(field).ok());
    if value.is_null() {
        // A reference also reads as empty if its record is hidden.
        let is_sure = field.is_some_and(|field| field.target().is_none());
        return Ok(if is_sure { "becomes empty" } else { "changes" }.into());
    }
    if field.is_some_and(|field| *field.kind() == Kind::User)
        && let Some(Ok(id)) = value.as_str().map(str::parse::<AccountId>)
        && let Some(email) = people::emails(access, [id].into()).await?.get(&id)
    {
        return Ok(format!("becomes {email}"));
    }
    let text = value.to_string();
    if text.chars().count() > SHOWN_CHARS {
        return Ok("changes".into());
    }
    Ok(format!("becomes {text}"))
}
