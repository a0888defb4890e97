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
use super::{find, hint, near, rollup};
use crate::access::Access;
use crate::plan::Read;
use crate::record::View;
use aura_catalog::{Grouping, Query};
use aura_types::value::Value;
use aura_types::value::expression::Scope;
use aura_types::{Code, Error, Result};

/// `arguments` are those of a named query, or of a command of type `query`.
pub async fn answer(access: &Access<'_>, query: &Query, arguments: &Value) -> Result<Read> {
    answer_with_hint(access, query, arguments, None).await
}

/// With no `hint` given, an answer that finds nothing may get one of its own.
pub async fn answer_with_hint(
    access: &Access<'_>,
    query: &Query,
    arguments: &Value,
    mut hint: Option<String>,
) -> Result<Read> {
    let view = View::of(access, access.catalog().model(query.selection.model)?)?;
    let mut selection = Selection::bind(view, &query.selection, arguments)?;
    if let Some(words) = &query.keyword {
        let scope = Scope {
            input: arguments,
            ..access.scope()
        };
        selection.keyword = Keyword::parse(selection.view.model, &words.evaluate(&scope)?)?;
    }
    let mut paging = Paging::new(access)?.with_default_limit(query.limit);
    let shape = Shape::of(&selection.view, query)?;
    let question = Question {
        query,
        arguments,
        shape: &shape,
    };
    let page = question.closest_page(&selection, &mut paging).await?;

    if hint.is_none() && page.has_no_match && paging.after.is_none() {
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
    if paging.is_approximate {
        read.output.summary += near::NOTICE;
        read.output = read.output.with("approximate", &true)?;
    }
    if let Some(hint) = hint {
        read.output.summary += &format!(" {hint}");
        read.output = read.output.with("hint", &hint)?;
    }
    Ok(read)
}

struct Question<'q> {
    query: &'q Query,
    arguments: &'q Value,
    shape: &'q Shape,
}

impl Question<'_> {
    /// The page of the keyword as it is spelt or, if that finds nothing, of its near spellings.
    async fn closest_page(
        &self,
        selection: &Selection<'_>,
        paging: &mut Paging<'_>,
    ) -> Result<Page> {
        if paging.is_approximate {
            let near = Box::pin(self.near_page(selection, paging)).await?;
            return near.ok_or_else(|| {
                Error::internal("a cursor is of near spellings that its query lacks")
            });
        }
        let exact = self.page(selection, paging).await?;
        if !exact.has_no_match || paging.after.is_some() {
            return Ok(exact);
        }
        match Box::pin(self.near_page(selection, paging)).await {
            Ok(Some(near)) if !near.has_no_match => {
                paging.is_approximate = true;
                Ok(near)
            }
            Ok(_) => Ok(exact),
            // The exact answer stands, so it is not lost for want of time for another.
            Err(error) if error.code == Code::TooLarge => Ok(exact),
            Err(error) => Err(error),
        }
    }

    /// `None` if there is no word that has near spellings.
    async fn near_page(
        &self,
        selection: &Selection<'_>,
        paging: &Paging<'_>,
    ) -> Result<Option<Page>> {
        let Some(exact) = &selection.keyword else {
            return Ok(None);
        };
        let Some(keyword) = near::widen(paging.access, exact).await? else {
            return Ok(None);
        };
        let widened = Selection {
            keyword: Some(keyword),
            ..selection.clone()
        };
        self.page(&widened, paging).await.map(Some)
    }

    async fn page(&self, selection: &Selection<'_>, paging: &Paging<'_>) -> Result<Page> {
        let query = self.query;
        match &query.grouping {
            Some(grouping) => {
                Box::pin(page_of_groups(
                    selection,
                    query,
                    grouping,
                    self.arguments,
                    paging,
                ))
                .await
            }
            None => page_of_records(selection, query, self.shape, paging).await,
        }
    }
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
