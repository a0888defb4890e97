//! Matches a file's headers to a command's inputs.

use super::report::{Report, Skipped};
use aura_core::{Column, Error, Layout, Result, suggest};
use aura_import::records::loose;

/// The create command to import through, and its inputs.
pub fn command<'l>(
    layout: &'l Layout,
    model: &str,
    named: Option<&str>,
) -> Result<(&'l str, &'l [Column])> {
    let codes = layout.commands.keys().map(|code| code.as_str());
    let wanted = |code: &str| {
        named.is_none_or(|name| {
            loose(code) == loose(name) || loose(code) == loose(&format!("cmd:{name}"))
        })
    };
    let found: Vec<_> = layout
        .commands
        .iter()
        .filter(|(code, _)| wanted(code))
        .collect();
    match (found.as_slice(), named) {
        ([(code, inputs)], _) => Ok((code, inputs)),
        ([], _) if layout.commands.is_empty() => Err(layout
            .refusal
            .clone()
            .unwrap_or_else(|| Error::invalid(format!("{model} has no create command.")))),
        ([], Some(name)) => Err(Error::invalid(suggest::unknown(
            "create command",
            name,
            codes,
        ))),
        _ => Err(Error::invalid(format!(
            "{model} has several create commands. Choose one with --command: {}.",
            codes.collect::<Vec<_>>().join(", ")
        ))),
    }
}

/// A header may also name the reference `customer` as `Customer ID`, or as `customer email` for a unique field.
pub fn spellings(column: &Column) -> Vec<String> {
    let unique = column.target.iter().flat_map(|target| {
        ["id"]
            .into_iter()
            .chain(target.unique.iter().map(|(code, _)| code.as_str()))
    });
    [column.code.to_string()]
        .into_iter()
        .chain(unique.map(|field| format!("{}_{field}", column.code)))
        .collect()
}

/// A reference whose header names a unique field is matched by that field alone.
pub fn narrowed(column: &Column, header: &str) -> Column {
    let (mut narrowed, is_named) = (column.clone(), |field: &str| {
        loose(&format!("{}{field}", column.code)) == loose(header)
    });
    if let Some(target) = narrowed
        .target
        .as_mut()
        .filter(|target| target.unique.iter().any(|(field, _)| is_named(field)))
    {
        target.unique.retain(|(field, _)| is_named(field));
    }
    narrowed
}

pub fn input<'c>(inputs: &'c [Column], header: &str) -> Option<&'c Column> {
    let by = |is_it: &dyn Fn(&Column) -> bool| inputs.iter().find(|input| is_it(input));
    by(&|input| input.code == header)
        .or_else(|| by(&|input| loose(&input.code) == loose(header)))
        .or_else(|| {
            by(&|input| {
                spellings(input)
                    .iter()
                    .any(|name| loose(name) == loose(header))
            })
        })
}

pub struct Headers<'a> {
    pub names: &'a [String],
    /// Whether any row has something under each.
    pub filled: Vec<bool>,
    pub ignored: &'a [String],
    /// Each row of JSON Lines can spell a key its own way.
    pub may_repeat: bool,
}

impl Headers<'_> {
    /// The input for each header, or `None` for one that is skipped.
    pub fn matched<'c>(
        &self,
        layout: &Layout,
        inputs: &'c [Column],
        report: &mut Report,
    ) -> Result<Vec<Option<&'c Column>>> {
        let (mut matched, mut faults): (Vec<Option<&Column>>, _) = (Vec::new(), Vec::new());
        let label = |at: usize, header: &String| {
            if header.is_empty() {
                (at + 1).to_string()
            } else {
                header.clone()
            }
        };
        let labels: Vec<_> = self
            .names
            .iter()
            .enumerate()
            .map(|(at, header)| label(at, header))
            .collect();
        let is_same = |a: &str, b: &str| a == b || (!loose(a).is_empty() && loose(a) == loose(b));
        for (header, is_filled) in labels.iter().zip(&self.filled) {
            let field = layout
                .fields
                .iter()
                .find(|field| is_same(&field.code, header));
            let is_title = layout.fields.iter().any(|field| {
                field.target.is_some() && is_same(&format!("{}_title", field.code), header)
            });
            let found = input(inputs, header);
            let reason = match found {
                _ if self.ignored.iter().any(|name| is_same(name, header)) => {
                    Some("--ignore-columns names it")
                }
                _ if !is_filled => Some("it is empty"),
                None if is_title || field.is_some_and(|field| field.is_own) => {
                    Some("Aura sets it itself")
                }
                Some(found)
                    if !self.may_repeat
                        && matched
                            .iter()
                            .flatten()
                            .any(|other| other.code == found.code) =>
                {
                    faults.push(format!(
                        "two columns are for `{}`; the second is `{header}`",
                        found.code
                    ));
                    None
                }
                Some(_) => None,
                None => {
                    let hint =
                        suggest::hint(header, inputs.iter().map(|input| input.code.as_str()));
                    faults.push(format!(
                        "{} does not take the column `{header}`; {hint}",
                        report.command
                    ));
                    None
                }
            };
            report.skipped_columns.extend(reason.map(|reason| Skipped {
                column: header.clone(),
                reason,
            }));
            matched.push(found.filter(|_| reason.is_none()));
        }
        let advice = if faults.is_empty() {
            ""
        } else {
            "\nRename such a column, or leave it out with --ignore-columns."
        };
        let absent = self
            .ignored
            .iter()
            .filter(|name| labels.iter().all(|header| !is_same(name, header)));
        report.notes.extend(
            absent.map(|name| {
                format!("--ignore-columns names `{name}`, which the file does not have.")
            }),
        );
        let is_missing = |input: &&Column| {
            input.required
                && report.rows > 0
                && matched
                    .iter()
                    .flatten()
                    .all(|other| other.code != input.code)
        };
        faults.extend(inputs.iter().filter(is_missing).map(|input| {
            format!(
                "no column has values for `{}`, which is required",
                input.code
            )
        }));
        if faults.is_empty() {
            Ok(matched)
        } else {
            Err(Error::invalid(format!(
                "Nothing was imported:\n{}{advice}",
                faults.join("\n")
            )))
        }
    }
}
