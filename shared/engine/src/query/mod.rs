//! Plans the tools that read records: `get:`, `list:`, `nq:` and query commands.

mod aggregate;
mod cursor;
mod keyword;
mod order;
mod page;
mod pager;
mod phrase;
mod rollup;
mod scan;
mod search;
mod source;

pub use cursor::Paging;
pub use pager::Pager;
pub use search::{Found, Hit, search};

use crate::access::Access;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{View, not_found};
use aura_catalog::{Column, Join, Query, SortKey};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root, Scope};
use aura_types::value::{Json, Kind, Rule, Value};
use aura_types::{Error, Id, ModelId, Result};
use keyword::Keyword;
use order::Order;
use page::Page;

/// A record with no more text than this is kept whole, since trimming it would cost more than it saves.
const SMALL_RECORD_BYTES: usize = 2048;

/// Which records a call asks for.
struct Selection<'a> {
    view: View<'a>,
    joins: &'a [Join],
    conditions: Vec<Condition>,
    keyword: Option<Keyword<'a>>,
}

pub async fn get(access: &Access<'_>, model: ModelId, id: Option<Id>) -> Result<Read> {
    let view = View::of(access, access.catalog().model(model)?)?;
    let record = view
        .fetch(id)
        .await?
        .pop()
        .ok_or_else(|| not_found(view.model, "id"))?;
    let (returned, output) = (
        vec![record.id()],
        Output::new(format!("Found the {}.", view.model.code)),
    );
    Ok(Read {
        returned,
        ..Read::new(view.show(record, output).await?)
    })
}

pub async fn list(access: &Access<'_>, model: ModelId) -> Result<Read> {
    let view = View::of(access, access.catalog().model(model)?)?;
    let options = &access.options().list;
    let conditions = options
        .conditions
        .iter()
        .map(|given| condition(&view, given))
        .collect::<Result<_>>()?;
    let sort: Vec<_> = options
        .sort
        .iter()
        .map(|key| sort_key(&view, key))
        .collect::<Result<_>>()?;
    let wanted: Vec<_> = options
        .fields
        .iter()
        .map(|code| view.field(code).map(|field| field.slot))
        .collect::<Result<_>>()?;
    let mut columns = view.columns();
    columns.retain(|column| {
        wanted.is_empty() || column.label == "id" || wanted.contains(&column.slot)
    });
    let keyword = Keyword::parse(view.model, &options.keyword)?;
    let selection = Selection {
        view,
        joins: &[],
        conditions,
        keyword,
    };
    records(&selection, &sort, columns).await?.finish().await
}

pub async fn named(access: &Access<'_>, query: &Query, arguments: &Value) -> Result<Read> {
    let view = View::of(access, access.catalog().model(query.model)?)?;
    let conditions = bind(access, query, arguments)?;
    let keyword = if query.searches {
        Keyword::parse(view.model, arguments.get("keyword"))?
    } else {
        None
    };
    let mut columns = query.columns.clone().unwrap_or_else(|| view.columns());
    columns.retain(|column| access.caller().holds_all(&column.needs));
    let selection = Selection {
        view,
        joins: &query.joins,
        conditions,
        keyword,
    };
    let Some(grouping) = &query.grouping else {
        return records(&selection, &query.sort, columns)
            .await?
            .finish()
            .await;
    };

    let by_group = columns
        .iter()
        .take(grouping.by.len())
        .map(|column| SortKey {
            slot: column.slot,
            descending: false,
        });
    let sort: Vec<_> = query.sort.iter().copied().chain(by_group).collect();
    let (order, mut page) = (Order::Fields(&sort), Page::new(access, columns.clone())?);
    for row in aggregate::groups(&selection, grouping, &columns).await? {
        page.offer(order.position(&row), row);
    }
    let plan = page.counted().finish().await?;
    Ok(Read {
        returned: Vec::new(),
        ..plan
    })
}

fn bind(access: &Access<'_>, query: &Query, arguments: &Value) -> Result<Vec<Condition>> {
    let scope = Scope {
        input: arguments,
        ..access.scope()
    };
    query
        .conditions
        .iter()
        .filter_map(|condition| as_far_as_given(condition, arguments))
        .map(|condition| condition.bind(&scope))
        .collect()
}

/// A named query's condition without the operands whose optional parameters were left out.
fn as_far_as_given(
    condition: &Condition<Expression>,
    arguments: &Value,
) -> Option<Condition<Expression>> {
    let is_given = |operand: &Expression| {
        !operand
            .reads(&|root, _| matches!(root, Root::Input(name) if arguments.get(name).is_empty()))
    };
    let operands: Vec<_> = condition
        .operands
        .iter()
        .filter(|operand| is_given(operand))
        .cloned()
        .collect();
    let op = match (condition.op, condition.operands.first()) {
        (_, Some(_)) if operands.is_empty() => return None,
        (Op::Between, Some(low)) if operands.len() == 1 => {
            if is_given(low) {
                Op::Gte
            } else {
                Op::Lte
            }
        }
        (op, _) => op,
    };
    Some(Condition {
        op,
        operands,
        ..*condition
    })
}

async fn records<'a>(
    selection: &Selection<'a>,
    sort: &[SortKey],
    columns: Vec<Column>,
) -> Result<Page<'a>> {
    let order = Order::new(sort, selection.keyword.as_ref());
    let mut page = Page::new(selection.view.access, columns)?;
    let wants_total = selection.view.access.options().page.with_total;
    let total = if wants_total {
        rollup::count(selection).await?
    } else {
        None
    };
    let counts = wants_total && total.is_none();
    let after = page.after().map(<[u8]>::to_vec);
    let first = (!counts).then(|| scan::First {
        count: page.wanted(),
        after: after.as_deref(),
    });
    let mut offer = |position, record| {
        page.offer(position, record);
        Ok(())
    };
    scan::scan(selection, &order, first, &mut offer).await?;
    Ok(if counts {
        page.counted()
    } else {
        page.with_total(total)
    })
}

fn condition(view: &View<'_>, given: &Value) -> Result<Condition> {
    let field = view.field(given.get("field").text().unwrap_or_default())?;
    let fault =
        |fault: String| Error::invalid(format!("In the condition on `{}`: {fault}.", field.code()));
    let op = given
        .get("op")
        .text()
        .and_then(Op::named)
        .ok_or_else(|| fault("`op` is unknown".into()))?;
    let mut operands = Vec::new();
    for operand in given
        .get("values")
        .items()
        .iter()
        .chain([given.get("value")])
    {
        let Value::Json(text) = operand else { continue };
        let json: Json = serde_json::from_str(text).map_err(Error::internal)?;
        match aura_types::value::coerce(&json, "array")
            .filter(|_| op.takes_list())
            .unwrap_or(json)
        {
            Json::Array(items) if op.takes_list() => operands.extend(items),
            json if json == "" && matches!(op, Op::IsNull | Op::NotNull) => {}
            json => operands.push(json),
        }
    }
    let kind = op
        .operand_kind(field.kind(), operands.len())
        .map_err(fault)?;
    let parse = |json: &Json| {
        let value = kind.parse_operand(json, view.access.zone())?;
        if let Kind::Enum(_) = kind {
            Rule::from(kind.clone()).check(&value).map(|()| value)
        } else {
            Ok(value)
        }
    };
    let operands = operands
        .iter()
        .map(parse)
        .collect::<Result<_, _>>()
        .map_err(|why| fault(format!("the value {why}")))?;
    Ok(Condition::new(field.slot, field.kind(), op, operands))
}

fn sort_key(view: &View<'_>, key: &str) -> Result<SortKey> {
    let (code, descending) = key
        .strip_prefix('-')
        .map_or((key, false), |code| (code, true));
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
