//! `list:`, whose caller gives the conditions, the order and the fields.

use super::keyword::Keyword;
use super::page::Page;
use super::selection::Selection;
use crate::access::Access;
use crate::plan::Read;
use crate::record::View;
use aura_catalog::{Column, SortKey};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{Json, Kind, Rule, Value, coerce};
use aura_types::{Error, ModelId, Name, Result, Slot};
use jiff::tz::TimeZone;

pub async fn list(access: &Access<'_>, model: ModelId) -> Result<Read> {
    let view = View::of(access, access.catalog().model(model)?)?;
    let options = &access.options().list;
    let mut conditions = Vec::new();
    for given in &options.conditions {
        conditions.push(condition(&view, given)?);
    }
    let mut sort = Vec::new();
    for key in &options.sort {
        sort.push(sort_key(&view, key)?);
    }
    let columns = columns(&view, &options.fields)?;
    let keyword = Keyword::parse(view.model, &options.keyword)?;
    let selection = Selection {
        view,
        joins: &[],
        conditions,
        keyword,
    };
    Page::of(&selection, &sort, columns).await?.finish().await
}

/// All that the caller sees or, if they name any, those and the id.
fn columns(view: &View<'_>, named: &[Name]) -> Result<Vec<Column>> {
    let mut columns = view.columns();
    if !named.is_empty() {
        let mut wanted = vec![Slot::ID];
        for code in named {
            wanted.push(view.field(code)?.slot);
        }
        columns.retain(|column| wanted.contains(&column.slot));
    }
    Ok(columns)
}

fn condition(view: &View<'_>, given: &Value) -> Result<Condition> {
    let code = given
        .get("field")
        .text()
        .ok_or_else(|| Error::internal("a checked condition has no field"))?;
    let field = view.field(code)?;
    let fault = |fault: String| Error::invalid(format!("In the condition on `{code}`: {fault}."));
    let Some(op) = given.get("op").text().and_then(Op::named) else {
        return Err(fault("`op` is unknown".into()));
    };
    let sent = sent_operands(op, given)?;
    let kind = op.operand_kind(field.kind(), sent.len()).map_err(fault)?;
    let mut operands = Vec::new();
    for json in &sent {
        let operand = parse_operand(&kind, json, view.access.zone());
        operands.push(operand.map_err(|why| fault(format!("the value {why}")))?);
    }
    Ok(Condition::new(field.slot, field.kind(), op, operands))
}

/// Those of `values` and of `value`. Clients also send a list as `value`, or as text.
fn sent_operands(op: Op, given: &Value) -> Result<Vec<Json>> {
    let mut operands = Vec::new();
    for operand in given
        .get("values")
        .items()
        .iter()
        .chain([given.get("value")])
    {
        let Value::Json(text) = operand else { continue };
        let mut json: Json = serde_json::from_str(text).map_err(Error::internal)?;
        if op.takes_list()
            && let Some(list) = coerce(&json, "array")
        {
            json = list;
        }
        match json {
            Json::Array(items) if op.takes_list() => operands.extend(items),
            padding if padding == "" && matches!(op, Op::IsNull | Op::NotNull) => {}
            json => operands.push(json),
        }
    }
    Ok(operands)
}

fn parse_operand(kind: &Kind, json: &Json, zone: &TimeZone) -> Result<Value, String> {
    let value = kind.parse_operand(json, zone)?;
    if let Kind::Enum(_) = kind {
        Rule::from(kind.clone()).check(&value)?;
    }
    Ok(value)
}

fn sort_key(view: &View<'_>, key: &str) -> Result<SortKey> {
    let descending = key.starts_with('-');
    let code = key.strip_prefix('-').unwrap_or(key);
    let field = view.field(code)?;
    if !field.kind().is_ordered() {
        return Err(Error::invalid(format!(
            "`{code}` is a {} field, which cannot be sorted.",
            field.kind().name()
        )));
    }
    Ok(SortKey {
        slot: field.slot,
        descending,
    })
}
