//! Reads by key, and ranges merged from a partition's shards.

use crate::DynamoStore;
use crate::item::{self, Attributes, PARTITION, SORT};
use crate::retry::{Failure, Retries};
use aura_core::store::limits::{ITEM_BYTES, PAGE_BYTES};
use aura_core::store::{Item, Key, Page, Range, StoreError, counters};
use aws_sdk_dynamodb::types::{AttributeValue, KeysAndAttributes};
use futures_util::future::try_join_all;
use std::collections::{BTreeMap, HashMap};
use tokio::sync::SemaphorePermit;

/// What the answers to all the reads in flight may come to, if each is as large as DynamoDB allows.
pub const READING_BYTES: usize = 64 * 1024 * 1024;
/// DynamoDB leaves the rest of a batch unprocessed after this.
const BATCH_BYTES: usize = 16 * 1024 * 1024;

impl DynamoStore {
    /// Waits until there is room for an answer of `items` items, which stops at `most` bytes.
    async fn room_for(&self, items: usize, most: usize) -> Result<SemaphorePermit<'_>, StoreError> {
        let bytes = items.saturating_mul(ITEM_BYTES).min(most);
        self.reading
            .acquire_many(bytes as u32)
            .await
            .map_err(|error| StoreError::Unavailable(error.to_string()))
    }

    pub(crate) async fn batch(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let places: Vec<_> = keys
            .iter()
            .map(|key| {
                (
                    self.tables.name(key.partition.table),
                    item::place(key),
                    key.sort.as_slice(),
                )
            })
            .collect();
        let mut by_table: HashMap<&str, Vec<Attributes>> = HashMap::new();
        places.iter().for_each(|(table, place, sort)| {
            by_table
                .entry(table)
                .or_default()
                .push(item::key(place.clone(), sort))
        });
        let mut wanted: Vec<_> = by_table
            .into_iter()
            .map(|(table, keys)| (table.to_owned(), keys))
            .collect();

        let _room = self.room_for(keys.len(), BATCH_BYTES).await?;
        let (mut items, mut retries) = (vec![None; keys.len()], Retries::new());
        while !wanted.is_empty() {
            let mut request = self.client.batch_get_item();
            for (table, keys) in wanted.iter().cloned() {
                let consistent = KeysAndAttributes::builder()
                    .set_keys(Some(keys))
                    .consistent_read(true)
                    .build();
                request =
                    request.request_items(table, consistent.map_err(crate::commit::malformed)?);
            }
            let answer = match request.send().await {
                Ok(answer) => answer,
                Err(error) => {
                    retries.after(error.into()).await?;
                    continue;
                }
            };
            for (table, found) in answer.responses.unwrap_or_default() {
                for mut attributes in found {
                    let (place, sort) = item::take_key(&mut attributes)?;
                    let at = places
                        .iter()
                        .position(|asked| (asked.0, &asked.1, asked.2) == (&table, &place, &sort));
                    if let Some(slot) = at.and_then(|at| items.get_mut(at)) {
                        *slot = Some(item::decode(attributes)?);
                    }
                }
            }
            // A batch can succeed and leave keys unread, which must not pass for missing items.
            let unread = answer.unprocessed_keys.unwrap_or_default().into_iter();
            wanted = unread
                .map(|(table, left)| (table, left.keys))
                .filter(|(_, keys)| !keys.is_empty())
                .collect();
            if !wanted.is_empty() {
                retries
                    .after(Failure::Throttled("a batch left keys unprocessed".into()))
                    .await?;
            }
        }
        Ok(items)
    }

    pub(crate) async fn merged(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        let shards = item::shards(&range.partition);
        // A shard's share of the page, and enough to spare that one round trip nearly always fills it.
        let each = limit.min(limit / shards.len() * 3 / 2 + 6);
        let pages = try_join_all(shards.map(|shard| self.shard(range, shard, each))).await?;

        // Past the point where any shard stopped, that shard may hold entries that were not read.
        let stops = pages
            .iter()
            .filter(|page| page.more)
            .filter_map(|page| page.entries.last())
            .map(|(sort, _)| sort);
        let frontier = if range.reverse {
            stops.max()
        } else {
            stops.min()
        }
        .cloned();
        let is_settled = |sort: &Vec<u8>| {
            frontier.as_ref().is_none_or(|stop| {
                if range.reverse {
                    sort >= stop
                } else {
                    sort <= stop
                }
            })
        };
        let mut merged: BTreeMap<Vec<u8>, Item> = BTreeMap::new();
        for (sort, item) in pages
            .into_iter()
            .flat_map(|page| page.entries)
            .filter(|(sort, _)| is_settled(sort))
        {
            // Only a counter is in several shards.
            let add = |known: &mut Item| {
                let mut sums = counters::decode(&known.body);
                counters::add(&mut sums, &counters::decode(&item.body));
                known.body = counters::encode(&sums);
            };
            merged.entry(sort).and_modify(add).or_insert(item);
        }
        let more = frontier.is_some() || merged.len() > limit;
        let entries = merged.into_iter();
        Ok(Page {
            entries: if range.reverse {
                entries.rev().take(limit).collect()
            } else {
                entries.take(limit).collect()
            },
            more,
        })
    }

    async fn shard(&self, range: &Range, shard: u8, limit: usize) -> Result<Page, StoreError> {
        let start = Some(range.start.as_slice()).filter(|start| !start.is_empty());
        let bounds = match (start, &range.end) {
            _ if range.is_empty() => return Ok(Page::default()),
            // BETWEEN includes the end, which is dropped below.
            (Some(_), Some(_)) => format!(" AND {SORT} BETWEEN :start AND :end"),
            (Some(_), None) => format!(" AND {SORT} >= :start"),
            (None, Some(_)) => format!(" AND {SORT} < :end"),
            (None, None) => String::new(),
        };
        let given = [(":start", start), (":end", range.end.as_deref())].into_iter();
        let mut values: Attributes = given
            .filter_map(|(name, bound)| Some((name.into(), item::bytes(bound?))))
            .collect();
        values.insert(
            ":partition".into(),
            AttributeValue::S(item::partition_key(&range.partition, shard)),
        );
        let query = (self.client.query())
            .table_name(self.tables.name(range.partition.table))
            .key_condition_expression(format!("{PARTITION} = :partition{bounds}"))
            .set_expression_attribute_values(Some(values))
            .scan_index_forward(!range.reverse)
            .consistent_read(true)
            .limit(limit.try_into().unwrap_or(i32::MAX));

        let _room = self.room_for(limit, PAGE_BYTES).await?;
        let (mut page, mut resume, mut retries) = (
            Page {
                entries: Vec::new(),
                more: true,
            },
            None,
            Retries::new(),
        );
        // A page can be empty and still not be the last.
        while page.more && page.entries.is_empty() {
            match query
                .clone()
                .set_exclusive_start_key(resume.clone())
                .send()
                .await
            {
                Err(error) => retries.after(error.into()).await?,
                Ok(answer) => {
                    resume = answer.last_evaluated_key.filter(|key| !key.is_empty());
                    page.more = resume.is_some();
                    for mut attributes in answer.items.unwrap_or_default() {
                        let (_, sort) = item::take_key(&mut attributes)?;
                        if range.contains(&sort) {
                            page.entries.push((sort, item::decode(attributes)?));
                        }
                    }
                }
            }
        }
        Ok(page)
    }
}
