//! A tenant's app as it is stored. Its ids and its release's sources are the truth, and its catalog is a cache.

use super::release::Files;
use super::{STRAGGLERS, cache, format_1};
use crate::catalog::published::{Pointer, Published};
use crate::catalog::{Applying, Catalog};
use crate::chore::Chore;
use crate::definition::{self, AppIds, Source};
use crate::store::blob::Blob;
use crate::store::codec::{Stored, unknown_version};
use crate::store::{Expect, Item, Transaction, layout};
use crate::{Aura, Error, Result, TenantId};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
struct StoredApp {
    ids: AppIds,
    unfinished: Option<UnfinishedApply>,
}

/// It has no release yet, so its sources are kept here.
#[derive(Serialize, Deserialize)]
pub struct UnfinishedApply {
    pub sources: Vec<Source>,
    pub applying: Applying,
}

impl Stored for StoredApp {
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            // It lacks the sources of an unfinished apply, which therefore counts as withdrawn.
            1 => Ok(Self { ids: format_1::ids(body)?, unfinished: None }),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

impl StoredApp {
    fn compile(self, sources: &[Source]) -> Result<Catalog> {
        let mut catalog = definition::reopen(sources, &self.ids)?;
        if let Some(unfinished) = self.unfinished {
            let ids = AppIds { models: self.ids.upcoming, upcoming: Vec::new(), ..self.ids };
            catalog.upcoming = Some(definition::reopen(&unfinished.sources, &ids)?.models);
            catalog.applying = Some(unfinished.applying);
        }
        Ok(catalog)
    }
}

/// Makes `catalog` current, if the one that it `replaces` still is.
pub fn publish(
    aura: &Aura,
    transaction: &mut Transaction,
    tenant: &TenantId,
    catalog: &Catalog,
    unfinished: Option<UnfinishedApply>,
    replaces: Published,
) -> Result<Published> {
    let now = aura.clock.now();
    if let Some(blob) = replaces.app {
        Chore::Discard { tenant: tenant.clone(), blob, after: now + STRAGGLERS }.schedule(transaction)?;
    }
    let app = StoredApp { ids: AppIds::of(catalog), unfinished };
    let blob = Blob::write(transaction, tenant, aura.ids.next(), &app.encode()?)?;
    cache::write(transaction, tenant, blob.id, catalog, now)?;
    let pointer = Pointer { tenant: tenant.clone(), version: catalog.version, app: Some(blob) };
    let stamp = transaction.put(layout::tenant(tenant), Expect::Stamp(replaces.stamp), &pointer)?;
    Ok(Published { stamp, app: Some(blob) })
}

/// The tenant's catalog as it is now.
pub async fn current(aura: &Aura, tenant: &TenantId) -> Result<(Arc<Catalog>, Published)> {
    let pointer = aura.reader().item(layout::tenant(tenant)).await?;
    follow(aura, tenant, &pointer.ok_or_else(|| Error::internal("a tenant has no pointer"))?).await
}

/// The catalog that a tenant's `pointer` names: from memory, from the store's cache, or compiled again.
pub async fn follow(aura: &Aura, tenant: &TenantId, pointer: &Item) -> Result<(Arc<Catalog>, Published)> {
    if let Some((catalog, published)) = aura.catalogs.get(tenant)
        && published.stamp == pointer.stamp
    {
        return Ok((catalog, published));
    }
    let published = Published { stamp: pointer.stamp, app: Pointer::decode(&pointer.body)?.app };
    let catalog = match published.app {
        None => Catalog::default(),
        Some(blob) => match cache::read(&aura.reader(), tenant, blob.id).await? {
            Some(catalog) => catalog,
            None => Box::pin(rebuild(aura, tenant, blob)).await?,
        },
    };
    let current = (Arc::new(catalog), published);
    aura.catalogs.insert(tenant.clone(), current.clone());
    Ok(current)
}

async fn rebuild(aura: &Aura, tenant: &TenantId, blob: Blob) -> Result<Catalog> {
    let reader = aura.reader();
    // After an upgrade every call misses at once. The first compiles, and the others find its result.
    let _compiling = aura.compiling.lock().await;
    if let Some(catalog) = cache::read(&reader, tenant, blob.id).await? {
        return Ok(catalog);
    }
    let app = StoredApp::decode(&blob.read(&reader, tenant).await?)?;
    let files = Files::load(&reader, tenant, app.ids.version).await?;
    let catalog = tokio::task::spawn_blocking(move || app.compile(&files.sources)).await.map_err(Error::internal)??;

    let mut transaction = Transaction::default();
    cache::write(&mut transaction, tenant, blob.id, &catalog, aura.clock.now())?;
    if let Err(error) = transaction.lands(&*aura.store).await {
        tracing::warn!(%tenant, %error, "a compiled catalog was not cached");
    }
    Ok(catalog)
}
