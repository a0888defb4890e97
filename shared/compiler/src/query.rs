//! Compiles named queries, and the rollups that answer their aggregates without a scan.

use crate::compiler::Compiler;
use crate::definition::{Entry, Status};
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{
    Action, Aggregate, Column, Derivation, Grouping, Join, Model, Query, Risk, SortKey, Tool,
};
use aura_types::value::condition::Condition;
use aura_types::value::expression::Expression;
use aura_types::value::{Kind, Param, number, text};
use aura_types::{Permission, Slot};

/// What a query has gathered from the paths that it names.
struct Paths<'m> {
    model: &'m Model,
    joins: Vec<Join>,
    permissions: Vec<Permission>,
}

impl<'a> Compiler<'a> {
    pub(super) fn query(&mut self, entry: Entry<'a>) {
        let Entry {
            definition,
            code: at,
            mut table,
        } = entry;
        let hint = self.hint(&mut table);
        let mut inputs = self.parameters(table.list("parameters"));
        let Some(mut model) = self.model_of(&mut table) else {
            return;
        };
        let mut permissions: Vec<_> = table
            .list("permissions")
            .iter()
            .filter_map(|node| self.permission(node, model.in_vault()))
            .collect();
        let has_words = |node: &'a Node| {
            self.problems.text(node).filter(|phrase| {
                self.problems
                    .require(
                        node,
                        text::words(phrase).next().is_some(),
                        "a phrase needs a word",
                    )
                    .is_some()
            })
        };
        let phrases: Vec<_> = table
            .list("phrases")
            .iter()
            .filter_map(has_words)
            .map(Into::into)
            .collect();

        let mut paths = Paths {
            model: &model,
            joins: Vec::new(),
            permissions: vec![model.read_permission.clone()],
        };
        let conditions = table
            .list("where")
            .iter()
            .filter_map(|node| self.filter(node, &mut paths, &mut inputs))
            .collect();
        let grouped = self.grouping(&mut table, &mut paths);
        let select = if grouped.is_some() {
            None
        } else {
            table.take("select")
        };
        let selected = select.map(|node| {
            node.items()
                .iter()
                .filter_map(|node| self.column(node, &mut paths))
                .collect()
        });
        let (grouping, group_columns) = grouped.unzip();
        let sort = table
            .list("sort")
            .iter()
            .filter_map(|node| self.sort_key(node, &mut paths, group_columns.as_deref()))
            .collect();
        table.finish();

        let needs_nothing = grouping.is_none()
            && inputs
                .iter()
                .all(|param| !param.required && param.default.is_none());
        self.problems.require(
            at,
            phrases.is_empty() || needs_nothing,
            "`phrases` need a query that lists records and runs with no argument",
        );
        let Paths {
            joins,
            permissions: needed,
            ..
        } = paths;
        permissions.extend(needed);
        let query = Query {
            model: model.id,
            joins,
            conditions,
            searches: false,
            phrases,
            grouping,
            sort,
            columns: group_columns.or(selected),
        };
        let rollup = rollup(&query, &model);
        let description =
            hint.unwrap_or_else(|| format!("Run the query {} on {}.", definition.code, model.code));
        let tool = Tool::new(
            &format!("nq:{}", definition.code),
            description,
            Risk::L0,
            permissions,
            Action::Query(Box::new(query)),
        );
        let tool = Tool { inputs, ..tool };
        self.check_clashes(at, &tool);
        if definition.status == Status::Published {
            self.add_tool(at, tool);
            rollup
                .into_iter()
                .for_each(|rollup| self.derive(&mut model, rollup));
            self.models
                .iter_mut()
                .filter(|other| other.id == model.id)
                .for_each(|other| other.derived.clone_from(&model.derived));
        }
    }

    fn filter(
        &self,
        node: &'a Node,
        paths: &mut Paths<'_>,
        inputs: &mut [Param],
    ) -> Option<Condition<Expression>> {
        let mut table = Table::of(node, self.problems)?;
        let found = table
            .require("field")
            .and_then(|node| self.path(node, self.problems.text(node)?, paths));
        let subject = found
            .as_ref()
            .map(|(column, _)| (column.slot, column.kind.clone()));
        let condition = self.condition(
            &mut table,
            subject,
            Context {
                inputs: Some(inputs),
                ..Context::default()
            },
        );
        table.finish();
        let (condition, (column, sensitive)) = condition.zip(found)?;
        paths.permissions.extend(column.needs);
        for param in inputs.iter_mut().filter(|_| sensitive) {
            param.sensitive |= condition
                .operands
                .iter()
                .any(|operand| operand.reads_input(&param.code));
        }
        Some(condition)
    }

    fn column(&self, node: &Node, paths: &mut Paths<'_>) -> Option<Column> {
        self.path(node, self.problems.text(node)?, paths)
            .map(|(column, _)| column)
    }

    /// A column that decides which rows there are or their order. Only those who may see it can run the query.
    fn deciding_column(&self, node: &Node, path: &str, paths: &mut Paths<'_>) -> Option<Column> {
        let (column, _) = self.path(node, path, paths)?;
        paths.permissions.extend(column.needs.iter().cloned());
        let message = format!(
            "a {} field cannot be sorted, grouped or aggregated",
            column.kind.name()
        );
        self.problems
            .require(node, column.kind.is_ordered(), message)?;
        Some(column)
    }

    /// The column for a path such as `customer.name`, and whether it is sensitive.
    fn path(&self, node: &Node, path: &str, paths: &mut Paths<'_>) -> Option<(Column, bool)> {
        let mut steps = path.split('.');
        let mut field = self.field_named(node, paths.model, steps.next()?)?;
        let (mut slot, mut needs) = (field.slot, field.needs.clone());
        for (depth, step) in steps.enumerate() {
            let (model, next) = self.follow(node, field.kind(), step, depth)?;
            let joined = paths
                .joins
                .iter()
                .find(|join| (join.reference, join.field) == (slot, next.slot))
                .map(|join| join.into);
            let into = Slot(
                paths
                    .model
                    .next_slot
                    .0
                    .saturating_add(paths.joins.len().try_into().ok()?),
            );
            paths.joins.extend(joined.is_none().then_some(Join {
                reference: slot,
                model: model.id,
                field: next.slot,
                into,
            }));
            paths.permissions.push(model.read_permission.clone());
            needs.extend(next.needs.iter().cloned());
            (field, slot) = (next, joined.unwrap_or(into));
        }
        Some((
            Column {
                label: path.into(),
                slot,
                kind: field.kind().clone(),
                needs,
            },
            field.param.sensitive,
        ))
    }

    fn grouping(
        &self,
        table: &mut Table<'a>,
        paths: &mut Paths<'_>,
    ) -> Option<(Grouping, Vec<Column>)> {
        let (by, aggregates) = (table.list("group_by"), table.take("aggregates"));
        if by.is_empty() && aggregates.is_none() {
            return None;
        }
        let mut columns: Vec<_> = by
            .iter()
            .filter_map(|node| self.deciding_column(node, self.problems.text(node)?, paths))
            .collect();
        let mut grouping = Grouping {
            by: columns.iter().map(|column| column.slot).collect(),
            aggregates: Vec::new(),
        };
        for (name, node) in aggregates
            .and_then(|node| Table::of(node, self.problems))
            .map_or(&[][..], |table| table.node.members())
        {
            let Some((label, (aggregate, kind))) = self
                .problems
                .identifier(name)
                .zip(self.aggregate(node, paths))
            else {
                continue;
            };
            self.problems.require(
                name,
                columns.iter().all(|column| column.label != label),
                format!("`{label}` is a column twice"),
            );
            grouping.aggregates.push(aggregate);
            columns.push(Column {
                label,
                slot: Slot::ID,
                kind,
                needs: Vec::new(),
            });
        }
        columns
            .iter_mut()
            .zip(1..)
            .for_each(|(column, slot)| column.slot = Slot(slot));
        Some((grouping, columns))
    }

    fn aggregate(&self, node: &Node, paths: &mut Paths<'_>) -> Option<(Aggregate, Kind)> {
        let [(function, field)] = node.members() else {
            let is_count = node
                .text()
                .is_some_and(|text| text.eq_ignore_ascii_case("count"));
            self.problems.require(
                node,
                is_count,
                "expected `count`, or one function and its field, as in { sum: amount }",
            )?;
            return Some((Aggregate::Count, Kind::Integer));
        };
        type Function = fn(Slot) -> Aggregate;
        let functions: [(&str, Function); 5] = [
            ("count", Aggregate::CountOf),
            ("sum", Aggregate::Sum),
            ("avg", Aggregate::Avg),
            ("min", Aggregate::Min),
            ("max", Aggregate::Max),
        ];
        let function = self.problems.choice(function, "aggregate", &functions);
        let Column { slot, kind, .. } =
            self.deciding_column(field, self.problems.text(field)?, paths)?;
        let aggregate = function?(slot);
        let needs_number = matches!(aggregate, Aggregate::Sum(_) | Aggregate::Avg(_));
        self.problems.require(
            field,
            kind.is_number() || !needs_number,
            format!("a {} field cannot be added up", kind.name()),
        )?;
        Some(match aggregate {
            Aggregate::CountOf(_) => (aggregate, Kind::Integer),
            Aggregate::Avg(_) => (
                aggregate,
                Kind::Decimal {
                    scale: Some(number::AVERAGE_PLACES),
                },
            ),
            _ => (aggregate, kind),
        })
    }

    fn sort_key(
        &self,
        node: &Node,
        paths: &mut Paths<'_>,
        group_columns: Option<&[Column]>,
    ) -> Option<SortKey> {
        let text = self.problems.text(node)?;
        let (name, descending) = text
            .strip_prefix('-')
            .map_or((text, false), |name| (name, true));
        let slot = match group_columns {
            None => self.deciding_column(node, name, paths)?.slot,
            Some(columns) => {
                let found = columns.iter().find(|column| column.label == name);
                if found.is_none() {
                    self.problems.unknown(
                        node,
                        "column",
                        name,
                        columns.iter().map(|column| column.label.as_str()),
                    );
                }
                found?.slot
            }
        };
        Some(SortKey { slot, descending })
    }
}

/// The counters that would answer `query`, if it filters and groups only by own fields whose values repeat.
fn rollup(query: &Query, model: &Model) -> Option<Derivation> {
    const DIMENSIONS: usize = 6;
    let grouping = query
        .grouping
        .as_ref()
        .filter(|grouping| grouping.aggregates.iter().all(|a| a.rolls_up()))?;
    // The row rule's fields come first, so that a caller under it reads only their own counters.
    let row_rule = model.visible.iter().flat_map(|rule| &rule.conditions);
    let mut by: Vec<_> = model
        .in_vault()
        .then_some(Slot::VAULT)
        .into_iter()
        .collect();
    for slot in row_rule
        .chain(&query.conditions)
        .map(|condition| condition.slot)
        .chain(grouping.by.iter().copied())
    {
        if !by.contains(&slot) {
            by.push(slot);
        }
    }
    let mut sums: Vec<_> = grouping
        .aggregates
        .iter()
        .filter_map(|aggregate| aggregate.slot())
        .collect();
    sums.sort();
    sums.dedup();
    let repeats = |slot: &Slot| {
        let kind = model.field_at(*slot).map(|field| field.kind());
        *slot == Slot::VAULT
            || matches!(
                kind,
                Some(Kind::Enum(_) | Kind::Boolean | Kind::User | Kind::Reference(_) | Kind::Date)
            )
    };
    (query.joins.is_empty() && by.len() <= DIMENSIONS && by.iter().all(repeats))
        .then_some(Derivation::Rollup { by, sums })
}
