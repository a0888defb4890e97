//! Reads items by their keys.

use crate::item::{self, Attributes};
use crate::retry::{Failure, Retries};
use crate::{DynamoStore, unavailable};
use aura_core::store::{Item, Key, StoreError};
use aws_sdk_dynamodb::operation::batch_get_item::builders::BatchGetItemFluentBuilder;
use aws_sdk_dynamodb::types::KeysAndAttributes;
use std::collections::HashMap;

/// DynamoDB leaves the rest of a batch unprocessed after this.
const BATCH_BYTES: usize = 16 * 1024 * 1024;

/// Primary keys or whole items, under the names of their tables.
type ByTable = HashMap<String, Vec<Attributes>>;

/// Where an item is stored.
#[derive(PartialEq)]
struct Location<'a> {
    table: &'a str,
    partition_key: String,
    sort: &'a [u8],
}

impl DynamoStore {
    pub(crate) async fn get_items(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let locations: Vec<_> = keys.iter().map(|key| self.locate(key)).collect();
        let mut unread = keys_by_table(&locations);

        let _permit = self.read_budget.take(keys.len(), BATCH_BYTES).await?;
        let mut items = vec![None; keys.len()];
        let mut retries = Retries::new();
        while !unread.is_empty() {
            let answer = match self.batch_request(&unread)?.send().await {
                Ok(answer) => answer,
                Err(error) => {
                    retries.wait_after(error.into()).await?;
                    continue;
                }
            };
            if let Some(found) = answer.responses {
                put_in_order(found, &locations, &mut items)?;
            }
            // A batch can succeed and leave keys unread, which must not pass for missing items.
            unread = unprocessed(answer.unprocessed_keys);
            if !unread.is_empty() {
                let failure = Failure::Throttled("a batch left keys unprocessed".into());
                retries.wait_after(failure).await?;
            }
        }
        Ok(items)
    }

    fn locate<'a>(&'a self, key: &'a Key) -> Location<'a> {
        Location {
            table: self.tables.name(key.partition.table),
            partition_key: item::partition_key_of(key),
            sort: &key.sort,
        }
    }

    fn batch_request(&self, keys: &ByTable) -> Result<BatchGetItemFluentBuilder, StoreError> {
        let mut request = self.client.batch_get_item();
        for (table, keys) in keys {
            let read = KeysAndAttributes::builder()
                .set_keys(Some(keys.clone()))
                .consistent_read(true)
                .build()
                .map_err(unavailable)?;
            request = request.request_items(table, read);
        }
        Ok(request)
    }
}

fn keys_by_table(locations: &[Location<'_>]) -> ByTable {
    let mut keys = ByTable::new();
    for location in locations {
        let key = item::primary_key(location.partition_key.clone(), location.sort);
        keys.entry(location.table.to_owned()).or_default().push(key);
    }
    keys
}

/// Puts each item that was found at the position of its key, as DynamoDB answers in any order.
fn put_in_order(
    found: ByTable,
    wanted: &[Location<'_>],
    items: &mut [Option<Item>],
) -> Result<(), StoreError> {
    for (table, found) in found {
        for mut attributes in found {
            let key = item::take_primary_key(&mut attributes)?;
            let location = Location {
                table: &table,
                partition_key: key.partition,
                sort: &key.sort,
            };
            if let Some(position) = wanted.iter().position(|wanted| *wanted == location)
                && let Some(slot) = items.get_mut(position)
            {
                *slot = Some(item::decode(attributes)?);
            }
        }
    }
    Ok(())
}

fn unprocessed(left: Option<HashMap<String, KeysAndAttributes>>) -> ByTable {
    let Some(left) = left else {
        return ByTable::new();
    };
    left.into_iter()
        .map(|(table, read)| (table, read.keys))
        .filter(|(_, keys)| !keys.is_empty())
        .collect()
}
