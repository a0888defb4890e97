//! Answers a query with one page: of its records, or of its groups.

use super::best::Best;
use super::cursor::Paging;
use super::groups::Groups;
use super::include::Includes;
use super::keyword::Keyword;
use super::order::Order;
use super::page::Page;
use super::selection::{self, Selection};
use super::shape::Shape;
use super::top::Top;
use super::{find, hint, rollup};
use crate::access::Access;
use crate::plan::Read;
use crate::record::View;
use aura_catalog::{Grouping, Query};
use aura_types::Result;
use aura_types::value::Value;
use aura_types::value::expression::Scope;

/// `arguments` are those of a named query, or of a command of type `query`.
pub async fn answer(access: &Access<'_>, query: &Query, arguments: &Value) -> Result<Read> {
    let view = View::of(access, access.catalog().model(query.selection.model)?)?;
    let mut selection = Selection::bind(view, &query.selection, arguments)?;
    if let Some(words) = &query.keyword {
        let scope = Scope {
            input: arguments,
            ..access.scope()
        };
        selection.keyword = Keyword::parse(selection.view.model, &words.evaluate(&scope)?)?;
    }
    let paging = Paging::new(access)?.with_default_limit(query.limit);
    let shape = Shape::of(&selection.view, query)?;
    let page = match &query.grouping {
        Some(grouping) => {
            Box::pin(page_of_groups(
                &selection, query, grouping, arguments, &paging,
            ))
            .await?
        }
        None => page_of_records(&selection, query, &shape, &paging).await?,
    };

    let mut hint = None;
    if page.has_no_match && paging.after.is_none() {
        hint = Box::pin(hint::other_case(&selection)).await?;
    }
    let includes = Includes::bind(&selection.view, query, arguments)?;
    let mut read = page
        .show(&selection.view, &shape, &includes, &paging)
        .await?;
    if query.grouping.is_some() {
        // Its rows are no records, so the trail lists none as returned.
        read.returned.clear();
    }
    if let Some(hint) = hint {
        read.output.summary += &format!(" {hint}");
        read.output = read.output.with("hint", &hint)?;
    }
    Ok(read)
}

async fn page_of_records(
    selection: &Selection<'_>,
    query: &Query,
    shape: &Shape,
    paging: &Paging<'_>,
) -> Result<Page> {
    let wants_total = paging.access.options().page.with_total;
    let mut total = None;
    if wants_total {
        total = rollup::count(selection).await?;
    }
    let must_count = wants_total && total.is_none();
    let order = Order::new(&query.sort, selection.keyword.as_ref());
    let projection = shape.projection(&selection.view);
    let mut best = Best::new(&order, &projection, Top::for_page(paging));
    best.must_see_all = must_count;
    find::matches(selection, &mut best).await?;
    if must_count {
        total = Some(best.matches);
    }
    let rows = best.into_screened(&selection.view).await?;
    Ok(Page {
        has_no_match: rows.is_empty(),
        rows,
        total,
    })
}

async fn page_of_groups(
    selection: &Selection<'_>,
    query: &Query,
    grouping: &Grouping,
    arguments: &Value,
    paging: &Paging<'_>,
) -> Result<Page> {
    let access = selection.view.access;
    let mut groups = Groups::new(grouping, access.zone());
    if !rollup::add_to(&mut groups, selection).await? {
        find::matches(selection, &mut groups).await?;
    }
    let has_no_match = groups.is_empty();
    let having = selection::bind_filters(access, &grouping.having, arguments)?;
    let mut top = Top::for_page(paging);
    let total = groups.offer_rows(&having, &query.sort, &mut top)?;
    Ok(Page {
        rows: top.into_rows(),
        total: Some(total),
        has_no_match,
    })
}
