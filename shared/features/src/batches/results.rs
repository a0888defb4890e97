//! What a batch answers for each of its calls.

use aura_engine::plan::{CallResult, Done, Written};
use aura_types::limits;
use aura_types::value::Record;
use std::collections::{BTreeMap, VecDeque};

/// About what a value takes in an answer with its field's name, apart from its text.
const VALUE_BYTES: usize = 40;

/// `counts` has, for each call, how many records its `for_each` ran on. Each record is as the whole batch leaves it.
pub fn of(counts: &[Option<usize>], done: Vec<Done>, written: &Written) -> Vec<CallResult> {
    let left: BTreeMap<_, _> = written
        .records
        .iter()
        .map(|record| (record.id, &record.after))
        .collect();
    let mut done = VecDeque::from(done);
    let mut results = Vec::new();
    let mut bytes = 0;
    for count in counts {
        if let Some(count) = count {
            done.drain(..*count);
            results.push(CallResult::Count(*count));
            continue;
        }
        let Some(mut one) = done.pop_front() else {
            break;
        };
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
