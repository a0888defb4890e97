//! `list:` and `get:`, whose caller gives the query.

use super::answer::answer;
use super::include::Includes;
use super::shape::Shape;
use crate::access::Access;
use crate::aliases::resolve;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{ScreenedRecord, View, not_found};
use aura_catalog::{Alias, Model, Query, Selection};
use aura_compiler::compile_asked;
use aura_types::value::Value;
use aura_types::{Id, ModelId, Result};

pub async fn list(access: &Access<'_>, model: ModelId) -> Result<Read> {
    let (query, inputs) = asked_query(access, access.catalog().model(model)?).await?;
    answer(access, &query, &inputs).await
}

pub async fn get(access: &Access<'_>, model: ModelId, id: Option<Id>) -> Result<Read> {
    let model = access.catalog().model(model)?;
    let (query, inputs) = asked_query(access, model).await?;
    let view = View::of(access, model)?;
    let found = match id {
        Some(id) => view.fetch(id).await?,
        None => None,
    };
    let record = found.ok_or_else(|| not_found(model, "id"))?;
    let output = Output::new(format!("Found the {}.", model.code));
    if !query.includes.is_empty() {
        return Box::pin(show_including(&view, &query, &inputs, record, output)).await;
    }
    let returned = vec![record.id()];
    Ok(Read {
        returned,
        ..Read::new(view.show(record, output).await?)
    })
}

async fn show_including(
    view: &View<'_>,
    query: &Query,
    inputs: &Value,
    record: ScreenedRecord,
    output: Output,
) -> Result<Read> {
    let shape = Shape::of(view, query)?;
    let joined = shape.joiner(view)?.next(&mut vec![record]).await?;
    let includes = Includes::bind(view, query, inputs)?;
    let row = includes.add_to(&joined, &shape).await?.pop();
    let row = row.ok_or_else(|| not_found(view.model, "id"))?;
    Ok(Read {
        returned: row.ids().collect(),
        ..Read::new(output.with("record", &row)?)
    })
}

/// The query in the call's arguments, if the caller may see all that it names. Its inputs are the ids of its aliases.
async fn asked_query(access: &Access<'_>, model: &Model) -> Result<(Query, Value)> {
    let parts = &access.options().query;
    if parts.is_empty() {
        return Ok((Query::listing(Selection::of(model.id)), Value::Empty));
    }
    let asked = compile_asked(access.catalog(), model, parts)?;
    for (field, permission) in &asked.needs {
        access
            .caller()
            .require(format_args!("The field `{field}`"), [permission])?;
    }
    for other in asked.models {
        if other != model.id {
            access.permit_reading(access.catalog().model(other)?)?;
        }
    }
    let query = asked.query?;
    if asked.aliases.is_empty() {
        return Ok((query, Value::Empty));
    }
    Ok((query, Box::pin(ids_of(access, &asked.aliases)).await?))
}

/// One that is unknown gets the nil id, which nothing has.
async fn ids_of(access: &Access<'_>, aliases: &[Alias]) -> Result<Value> {
    let resolved = resolve(access, aliases.iter().cloned().collect()).await?;
    let mut inputs = Vec::new();
    for (position, alias) in aliases.iter().enumerate() {
        let id = resolved.get(alias).copied().unwrap_or_default();
        inputs.push((position.to_string().into(), Value::Id(id)));
    }
    Ok(Value::Object(inputs))
}
