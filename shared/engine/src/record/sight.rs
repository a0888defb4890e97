//! Tells of many records at once, of any models, whether the row rules let the caller see them.

use super::{Place, View};
use crate::access::Access;
use crate::plan::Planned;
use aura_types::value::Record;
use aura_types::{Id, ModelId, Result};
use futures_util::future::try_join_all;
use std::collections::{BTreeMap, BTreeSet};

/// The places of those `records` that are hidden from the caller, once `planned` is written.
///
/// It asks for no permission to read them, as someone may write what they cannot read.
pub async fn hidden(
    access: &Access<'_>,
    planned: &Planned,
    records: Vec<(ModelId, &Record)>,
) -> Result<BTreeSet<Place>> {
    let mut tests = Vec::new();
    for (model, records) in by_model(records) {
        let view = View::of(access, access.catalog().model(model)?)?.with_planned(planned);
        tests.push(hidden_in(view, records));
    }
    Ok(try_join_all(tests).await?.into_iter().flatten().collect())
}

async fn hidden_in(view: View<'_>, records: Vec<&Record>) -> Result<Vec<Place>> {
    let mut hidden = Vec::new();
    for (record, is_admitted) in records.iter().zip(view.admits(&records).await?) {
        if !is_admitted {
            hidden.push((view.model.id, record.id()));
        }
    }
    Ok(hidden)
}

/// Those of `places` that have a stored record which no row rule hides from the caller.
pub async fn visible(access: &Access<'_>, places: BTreeSet<Place>) -> Result<BTreeSet<Place>> {
    let mut tests = Vec::new();
    for (model, ids) in by_model(places) {
        let view = View::of(access, access.catalog().model(model)?)?;
        tests.push(visible_in(view, ids));
    }
    Ok(try_join_all(tests).await?.into_iter().flatten().collect())
}

async fn visible_in(view: View<'_>, ids: Vec<Id>) -> Result<Vec<Place>> {
    let visible = view.visible(ids).await?;
    Ok(visible.into_iter().map(|id| (view.model.id, id)).collect())
}

/// To be run beside the read of `places`. It spares a round trip for each that is the only one of its model.
pub(super) async fn read_ahead(access: &Access<'_>, places: BTreeSet<Place>) -> Result<()> {
    let mut reads = Vec::new();
    for (model, ids) in by_model(places) {
        let model = access.catalog().model(model)?;
        if let [id] = *ids
            && access.caller().is_under_compound_rule(model)
        {
            reads.push(async move { View::of(access, model)?.read_ahead(id).await });
        }
    }
    try_join_all(reads).await?;
    Ok(())
}

fn by_model<T>(items: impl IntoIterator<Item = (ModelId, T)>) -> BTreeMap<ModelId, Vec<T>> {
    let mut by_model: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (model, item) in items {
        by_model.entry(model).or_default().push(item);
    }
    by_model
}
