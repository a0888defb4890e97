//! One page of results, bounded by count and by size.

use super::SMALL_RECORD_BYTES;
use super::cursor::Paging;
use crate::access::Access;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{join_next, with_titles};
use aura_catalog::Column;
use aura_types::value::Record;
use aura_types::{Error, Result, limits};
use serde::Serialize;
use std::collections::BTreeMap;

/// Keeps the first of the records that it is offered, whatever order they come in, and only what it could show of them.
pub struct Page<'a> {
    paging: Paging<'a>,
    columns: Vec<Column>,
    /// Each record with the bytes of its text.
    kept: BTreeMap<Vec<u8>, (Record, usize)>,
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

    pub fn after(&self) -> Option<&[u8]> {
        self.paging.after.as_deref()
    }

    /// One more than fits, which shows whether another page follows.
    pub fn wanted(&self) -> usize {
        self.paging.limit + 1
    }

    pub fn offer(&mut self, position: Vec<u8>, mut record: Record) {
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

    pub fn with_total(self, total: Option<u64>) -> Self {
        Self { total, ..self }
    }

    pub async fn finish(mut self) -> Result<Read> {
        let kept = std::mem::take(&mut self.kept).into_iter();
        let (positions, mut records): (Vec<_>, Vec<_>) = kept
            .map(|(position, (record, _))| (position, record))
            .unzip();
        let ids: Vec<_> = records.iter().map(Record::id).collect();
        let (columns, joins) = with_titles(self.paging.access, std::mem::take(&mut self.columns))?;
        let mut rows = Rows::new(self.paging.limit);
        'filling: while !records.is_empty() {
            for record in join_next(self.paging.access, &joins, &mut records).await? {
                if !rows.push(&crate::record::shown(&record, &columns))? {
                    break 'filling;
                }
            }
        }
        let returned = ids.into_iter().take(rows.count).collect();
        let last = positions
            .iter()
            .take(rows.count)
            .next_back()
            .filter(|_| rows.count < positions.len());
        let cursor = last
            .map(|position| self.paging.cursor(position))
            .transpose()?;
        let is_whole = cursor.is_none() && self.after().is_none();
        let total = if is_whole {
            Some(rows.count as u64)
        } else {
            self.total
        };
        Ok(Read {
            returned,
            ..Read::new(rows.finish(cursor, total)?)
        })
    }
}

/// The JSON array of a page's rows.
pub struct Rows {
    json: Vec<u8>,
    count: usize,
    limit: usize,
}

impl Rows {
    pub fn new(limit: usize) -> Self {
        let mut json = Vec::with_capacity(8 * 1024);
        json.push(b'[');
        Self {
            json,
            count: 0,
            limit,
        }
    }

    /// Whether the row fitted. The first always does.
    pub fn push(&mut self, row: &impl Serialize) -> Result<bool> {
        if self.count == self.limit {
            return Ok(false);
        }
        let before = self.json.len();
        self.json.extend((self.count > 0).then_some(b','));
        serde_json::to_writer(&mut self.json, row).map_err(Error::internal)?;
        if self.count > 0 && self.json.len() > limits::PAGE_BYTES {
            self.json.truncate(before);
            return Ok(false);
        }
        self.count += 1;
        Ok(true)
    }

    pub fn finish(mut self, cursor: Option<String>, total: Option<u64>) -> Result<Output> {
        self.json.push(b']');
        let of = total
            .filter(|total| *total > self.count as u64)
            .map(|total| format!(" of {total}"))
            .unwrap_or_default();
        let more = if cursor.is_some() {
            " For more, repeat the call with next_cursor as cursor."
        } else {
            ""
        };
        let summary = format!(
            "{} row{}{of}.{more}",
            self.count,
            if self.count == 1 { "" } else { "s" }
        );
        let output = Output::new(summary)
            .with_raw("rows", &self.json)
            .with("next_cursor", &cursor)?;
        if total.is_some() {
            output.with("total", &total)
        } else {
            Ok(output)
        }
    }
}
