//! A person's account in one tenant.

use super::{ApiToken, Connection};
use aura_catalog::{Catalog, Grant, Role};
use aura_store::codec::Stored;
use aura_store::{Expect, Reader, Stamp, Transaction, layout};
use aura_types::{AccountId, Code, Id, Name, Result, TenantId, VaultId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub id: AccountId,
    /// In lower case.
    pub email: String,
    pub verified: bool,
    /// Empty until an invitation is accepted.
    pub password_hash: String,
    pub roles: Vec<Name>,
    /// The catalog version in which `roles` were set.
    pub roles_as_of: u64,
    pub disabled: bool,
    /// May create tenants. No role gives this.
    pub instance_admin: bool,
    /// Tokens carry this number, so raising it ends every earlier sign-in.
    pub generation: u32,
    pub version: u64,
    pub tokens: Vec<ApiToken>,
    pub connections: Vec<Connection>,
    /// Its sign-ins to the console, newest first.
    pub browsers: Vec<Id>,
    pub vaults: BTreeMap<VaultId, Grant>,
}

impl Stored for Account {}

impl Account {
    pub fn new(id: AccountId, email: &str, password_hash: String, roles: Vec<Name>) -> Self {
        Self {
            id,
            email: normal(email),
            password_hash,
            roles,
            roles_as_of: 0,
            disabled: false,
            instance_admin: false,
            generation: 0,
            version: 1,
            tokens: Vec::new(),
            connections: Vec::new(),
            browsers: Vec::new(),
            verified: false,
            vaults: BTreeMap::new(),
        }
    }

    pub async fn with_email(
        reader: &Reader<'_>,
        tenant: &TenantId,
        email: &str,
    ) -> Result<Option<(Self, Stamp)>> {
        match reader
            .load::<AccountId>(layout::email(tenant, &normal(email)))
            .await?
        {
            Some((id, _)) => reader.load(layout::account(tenant, id)).await,
            None => Ok(None),
        }
    }

    pub async fn named(
        reader: &Reader<'_>,
        tenant: &TenantId,
        email: &str,
    ) -> Result<(Self, Stamp)> {
        let unknown = || Code::NotFound.because("No account in this tenant has that email.");
        Self::with_email(reader, tenant, email)
            .await?
            .ok_or_else(unknown)
    }

    pub fn insert(&self, transaction: &mut Transaction, tenant: &TenantId) -> Result<()> {
        transaction.put(layout::account(tenant, self.id), Expect::Absent, self)?;
        let taken = Code::Conflict.because("An account with this email already exists.");
        transaction.claim(layout::email(tenant, &self.email), &self.id, taken)
    }

    /// Whether what was granted in `generation`, a token or a held call, still stands.
    pub fn honours(&self, generation: u32) -> bool {
        !self.disabled && self.generation == generation
    }

    pub fn admit(&self, catalog: &Catalog) -> Result<()> {
        if catalog.settings.require_verified_email && !self.verified {
            return Err(Code::Unauthenticated
                .because("Verify your email first. The console's sign-in page can send a link."));
        }
        Ok(())
    }

    pub fn is_invited(&self) -> bool {
        self.password_hash.is_empty()
    }

    /// Also ends its connected clients, its held calls and its links.
    pub fn end_sign_ins(&mut self) {
        self.generation += 1;
        self.connections.clear();
        self.browsers.clear();
    }

    pub fn set_password(&mut self, hash: &str) {
        hash.clone_into(&mut self.password_hash);
        self.end_sign_ins();
    }

    pub fn connection(&self, id: Id) -> Option<&Connection> {
        self.connections
            .iter()
            .find(|connection| connection.id == id)
    }

    pub fn disconnect(&mut self, id: Id) {
        self.connections.retain(|connection| connection.id != id);
    }

    pub fn roles<'c>(&self, catalog: &'c Catalog) -> impl Iterator<Item = &'c Role> {
        catalog.roles().filter(|role| {
            !role.is_in_vault && role.since <= self.roles_as_of && self.roles.contains(&role.code)
        })
    }

    pub fn shown(&self, catalog: &Catalog) -> User {
        User {
            id: self.id,
            email: self.email.clone(),
            roles: self.roles(catalog).map(|role| role.code.clone()).collect(),
            disabled: self.disabled,
            invited: self.is_invited(),
            verified: self.verified,
            created_at: self.id.time(),
        }
    }
}

/// An account as answers show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct User {
    pub id: AccountId,
    pub email: String,
    pub roles: Vec<Name>,
    pub disabled: bool,
    pub invited: bool,
    pub verified: bool,
    pub created_at: Timestamp,
}

/// An email as accounts store it.
pub fn normal(email: &str) -> String {
    email.trim().to_lowercase()
}
