//! `list:` and `get:`, whose caller gives the query.

use super::answer::answer_with_hint;
use super::include::Includes;
use super::shape::Shape;
use crate::access::Access;
use crate::aliases::resolve;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{ScreenedRecord, View, not_found};
use aura_catalog::{Alias, Model, Query, Selection};
use aura_compiler::{AskedQuery, compile_asked};
use aura_types::value::Value;
use aura_types::{Id, ModelId, Name, Result};

/// A query that a caller has sent, and may ask.
pub(super) struct Asked {
    pub query: Query,
    /// The ids of its keys and emails.
    pub inputs: Value,
    /// Set if one of those names nothing.
    pub hint: Option<String>,
}

pub async fn list(access: &Access<'_>, model: ModelId) -> Result<Read> {
    let asked = asked_query(
        access,
        access.catalog().model(model)?,
        &access.options().query,
    )
    .await?;
    answer_with_hint(access, &asked.query, &asked.inputs, asked.hint).await
}

pub async fn get(access: &Access<'_>, model: ModelId, id: Option<Id>) -> Result<Read> {
    let model = access.catalog().model(model)?;
    let Asked { query, inputs, .. } = asked_query(access, model, &access.options().query).await?;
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

pub(super) async fn asked_query(
    access: &Access<'_>,
    model: &Model,
    parts: &[(Name, Value)],
) -> Result<Asked> {
    let mut asked = Asked {
        query: Query::listing(Selection::of(model.id)),
        inputs: Value::Empty,
        hint: None,
    };
    if parts.is_empty() {
        return Ok(asked);
    }
    let AskedQuery { query, aliases, .. } = compile(access, model, parts)?;
    asked.query = query?;
    if !aliases.is_empty() {
        Box::pin(asked.give_ids(access, &aliases)).await?;
    }
    Ok(asked)
}

/// The query that `parts` make up, if the caller may see all that it names.
fn compile(access: &Access<'_>, model: &Model, parts: &[(Name, Value)]) -> Result<AskedQuery> {
    let catalog = access.catalog();
    let compiled = compile_asked(catalog, &catalog.models, model, parts)?;
    for (field, permission) in &compiled.needs {
        access
            .caller()
            .require(format_args!("The field `{field}`"), [permission])?;
    }
    for other in &compiled.models {
        if *other != model.id {
            access.permit_reading(catalog.model(*other)?)?;
        }
    }
    if compiled.query.is_ok() {
        return Ok(compiled);
    }
    // An error offers other names, so it is worded from what the caller may see.
    let readable = catalog
        .models
        .iter()
        .filter(|other| other.id == model.id || access.permit_reading(other).is_ok());
    let visible: Vec<_> = readable
        .map(|other| without_hidden_fields(access, other))
        .collect();
    compile_asked(
        catalog,
        &visible,
        &without_hidden_fields(access, model),
        parts,
    )
}

fn without_hidden_fields(access: &Access<'_>, model: &Model) -> Model {
    let mut copy = model.clone();
    copy.fields
        .retain(|field| access.caller().holds_all(&field.needs));
    copy
}

impl Asked {
    /// One that is unknown gets the nil id, which nothing has.
    async fn give_ids(&mut self, access: &Access<'_>, aliases: &[Alias]) -> Result<()> {
        let resolved = resolve(access, aliases.iter().cloned().collect()).await?;
        let mut inputs = Vec::new();
        for (position, alias) in aliases.iter().enumerate() {
            let id = resolved.get(alias).copied();
            if id.is_none() {
                self.hint = Some(names_nothing(access, alias)?);
            }
            inputs.push((
                position.to_string().into(),
                Value::Id(id.unwrap_or_default()),
            ));
        }
        self.inputs = Value::Object(inputs);
        Ok(())
    }
}

/// The same words whether the record is missing or hidden.
fn names_nothing(access: &Access<'_>, alias: &Alias) -> Result<String> {
    let Alias::Key(model, _) = alias else {
        return Ok("An email in the filter is that of no account.".into());
    };
    let model = access.catalog().model(*model)?;
    Ok(format!(
        "A value in the filter names no {} that you can see. Give its {}, in its exact letter case.",
        model.code,
        model.id_or_key()
    ))
}
