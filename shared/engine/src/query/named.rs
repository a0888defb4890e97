//! Named queries and query commands, whose conditions and columns the app declares.

use super::aggregate;
use super::keyword::Keyword;
use super::order::Order;
use super::page::Page;
use super::selection::Selection;
use crate::access::Access;
use crate::plan::Read;
use crate::record::View;
use aura_catalog::{Column, Grouping, Query, SortKey};
use aura_types::Result;
use aura_types::value::Value;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root, Scope};

pub async fn named(access: &Access<'_>, query: &Query, arguments: &Value) -> Result<Read> {
    let view = View::of(access, access.catalog().model(query.model)?)?;
    let conditions = bind(access, query, arguments)?;
    let mut keyword = None;
    if query.searches {
        keyword = Keyword::parse(view.model, arguments.get("keyword"))?;
    }
    let columns = columns(&view, query);
    let selection = Selection {
        view,
        joins: &query.joins,
        conditions,
        keyword,
    };
    match &query.grouping {
        Some(grouping) => grouped(&selection, grouping, &query.sort, columns).await,
        None => {
            Page::of(&selection, &query.sort, columns)
                .await?
                .finish()
                .await
        }
    }
}

/// Those of the query's columns that the caller may see.
pub(super) fn columns(view: &View<'_>, query: &Query) -> Vec<Column> {
    let mut columns = query.columns.clone().unwrap_or_else(|| view.columns());
    columns.retain(|column| view.access.caller().holds_all(&column.needs));
    columns
}

async fn grouped(
    selection: &Selection<'_>,
    grouping: &Grouping,
    sort: &[SortKey],
    columns: Vec<Column>,
) -> Result<Read> {
    let mut sort = sort.to_vec();
    for column in columns.iter().take(grouping.by.len()) {
        sort.push(SortKey {
            slot: column.slot,
            descending: false,
        });
    }
    let order = Order::Fields(&sort);
    let mut page = Page::new(selection.view.access, columns.clone())?;
    for row in aggregate::groups(selection, grouping, &columns).await? {
        page.offer(order.position(&row), row);
    }
    // Its rows are no records, so the trail lists none as returned.
    Ok(Read::new(page.counted().finish().await?.output))
}

pub(super) fn bind(
    access: &Access<'_>,
    query: &Query,
    arguments: &Value,
) -> Result<Vec<Condition>> {
    let scope = Scope {
        input: arguments,
        ..access.scope()
    };
    let mut conditions = Vec::new();
    for condition in &query.conditions {
        if let Some(condition) = as_far_as_given(condition, arguments) {
            conditions.push(condition.bind(&scope)?);
        }
    }
    Ok(conditions)
}

/// A condition without the operands whose optional parameters were left out. `None` if that leaves it none.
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
    let mut op = condition.op;
    if let Some(first) = condition.operands.first() {
        if operands.is_empty() {
            return None;
        }
        if op == Op::Between && operands.len() == 1 {
            op = if is_given(first) { Op::Gte } else { Op::Lte };
        }
    }
    Some(Condition {
        op,
        operands,
        ..*condition
    })
}
