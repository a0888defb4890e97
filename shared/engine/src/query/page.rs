//! One page of records.

use super::cursor::Paging;
use super::order::Order;
use super::rows::Rows;
use super::selection::Selection;
use super::{rollup, scan};
use crate::access::Access;
use crate::plan::Read;
use crate::record::{ScreenedRecord, join_next, with_titles};
use aura_catalog::{Column, SortKey};
use aura_types::{Result, limits};
use std::collections::BTreeMap;

/// A record with no more text than this is kept whole, since trimming it would cost more than it saves.
pub const SMALL_RECORD_BYTES: usize = 2048;

/// Keeps the first of the records that it is offered, whatever order they come in, and only what it could show of them.
pub struct Page<'a> {
    paging: Paging<'a>,
    columns: Vec<Column>,
    /// Each record with the bytes of its text.
    kept: BTreeMap<Vec<u8>, (ScreenedRecord, usize)>,
    kept_bytes: usize,
    offered: u64,
    total: Option<u64>,
}

impl<'a> Page<'a> {
    pub fn new(access: &'a Access<'a>, columns: Vec<Column>) -> Result<Self> {
        let paging = Paging::new(access)?;
        Ok(Self {
            paging,
            columns,
            kept: BTreeMap::new(),
            kept_bytes: 0,
            offered: 0,
            total: None,
        })
    }

    /// The page that the call asks for, with the total if it asks for that too.
    pub async fn of(
        selection: &Selection<'a>,
        sort: &[SortKey],
        columns: Vec<Column>,
    ) -> Result<Self> {
        let access = selection.view.access;
        let mut page = Self::new(access, columns)?;
        let wants_total = access.options().page.with_total;
        if wants_total {
            page.total = rollup::count(selection).await?;
        }
        let must_count = wants_total && page.total.is_none();
        let after = page.paging.after.clone();
        let first = if must_count {
            None
        } else {
            Some(scan::First {
                count: page.wanted(),
                after: after.as_deref(),
            })
        };
        let order = Order::new(sort, selection.keyword.as_ref());
        let mut offer = |position, record| {
            page.offer(position, record);
            Ok(())
        };
        scan::scan(selection, &order, first, &mut offer).await?;
        Ok(if must_count { page.counted() } else { page })
    }

    fn after(&self) -> Option<&[u8]> {
        self.paging.after.as_deref()
    }

    /// One more than fits, which shows whether another page follows.
    fn wanted(&self) -> usize {
        self.paging.limit + 1
    }

    pub fn offer(&mut self, position: Vec<u8>, mut record: ScreenedRecord) {
        self.offered += 1;
        if self
            .after()
            .is_some_and(|after| position.as_slice() <= after)
        {
            return;
        }
        if record.all_text_bytes() > SMALL_RECORD_BYTES {
            record.keep_texts(|slot| self.columns.iter().any(|column| column.slot == slot));
        }
        let bytes = record.text_bytes(self.columns.iter().map(|column| column.slot));
        self.kept_bytes += bytes;
        self.kept.insert(position, (record, bytes));
        while let Some((_, (_, last_bytes))) = self.kept.last_key_value() {
            let before_last = self.kept_bytes - last_bytes;
            // A first row is always shown, and one row that is not must stay to show that another page follows.
            let is_spare = self.kept.len() > 2 && before_last > limits::PAGE_BYTES;
            if self.kept.len() <= self.wanted() && !is_spare {
                break;
            }
            self.kept_bytes = before_last;
            self.kept.pop_last();
        }
    }

    /// Says that every match was offered.
    pub fn counted(self) -> Self {
        Self {
            total: Some(self.offered),
            ..self
        }
    }

    pub async fn finish(self) -> Result<Read> {
        let Self {
            paging,
            columns,
            kept,
            mut total,
            ..
        } = self;
        let mut positions = Vec::new();
        let mut records = Vec::new();
        for (position, (record, _)) in kept {
            positions.push(position);
            records.push(record);
        }
        let mut returned: Vec<_> = records.iter().map(|record| record.id()).collect();
        let rows = fill(&paging, columns, records).await?;
        returned.truncate(rows.count());

        let has_more = rows.count() < positions.len();
        positions.truncate(rows.count());
        let cursor = match positions.last() {
            Some(last) if has_more => Some(paging.cursor(last)?),
            _ => None,
        };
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

/// As many of `records` as fit, with the titles of the records that they refer to.
async fn fill(
    paging: &Paging<'_>,
    columns: Vec<Column>,
    mut records: Vec<ScreenedRecord>,
) -> Result<Rows> {
    let (columns, joins) = with_titles(paging.access, columns)?;
    let mut rows = Rows::new(paging.limit);
    while !records.is_empty() {
        for record in join_next(paging.access, &joins, &mut records).await? {
            if !rows.push(&record.shown(&columns))? {
                return Ok(rows);
            }
        }
    }
    Ok(rows)
}
