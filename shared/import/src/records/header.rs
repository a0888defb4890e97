//! Finds a CSV file's header, which may be below a title.

use super::{lines, loose};
use std::cmp::Reverse;

/// The header is among this many rows.
const ROWS: usize = 30;

pub struct Header {
    pub separator: u8,
    pub cells: Vec<String>,
    pub row: usize,
    pub line: u64,
    /// How many cells each row above it has filled.
    pub rows_above: Vec<usize>,
    /// Of the headers that different separators give, the least is the one that was meant.
    pub rank: (Reverse<usize>, usize, usize),
}

impl Header {
    /// The row that has the most of the loose `names`, or an earlier one that has some and is as wide.
    pub fn find(separator: u8, sample: &[u8], names: &[String]) -> Option<Self> {
        let texts = |line: lines::Line| {
            (
                line.number,
                line.record
                    .iter()
                    .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                    .collect(),
            )
        };
        let rows: Vec<(u64, Vec<String>)> = lines::records(separator, sample)
            .take(ROWS)
            .flatten()
            .map(texts)
            .collect();
        let known = |cells: &[String]| {
            cells
                .iter()
                .filter(|cell| names.contains(&loose(cell)))
                .count()
        };
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let (_, best) = rows.iter().rev().max_by_key(|(_, cells)| known(cells))?;
        let (row, (line, cells)) = rows
            .iter()
            .enumerate()
            .find(|(_, (_, cells))| known(cells) > 0 && filled(cells) >= filled(best))?;
        let ragged = rows
            .iter()
            .skip(row)
            .filter(|(_, other)| other.len() > cells.len())
            .count();
        let rows_above = rows
            .iter()
            .take(row)
            .map(|(_, cells)| filled(cells))
            .collect();
        Some(Self {
            separator,
            cells: cells.clone(),
            row,
            line: *line,
            rows_above,
            rank: (Reverse(known(cells)), row, ragged),
        })
    }
}
