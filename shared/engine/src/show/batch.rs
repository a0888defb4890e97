//! Shows the results of a batch.

use super::records::{Records, ShownRecord};
use crate::call::Output;
use crate::plan::{CallResult, Done};
use aura_types::Result;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
#[serde(untagged)]
enum Shown {
    Record {
        record: ShownRecord,
        #[serde(skip_serializing_if = "Option::is_none")]
        created: Option<bool>,
    },
    Count {
        count: usize,
    },
}

pub async fn show(
    records: &Records<'_>,
    results: Vec<CallResult>,
    output: Output,
) -> Result<Output> {
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for result in &results {
        if let CallResult::Record(Done { model, record, .. }) = result {
            let group = groups.entry((*model, records.leaves(*model, record)));
            group.or_default().insert(record.id(), record.clone());
        }
    }
    let mut readable = BTreeMap::new();
    for ((model, are_left), group) in groups {
        readable.extend(
            records
                .readable(model, are_left, group.into_values().collect())
                .await?,
        );
    }

    let mut shown = Vec::new();
    let mut shortened = 0;
    for result in results {
        shown.push(match result {
            CallResult::Record(Done {
                record, created, ..
            }) => {
                let whole = readable.get(&record.id()).cloned();
                let record = whole.map_or(ShownRecord::brief(&record), ShownRecord::Whole);
                Shown::Record { record, created }
            }
            CallResult::Brief {
                id,
                version,
                created,
            } => {
                shortened += 1;
                let record = ShownRecord::Brief { id, version };
                Shown::Record { record, created }
            }
            CallResult::Count(count) => Shown::Count { count },
        });
    }
    let mut output = output.with("results", &shown)?;
    if shortened > 0 {
        output.summary += &format!(
            " For want of room, the last {shortened} records have only their id and version."
        );
        output = output.with("shortened", &shortened)?;
    }
    Ok(output)
}
