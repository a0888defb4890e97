//! Fits stored records to new definitions while calls go on.
//!
//! 1. Publish the old catalog with the new models as `upcoming`. Callers see no change, but their writes now
//!    satisfy both and keep the new indexes too.
//! 2. Close the earlier epoch, so that no write planned before step 1 can still commit.
//! 3. Check every record, and give it its new entries. A call does a slice of this, and the next goes on from there.
//! 4. Publish the new catalog, in the apply's own commit.

use super::progress::Progress;
use super::survey::{self, Misfits};
use crate::account::Caller;
use crate::catalog::published::{Pointer, Published};
use crate::catalog::{Catalog, Model};
use crate::chore::Chore;
use crate::pipeline::Output;
use crate::record::Record;
use crate::record::marker::Markers;
use crate::record::write::{Edit, Writer, upgrade};
use crate::store::blob::Blob;
use crate::store::codec::Stored;
use crate::store::limits::COMMIT_ITEMS;
use crate::store::{Backoff, Expect, Item, Key, Range, Transaction, layout};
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
    published: Published,
    next: Catalog,
    /// Set if an earlier call has done steps 1 and 2.
    progress: Option<Progress>,
}

pub enum Migrated {
    /// The writes that publish the new catalog.
    Done(Transaction),
    /// The answer for a call that has not got through all the records.
    SoFar(Output),
}

impl Migration {
    pub fn new(caller: &Caller, next: Catalog, progress: Option<Progress>) -> Self {
        let next = Catalog { epoch: next.epoch + u32::from(progress.is_none()), ..next };
        Self {
            tenant: caller.tenant.clone(),
            current: caller.catalog.clone(),
            published: caller.published,
            next,
            progress,
        }
    }

    pub async fn run(mut self, aura: &Aura, pause: Timestamp) -> Result<Migrated> {
        let (epoch, last_id, upcoming) = (self.next.epoch, self.next.last_id, Some(self.next.models.clone()));
        let interim = Catalog { epoch, last_id, upcoming, ..Catalog::clone(&self.current) };
        let mut progress = match self.progress.take() {
            Some(progress) => progress,
            None => {
                self.published = self.publish(aura, &interim, self.published, Transaction::default()).await?;
                self.close_epoch(aura).await?;
                Progress { epoch, ..Progress::default() }
            }
        };
        let mut misfits = Misfits::default();
        let is_done = self.fit_records(aura, &interim, &mut progress, &mut misfits, pause).await?;
        if let Err(error) = misfits.verdict() {
            self.withdraw(aura, &interim, self.published).await?;
            return Err(error);
        }
        if !is_done {
            progress.save(aura, &self.tenant).await?;
            let summary = format!(
                "The apply has checked {} records, and is not live yet. Approve it again to go on.",
                progress.checked
            );
            return Output::new(summary)
                .with("status", "unfinished")?
                .with("records_checked", &progress.checked)
                .map(Migrated::SoFar);
        }
        let mut transaction = Transaction::default();
        publish(aura, &mut transaction, &self.tenant, &self.next, self.published)?;
        Ok(Migrated::Done(transaction))
    }

    async fn publish(
        &self,
        aura: &Aura,
        catalog: &Catalog,
        replaces: Published,
        mut transaction: Transaction,
    ) -> Result<Published> {
        let published = publish(aura, &mut transaction, &self.tenant, catalog, replaces)?;
        let interrupted = || Code::Unavailable.because("The apply was interrupted, perhaps by another. Apply again.");
        transaction.lands(&*aura.store).await?.then_some(published).ok_or_else(interrupted)
    }

    /// Goes back to the old catalog, keeping the ids and slots that were handed out from being used again.
    async fn withdraw(&self, aura: &Aura, interim: &Catalog, published: Published) -> Result<()> {
        let mut old = Catalog { upcoming: None, ..interim.clone() };
        for model in &mut old.models {
            model.next_slot = Model::among(&self.next.models, model.id).map_or(model.next_slot, |next| next.next_slot);
        }
        let mut transaction = Transaction::default();
        sweep(&self.tenant, interim, &old, aura.clock.now())
            .iter()
            .try_for_each(|chore| chore.schedule(&mut transaction))?;
        self.publish(aura, &old, published, transaction).await.map(drop)
    }

    /// Whether it got through them all.
    async fn fit_records(
        &self,
        aura: &Aura,
        interim: &Catalog,
        progress: &mut Progress,
        misfits: &mut Misfits,
        pause: Timestamp,
    ) -> Result<bool> {
        let writer = Writer { aura, tenant: &self.tenant, catalog: interim };
        let (resumed, start) = progress.next.take().unzip();
        for (old, new) in
            survey::affected(interim, &self.next.models).into_iter().filter(|(old, _)| Some(old.id) >= resumed)
        {
            let start = start.clone().filter(|_| Some(old.id) == resumed).unwrap_or_default();
            let mut range = Range { start, ..layout::records(&self.tenant, old.id).all() };
            while !range.is_empty() && !misfits.is_full() {
                let entries = aura.reader().advance(&mut range, PARALLEL).await?.entries;
                progress.checked += entries.len() as u64;
                let fitting: Vec<_> = entries.into_iter().map(|(_, item)| fit(&writer, old, new, item)).collect();
                try_join_all(fitting).await?.into_iter().flatten().for_each(|(id, why)| misfits.add(old, id, &why));
                if aura.clock.now() > pause && !range.is_empty() {
                    progress.next = Some((old.id, range.start));
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    async fn close_epoch(&self, aura: &Aura) -> Result<()> {
        // The epoch before may have been left open by a migration that was cut off, so it is closed too.
        let is_unsure = self.current.upcoming.is_some();
        let epochs = self.current.epoch - u32::from(is_unsure)..=self.current.epoch;
        let fences = |epoch| (0..layout::FENCES).map(move |marker| layout::fence(&self.tenant, epoch, marker));
        let (markers, expires): (Vec<_>, _) = (epochs.flat_map(fences).collect(), Some(aura.clock.now() + STRAGGLERS));
        let write = async |markers: &[Key]| {
            let mut backoff = Backoff::new();
            loop {
                let mut transaction = Transaction::default();
                markers
                    .iter()
                    .for_each(|key| _ = transaction.put_bytes(key.clone(), Expect::Anything, Vec::new(), expires));
                if transaction.lands(&*aura.store).await? {
                    return Ok(());
                }
                backoff.wait().await?;
            }
        };
        try_join_all(markers.chunks(COMMIT_ITEMS / 4).map(write).collect::<Vec<_>>()).await.map(drop)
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
        let chores = writer.write(vec![edit], &mut transaction, Markers::default(), 0).await?;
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

/// Makes `catalog` current, if the one that it `replaces` still is.
pub fn publish(
    aura: &Aura,
    transaction: &mut Transaction,
    tenant: &TenantId,
    catalog: &Catalog,
    replaces: Published,
) -> Result<Published> {
    let after = aura.clock.now() + STRAGGLERS;
    replaces
        .catalog
        .iter()
        .try_for_each(|&blob| Chore::Discard { tenant: tenant.clone(), blob, after }.schedule(transaction))?;
    let blob = Some(Blob::write(transaction, tenant, aura.ids.next(), &catalog.encode()?)?);
    let pointer = Pointer { tenant: tenant.clone(), version: catalog.version, catalog: blob };
    Ok(Published {
        stamp: transaction.put(layout::tenant(tenant), Expect::Stamp(replaces.stamp), &pointer)?,
        catalog: blob,
    })
}

/// The chore that deletes the derived data which `from` has and `to` lacks.
pub fn sweep(tenant: &TenantId, from: &Catalog, to: &Catalog, now: Timestamp) -> Option<Chore> {
    let ids =
        |catalog: &Catalog| catalog.all_models().flat_map(|model| &model.derived).map(|derived| derived.id).collect();
    let (had, has): (std::collections::BTreeSet<_>, _) = (ids(from), ids(to));
    let dropped: Vec<_> = had.difference(&has).copied().collect();
    (!dropped.is_empty()).then(|| Chore::Sweep { tenant: tenant.clone(), dropped, after: now + STRAGGLERS })
}
