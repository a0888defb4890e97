//! Every version of each of a tenant's definitions.

use aura_catalog::Catalog;
use aura_compiler::{Definition, Source};
use aura_engine::access::Access;
use aura_engine::app::{Files, Release};
use aura_engine::trail::Change;
use aura_store::blob::Blob;
use aura_store::codec::Stored;
use aura_store::{Expect, Transaction};
use aura_types::Result;
use aura_types::value::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

/// Every version of every definition so far, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest(pub Vec<Version>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub definition: Definition,
    pub version: u32,
    /// The apply that made it.
    pub release: u64,
    pub is_current: bool,
    pub deleted_flag: bool,
}

impl Stored for Manifest {}

impl Manifest {
    pub async fn current(access: &Access<'_>) -> Result<Self> {
        if access.catalog().version == 0 {
            return Ok(Self::default());
        }
        let release =
            Release::load(access.reader(), access.tenant(), access.catalog().version).await?;
        let bytes = release
            .manifest
            .read(access.reader(), access.tenant())
            .await?;
        Self::decode(&bytes)
    }

    /// Adds a version for each definition that is new, changed or gone, and gives those changes.
    pub fn advance(&mut self, definitions: Vec<Definition>, release: u64) -> Vec<Change> {
        let name = |definition: &Definition| (definition.kind, definition.code.clone());
        let mut wanted: BTreeMap<_, _> = definitions
            .into_iter()
            .map(|definition| (name(&definition), definition))
            .collect();
        let mut changes = Vec::new();
        let mut added = Vec::new();
        for old in self.0.iter_mut().filter(|old| old.is_current) {
            let definition = wanted.remove(&name(&old.definition));
            if definition.as_ref() == old.live_definition() {
                continue;
            }
            old.is_current = false;
            let new = old.successor(definition, release);
            changes.push(new.change_from(Some(old)));
            added.push(new);
        }
        for definition in wanted.into_values() {
            let new = Version::first(definition, release);
            changes.push(new.change_from(None));
            added.push(new);
        }
        self.0.extend(added);
        changes
    }

    pub fn write(
        &self,
        access: &Access<'_>,
        transaction: &mut Transaction,
        catalog: &Catalog,
        sources: Vec<Source>,
    ) -> Result<()> {
        let files = Files::new(sources, catalog);
        let mut blob = |bytes: Vec<u8>| {
            Blob::write(
                transaction,
                access.tenant(),
                access.instance().next_id(),
                &bytes,
            )
        };
        let release = Release {
            version: catalog.version,
            call: access.id(),
            by: access.caller().account.email.clone(),
            files: blob(files.encode()?)?,
            manifest: blob(self.encode()?)?,
        };
        let key = Release::key(access.tenant(), catalog.version);
        transaction.put(key, Expect::Absent, &release)?;
        Ok(())
    }
}

impl Version {
    fn first(definition: Definition, release: u64) -> Self {
        Self {
            definition,
            version: 1,
            release,
            is_current: true,
            deleted_flag: false,
        }
    }

    /// With no `definition`, the next version marks this one's as deleted.
    fn successor(&self, definition: Option<Definition>, release: u64) -> Self {
        Self {
            deleted_flag: definition.is_none(),
            definition: definition.unwrap_or_else(|| self.definition.clone()),
            version: self.version + 1,
            release,
            is_current: true,
        }
    }

    fn live_definition(&self) -> Option<&Definition> {
        if self.deleted_flag {
            None
        } else {
            Some(&self.definition)
        }
    }

    fn change_from(&self, previous: Option<&Self>) -> Change {
        let kind = format!("aura.{:?}", self.definition.kind).to_lowercase();
        let before = previous.and_then(Self::state);
        Change::between(
            &kind,
            &self.definition.code,
            before.as_ref(),
            self.state().as_ref(),
        )
    }

    /// What the trail shows of it.
    fn state(&self) -> Option<Json> {
        if self.deleted_flag {
            None
        } else {
            Some(json!({ "version": self.version }))
        }
    }
}
