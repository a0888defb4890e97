//! Fits stored records to new definitions while calls go on.
//!
//! 1. Publish the old catalog with the new models as `upcoming`. Callers see no change, but their writes now
//!    satisfy both and keep the new indexes too.
//! 2. Close the earlier epoch, so that no write planned before step 1 can still commit, and let those in flight settle.
//! 3. Check every record, and give it its new entries. A call does a slice of this, and the next goes on from there.
//! 4. Publish the new catalog, in the apply's own commit.

use super::progress::{Progress, Unfinished};
use super::survey::{self, Misfits};
use async_trait::async_trait;
use aura_catalog::{Applying, Catalog, Model};
use aura_compiler::Source;
use aura_engine::app::{self, Published, UnfinishedApply, epoch, sweep};
use aura_engine::call::Output;
use aura_engine::identity::Caller;
use aura_engine::instance::Instance;
use aura_engine::plan::{Approved, Finished, Task, TaskContext};
use aura_engine::record::marker::Markers;
use aura_engine::record::write::{Edit, Writer, upgrade};
use aura_engine::worker;
use aura_store::{Expect, Item, Transaction, Try, layout, records, retry};
use aura_types::{Code, Error, Id, Result, TenantId};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Records rewritten at once.
const PARALLEL: usize = 64;

pub struct Migration {
    tenant: TenantId,
    current: Arc<Catalog>,
    published: Published,
    next: Catalog,
    sources: Vec<Source>,
    /// Set if an earlier call has done steps 1 and 2.
    progress: Option<Progress>,
}

impl Migration {
    pub fn new(
        caller: &Caller,
        mut next: Catalog,
        sources: Vec<Source>,
        progress: Option<Progress>,
    ) -> Self {
        // An apply that goes on keeps the epoch that its first call opened.
        if progress.is_none() {
            next.epoch += 1;
        }
        Self {
            tenant: caller.tenant.clone(),
            current: caller.catalog.clone(),
            published: caller.published,
            next,
            sources,
            progress,
        }
    }
}

#[async_trait]
impl Task for Migration {
    /// It runs under an approval, and is withdrawn if that ends.
    async fn run(mut self: Box<Self>, context: TaskContext<'_>) -> Result<Finished> {
        let TaskContext {
            instance,
            mut pause,
            approved,
            ..
        } = context;
        let approved = approved.ok_or_else(|| Error::internal("an apply runs with no approval"))?;
        let interim = self.interim(approved.under);
        // An apply that goes on under a new approval now ends with that one.
        if self.progress.is_none() || self.current.applying != interim.applying {
            self.published = self.publish_interim(instance, &interim, approved).await?;
        }
        let mut progress = match self.progress.take() {
            Some(progress) => progress,
            None => {
                pause += self.close_epochs(instance).await?;
                Progress {
                    epoch: interim.epoch,
                    ..Progress::default()
                }
            }
        };
        let mut misfits = Misfits::default();
        let is_done = self
            .fit_records(instance, &interim, &mut progress, &mut misfits, pause)
            .await?;
        if let Err(error) = misfits.verdict() {
            app::withdraw(instance, &self.tenant, approved.under.approval).await?;
            return Err(error);
        }
        if !is_done {
            progress.save(instance, &self.tenant).await?;
            return unfinished(&progress);
        }
        let mut transaction = Transaction::default();
        app::publish(
            instance,
            &mut transaction,
            &self.tenant,
            &self.next,
            None,
            self.published,
        )?;
        Ok(Finished::Commit(transaction))
    }
}

fn unfinished(progress: &Progress) -> Result<Finished> {
    let summary = format!(
        "The apply has checked {} records, and is not live yet. Approve it again to go on.",
        progress.checked
    );
    let answer = Unfinished {
        records_checked: progress.checked,
    };
    Output::new(summary)
        .with("status", Unfinished::STATUS)?
        .with_all(&answer)
        .map(Finished::Partly)
}

impl Migration {
    fn interim(&self, applying: Applying) -> Catalog {
        let mut interim = Catalog {
            epoch: self.next.epoch,
            last_id: self.next.last_id,
            upcoming: Some(self.next.models.clone()),
            applying: Some(applying),
            ..Catalog::clone(&self.current)
        };
        interim.abandoned = sweep::dropped(&self.current, &interim);
        interim
    }

    /// Step 1.
    async fn publish_interim(
        &self,
        instance: &Instance,
        interim: &Catalog,
        approved: &Approved,
    ) -> Result<Published> {
        let applying = approved.under;
        let mut transaction = Transaction::default();
        // A rejection that came first has found nothing to withdraw.
        transaction.check(
            layout::approvals(&self.tenant).key(applying.approval.bytes()),
            Expect::Stamp(approved.stamp),
        );
        let unfinished = Some(UnfinishedApply {
            sources: self.sources.clone(),
            applying,
        });
        let published = app::publish(
            instance,
            &mut transaction,
            &self.tenant,
            interim,
            unfinished,
            self.published,
        )?;
        if !instance.lands(transaction).await? {
            return Err(Code::Unavailable
                .because("The apply was interrupted, perhaps by another. Apply again."));
        }
        Ok(published)
    }

    /// Step 3. Tells whether it got through all the records.
    async fn fit_records(
        &self,
        instance: &Instance,
        interim: &Catalog,
        progress: &mut Progress,
        misfits: &mut Misfits,
        pause: Timestamp,
    ) -> Result<bool> {
        let writer = Writer {
            instance,
            tenant: &self.tenant,
            catalog: interim,
        };
        let resume_at = progress.next.take();
        for (old, new) in survey::affected(interim, &self.next.models) {
            let mut range = layout::records(&self.tenant, old.id).all();
            match &resume_at {
                Some((model, _)) if old.id < *model => continue,
                Some((model, start)) if old.id == *model => range.start = start.clone(),
                _ => {}
            }
            while !range.is_empty() && !misfits.is_full() {
                let page = instance.reader().advance(&mut range, PARALLEL).await?;
                progress.checked += page.entries.len() as u64;
                let fitting: Vec<_> = page
                    .entries
                    .into_iter()
                    .map(|(_, item)| fit(&writer, old, new, item))
                    .collect();
                for misfit in try_join_all(fitting).await?.into_iter().flatten() {
                    misfits.add(old, misfit.record, &misfit.why);
                }
                if instance.now() > pause && !range.is_empty() {
                    progress.next = Some((old.id, range.start));
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Step 2. Gives the time that it spent waiting.
    async fn close_epochs(&self, instance: &Instance) -> Result<Duration> {
        // The epoch before may have been left open by a migration that was cut off.
        if self.current.upcoming.is_some() {
            epoch::close(instance, &self.tenant, self.current.epoch - 1).await?;
        }
        epoch::close(instance, &self.tenant, self.current.epoch).await?;
        // A write that passed its marker just before may not show all of its records yet.
        let started = Instant::now();
        if !survey::affected(&self.current, &self.next.models).is_empty() {
            instance.settle().await?;
        }
        Ok(started.elapsed())
    }
}

/// A record that does not fit the new definitions.
struct Misfit {
    record: Id,
    why: String,
}

/// Gives one record its new entries, or tells why it does not fit.
async fn fit(
    writer: &Writer<'_>,
    old: &Model,
    new: Option<&Model>,
    scanned: Item,
) -> Result<Option<Misfit>> {
    // The first try uses the record as the scan read it, and each later one reads it again.
    let is_first_try = AtomicBool::new(true);
    retry(|| async {
        if is_first_try.swap(false, Ordering::Relaxed) {
            return try_fit(writer, old, new, &scanned).await;
        }
        let id = records::decode(&scanned.body)?.id();
        let key = layout::record(writer.tenant, old.id, id);
        match writer.instance.reader().item(key).await? {
            Some(fresh) => try_fit(writer, old, new, &fresh).await,
            None => Ok(Try::Done(None)),
        }
    })
    .await
}

async fn try_fit(
    writer: &Writer<'_>,
    old: &Model,
    new: Option<&Model>,
    item: &Item,
) -> Result<Try<Option<Misfit>>> {
    let before = records::decode(&item.body)?;
    let record = before.id();
    let mut after = before.clone();
    if let Err(why) = upgrade(&mut after, old, new) {
        return Ok(Try::Done(Some(Misfit { record, why })));
    }
    let has_all_entries = new.is_none_or(|new| {
        new.derived
            .iter()
            .all(|derived| before.has_entries_in(derived.id))
    });
    if has_all_entries {
        return Ok(Try::Done(None));
    }
    let mut transaction = Transaction::default();
    let edit = Edit::new(old, record, Some((before, item.stamp)), Some(after));
    let jobs = writer
        .write(vec![edit], &mut transaction, Markers::default(), 0)
        .await?;
    match writer.instance.lands(transaction).await {
        Ok(true) => {
            for job in jobs {
                worker::run(writer.instance, &job).await?;
            }
            Ok(Try::Done(None))
        }
        Ok(false) => Ok(Try::Again),
        Err(error) if error.code == Code::Conflict => Ok(Try::Done(Some(Misfit {
            record,
            why: error.message,
        }))),
        Err(error) => Err(error),
    }
}
