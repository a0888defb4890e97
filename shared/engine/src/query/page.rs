//! One page of an answer, from its rows to its JSON.

use super::cursor::Paging;
use super::include::Includes;
use super::rows::Rows;
use super::shape::Shape;
use super::top::Position;
use crate::plan::Read;
use crate::record::{ScreenedRecord, View};
use aura_types::{Id, Result};

pub struct Page {
    /// In order. There are more than fit if another page follows.
    pub rows: Vec<(Position, ScreenedRecord)>,
    pub total: Option<u64>,
    /// Whether no record met the conditions. A total has its row even then.
    pub has_no_match: bool,
}

impl Page {
    pub async fn show(
        self,
        view: &View<'_>,
        shape: &Shape,
        includes: &Includes<'_>,
        paging: &Paging<'_>,
    ) -> Result<Read> {
        let (mut positions, mut records): (Vec<_>, Vec<_>) = self.rows.into_iter().unzip();
        records.truncate(paging.limit);
        let mut rows = Rows::new(paging.limit);
        let returned = fill(&mut rows, records, view, shape, includes).await?;

        let has_more = rows.count() < positions.len();
        positions.truncate(rows.count());
        let cursor = match positions.last() {
            Some(last) if has_more => Some(paging.cursor(last)?),
            _ => None,
        };
        let mut total = self.total;
        let is_only_page = cursor.is_none() && paging.after.is_none();
        if is_only_page {
            total = Some(rows.count() as u64);
        }
        Ok(Read {
            returned,
            ..Read::new(rows.finish(cursor, total)?)
        })
    }
}

/// Writes as many of `records` as fit, and gives the ids of all that it shows.
async fn fill(
    rows: &mut Rows,
    mut records: Vec<ScreenedRecord>,
    view: &View<'_>,
    shape: &Shape,
    includes: &Includes<'_>,
) -> Result<Vec<Id>> {
    let mut joiner = shape.joiner(view)?;
    let mut shown = Vec::with_capacity(records.len());
    while !records.is_empty() {
        let joined = joiner.next(&mut records).await?;
        for parents in joined.chunks(includes.parents_at_once()) {
            for row in includes.add_to(parents, shape).await? {
                if !rows.push(&row)? {
                    return Ok(shown);
                }
                shown.extend(row.ids());
            }
        }
    }
    Ok(shown)
}
