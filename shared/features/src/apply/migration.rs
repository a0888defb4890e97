//! Fits stored records to new definitions while calls go on.
//!
//! 1. Publish the old catalog with the new models as `upcoming`. Callers see no change, but their writes now
//!    satisfy both and keep the new indexes too.
//! 2. Close the earlier epoch, so that no write planned before step 1 can still commit, and let those in flight settle.
//! 3. Check every record, and give it its new entries. A call does a slice of this, and the next goes on from there.
//! 4. Publish the new catalog, in the apply's own commit.

use super::progress::Progress;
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
use aura_store::records;
use aura_store::{Backoff, Expect, Item, Range, Transaction, layout};
use aura_types::{Code, Error, Id, Result, TenantId};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use std::sync::Arc;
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
        next: Catalog,
        sources: Vec<Source>,
        progress: Option<Progress>,
    ) -> Self {
        let next = Catalog {
            epoch: next.epoch + u32::from(progress.is_none()),
            ..next
        };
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
            let summary = format!(
                "The apply has checked {} records, and is not live yet. Approve it again to go on.",
                progress.checked
            );
            return Output::new(summary)
                .with("status", "unfinished")?
                .with("records_checked", &progress.checked)
                .map(Finished::Partly);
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

    /// Whether it got through them all.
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
        let (resumed, start) = progress.next.take().unzip();
        for (old, new) in survey::affected(interim, &self.next.models)
            .into_iter()
            .filter(|(old, _)| Some(old.id) >= resumed)
        {
            let start = start
                .clone()
                .filter(|_| Some(old.id) == resumed)
                .unwrap_or_default();
            let mut range = Range {
                start,
                ..layout::records(&self.tenant, old.id).all()
            };
            while !range.is_empty() && !misfits.is_full() {
                let entries = instance
                    .reader()
                    .advance(&mut range, PARALLEL)
                    .await?
                    .entries;
                progress.checked += entries.len() as u64;
                let fitting: Vec<_> = entries
                    .into_iter()
                    .map(|(_, item)| fit(&writer, old, new, item))
                    .collect();
                try_join_all(fitting)
                    .await?
                    .into_iter()
                    .flatten()
                    .for_each(|(id, why)| misfits.add(old, id, &why));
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

/// Gives one record its new entries, or tells why it does not fit.
async fn fit(
    writer: &Writer<'_>,
    old: &Model,
    new: Option<&Model>,
    mut item: Item,
) -> Result<Option<(Id, String)>> {
    let mut backoff = Backoff::start();
    loop {
        let before = records::decode(&item.body)?;
        let (id, mut after) = (before.id(), before.clone());
        if let Err(why) = upgrade(&mut after, old, new) {
            return Ok(Some((id, why)));
        }
        if new
            .iter()
            .flat_map(|new| &new.derived)
            .all(|derived| before.has_entries_in(derived.id))
        {
            return Ok(None);
        }
        let mut transaction = Transaction::default();
        let edit = Edit {
            model: old,
            before: Some((before, item.stamp)),
            after: Some(after),
        };
        let jobs = writer
            .write(vec![edit], &mut transaction, Markers::default(), 0)
            .await?;
        match writer.instance.lands(transaction).await {
            Ok(true) => {
                for job in jobs {
                    worker::run(writer.instance, &job).await?;
                }
                return Ok(None);
            }
            Ok(false) => backoff.wait().await?,
            Err(Error {
                code: Code::Conflict,
                message,
            }) => return Ok(Some((id, message))),
            Err(error) => return Err(error),
        }
        let Some(fresh) = writer
            .instance
            .reader()
            .item(layout::record(writer.tenant, old.id, id))
            .await?
        else {
            return Ok(None);
        };
        item = fresh;
    }
}
