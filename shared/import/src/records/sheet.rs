//! The rows of a CSV or JSON Lines file, one at a time.

use super::header::Header;
use super::lines::{self, Line};
use super::loose;
use aura_core::{Error, Result, limits};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::{Map, Value as Json};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// The header is looked for among this many bytes.
const SAMPLE: u64 = 256 * 1024;
const TOTALS: [&str; 6] = ["total", "totals", "grandtotal", "subtotal", "sum", "summe"];
/// Follows the file. If it does not come out as a row of its own, a quote was left open.
const END: &str = "\u{1}end of file\u{1}";

/// A line of JSON Lines, or what is wrong with it.
type Object = Result<Map<String, Json>, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
}

pub struct Sheet {
    path: PathBuf,
    encoding: Option<&'static Encoding>,
    /// None for JSON Lines.
    pub separator: Option<u8>,
    pub headers: Vec<String>,
    /// The line of the header, if any line above it has text.
    pub title_ends: Option<u64>,
    header_row: usize,
}

pub struct Row {
    pub line: u64,
    /// In the order of the headers. A cell of a CSV file is text, and an empty one is null.
    pub cells: Result<Vec<Json>, String>,
}

impl Row {
    fn is_total(&self) -> bool {
        self.cells
            .iter()
            .flatten()
            .find_map(Json::as_str)
            .is_some_and(|first| TOTALS.contains(&loose(first).as_str()))
    }
}

impl Sheet {
    /// `names` are those that its header may have.
    pub fn open(
        path: &Path,
        format: Format,
        encoding: Option<&str>,
        names: &[&str],
    ) -> Result<Self> {
        let named = |label: &str| {
            Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Error::invalid(format!("No encoding is called `{label}`.")))
        };
        let (path, encoding) = (path.to_owned(), encoding.map(named).transpose()?);
        let mut sheet = Self {
            path,
            encoding,
            separator: None,
            headers: Vec::new(),
            title_ends: None,
            header_row: 0,
        };
        if format == Format::JsonLines {
            for object in sheet.objects()? {
                for key in object?
                    .1
                    .into_iter()
                    .flat_map(|members| members.into_iter().map(|(key, _)| key))
                {
                    sheet.headers.extend(
                        Some(key).filter(|key| {
                            sheet.headers.len() < 2000 && !sheet.headers.contains(key)
                        }),
                    );
                }
            }
            return Ok(sheet);
        }
        let (names, mut sample) = (
            names.iter().map(|name| loose(name)).collect::<Vec<_>>(),
            Vec::new(),
        );
        sheet
            .bytes()?
            .take(SAMPLE)
            .read_to_end(&mut sample)
            .map_err(|error| sheet.unreadable(error))?;
        if sample.starts_with(b"PK\x03\x04") {
            return Err(Error::invalid(
                "This is a workbook or an archive. Save the sheet as CSV UTF-8.",
            ));
        }
        let best = b",;\t|"
            .iter()
            .filter_map(|separator| Header::find(*separator, &sample, &names))
            .min_by_key(|header| header.rank);
        let first: String = String::from_utf8_lossy(&sample)
            .trim_start()
            .lines()
            .take(1)
            .flat_map(str::chars)
            .take(200)
            .collect();
        let Header { separator, cells, row, line, rows_above, .. } = best.ok_or_else(|| match first.as_str() {
            "" => Error::invalid("The file is empty."),
            first => Error::invalid(format!(
                "No row at the top of the file is a header that names a field. The first is: {first}"
            )),
        })?;
        if cells.len() > 1
            && rows_above
                .iter()
                .filter(|filled| **filled >= cells.len())
                .count()
                > 1
        {
            return Err(Error::invalid(format!(
                "The header seems to be on line {line}, but the rows above it look like records. Remove them."
            )));
        }
        let title_ends = rows_above.iter().any(|filled| *filled > 0).then_some(line);
        Ok(Self {
            separator: Some(separator),
            headers: cells,
            title_ends,
            header_row: row,
            ..sheet
        })
    }

    fn bytes(&self) -> Result<impl Read + use<>> {
        let file = File::open(&self.path).map_err(|error| self.unreadable(error))?;
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file))
    }

    fn unreadable(&self, error: impl std::fmt::Display) -> Error {
        Error::invalid(format!("Cannot read {}: {error}.", self.path.display()))
    }

    fn objects(&self) -> Result<impl Iterator<Item = Result<(u64, Object)>> + use<>> {
        let lines = (1..).zip(BufReader::new(self.bytes()?).split(b'\n'));
        Ok(lines
            .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
            .map(|(at, line)| {
                let line = line
                    .map_err(|error| Error::invalid(format!("Cannot read line {at}: {error}.")))?;
                Ok((
                    at,
                    serde_json::from_slice(&line)
                        .map_err(|error| format!("it is not one JSON object: {error}")),
                ))
            }))
    }

    /// Rows with nothing in them, and repeats of the header, are passed over.
    pub fn rows(&self) -> Result<Box<dyn Iterator<Item = Result<Row>> + '_>> {
        let Some(separator) = self.separator else {
            let cells = |mut members: Map<String, Json>| {
                self.headers
                    .iter()
                    .map(|key| members.remove(key).unwrap_or_default())
                    .collect()
            };
            return Ok(Box::new(self.objects()?.map(move |object| {
                object.map(|(line, members)| Row {
                    line,
                    cells: members.map(cells),
                })
            })));
        };
        let ended = self
            .bytes()?
            .chain(std::io::Cursor::new(format!("\n{END}")));
        let records = lines::records(separator, ended).skip(self.header_row + 1);
        let rows = records.filter_map(|line| {
            line.map_err(|error| self.unreadable(error))
                .and_then(|line| self.row(line))
                .transpose()
        });
        let (mut rows, mut count) = (rows.peekable(), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let mut row = rows.next()?;
            count += 1;
            row.iter_mut().filter(|row| count > 1 && rows.peek().is_none() && row.is_total()).for_each(|row| {
                row.cells =
                    Err("the last row looks like a row of totals. Remove it or, if it is a record, move it up".into());
            });
            Some(row)
        })))
    }

    fn row(
        &self,
        Line {
            number: line,
            record,
            has_stray_quote,
        }: Line,
    ) -> Result<Option<Row>> {
        let refuse = |why: &str| {
            Ok(Some(Row {
                line,
                cells: Err(why.into()),
            }))
        };
        match record.as_slice().strip_suffix(END.as_bytes()) {
            Some([]) => return Ok(None),
            Some(_) => return refuse("a quote opens here, and is never closed"),
            None if record.as_slice().len() > limits::BODY_BYTES => {
                return refuse("it is longer than 1 MB; is a quote left open?");
            }
            None if has_stray_quote => {
                return refuse(
                    "a quote opens here, and takes in the lines after it. Write a quote in a quoted cell twice",
                );
            }
            None => {}
        }
        let advice = "Save it as CSV UTF-8, or name its encoding, as in --encoding windows-1252";
        let record = csv::StringRecord::from_byte_record(record)
            .map_err(|_| Error::invalid(format!("Line {line} is not UTF-8. {advice}.")))?;
        if record.iter().all(|cell| cell.trim().is_empty())
            || record.iter().map(str::trim).eq(&self.headers)
        {
            return Ok(None);
        }
        if record.len() == 1 && self.headers.len() > 1 {
            return refuse(
                "it has no separator, so it looks like a note. Remove it or, if it is a record, end it with a separator",
            );
        }
        if record
            .iter()
            .skip(self.headers.len())
            .any(|cell| !cell.trim().is_empty())
        {
            return refuse(&format!(
                "it has {} cells, and the header has {}; a cell that holds the separator needs quotes",
                record.len(),
                self.headers.len()
            ));
        }
        let cell = |at| {
            record
                .get(at)
                .filter(|cell| !cell.trim().is_empty())
                .map_or(Json::Null, Json::from)
        };
        Ok(Some(Row {
            line,
            cells: Ok((0..self.headers.len()).map(cell).collect()),
        }))
    }
}
