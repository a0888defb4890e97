//! Reads the stored records that a command counts or adds up.
//!
//! They can be more than a commit could check. So every write of one changes a watch item of the record that it refers
//! to, and the commit checks that item alone.

use super::Record;
use super::changeset::Changeset;
use crate::catalog::{Derivation, ModelId};
use crate::pipeline::Basis;
use crate::store::layout;
use crate::value::Value;
use crate::{Code, Error, Id, Result, limits};

impl Changeset<'_> {
    /// Reads those that expressions have newly asked for, and tells whether there were any.
    pub(super) async fn load_counted(&mut self) -> Result<bool> {
        let wanted: Vec<_> =
            self.counted.get_mut().iter().filter(|(_, read)| read.is_none()).map(|(counted, _)| *counted).collect();
        let (tenant, reader) = (self.access.tenant(), self.access.reader);
        for counted @ (model, by, parent) in wanted.iter().copied() {
            let model = self.access.catalog().model(model)?;
            let watch = model.derived.iter().find(|derived| derived.kind == Derivation::Watch(by));
            let (watch, index) =
                watch.zip(model.index(by)).ok_or_else(|| Error::internal("a counted reference has no watch"))?;
            let key = layout::watch(tenant, watch.id, parent);
            let stamp = self.markers.read(reader, &mut self.transaction, key).await?;
            let (mut range, mut ids) =
                (layout::derived(tenant, index).starting_with(Value::Id(parent).order_key()), Vec::new());
            while !range.is_empty() {
                ids.extend(
                    reader.advance(&mut range, 1000).await?.entries.iter().filter_map(|(key, _)| Id::ending(key)),
                );
                if ids.len() > limits::COUNTED_RECORDS {
                    let (most, code) = (limits::COUNTED_RECORDS, &model.code);
                    return Err(
                        Code::TooLarge.because(format!("The command would count more than {most} {code} records."))
                    );
                }
            }
            self.load_children(counted, ids).await?;
            self.counted.get_mut().insert(counted, Some(stamp));
        }
        Ok(!wanted.is_empty())
    }

    /// Whether a watch that the commit checks would show a change to `record`.
    pub(super) fn is_watched(&self, model: ModelId, record: &Record) -> bool {
        let counted = self.counted.lock();
        counted
            .iter()
            .any(|((own, by, parent), read)| read.is_some() && *own == model && record.get(*by).id() == Some(*parent))
    }

    pub(super) fn counted_basis(&mut self) -> Vec<Basis> {
        let stamps = self.counted.get_mut().values().flatten().flatten();
        stamps.map(|stamp| Basis { name: "a record that it counts".into(), version: stamp.0.unsigned_abs() }).collect()
    }
}
