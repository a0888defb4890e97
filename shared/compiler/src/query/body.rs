//! Compiles a whole query: its filter, its groups or its columns, its order, and what it includes.

use super::draft::{Draft, QueryCompiler};
use super::filter::Names;
use super::path::Subject;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Column, Include, Model, Query, SortKey};
use aura_types::value::Kind;
use aura_types::value::expression::Expression;
use aura_types::{Name, Slot, limits};

impl<'a> QueryCompiler<'_, 'a> {
    /// The caller finishes the table.
    pub fn query(&mut self, table: &mut Table<'a>, model: &Model) -> Query {
        let aggregates = table.node.members_under("aggregates").iter();
        self.aggregate_names = aggregates
            .filter_map(|(name, _)| name.text())
            .map(Name::from)
            .collect();
        let mut draft = Draft::of(model);
        draft.selection.filter = self.filters(table.list("where"), &mut Names::Record(&mut draft));
        let keyword = table
            .take("keyword")
            .and_then(|node| self.keyword(node, model));
        let mut query = match self.grouping(table, &mut draft) {
            Some((grouping, columns)) => Query {
                grouping: Some(grouping),
                ..self.groups(table, draft, columns)
            },
            None => {
                let mut query = self.records(table, draft);
                query.includes = self.includes(table.list("include"), model, &query);
                query
            }
        };
        query.keyword = keyword;
        query.limit = self.limit(table);
        query
    }

    fn keyword(&self, node: &'a Node, model: &Model) -> Option<Expression> {
        if self.is_asked() {
            let words = self.compiler.parsed(node, &node.json(), &Kind::String)?;
            return Some(Expression::Literal(words));
        }
        let message = "`keyword` needs a field that is `searchable`";
        self.problems
            .require(node, model.words().is_some(), message)?;
        self.compiler.expression(node, &Kind::String, self.context)
    }

    fn groups(&mut self, table: &mut Table<'a>, draft: Draft<'_>, columns: Vec<Subject>) -> Query {
        for key in ["select", "fields", "include"] {
            if let Some(node) = table.take(key) {
                let message = format!("a query with groups or aggregates takes no `{key}`");
                let help = "its rows have what `group_by` and `aggregates` name";
                self.problems.advise(node, message, help);
            }
        }
        let sort = table.each("sort", |node| {
            let (name, descending) = self.direction(node)?;
            let slot = self.group_column(node, name, &columns)?.column.slot;
            Some(SortKey { slot, descending })
        });
        Query {
            sort,
            columns: Some(columns.into_iter().map(|subject| subject.column).collect()),
            ..Query::listing(draft.selection)
        }
    }

    fn records(&mut self, table: &mut Table<'a>, mut draft: Draft<'_>) -> Query {
        let sort = table.each("sort", |node| {
            let (name, descending) = self.direction(node)?;
            let slot = self.ordered(node, name, &mut draft)?.column.slot;
            Some(SortKey { slot, descending })
        });
        let named = match (table.take("select"), table.take("fields")) {
            (Some(_), Some(second)) => self
                .problems
                .refuse(second, "give `select` or `fields`, not both"),
            (select, fields) => select.or(fields),
        };
        let columns = named.map(|list| self.columns(list, &mut draft));
        Query {
            sort,
            columns,
            ..Query::listing(draft.selection)
        }
    }

    /// The name in a sort key, and whether it sorts descending.
    fn direction<'n>(&self, node: &'n Node) -> Option<(&'n str, bool)> {
        let text = self.problems.text(node)?;
        if let Some((name, word)) = text.rsplit_once([' ', ':']) {
            let sign = match word.to_lowercase().as_str() {
                "asc" => Some(""),
                "desc" => Some("-"),
                _ => None,
            };
            if let Some(sign) = sign {
                let help = format!("write `{sign}{name}`");
                self.problems
                    .advise(node, "a leading - sorts descending", help);
                return None;
            }
        }
        match text.strip_prefix('-') {
            Some(name) => Some((name, true)),
            None => Some((text, false)),
        }
    }

    /// A caller gets the id too, and is refused a field that is hidden from them. An app's query leaves that out.
    fn columns(&mut self, list: &Node, draft: &mut Draft<'_>) -> Vec<Column> {
        let mut columns = Vec::new();
        if self.is_asked() {
            columns.push(Column {
                label: Name::new_static("id"),
                slot: Slot::ID,
                kind: Kind::Id,
                needs: Vec::new(),
            });
        }
        for node in list.items() {
            let Some(path) = self.problems.text(node) else {
                continue;
            };
            let subject = if self.is_asked() {
                self.deciding(node, path, draft)
            } else {
                self.path(node, path, draft)
            };
            if let Some(subject) = subject
                && columns.iter().all(|column| column.label != path)
            {
                columns.push(subject.column);
            }
        }
        columns
    }

    fn limit(&self, table: &mut Table<'a>) -> Option<usize> {
        let node = table.take("limit")?;
        let limit = self.problems.count(node)?;
        let most = limits::PAGE_ROWS;
        let fits = (1..=most).contains(&limit);
        self.problems
            .require(node, fits, format!("`limit` must be 1 to {most}"))?;
        Some(limit)
    }

    fn includes(&mut self, nodes: &'a [Node], model: &Model, query: &Query) -> Vec<Include> {
        let mut includes: Vec<Include> = Vec::new();
        for (count, node) in (1..).zip(nodes) {
            let Some(include) = self.include(node, count, model) else {
                continue;
            };
            let label = &include.label;
            let is_column = match &query.columns {
                Some(columns) => columns.iter().any(|column| column.label == *label),
                None => model.field(label).is_ok(),
            };
            let is_title = label
                .strip_suffix("_title")
                .is_some_and(|code| model.field(code).is_ok());
            if is_column || is_title || includes.iter().any(|other| other.label == *label) {
                let message = format!("a row has `{label}` already");
                self.problems
                    .advise(node, message, "give this another name with `as`");
            }
            includes.push(include);
        }
        includes
    }

    fn include(&mut self, node: &'a Node, count: usize, parent: &Model) -> Option<Include> {
        self.within(node, count, limits::SUBQUERIES, "items in `include`")?;
        let mut table = Table::of(node, self.problems)?;
        let (model, by) = self.referrers(&mut table, Some(&Kind::Reference(parent.id)))?;
        let label = match table.take("as") {
            Some(node) => self.problems.identifier(node)?,
            None => model.code.clone(),
        };
        if let Some(extra) = node.items_under("sort").get(limits::SORT_KEYS) {
            self.within(
                extra,
                limits::SORT_KEYS + 1,
                limits::SORT_KEYS,
                "keys to sort by",
            )?;
        }
        let mut draft = Draft::of(model);
        draft.selection.filter = self.filters(table.list("where"), &mut Names::Record(&mut draft));
        let mut query = self.records(&mut table, draft);
        query.limit = self.limit(&mut table);
        table.finish();
        Some(Include {
            label,
            by: by.slot,
            query,
        })
    }
}
