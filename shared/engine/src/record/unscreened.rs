//! How a view reads the records that it is going to screen: from the store, from the call's cache, or from its plan.

use super::View;
use aura_store::records::{self, Projection};
use aura_store::{Item, Key, Stamp};
use aura_types::value::Record;
use aura_types::{Id, Result, Slot};
use futures_util::future::try_join;

impl View<'_> {
    /// The records that exist of the distinct `ids`, which are at most `piece_len`. They have yet to be screened.
    pub(crate) async fn stored(&self, ids: &[Id], projection: &Projection) -> Result<Vec<Record>> {
        decode_all(&self.items(ids.iter().copied()).await?, projection)
    }

    /// The same for records that are only tested. The call keeps them, as a write asks after the same parents at each step.
    pub(super) async fn to_test(&self, ids: &[Id], projection: &Projection) -> Result<Vec<Record>> {
        let reading = self.cached_items(ids.iter().copied());
        let items = match ids {
            [id] => try_join(reading, self.read_ahead(*id)).await?.0,
            _ => reading.await?,
        };
        decode_all(&items, projection)
    }

    /// The same as they are stored, in any order.
    pub(crate) async fn items(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Item>> {
        if self.is_for_rule || self.planned.changes(self.model.id) {
            return self.cached_items(ids).await;
        }
        let items = self.access.reader().piece(&self.partition(), ids).await?;
        Ok(items.into_iter().flatten().collect())
    }

    /// The same from the plan or from the call's cache, as far as those have them.
    async fn cached_items(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Item>> {
        let partition = self.partition();
        let mut items = Vec::new();
        let mut keys = Vec::new();
        for id in ids {
            if !self.planned.has(self.model.id, id) {
                keys.push(partition.key(id.bytes()));
            } else if let Some(record) = self.planned.after(self.model.id, id) {
                items.push(Item {
                    stamp: Stamp::default(),
                    body: records::encode(record)?,
                });
            }
        }
        items.extend(self.cached(keys).await?);
        Ok(items)
    }

    /// The items that exist at `keys`, which are of one partition. The call reads each only once.
    pub(crate) async fn cached(&self, keys: Vec<Key>) -> Result<Vec<Item>> {
        let cache = self.access.attempt().rule_cache;
        cache.items(self.access.reader(), keys).await
    }

    /// Those of some stored records that the plan leaves as they are.
    pub(crate) fn unplanned<'b>(&self, bodies: Vec<&'b [u8]>) -> Result<Vec<&'b [u8]>> {
        if !self.planned.changes(self.model.id) {
            return Ok(bodies);
        }
        let id_only = Projection::of([Slot::ID]);
        let mut unplanned = Vec::new();
        for body in bodies {
            if !self.planned.has(self.model.id, id_only.decode(body)?.id()) {
                unplanned.push(body);
            }
        }
        Ok(unplanned)
    }
}

fn decode_all(items: &[Item], projection: &Projection) -> Result<Vec<Record>> {
    items
        .iter()
        .map(|item| projection.decode(&item.body))
        .collect()
}
