//! Makes an `http` command of each operation in an OpenAPI 3.0 or 3.1 document.

mod arguments;
mod document;
mod schema;
mod services;

use crate::app::{Conversion, Entry, Item};
use crate::{shortened, slug, yaml};
use arguments::Arguments;
use aura_core::catalog::portable_name;
use aura_core::json::{at, text};
use aura_core::{Error, Result, suggest};
use document::{Document, Operation};
use serde_json::{Value as Json, json};
use services::Services;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

#[derive(Default)]
pub struct Options {
    /// The service's code, in place of one made from the document's title.
    pub name: Option<String>,
    pub base_url: Option<url::Url>,
    /// If there are any, only the operations that have one of them.
    pub tags: Vec<String>,
    /// If there are any, only the paths at or under one of them.
    pub paths: Vec<String>,
}

pub fn convert(file: &Path, options: &Options) -> Result<Conversion> {
    let (document, mut report) = (Document::read(file)?, Conversion::default());
    let operations = document.operations(&mut report);
    let name = name(&document, options);
    let mut services = Services::new(&document, &operations, &name, options, &mut report)?;
    options.check(&operations)?;
    let (mut commands, mut reads) = (Vec::new(), BTreeSet::new());
    // Codes come from the whole document, so that a filter does not change them.
    for (operation, code) in operations
        .iter()
        .zip(codes(&operations))
        .filter(|(operation, _)| options.wants(operation))
    {
        let (code, source) = (
            format!("{name}.{code}"),
            format!("{} {}", operation.method, operation.path),
        );
        let group = operation
            .tags()
            .chain(operation.path.split('/'))
            .map(|tag| slug(tag, 40))
            .find(|tag| !tag.is_empty());
        let group = group.unwrap_or("root".into());
        let only_reads = matches!(operation.method.as_str(), "GET" | "HEAD" | "OPTIONS");
        let permission = format!(
            "{name}.{group}.{}",
            if only_reads { "read" } else { "write" }
        );
        match command(
            &document,
            operation,
            (&code, &permission, only_reads),
            &mut services,
            &mut report,
        ) {
            Ok(json) => {
                reads.extend(only_reads.then_some(permission));
                commands.push(Entry {
                    source,
                    ..Entry::new(&format!("commands/{group}"), "command", json)
                });
            }
            Err(reason) => report.skipped.push(Item {
                kind: "command",
                code,
                source,
                reason,
            }),
        }
    }
    let reads = if reads.is_empty() {
        json!([format!("{name}.none.read")])
    } else {
        json!(reads)
    };
    let roles =
        [("reader", reads), ("writer", json!([format!("{name}.*")]))].map(|(role, permissions)| {
            Entry::new(
                "roles",
                "role",
                json!({ "code": format!("{name}_{role}"), "permissions": permissions }),
            )
        });
    let entries = services
        .finish(&mut report)
        .into_iter()
        .chain(roles)
        .chain(commands)
        .collect();
    report.finish(entries, |entry, _| schema::without_patterns(&entry.json))
}

fn command(
    document: &Document,
    operation: &Operation<'_>,
    (code, permission, only_reads): (&str, &str, bool),
    services: &mut Services<'_>,
    report: &mut Conversion,
) -> Result<Json, String> {
    let (base_url, auth) = services.needed_by(operation, report)?;
    let Arguments {
        path,
        schema,
        content_type,
        encoding,
        sensitive,
        notes,
    } = Arguments::of(document, operation, &auth)?;
    notes.into_iter().for_each(|note| report.note(note));
    let said: Vec<_> = ["summary", "description"]
        .iter()
        .map(|key| shortened(text(operation.json, key), 400))
        .filter(|it| !it.is_empty())
        .collect();
    let mut hint: String = said
        .iter()
        .map(|it| {
            if it.ends_with(['.', '!', '?', '…']) {
                format!("{it} ")
            } else {
                format!("{it}. ")
            }
        })
        .collect();
    hint += if at(operation.json, "deprecated") == true {
        "Deprecated. "
    } else {
        ""
    };
    Ok(json!({
        "code": code,
        "agent_hint": format!("{hint}({} {path})", operation.method),
        "cmd_risk_level": if only_reads { "L0" } else { "L3" },
        "execution_config": yaml::tidy(json!({
            "type": "http", "service": services.code_of(base_url, auth), "method": operation.method, "path": path,
            "permissions": [permission], "content_type": content_type, "encoding": encoding, "sensitive": sensitive,
        })),
        "input_schema": schema,
    }))
}

fn name(document: &Document, options: &Options) -> String {
    let title = slug(text(at(&document.0, "info"), "title"), 200);
    let word = title.split('_').find(|word| {
        word.starts_with(char::is_alphabetic) && !matches!(*word, "the" | "swagger" | "open")
    });
    let name = slug(options.name.as_deref().unwrap_or(word.unwrap_or("api")), 30);
    if name.starts_with(char::is_alphabetic) && name != "aura" {
        name
    } else {
        format!("api_{name}")
    }
}

/// Each operation's `operationId`. Those that lack or share one are told apart by method and path, whatever their order.
fn codes(operations: &[Operation<'_>]) -> Vec<String> {
    let route = |operation: &Operation<'_>| {
        format!(
            "{} {}",
            operation.method,
            operation.path.replace('{', " by ")
        )
    };
    let mut codes: Vec<_> = operations
        .iter()
        .map(|operation| slug(text(operation.json, "operationId"), 78))
        .collect();
    let longer: [&dyn Fn(&Operation<'_>) -> String; 2] =
        [&|operation| slug(&route(operation), 78), &|operation| {
            format!("{:.6}", blake3::hash(route(operation).as_bytes()).to_hex())
        }];
    for (suffix, most) in longer.into_iter().zip([78, 85]) {
        let mut uses = HashMap::new();
        codes
            .iter()
            .for_each(|code| *uses.entry(portable_name(code)).or_insert(0) += 1);
        for (code, operation) in codes.iter_mut().zip(operations) {
            if code.is_empty() || uses.get(&portable_name(code)) > Some(&1) {
                *code = slug(&format!("{code} {}", suffix(operation)), most);
            }
        }
    }
    codes
}

impl Options {
    fn wants(&self, operation: &Operation<'_>) -> bool {
        (self.tags.is_empty() || self.tags.iter().any(|tag| has_tag(operation, tag)))
            && (self.paths.is_empty() || self.paths.iter().any(|path| is_under(operation, path)))
    }

    fn check(&self, operations: &[Operation<'_>]) -> Result<()> {
        if let Some(tag) = self
            .tags
            .iter()
            .find(|tag| !operations.iter().any(|operation| has_tag(operation, tag)))
        {
            let tags: BTreeSet<_> = operations.iter().flat_map(Operation::tags).collect();
            return Err(Error::invalid(suggest::unknown("tag", tag, tags)));
        }
        let unused = self
            .paths
            .iter()
            .find(|path| !operations.iter().any(|operation| is_under(operation, path)));
        unused.map_or(Ok(()), |path| {
            Err(Error::invalid(suggest::unknown(
                "path",
                path,
                operations.iter().map(|it| it.path),
            )))
        })
    }
}

fn has_tag(operation: &Operation<'_>, tag: &str) -> bool {
    operation.tags().any(|own| own.eq_ignore_ascii_case(tag))
}

fn is_under(operation: &Operation<'_>, path: &str) -> bool {
    let rest = operation
        .path
        .trim_start_matches('/')
        .strip_prefix(path.trim_end_matches('*').trim_matches('/'));
    rest.is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(['/', '#', '?', '.']) || path.ends_with('*')
    })
}
