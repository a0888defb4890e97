//! Compiles the query that a caller sends to `list:` or `get:`, and words what is wrong with it.

use super::draft::QueryCompiler;
use super::sent::{self, Step};
use crate::compiler::{Compiler, Occasion};
use crate::expression::Context;
use crate::ids::AppIds;
use crate::node::Node;
use crate::problem::{Problem, Problems};
use crate::table::Table;
use aura_catalog::{Added, Alias, Catalog, Model, Query};
use aura_types::value::Value;
use aura_types::{Error, ModelId, Name, Permission, Result, suggest};
use std::borrow::Cow;
use std::cell::RefCell;

/// More faults than this in one query are of no help.
const FAULTS: usize = 20;

pub struct AskedQuery {
    /// What is wrong with it can tell of the fields and models that it names, so it is for those who may see them.
    pub query: Result<Query>,
    /// Those that its paths, its `has` and its `include` reach.
    pub models: Vec<ModelId>,
    /// Each field that the caller must be able to see, with a permission that this takes.
    pub needs: Vec<(Name, Permission)>,
    /// The query takes the id of each as an input, which is named by its position: `0`, `1` and so on.
    pub aliases: Vec<Alias>,
}

/// `parts` are the call's arguments that make up its query, and `models` those that it can name, in order of id.
pub fn compile_asked(
    catalog: &Catalog,
    models: &[Model],
    model: &Model,
    parts: &[(Name, Value)],
) -> Result<AskedQuery> {
    let root = sent::Builder::default().query(parts)?;
    let problems = Problems::new(&[]);
    let no_ids = AppIds::default();
    let mut app = Compiler::new(&problems, &no_ids, Occasion::Reopen, catalog.builtins);
    app.models = Cow::Borrowed(models);
    app.settings = catalog.settings.clone();

    let aliases = RefCell::default();
    let context = Context {
        is_literal: true,
        aliases: Some(&aliases),
        ..Context::default()
    };
    let mut compiler = QueryCompiler::new(&app, context);
    let mut table =
        Table::of(&root, &problems).ok_or_else(|| Error::internal("a query is no mapping"))?;
    let query = compiler.query(&mut table, model);
    Ok(AskedQuery {
        query: match problems.finish() {
            Ok(()) => Ok(query),
            Err(found) => Err(refusal(&root, &found)),
        },
        models: compiler.reached,
        needs: compiler.needs,
        aliases: aliases.take(),
    })
}

/// It goes into the trail, so it repeats names and never an operand.
fn refusal(root: &Node, problems: &[Problem]) -> Error {
    let mut lines = Vec::new();
    let mut arguments = Vec::new();
    for problem in problems.iter().take(FAULTS) {
        let (steps, node) = sent::find(root, problem.span.start).unwrap_or((Vec::new(), root));
        let mut line = format!("In {}: {}", place(&steps, node), problem.message);
        if let Some(help) = &problem.help {
            line += &format!("; {help}");
        }
        lines.push(line);
        if let Some(Step::Member(_, argument)) = steps.first() {
            arguments.push(*argument);
        }
    }
    for part in Added::QUERY_PARTS {
        if arguments.contains(&part.name())
            && let Some(form) = part.form()
        {
            lines.push(form);
        }
    }
    Error::invalid(lines.join("\n"))
}

/// Such as "`where[0].value`, on `customer.country`".
fn place(steps: &[Step<'_>], node: &Node) -> String {
    let mut path = String::new();
    let mut subject = None;
    for step in steps {
        match step {
            Step::Item(position) => path += &format!("[{position}]"),
            Step::Member(mapping, key) => {
                if !path.is_empty() {
                    path.push('.');
                }
                path += suggest::shown(key);
                subject = match *key {
                    "other_field" | "fields" | "sort" | "group_by" => node.text(),
                    _ => mapping.member("field").and_then(Node::text),
                };
            }
        }
    }
    match subject {
        Some(name) => format!("`{path}`, on `{}`", suggest::shown(name)),
        None => format!("`{path}`"),
    }
}
