//! One running Aura: its ports, its keys and its caches.

use crate::account::{Account, password::Hasher};
use crate::audit::CurrentRun;
use crate::catalog::Catalog;
use crate::catalog::published::Published;
use crate::clock::{Clock, Ids};
use crate::keyring::{Keyring, Secret, Seeds};
use crate::outbound::Outbound;
use crate::pipeline::Turns;
use crate::record::sequence::Leases;
use crate::shares::Shares;
use crate::store::{Budget, Reader, Stamp, Store};
use crate::{Id, Result, TenantId, limits};
use parking_lot::RwLock;
use quick_cache::sync::Cache;
use std::sync::Arc;

pub struct Aura {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) outbound: Outbound,
    pub(crate) ids: Ids,
    pub(crate) run: CurrentRun,
    pub(crate) hasher: Hasher,
    pub(crate) leases: Leases,
    pub(crate) turns: Turns,
    pub(crate) budget: Budget,
    /// The calls that wait on each service.
    pub(crate) service_calls: Shares<(TenantId, crate::Name)>,
    /// Neither cache is trusted: every call reads the stamps again.
    pub(crate) accounts: Cache<(TenantId, Id), (Arc<Account>, Stamp)>,
    pub(crate) catalogs: Cache<TenantId, (Arc<Catalog>, Published)>,
    /// Held while a stored app is compiled again.
    pub(crate) compiling: tokio::sync::Mutex<()>,
    /// When this instance last stored that an API token was used.
    pub(crate) token_uses: Cache<Id, jiff::Timestamp>,
    /// What was read from the safe, by version.
    pub(crate) secrets: Cache<Id, Secret>,
    /// Services' access tokens with their ends, by the version of the credential and the scope.
    pub(crate) access_tokens: Cache<(Id, Option<crate::Name>), (Secret, jiff::Timestamp)>,
    keyring: RwLock<Arc<Keyring>>,
}

impl Aura {
    pub fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>, outbound: Outbound, seeds: &Seeds) -> Result<Self> {
        Ok(Self {
            store,
            ids: Ids::new(clock.clone()),
            run: CurrentRun::new(),
            clock,
            outbound,
            hasher: Hasher::default(),
            leases: Leases::default(),
            turns: Turns::default(),
            budget: Budget::default(),
            service_calls: Shares::new(limits::SERVICE_CALLS, limits::SERVICE_CALLS_EACH),
            accounts: Cache::new(10_000),
            catalogs: Cache::new(2_000),
            compiling: tokio::sync::Mutex::default(),
            token_uses: Cache::new(10_000),
            secrets: Cache::new(1000),
            access_tokens: Cache::new(1000),
            keyring: RwLock::new(Arc::new(Keyring::new(seeds)?)),
        })
    }

    /// Takes effect for the calls that start afterwards.
    pub fn set_seeds(&self, seeds: &Seeds) -> Result<()> {
        *self.keyring.write() = Arc::new(Keyring::new(seeds)?);
        Ok(())
    }

    pub fn sends_mail(&self) -> bool {
        self.outbound.mailer.is_some()
    }

    pub(crate) fn keyring(&self) -> Arc<Keyring> {
        self.keyring.read().clone()
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader::new(&*self.store)
    }
}
