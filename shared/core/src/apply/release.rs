//! The history of a tenant's definitions: each apply's files, and every version of each definition.

use crate::audit::Change;
use crate::catalog::{Catalog, Model, ModelId, Slot};
use crate::definition::{AppIds, Definition, Source};
use crate::pipeline::{Access, Output, Plan};
use crate::query::Pager;
use crate::store::blob::{self, Blob};
use crate::store::codec::Stored;
use crate::store::{Expect, Key, Reader, Transaction, layout};
use crate::value::{Json, Value};
use crate::{Error, Id, Name, Result, TenantId};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
struct Release {
    version: u64,
    call: Id,
    by: String,
    files: Blob,
    manifest: Blob,
}

/// Every version of every definition so far, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest(Vec<Version>);

#[derive(Clone, Serialize, Deserialize)]
struct Version {
    definition: Definition,
    version: u32,
    /// The apply that made it.
    release: u64,
    is_current: bool,
    deleted_flag: bool,
}

impl Stored for Release {}
impl Stored for Manifest {}
impl Stored for Files {}

#[derive(Serialize, Deserialize)]
pub struct Files {
    pub sources: Vec<Source>,
    /// The codes that each model and its fields had, by what outlives a rename.
    codes: Vec<(ModelId, Name, FieldCodes)>,
}

type FieldCodes = Vec<(Slot, Name)>;

impl Release {
    /// Every version from 1 to the catalog's has one.
    async fn load(reader: &Reader<'_>, tenant: &TenantId, version: u64) -> Result<Self> {
        let item = blob::committed(reader, &[key(tenant, version)]).await?.pop();
        Self::decode(&item.ok_or_else(|| Error::internal("a read gave no item"))?.body)
    }
}

impl Files {
    pub async fn load(reader: &Reader<'_>, tenant: &TenantId, version: u64) -> Result<Self> {
        let release = Release::load(reader, tenant, version).await?;
        Self::decode(&release.files.read(reader, tenant).await?)
    }

    /// `ids` with the codes of these files, so that restoring them reverses any rename since.
    pub fn named_as_then(&self, mut ids: AppIds) -> AppIds {
        for model in ids.models.iter_mut().chain(&mut ids.upcoming) {
            let Some((_, code, fields)) = self.codes.iter().find(|(id, ..)| *id == model.id) else { continue };
            model.code = code.clone();
            model.fields = fields.iter().filter(|(slot, _)| model.has_slot(*slot)).cloned().collect();
        }
        ids
    }
}

fn key(tenant: &TenantId, release: u64) -> Key {
    layout::releases(tenant).key(release.to_be_bytes())
}

impl Manifest {
    pub async fn current(access: &Access<'_>) -> Result<Self> {
        if access.catalog().version == 0 {
            return Ok(Self::default());
        }
        let release = Release::load(access.reader, access.tenant(), access.catalog().version).await?;
        Self::decode(&release.manifest.read(access.reader, access.tenant()).await?)
    }

    /// Adds a version for each definition that is new, changed or gone, and gives those changes.
    pub fn advance(&mut self, definitions: Vec<Definition>, release: u64) -> Vec<Change> {
        let name = |definition: &Definition| (definition.kind, definition.code.clone());
        let mut wanted: BTreeMap<_, _> =
            definitions.into_iter().map(|definition| (name(&definition), definition)).collect();
        let first = |definition| Version { definition, version: 1, release, is_current: true, deleted_flag: false };
        let mut steps = Vec::new();
        for old in self.0.iter_mut().filter(|old| old.is_current) {
            let new = wanted.remove(&name(&old.definition));
            if new.as_ref() != Some(&old.definition).filter(|_| !old.deleted_flag) {
                old.is_current = false;
                let (deleted_flag, definition) = (new.is_none(), new.unwrap_or_else(|| old.definition.clone()));
                steps.push((old.state(), Version { version: old.version + 1, deleted_flag, ..first(definition) }));
            }
        }
        steps.extend(wanted.into_values().map(|definition| (None, first(definition))));
        let change = |(before, new): &(Option<Json>, Version)| {
            let kind = format!("aura.{:?}", new.definition.kind).to_lowercase();
            Change::between(&kind, &new.definition.code, before.as_ref(), new.state().as_ref())
        };
        let changes = steps.iter().map(change).collect();
        self.0.extend(steps.into_iter().map(|(_, new)| new));
        changes
    }

    pub fn write(
        &self,
        access: &Access<'_>,
        transaction: &mut Transaction,
        catalog: &Catalog,
        sources: Vec<Source>,
    ) -> Result<()> {
        let codes = |model: &Model| {
            (
                model.id,
                model.code.clone(),
                model.fields.iter().map(|field| (field.slot, field.param.code.clone())).collect(),
            )
        };
        let files = Files { sources, codes: catalog.models.iter().map(codes).collect() };
        let mut blob = |bytes: Vec<u8>| Blob::write(transaction, access.tenant(), access.aura.ids.next(), &bytes);
        let (version, by) = (catalog.version, access.caller.account.email.clone());
        let release =
            Release { version, call: access.id, by, files: blob(files.encode()?)?, manifest: blob(self.encode()?)? };
        transaction.put(key(access.tenant(), version), Expect::Absent, &release).map(drop)
    }
}

impl Version {
    fn state(&self) -> Option<Json> {
        (!self.deleted_flag).then(|| json!({ "version": self.version }))
    }
}

pub async fn list(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let Manifest(mut versions) = Manifest::current(access).await?;
    versions.retain(|version| arguments.get("history").is_true() || (version.is_current && !version.deleted_flag));
    versions.sort_by(|a, b| (a.definition.kind, &a.definition.code).cmp(&(b.definition.kind, &b.definition.code)));
    let row =
        |Version { definition: Definition { kind, code, status, .. }, version, release, is_current, deleted_flag }| {
            json!({
                "kind": kind, "code": code, "version": version, "release": release,
                "status": status, "is_current": is_current, "deleted_flag": deleted_flag,
            })
        };
    let rows: Vec<_> = versions.into_iter().map(row).collect();
    Ok(Plan::answering(Output::new(format!("{} definitions.", rows.len())).with("rows", &rows)?))
}

pub async fn releases(access: &Access<'_>) -> Result<Plan> {
    let mut pager = Pager::new(access, layout::releases(access.tenant()).all().reversed())?;
    while let Some(Release { version, call, by, .. }) = pager.next().await? {
        pager.keep(&json!({ "version": version, "applied_at": call.time(), "applied_by": by, "call_id": call }))?;
    }
    pager.finish()
}
