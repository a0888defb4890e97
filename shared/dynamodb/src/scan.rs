//! Reads a long range from all of its shards side by side. Each goes at its own pace, as no order has to be kept.

use crate::{DynamoStore, item};
use aura_core::store::{Batch, Batches, Range, StoreError};
use futures_util::future::try_join_all;
use futures_util::stream::{self, StreamExt, TryStreamExt};

/// What each shard is asked for in the first round trip. It doubles with each, as a caller may soon have enough.
const FIRST_ITEMS: usize = 256;
const MOST_ITEMS: usize = 2048;

struct Progress {
    /// Each shard that has more, with what is left of its range.
    shards: Vec<(u8, Range)>,
    items: usize,
}

impl DynamoStore {
    pub(crate) fn scan_shards(&self, range: Range) -> Batches<'_> {
        let shards = 0..item::shard_count(&range.partition);
        let progress = Progress {
            shards: shards.map(|shard| (shard, range.clone())).collect(),
            items: FIRST_ITEMS,
        };
        stream::try_unfold(progress, |progress| self.next_round(progress))
            .map_ok(|batches| stream::iter(batches).map(Ok))
            .try_flatten()
            .boxed()
    }

    /// No read is left waiting between rounds. It would hold its part of the read budget while the caller reads more.
    async fn next_round(
        &self,
        mut progress: Progress,
    ) -> Result<Option<(Vec<Batch>, Progress)>, StoreError> {
        progress.shards.retain(|(_, range)| !range.is_empty());
        if progress.shards.is_empty() {
            return Ok(None);
        }
        let mut reads = Vec::new();
        for (shard, range) in &mut progress.shards {
            reads.push(self.next_batch(*shard, range, progress.items));
        }
        let batches = try_join_all(reads).await?;
        progress.items = MOST_ITEMS.min(2 * progress.items);
        Ok(Some((batches, progress)))
    }

    async fn next_batch(
        &self,
        shard: u8,
        range: &mut Range,
        items: usize,
    ) -> Result<Batch, StoreError> {
        let page = self.read_shard(range, shard, items).await?;
        range.resume_after_page(&page);
        Ok(page.bodies())
    }
}
