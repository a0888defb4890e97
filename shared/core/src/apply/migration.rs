//! Fits stored records to new definitions while calls go on.
//!
//! 1. Publish the old catalog with the new models as `upcoming`. Callers see no change, but their writes now
//!    satisfy both and keep the new indexes too.
//! 2. Close the earlier epoch, so that no write planned before step 1 can still commit.
//! 3. Check every record, and give it its new entries. One that has them is skipped, so this resumes.
//! 4. Publish the new catalog, in the apply's own commit.

use super::survey::{self, Misfits};
use crate::account::Caller;
use crate::catalog::{Catalog, Model, published};
use crate::chore::Chore;
use crate::record::Record;
use crate::record::write::{Edit, Writer, upgrade};
use crate::store::codec::Stored;
use crate::store::limits::COMMIT_ITEMS;
use crate::store::{Backoff, Expect, Item, Stamp, Transaction, layout};
use crate::{Aura, Code, Error, Id, Result, TenantId};
use futures_util::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use std::sync::Arc;

/// Records rewritten at once.
const PARALLEL: usize = 64;
/// Far longer than any call runs.
const STRAGGLERS: SignedDuration = SignedDuration::from_mins(10);

pub struct Migration {
    tenant: TenantId,
    current: Arc<Catalog>,
    published: Stamp,
    next: Catalog,
}

impl Migration {
    pub fn new(caller: &Caller, next: Catalog) -> Self {
        let next = Catalog { epoch: next.epoch + 1, ..next };
        Self { tenant: caller.tenant.clone(), current: caller.catalog.clone(), published: caller.published, next }
    }

    /// Gives the writes that publish the new catalog.
    pub async fn run(self, aura: &Aura) -> Result<Transaction> {
        let (epoch, last_id, upcoming) = (self.next.epoch, self.next.last_id, Some(self.next.models.clone()));
        let interim = Catalog { epoch, last_id, upcoming, ..Catalog::clone(&self.current) };
        let stamp = self.publish(aura, &interim, self.published, Transaction::default()).await?;
        if let Err(error) = self.fit_records(aura, &interim).await {
            self.withdraw(aura, &interim, stamp).await?;
            return Err(error);
        }
        let mut transaction = Transaction::default();
        published::publish(&mut transaction, &self.tenant, &self.next, aura.ids.next(), stamp)?;
        Ok(transaction)
    }

    async fn publish(
        &self,
        aura: &Aura,
        catalog: &Catalog,
        replaces: Stamp,
        mut transaction: Transaction,
    ) -> Result<Stamp> {
        let stamp = published::publish(&mut transaction, &self.tenant, catalog, aura.ids.next(), replaces)?;
        let interrupted = || Code::Unavailable.because("The apply was interrupted, perhaps by another. Apply again.");
        transaction.lands(&*aura.store).await?.then_some(stamp).ok_or_else(interrupted)
    }

    /// Goes back to the old catalog, keeping the ids and slots that were handed out from being used again.
    async fn withdraw(&self, aura: &Aura, interim: &Catalog, stamp: Stamp) -> Result<()> {
        let mut old = Catalog { upcoming: None, ..interim.clone() };
        for model in &mut old.models {
            model.next_slot = Model::among(&self.next.models, model.id).map_or(model.next_slot, |next| next.next_slot);
        }
        let mut transaction = Transaction::default();
        sweep(&self.tenant, interim, &old, aura.clock.now())
            .iter()
            .try_for_each(|chore| chore.schedule(&mut transaction))?;
        self.publish(aura, &old, stamp, transaction).await.map(drop)
    }

    async fn fit_records(&self, aura: &Aura, interim: &Catalog) -> Result<()> {
        self.close_epoch(aura).await?;
        let (writer, mut misfits) = (Writer { aura, tenant: &self.tenant, catalog: interim }, Misfits::default());
        for (old, new) in survey::affected(interim, &self.next.models) {
            let mut range = layout::records(&self.tenant, old.id).all();
            while !range.is_empty() && !misfits.is_full() {
                let entries = aura.reader().advance(&mut range, PARALLEL).await?.entries;
                let fitting: Vec<_> = entries.into_iter().map(|(_, item)| fit(&writer, old, new, item)).collect();
                try_join_all(fitting).await?.into_iter().flatten().for_each(|(id, why)| misfits.add(old, id, &why));
            }
        }
        misfits.verdict()
    }

    async fn close_epoch(&self, aura: &Aura) -> Result<()> {
        let markers: Vec<_> =
            (0..layout::FENCES).map(|marker| layout::fence(&self.tenant, self.current.epoch, marker)).collect();
        for markers in markers.chunks(COMMIT_ITEMS / 4) {
            let (mut backoff, expires) = (Backoff::new(), Some(aura.clock.now() + STRAGGLERS));
            loop {
                let mut transaction = Transaction::default();
                markers
                    .iter()
                    .for_each(|key| _ = transaction.put_bytes(key.clone(), Expect::Anything, Vec::new(), expires));
                if transaction.lands(&*aura.store).await? {
                    break;
                }
                backoff.wait().await?;
            }
        }
        Ok(())
    }
}

/// Gives one record its new entries, or tells why it does not fit.
async fn fit(writer: &Writer<'_>, old: &Model, new: Option<&Model>, mut item: Item) -> Result<Option<(Id, String)>> {
    let mut backoff = Backoff::new();
    loop {
        let before = Record::decode(&item.body)?;
        let (id, mut after) = (before.id(), before.clone());
        if let Err(why) = upgrade(&mut after, old, new) {
            return Ok(Some((id, why)));
        }
        if new.iter().flat_map(|new| &new.derived).all(|derived| before.has_entries_in(derived.id)) {
            return Ok(None);
        }
        let mut transaction = Transaction::default();
        let edit = Edit { model: old, before: Some((before, item.stamp)), after: Some(after) };
        let chores = writer.write(vec![edit], &mut transaction).await?;
        match transaction.lands(&*writer.aura.store).await {
            Ok(true) => {
                for chore in chores {
                    chore.run(writer.aura).await?;
                }
                return Ok(None);
            }
            Ok(false) => backoff.wait().await?,
            Err(Error { code: Code::Conflict, message }) => return Ok(Some((id, message))),
            Err(error) => return Err(error),
        }
        let Some(fresh) = writer.aura.reader().item(Record::key(writer.tenant, old.id, id)).await? else {
            return Ok(None);
        };
        item = fresh;
    }
}

/// The chore that deletes the derived data which `from` has and `to` lacks.
pub fn sweep(tenant: &TenantId, from: &Catalog, to: &Catalog, now: Timestamp) -> Option<Chore> {
    let ids =
        |catalog: &Catalog| catalog.all_models().flat_map(|model| &model.derived).map(|derived| derived.id).collect();
    let (had, has): (std::collections::BTreeSet<_>, _) = (ids(from), ids(to));
    let dropped: Vec<_> = had.difference(&has).copied().collect();
    (!dropped.is_empty()).then(|| Chore::Sweep { tenant: tenant.clone(), dropped, after: now + STRAGGLERS })
}
