//! The JSON array of a page's rows, bounded by count and by size. Every paged answer is written through it.

use crate::call::Output;
use aura_types::{Error, Result, limits};
use serde::Serialize;
use serde_json::value::RawValue;

const USUAL_PAGE_BYTES: usize = 8 * 1024;

pub struct Rows {
    json: Vec<u8>,
    count: usize,
    limit: usize,
    most_bytes: usize,
}

impl Rows {
    pub fn new(limit: usize) -> Self {
        Self::within(limit, limits::PAGE_BYTES)
    }

    pub fn within(limit: usize, most_bytes: usize) -> Self {
        let mut json = Vec::with_capacity(USUAL_PAGE_BYTES);
        json.push(b'[');
        Self {
            json,
            count: 0,
            limit,
            most_bytes,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the row fitted. The first always does.
    pub fn push(&mut self, row: &impl Serialize) -> Result<bool> {
        if self.count == self.limit {
            return Ok(false);
        }
        let before = self.json.len();
        if self.count > 0 {
            self.json.push(b',');
        }
        serde_json::to_writer(&mut self.json, row).map_err(Error::internal)?;
        if self.count > 0 && self.json.len() > self.most_bytes {
            self.json.truncate(before);
            return Ok(false);
        }
        self.count += 1;
        Ok(true)
    }

    /// The array alone, for a member of another row.
    pub fn into_json(mut self) -> Result<Box<RawValue>> {
        self.json.push(b']');
        serde_json::from_slice(&self.json).map_err(Error::internal)
    }

    pub fn finish(mut self, cursor: Option<String>, total: Option<u64>) -> Result<Output> {
        self.json.push(b']');
        let mut summary = format!(
            "{} {}",
            self.count,
            if self.count == 1 { "row" } else { "rows" }
        );
        if let Some(total) = total
            && total > self.count as u64
        {
            summary += &format!(" of {total}");
        }
        summary.push('.');
        if cursor.is_some() {
            summary += " For more, repeat the call with next_cursor as cursor.";
        }
        let output = Output::new(summary)
            .with_raw("rows", &self.json)
            .with("next_cursor", &cursor)?;
        match total {
            Some(total) => output.with("total", &total),
            None => Ok(output),
        }
    }
}
