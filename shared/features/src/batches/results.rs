//! What a batch answers, and what it says of itself in words.

use aura_engine::plan::{CallResult, Done, Written};
use aura_types::value::Record;
use aura_types::{Name, limits};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// About what a value takes in an answer with its field's name, apart from its text.
const VALUE_BYTES: usize = 40;

/// `counts` has, for each call, how many records its `for_each` ran on. Each record is as the whole batch leaves it.
pub fn of(counts: &[Option<usize>], done: Vec<Done>, written: &Written) -> Vec<CallResult> {
    let left: BTreeMap<_, _> = written
        .records
        .iter()
        .map(|record| (record.id, &record.after))
        .collect();
    let mut done = done.into_iter();
    let mut results = Vec::new();
    let mut bytes = 0;
    for count in counts {
        if let Some(count) = count {
            done.by_ref().take(*count).for_each(drop);
            results.push(CallResult::Count(*count));
            continue;
        }
        let Some(mut one) = done.next() else { break };
        if let Some(Some(record)) = left.get(&one.record.id()) {
            one.record = record.clone();
        }
        bytes += shown_bytes(&one.record);
        results.push(if bytes <= limits::BATCH_RESULT_BYTES {
            CallResult::Record(one)
        } else {
            CallResult::Brief {
                id: one.record.id(),
                version: one.record.version(),
                created: one.created,
            }
        });
    }
    results
}

fn shown_bytes(record: &Record) -> usize {
    record.values().len() * VALUE_BYTES + record.all_text_bytes()
}

/// Such as "`cmd:customer.assign` 120 times, and `cmd:team.create` once".
pub fn commands_run(written: &Written) -> String {
    let mut times: IndexMap<&Name, usize> = IndexMap::new();
    for call in &written.calls {
        *times.entry(&call.tool).or_default() += 1;
    }
    let mut parts = Vec::new();
    for (tool, times) in times {
        parts.push(match times {
            1 => format!("`{tool}` once"),
            _ => format!("`{tool}` {times} times"),
        });
    }
    if parts.is_empty() {
        return "no command, as no record matches".into();
    }
    parts.join(", and ")
}
