//! Reads a range from all the shards of its partition, and merges their pages.

use crate::DynamoStore;
use crate::item::{self, Attributes, Found, PARTITION, SORT};
use crate::retry::Retries;
use aura_core::store::limits::PAGE_BYTES;
use aura_core::store::{Item, Page, Range, StoreError, counters};
use aws_sdk_dynamodb::operation::query::QueryOutput;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;
use futures_util::future::try_join_all;
use std::collections::BTreeMap;

/// A shard is asked for half as much again as its even part of a page, and for this many items
/// more, so that one round trip nearly always fills the page.
const SPARE_ITEMS: usize = 6;

impl DynamoStore {
    pub(crate) async fn read_range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        if range.is_empty() {
            return Ok(Page::default());
        }
        let shard_count = item::shard_count(&range.partition);
        let even_part = limit / usize::from(shard_count);
        let shard_limit = limit.min(even_part * 3 / 2 + SPARE_ITEMS);
        let reads = (0..shard_count).map(|shard| self.read_shard(range, shard, shard_limit));
        let pages = try_join_all(reads).await?;
        Ok(merge(pages, range.reverse, limit))
    }

    /// It may give more than `limit` entries.
    pub(crate) async fn read_shard(
        &self,
        range: &Range,
        shard: u8,
        mut limit: usize,
    ) -> Result<Page, StoreError> {
        let mut resume_from = None;
        loop {
            let query = self.query(range, shard, limit);
            let answer = self
                .send_query(query.set_exclusive_start_key(resume_from), limit)
                .await?;
            resume_from = answer.last_evaluated_key.filter(|key| !key.is_empty());
            let more = resume_from.is_some();
            let mut found = match answer.items {
                Some(items) => found_within(range, items)?,
                None => Vec::new(),
            };
            self.read_through_locks(&mut found).await?;
            let entries: Vec<_> = found
                .into_iter()
                .filter_map(|found| Some((found.location.sort, found.item?)))
                .collect();
            // DynamoDB's page can be empty and still not be the last, but the port's cannot.
            if !entries.is_empty() || !more {
                return Ok(Page { entries, more });
            }
            // A staged commit may have locked a long run of items that do not exist yet.
            limit = limit.saturating_mul(2);
        }
    }

    async fn send_query(
        &self,
        query: QueryFluentBuilder,
        limit: usize,
    ) -> Result<QueryOutput, StoreError> {
        let _permit = self.read_budget.take(limit, PAGE_BYTES).await?;
        let mut retries = Retries::new();
        loop {
            match query.clone().send().await {
                Ok(answer) => return Ok(answer),
                Err(error) => retries.wait_after(error.into()).await?,
            }
        }
    }

    fn query(&self, range: &Range, shard: u8, limit: usize) -> QueryFluentBuilder {
        let partition_key = item::partition_key(&range.partition, shard);
        let mut values = Attributes::new();
        values.insert(":partition".into(), AttributeValue::S(partition_key));
        let has_start = !range.start.is_empty();
        if has_start {
            values.insert(":start".into(), item::bytes(&range.start));
        }
        if let Some(end) = &range.end {
            values.insert(":end".into(), item::bytes(end));
        }
        let bounds = match &range.end {
            // BETWEEN includes the end, which `found_within` drops.
            Some(_) if has_start => format!(" AND {SORT} BETWEEN :start AND :end"),
            Some(_) => format!(" AND {SORT} < :end"),
            None if has_start => format!(" AND {SORT} >= :start"),
            None => String::new(),
        };
        self.client
            .query()
            .table_name(self.tables.name(range.partition.table))
            .key_condition_expression(format!("{PARTITION} = :partition{bounds}"))
            .set_expression_attribute_values(Some(values))
            .scan_index_forward(!range.reverse)
            .consistent_read(true)
            .limit(limit.try_into().unwrap_or(i32::MAX))
    }
}

fn found_within(range: &Range, items: Vec<Attributes>) -> Result<Vec<Found>, StoreError> {
    let mut within = Vec::new();
    for attributes in items {
        let found = item::decode(range.partition.table, attributes)?;
        if range.contains(&found.location.sort) {
            within.push(found);
        }
    }
    Ok(within)
}

/// Merges a page from each shard into one page of at most `limit` entries.
fn merge(pages: Vec<Page>, reverse: bool, limit: usize) -> Page {
    let frontier = frontier(&pages, reverse);
    let mut merged: BTreeMap<Vec<u8>, Item> = BTreeMap::new();
    for (sort, item) in pages.into_iter().flat_map(|page| page.entries) {
        if let Some(frontier) = &frontier
            && comes_after(&sort, frontier, reverse)
        {
            continue;
        }
        match merged.get_mut(&sort) {
            // Only a counter is in several shards.
            Some(total) => {
                *total = item::add_to_counters(Some(total), &counters::decode(&item.body))
            }
            None => {
                merged.insert(sort, item);
            }
        }
    }
    let more = frontier.is_some() || merged.len() > limit;
    let entries = if reverse {
        merged.into_iter().rev().take(limit).collect()
    } else {
        merged.into_iter().take(limit).collect()
    };
    Page { entries, more }
}

/// The first sort key at which a shard stopped short of its end. Past it, that shard may hold
/// entries that were not read.
fn frontier(pages: &[Page], reverse: bool) -> Option<Vec<u8>> {
    let stops = pages
        .iter()
        .filter(|page| page.more)
        .filter_map(|page| page.entries.last())
        .map(|(sort, _)| sort);
    let first_stop = if reverse { stops.max() } else { stops.min() };
    first_stop.cloned()
}

fn comes_after(sort: &[u8], other: &[u8], reverse: bool) -> bool {
    if reverse { sort < other } else { sort > other }
}
