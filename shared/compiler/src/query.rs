//! Compiles named queries.

use crate::compiler::Compiler;
use crate::definition::{Entry, Status};
use crate::expression::Context;
use crate::node::Node;
use crate::rollup::rollup;
use crate::table::Table;
use aura_catalog::{
    Action, Aggregate, Column, Derivation, Grouping, Join, Model, Query, Risk, SortKey, Tool,
};
use aura_types::value::condition::Condition;
use aura_types::value::expression::Expression;
use aura_types::value::{Kind, Param, number, text};
use aura_types::{ModelId, Name, Permission, Slot};

/// What a query has gathered from the paths that it names.
struct Paths<'m> {
    model: &'m Model,
    joins: Vec<Join>,
    permissions: Vec<Permission>,
}

impl Paths<'_> {
    /// The spare slot that gets `field` of the record that `reference` names. Paths that meet share one join.
    fn join(&mut self, reference: Slot, model: ModelId, field: Slot) -> Option<Slot> {
        let known = self
            .joins
            .iter()
            .find(|join| join.reference == reference && join.field == field);
        if let Some(join) = known {
            return Some(join.into);
        }
        let taken = self.joins.len().try_into().ok()?;
        let into = Slot(self.model.next_slot.0.saturating_add(taken));
        self.joins.push(Join {
            reference,
            model,
            field,
            into,
        });
        Some(into)
    }
}

/// Where a path such as `customer.name` ends.
struct PathEnd {
    column: Column,
    is_sensitive: bool,
}

type AggregateOf = fn(Slot) -> Aggregate;

const FUNCTIONS: [(&str, AggregateOf); 5] = [
    ("count", Aggregate::CountOf),
    ("sum", Aggregate::Sum),
    ("avg", Aggregate::Avg),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
];

impl<'a> Compiler<'a> {
    pub(super) fn query(&mut self, entry: Entry<'a>) {
        let Entry {
            definition,
            code: at,
            mut table,
        } = entry;
        let hint = table.hint();
        let mut inputs = self.parameters(table.list("parameters"));
        let Some(model) = self.model_of(&mut table) else {
            return;
        };
        let mut permissions = self.permissions(table.list("permissions"), model.in_vault());
        permissions.push(model.read_permission.clone());
        let mut paths = Paths {
            model: &model,
            joins: Vec::new(),
            permissions,
        };
        let query = self.query_body(&mut table, &mut paths, &mut inputs);
        table.finish();

        let takes_arguments = inputs
            .iter()
            .any(|param| param.required || param.default.is_some());
        if !query.phrases.is_empty() && (query.grouping.is_some() || takes_arguments) {
            self.problems.add(
                at,
                "`phrases` need a query that lists records and runs with no argument",
            );
        }
        let rollup = rollup(&query, &model);
        let code = format!("nq:{}", definition.code);
        let description =
            hint.unwrap_or_else(|| format!("Run the query {} on {}.", definition.code, model.code));
        let action = Action::Query(Box::new(query));
        let mut tool = Tool::new(&code, description, Risk::L0, paths.permissions, action);
        tool.inputs = inputs;
        self.check_clashes(at, &tool);
        if definition.status == Status::Published {
            self.add_tool(at, tool);
            if let Some(rollup) = rollup {
                self.add_rollup(model, rollup);
            }
        }
    }

    /// `copy` is a copy of one of the compiler's models.
    fn add_rollup(&mut self, mut copy: Model, rollup: Derivation) {
        self.derive(&mut copy, rollup);
        if let Some(model) = self.models.iter_mut().find(|model| model.id == copy.id) {
            model.derived = copy.derived;
        }
    }

    fn query_body(
        &self,
        table: &mut Table<'a>,
        paths: &mut Paths<'_>,
        inputs: &mut [Param],
    ) -> Query {
        let phrases = table.each("phrases", |node| self.phrase(node));
        let conditions = table.each("where", |node| self.filter(node, paths, inputs));
        let (grouping, group_columns) = self.grouping(table, paths).unzip();
        let mut selected = None;
        if grouping.is_none()
            && let Some(select) = table.take("select")
        {
            let columns = select
                .items()
                .iter()
                .filter_map(|node| self.column(node, paths));
            selected = Some(columns.collect());
        }
        let sort = table.each("sort", |node| {
            self.sort_key(node, paths, group_columns.as_deref())
        });
        Query {
            model: paths.model.id,
            joins: paths.joins.clone(),
            conditions,
            searches: false,
            phrases,
            grouping,
            sort,
            columns: group_columns.or(selected),
        }
    }

    fn phrase(&self, node: &Node) -> Option<Name> {
        let phrase = self.problems.text(node)?;
        if text::words(phrase).next().is_none() {
            return self.problems.refuse(node, "a phrase needs a word");
        }
        Some(phrase.into())
    }

    fn filter(
        &self,
        node: &'a Node,
        paths: &mut Paths<'_>,
        inputs: &mut [Param],
    ) -> Option<Condition<Expression>> {
        let mut table = Table::of(node, self.problems)?;
        let end = table
            .require("field")
            .and_then(|node| self.path(node, self.problems.text(node)?, paths));
        let subject = end
            .as_ref()
            .map(|end| (end.column.slot, end.column.kind.clone()));
        let context = Context {
            inputs: Some(inputs),
            ..Context::default()
        };
        let condition = self.condition(&mut table, subject, context);
        table.finish();

        let condition = condition?;
        let end = end?;
        paths.permissions.extend(end.column.needs);
        if end.is_sensitive {
            // An input that is compared with a sensitive field may well equal it.
            for param in inputs {
                param.sensitive |= condition
                    .operands
                    .iter()
                    .any(|operand| operand.reads_input(&param.code));
            }
        }
        Some(condition)
    }

    fn column(&self, node: &Node, paths: &mut Paths<'_>) -> Option<Column> {
        let path = self.problems.text(node)?;
        Some(self.path(node, path, paths)?.column)
    }

    /// A column that decides which rows there are or their order. Only those who may see it can run the query.
    fn deciding_column(&self, node: &Node, path: &str, paths: &mut Paths<'_>) -> Option<Column> {
        let column = self.path(node, path, paths)?.column;
        paths.permissions.extend(column.needs.iter().cloned());
        let message = format!(
            "a {} field cannot be sorted, grouped or aggregated",
            column.kind.name()
        );
        self.problems
            .require(node, column.kind.is_ordered(), message)?;
        Some(column)
    }

    fn path(&self, node: &Node, path: &str, paths: &mut Paths<'_>) -> Option<PathEnd> {
        let mut steps = path.split('.');
        let mut field = self.field_named(node, paths.model, steps.next()?)?;
        let mut slot = field.slot;
        let mut needs = field.needs.clone();
        for (depth, step) in steps.enumerate() {
            let (model, next) = self.follow(node, field.kind(), step, depth)?;
            slot = paths.join(slot, model.id, next.slot)?;
            paths.permissions.push(model.read_permission.clone());
            needs.extend(next.needs.iter().cloned());
            field = next;
        }
        let column = Column {
            label: path.into(),
            slot,
            kind: field.kind().clone(),
            needs,
        };
        Some(PathEnd {
            column,
            is_sensitive: field.param.sensitive,
        })
    }

    /// The query's grouping if it has one, and the columns of a group's row.
    fn grouping(
        &self,
        table: &mut Table<'a>,
        paths: &mut Paths<'_>,
    ) -> Option<(Grouping, Vec<Column>)> {
        let by = table.list("group_by");
        let aggregates = table.take("aggregates");
        if by.is_empty() && aggregates.is_none() {
            return None;
        }
        let mut columns: Vec<_> = by
            .iter()
            .filter_map(|node| self.deciding_column(node, self.problems.text(node)?, paths))
            .collect();
        let by = columns.iter().map(|column| column.slot).collect();
        let aggregates = match aggregates {
            Some(node) => self.aggregates(node, paths, &mut columns),
            None => Vec::new(),
        };
        // Slot 0 of a group's row holds its id.
        for (column, slot) in columns.iter_mut().zip(1..) {
            column.slot = Slot(slot);
        }
        Some((Grouping { by, aggregates }, columns))
    }

    /// Adds a column for each aggregate, and leaves it to the caller to number their slots.
    fn aggregates(
        &self,
        node: &'a Node,
        paths: &mut Paths<'_>,
        columns: &mut Vec<Column>,
    ) -> Vec<Aggregate> {
        let mut aggregates = Vec::new();
        for (name, value) in Table::members_of(node, self.problems) {
            let label = self.problems.identifier(name);
            let aggregate = self.aggregate(value, paths);
            let (Some(label), Some((aggregate, kind))) = (label, aggregate) else {
                continue;
            };
            if columns.iter().any(|column| column.label == label) {
                self.problems
                    .add(name, format!("`{label}` is a column twice"));
            }
            aggregates.push(aggregate);
            columns.push(Column {
                label,
                slot: Slot::ID,
                kind,
                needs: Vec::new(),
            });
        }
        aggregates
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
        let function = self.problems.choice(function, "aggregate", &FUNCTIONS);
        let Column { slot, kind, .. } =
            self.deciding_column(field, self.problems.text(field)?, paths)?;
        let aggregate = function?(slot);
        let needs_number = matches!(aggregate, Aggregate::Sum(_) | Aggregate::Avg(_));
        self.problems.require(
            field,
            kind.is_number() || !needs_number,
            format!("a {} field cannot be added up", kind.name()),
        )?;
        let kind = match aggregate {
            Aggregate::CountOf(_) => Kind::Integer,
            Aggregate::Avg(_) => Kind::Decimal {
                scale: Some(number::AVERAGE_PLACES),
            },
            _ => kind,
        };
        Some((aggregate, kind))
    }

    fn sort_key(
        &self,
        node: &Node,
        paths: &mut Paths<'_>,
        group_columns: Option<&[Column]>,
    ) -> Option<SortKey> {
        let text = self.problems.text(node)?;
        let descending = text.starts_with('-');
        let name = text.strip_prefix('-').unwrap_or(text);
        let slot = match group_columns {
            Some(columns) => self.group_column(node, name, columns)?.slot,
            None => self.deciding_column(node, name, paths)?.slot,
        };
        Some(SortKey { slot, descending })
    }

    fn group_column<'c>(
        &self,
        node: &Node,
        label: &str,
        columns: &'c [Column],
    ) -> Option<&'c Column> {
        let found = columns.iter().find(|column| column.label == label);
        if found.is_none() {
            let labels = columns.iter().map(|column| column.label.as_str());
            self.problems.unknown(node, "column", label, labels);
        }
        found
    }
}
