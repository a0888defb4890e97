//! `get:`, which reads one record by its id.

use crate::access::Access;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{View, not_found};
use aura_types::{Id, ModelId, Result};

pub async fn get(access: &Access<'_>, model: ModelId, id: Option<Id>) -> Result<Read> {
    let view = View::of(access, access.catalog().model(model)?)?;
    let Some(record) = view.fetch(id).await?.pop() else {
        return Err(not_found(view.model, "id"));
    };
    let returned = vec![record.id()];
    let output = Output::new(format!("Found the {}.", view.model.code));
    Ok(Read {
        returned,
        ..Read::new(view.show(record, output).await?)
    })
}
