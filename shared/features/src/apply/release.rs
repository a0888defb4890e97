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
        Self::decode(
            &release
                .manifest
                .read(access.reader(), access.tenant())
                .await?,
        )
    }

    /// Adds a version for each definition that is new, changed or gone, and gives those changes.
    pub fn advance(&mut self, definitions: Vec<Definition>, release: u64) -> Vec<Change> {
        let name = |definition: &Definition| (definition.kind, definition.code.clone());
        let mut wanted: BTreeMap<_, _> = definitions
            .into_iter()
            .map(|definition| (name(&definition), definition))
            .collect();
        let first = |definition| Version {
            definition,
            version: 1,
            release,
            is_current: true,
            deleted_flag: false,
        };
        let mut steps = Vec::new();
        for old in self.0.iter_mut().filter(|old| old.is_current) {
            let new = wanted.remove(&name(&old.definition));
            if new.as_ref() != Some(&old.definition).filter(|_| !old.deleted_flag) {
                old.is_current = false;
                let (deleted_flag, definition) =
                    (new.is_none(), new.unwrap_or_else(|| old.definition.clone()));
                steps.push((
                    old.state(),
                    Version {
                        version: old.version + 1,
                        deleted_flag,
                        ..first(definition)
                    },
                ));
            }
        }
        steps.extend(
            wanted
                .into_values()
                .map(|definition| (None, first(definition))),
        );
        let change = |(before, new): &(Option<Json>, Version)| {
            let kind = format!("aura.{:?}", new.definition.kind).to_lowercase();
            Change::between(
                &kind,
                &new.definition.code,
                before.as_ref(),
                new.state().as_ref(),
            )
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
        let files = Files::new(sources, catalog);
        let mut blob = |bytes: Vec<u8>| {
            Blob::write(
                transaction,
                access.tenant(),
                access.instance().next_id(),
                &bytes,
            )
        };
        let (version, by) = (catalog.version, access.caller().account.email.clone());
        let release = Release {
            version,
            call: access.id(),
            by,
            files: blob(files.encode()?)?,
            manifest: blob(self.encode()?)?,
        };
        transaction
            .put(
                Release::key(access.tenant(), version),
                Expect::Absent,
                &release,
            )
            .map(drop)
    }
}

impl Version {
    fn state(&self) -> Option<Json> {
        (!self.deleted_flag).then(|| json!({ "version": self.version }))
    }
}
