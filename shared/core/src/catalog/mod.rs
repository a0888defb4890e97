//! A tenant's definitions, compiled: every name is resolved, and every operation is a [`Tool`].

mod action;
mod added;
pub(crate) mod builtin;
mod footprint;
mod model;
mod outline;
mod permission;
mod plain;
pub(crate) mod published;
pub(crate) mod schema;
mod service;
mod tool;

pub(crate) use action::*;
pub use added::Added;
pub(crate) use builtin::Builtin;
pub(crate) use footprint::FieldId;
pub(crate) use model::*;
pub(crate) use permission::{ADMIN, Grant, Permission, Role, own};
pub use plain::is_portable_key;
pub(crate) use schema::Declared;
pub use service::Http;
pub(crate) use service::{Auth, Encoding, Service, Style};
pub use tool::Risk;
pub(crate) use tool::Tool;
pub use tool::portable_name;

use crate::navigation::Index;
use crate::{Error, Id, Name, Result, suggest};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Catalog {
    /// How many applies the tenant has had.
    pub version: u64,
    /// Rises when the shape of stored records changes. Writes planned in an earlier epoch cannot commit.
    pub epoch: u32,
    /// The highest id given to a model or to derived data. None is ever used twice.
    pub last_id: u32,
    pub settings: Settings,
    /// In order of id.
    pub models: Vec<Model>,
    /// In order of name.
    pub tools: Vec<Tool>,
    pub roles: Vec<Role>,
    pub services: Vec<Service>,
    /// While an apply checks stored records: the models that it will publish, which writes must also satisfy.
    pub upcoming: Option<Vec<Model>>,
    /// The approval under which that apply runs.
    pub applying: Option<Applying>,
    /// Derived data of applies that never finished, which the next sweep deletes.
    pub abandoned: Vec<DerivedId>,
    pub renames: Vec<Rename>,
    /// For discovery. It is built on first use, and costs a cold start nothing.
    #[serde(skip)]
    pub index: OnceLock<Index>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Applying {
    pub approval: Id,
    pub expires_at: Timestamp,
}

/// A `renamed_from` in the app's sources: a model's, or that of one of its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rename {
    pub model: ModelId,
    pub field: Option<Slot>,
    pub from: Name,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    #[serde(with = "jiff::fmt::serde::tz::required")]
    pub zone: TimeZone,
    pub approval_from: Risk,
    pub require_verified_email: bool,
}

impl Settings {
    /// Whether a write of this risk waits for a person.
    pub fn holds(&self, risk: Risk) -> bool {
        risk >= self.approval_from
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { zone: TimeZone::UTC, approval_from: Risk::L3, require_verified_email: false }
    }
}

impl Catalog {
    pub fn model(&self, id: ModelId) -> Result<&Model> {
        Model::among(&self.models, id).ok_or_else(|| Error::internal("the catalog lacks a model that it refers to"))
    }

    pub fn model_named(&self, code: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.code == code)
    }

    pub fn service(&self, code: &str) -> Result<&Service> {
        let codes = self.services.iter().map(|service| service.code.as_str());
        let unknown = || crate::Code::NotFound.because(suggest::unknown("service", code, codes));
        self.services.iter().find(|service| service.code == code).ok_or_else(unknown)
    }

    /// The approval of the unfinished apply, if that has expired.
    pub fn expired_apply(&self, now: Timestamp) -> Option<Id> {
        let applying = self.applying?;
        (now >= applying.expires_at).then_some(applying.approval)
    }

    /// The current models, then the upcoming ones.
    pub fn all_models(&self) -> impl Iterator<Item = &Model> {
        self.models.iter().chain(self.upcoming.iter().flatten())
    }

    /// Finds a tool by its code or by its portable name.
    pub fn tool(&self, spelling: &str) -> Option<&Tool> {
        let name = portable_name(spelling);
        let declared = self.tools.binary_search_by(|tool| tool.name.cmp(&name)).ok().and_then(|at| self.tools.get(at));
        let found = declared.or_else(|| builtin::tools().iter().find(|tool| tool.name == name));
        found.filter(|tool| tool.code == spelling || tool.name == spelling)
    }

    /// The declared tools, then Aura's own.
    pub fn all_tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().chain(builtin::tools())
    }

    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        std::iter::once(&*ADMIN).chain(&self.roles)
    }

    /// One of the tenant's roles, or one of those for vaults.
    pub fn role(&self, code: &str, is_in_vault: bool) -> Result<&Role> {
        let roles = || self.roles().filter(|role| role.is_in_vault == is_in_vault);
        let what = if is_in_vault { "vault role" } else { "role" };
        let unknown = || Error::invalid(suggest::unknown(what, code, roles().map(|role| role.code.as_str())));
        roles().find(|role| role.code == code).ok_or_else(unknown)
    }

    /// The role of a vault's member, unless it has been removed since.
    pub fn granted(&self, grant: &Grant) -> Option<&Role> {
        self.roles.iter().find(|role| role.is_in_vault && role.code == grant.role && role.since <= grant.as_of)
    }
}
