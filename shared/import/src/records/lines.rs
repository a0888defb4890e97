//! CSV records with the lines that they start on. The `csv` crate's own count is off after `\r\n` and blank lines.

use csv::{ByteRecord, ReaderBuilder};
use std::io::{BufRead, BufReader, Read, Result};

pub struct Line {
    pub number: u64,
    pub record: ByteRecord,
    /// A cell spans lines because of a quote that was not meant to open one.
    pub has_stray_quote: bool,
}

pub fn records(separator: u8, bytes: impl Read) -> impl Iterator<Item = csv::Result<Line>> {
    let lines = Lines {
        bytes: BufReader::new(bytes),
        count: 0,
        last: b'\n',
        raw: Vec::new(),
    };
    let mut records = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(lines)
        .into_byte_records();
    std::iter::from_fn(move || {
        let (record, lines) = (records.next()?, records.reader_mut().get_mut());
        let raw = std::mem::take(&mut lines.raw);
        let is_quoted = |cell: &[u8]| {
            String::from_utf8_lossy(&raw).contains(&format!(
                "\"{}\"",
                String::from_utf8_lossy(cell).replace('"', "\"\"")
            ))
        };
        Some(record.map(|record| {
            Line {
                number: lines.count.saturating_sub(
                    record
                        .as_slice()
                        .iter()
                        .filter(|byte| **byte == b'\n')
                        .count() as u64,
                ),
                has_stray_quote: !record
                    .iter()
                    .filter(|cell| cell.contains(&b'\n') || cell.contains(&b'\r'))
                    .all(is_quoted),
                record,
            }
        }))
    })
}

/// Hands on one line at a time, so that its count is that of the line which the parser has reached.
struct Lines<R> {
    bytes: BufReader<R>,
    count: u64,
    last: u8,
    /// What it has handed on since the last record.
    raw: Vec<u8>,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, into: &mut [u8]) -> Result<usize> {
        let mut line = self
            .bytes
            .fill_buf()?
            .split_inclusive(|byte| matches!(byte, b'\n' | b'\r'))
            .next()
            .unwrap_or_default();
        let is_new =
            !line.is_empty() && (self.last == b'\n' || (self.last == b'\r' && line != b"\n"));
        let length = line.read(into)?;
        (self.count, self.last) = (
            self.count + u64::from(is_new),
            into.iter()
                .take(length)
                .next_back()
                .map_or(self.last, |last| *last),
        );
        self.raw.extend(into.iter().take(length));
        self.bytes.consume(length);
        Ok(length)
    }
}
