//! Compiles `group_by`, `aggregates` and `having`.

use super::draft::{Draft, QueryCompiler};
use super::filter::Names;
use super::path::Subject;
use crate::computed::ARITHMETIC;
use crate::node::{Node, Shape, all};
use crate::table::Table;
use aura_catalog::{Aggregate, Column, Function, GroupKey, Grouping, Measure};
use aura_types::value::expression::Operator;
use aura_types::value::{Kind, Period, Value, number};
use aura_types::{Name, Slot, limits};
use rust_decimal::Decimal;

const FUNCTIONS: [(&str, Function); 6] = [
    ("count", Function::Count),
    ("count_distinct", Function::CountDistinct),
    ("sum", Function::Sum),
    ("avg", Function::Avg),
    ("min", Function::Min),
    ("max", Function::Max),
];

/// Whether it names a function or an operation.
pub fn is_key_of_aggregate(key: &str) -> bool {
    let functions = FUNCTIONS.iter().map(|(name, _)| name);
    let mut names = functions.chain(ARITHMETIC.iter().map(|(name, _)| name));
    names.any(|name| name.eq_ignore_ascii_case(key))
}

/// A measure, with what is known of its values.
struct Measured {
    measure: Measure,
    kind: Kind,
    is_sensitive: bool,
}

impl Measured {
    fn number(number: Decimal) -> Self {
        let kind = match number.scale() {
            0 => Kind::Integer,
            scale => Kind::Decimal { scale: Some(scale) },
        };
        Self {
            measure: Measure::Number(Value::Number(number)),
            kind,
            is_sensitive: false,
        }
    }
}

impl<'a> QueryCompiler<'_, 'a> {
    /// The query's grouping if it has one, and the columns of a group's row.
    pub fn grouping(
        &mut self,
        table: &mut Table<'a>,
        draft: &mut Draft<'_>,
    ) -> Option<(Grouping, Vec<Subject>)> {
        let keys = table.list("group_by");
        let named = table.take("aggregates");
        let having = table.list("having");
        if keys.is_empty() && named.is_none() {
            let first = having.first()?;
            return self
                .problems
                .refuse(first, "`having` needs `aggregates`; `where` tests records");
        }
        let mut columns = Vec::new();
        let mut by = Vec::new();
        for node in keys {
            if let Some(label) = self.problems.text(node)
                && let Some((key, subject)) = self.group_key(node, label, draft)
            {
                by.push(key);
                self.add_column(node, subject, &mut columns);
            }
        }
        // A title follows from its reference, so it splits no group. As a key, it can be sorted and tested.
        for title in titles_named(table.node, &columns) {
            if let Some((key, subject)) = self.group_key(table.node, &title, draft) {
                by.push(key);
                self.add_column(table.node, subject, &mut columns);
            }
        }
        let mut aggregates = Vec::new();
        let members = named.map_or(&[][..], |node| Table::members_of(node, self.problems));
        for (count, (name, node)) in (1..).zip(members) {
            if self.is_asked()
                && self
                    .within(name, count, limits::AGGREGATES, "aggregates")
                    .is_none()
            {
                break;
            }
            if let Some((aggregate, subject)) = self.aggregate(name, node, draft) {
                aggregates.push(aggregate);
                self.add_column(name, subject, &mut columns);
            }
        }
        let having = self.filters(having, &mut Names::Group(&columns));
        let grouping = Grouping {
            by,
            aggregates,
            having,
        };
        Some((grouping, columns))
    }

    /// Gives it the next slot of a group's row, whose slot 0 holds an id.
    fn add_column(&self, at: &Node, mut subject: Subject, columns: &mut Vec<Subject>) {
        let label = &subject.column.label;
        let is_checked = self.compiler.is_new_apply || self.is_asked();
        if is_checked && columns.iter().any(|other| other.column.label == *label) {
            self.problems
                .add(at, format!("`{label}` is a column twice"));
        }
        subject.column.slot = Slot(1 + columns.len() as u16);
        columns.push(subject);
    }

    fn group_key(
        &mut self,
        node: &Node,
        label: &str,
        draft: &mut Draft<'_>,
    ) -> Option<(GroupKey, Subject)> {
        let (path, period) = match label.split_once(':') {
            Some((path, period)) => (path, Some(self.period(node, period)?)),
            None => (label, None),
        };
        let mut subject = self.ordered(node, path, draft)?;
        let column = &mut subject.column;
        let key = GroupKey {
            slot: column.slot,
            period,
            caseless: column.kind == Kind::Email,
        };
        if period.is_some() {
            if !column.kind.is_time() {
                let kind = column.kind.name();
                let message =
                    format!("`{path}` is a {kind} field, and only dates and times have periods");
                self.problems
                    .advise(node, message, format!("write `{path}`"));
                return None;
            }
            column.label = label.into();
            column.kind = Kind::String;
        }
        Some((key, subject))
    }

    fn period(&self, node: &Node, name: &str) -> Option<Period> {
        let mut periods = Period::ALL.into_iter();
        let found = periods.find(|(known, _)| known.eq_ignore_ascii_case(name));
        if found.is_none() {
            self.problems
                .unknown(node, "period", name, Period::ALL.map(|(known, _)| known));
        }
        found.map(|(_, period)| period)
    }

    fn aggregate(
        &mut self,
        name: &Node,
        node: &Node,
        draft: &mut Draft<'_>,
    ) -> Option<(Aggregate, Subject)> {
        let label = self.problems.identifier(name);
        let (function, measured) = self.function(node, draft)?;
        let kind = match function {
            Function::Count | Function::CountDistinct => Kind::Integer,
            Function::Avg => Kind::Decimal {
                scale: Some(number::AVERAGE_PLACES),
            },
            Function::Sum | Function::Min | Function::Max => measured.kind.clone(),
        };
        let aggregate = Aggregate {
            function,
            measure: measured.measure,
            caseless: measured.kind == Kind::Email,
        };
        Some((aggregate, worked_out(label?, kind, measured.is_sensitive)))
    }

    fn function(&mut self, node: &Node, draft: &mut Draft<'_>) -> Option<(Function, Measured)> {
        let [(name, operand)] = node.members() else {
            let is_count = node
                .text()
                .is_some_and(|text| text.eq_ignore_ascii_case("count"));
            let expected = "expected `count`, or one function and its field, as in { sum: amount }";
            self.problems.require(node, is_count, expected)?;
            return Some((Function::Count, Measured::number(1.into())));
        };
        let function = self.problems.choice(name, "aggregate", &FUNCTIONS)?;
        let measured = match operand.text() {
            Some("*") if function == Function::Count => Measured::number(1.into()),
            Some(path) => self.field_measure(operand, path, draft)?,
            None => self.arithmetic(operand, &mut 0, draft)?,
        };
        let kind = &measured.kind;
        let fault = match function {
            Function::Sum | Function::Avg if !kind.is_number() => "added up",
            Function::CountDistinct | Function::Min | Function::Max if !kind.is_ordered() => {
                "sorted, grouped or aggregated"
            }
            _ => return Some((function, measured)),
        };
        self.problems.refuse(
            operand,
            format!("a {} field cannot be {fault}", kind.name()),
        )
    }

    fn field_measure(
        &mut self,
        node: &Node,
        path: &str,
        draft: &mut Draft<'_>,
    ) -> Option<Measured> {
        let subject = self.deciding(node, path, draft)?;
        Some(Measured {
            measure: Measure::Field(subject.column.slot),
            kind: subject.column.kind,
            is_sensitive: subject.is_sensitive,
        })
    }

    /// `count` is how many operands the aggregate has so far.
    fn arithmetic(
        &mut self,
        node: &Node,
        count: &mut usize,
        draft: &mut Draft<'_>,
    ) -> Option<Measured> {
        let [(name, list)] = node.members() else {
            let expected =
                "expected a field, or one operation, as in { multiply: [price, quantity] }";
            return self.problems.refuse(node, expected);
        };
        // A quotient need not end, so it could not be added up exactly.
        let exact: Vec<_> = ARITHMETIC
            .into_iter()
            .filter(|(_, operator)| *operator != Operator::Divide)
            .collect();
        let operator = self.problems.choice(name, "operation", &exact)?;
        let expected = "expected a list of two or more fields and numbers";
        self.problems
            .require(list, list.items().len() >= 2, expected)?;
        let operands = all(list.items(), |item| self.operand(item, count, draft))?;
        Some(Measured {
            kind: result_kind(operator, &operands),
            is_sensitive: operands.iter().any(|operand| operand.is_sensitive),
            measure: Measure::Arithmetic(
                operator,
                operands
                    .into_iter()
                    .map(|operand| operand.measure)
                    .collect(),
            ),
        })
    }

    fn operand(
        &mut self,
        node: &Node,
        count: &mut usize,
        draft: &mut Draft<'_>,
    ) -> Option<Measured> {
        *count += 1;
        self.within(
            node,
            *count,
            limits::AGGREGATE_OPERANDS,
            "operands in an aggregate",
        )?;
        let Some(text) = node.text() else {
            return self.arithmetic(node, count, draft);
        };
        if let Some(number) = number::parse(text) {
            return Some(Measured::number(number));
        }
        let measured = self.field_measure(node, text, draft)?;
        let message = format!(
            "`{text}` is a {} field, and no number",
            measured.kind.name()
        );
        self.problems
            .require(node, measured.kind.is_number(), message)?;
        Some(measured)
    }
}

/// Each `<column>_title` that the query's `sort` or `having` names.
fn titles_named(query: &Node, columns: &[Subject]) -> Vec<String> {
    let mut titles = Vec::new();
    for subject in columns {
        let title = format!("{}_title", subject.column.label);
        let is_taken = columns.iter().any(|other| other.column.label == title)
            || query
                .members_under("aggregates")
                .iter()
                .any(|(name, _)| name.text() == Some(&title));
        let mut parts = ["sort", "having"]
            .into_iter()
            .filter_map(|key| query.member(key));
        if !is_taken && parts.any(|part| names(part, &title)) {
            titles.push(title);
        }
    }
    titles
}

fn names(node: &Node, label: &str) -> bool {
    match &node.shape {
        Shape::Text(text) => text.trim_start_matches('-') == label,
        Shape::List(items) => items.iter().any(|item| names(item, label)),
        Shape::Map(members) => members.iter().any(|(_, value)| names(value, label)),
        _ => false,
    }
}

/// A result is shown with as many places as its operands can give it.
fn result_kind(operator: Operator, operands: &[Measured]) -> Kind {
    let mut kind = Kind::Integer;
    let mut places = 0;
    for operand in operands {
        match operand.kind {
            Kind::Decimal { scale: Some(own) } if operator == Operator::Multiply => places += own,
            Kind::Decimal { scale: Some(own) } => places = places.max(own),
            Kind::Decimal { scale: None } => return operand.kind.clone(),
            _ => continue,
        }
        kind = Kind::Decimal {
            scale: Some(places.min(number::PLACES)),
        };
    }
    kind
}

fn worked_out(label: Name, kind: Kind, is_sensitive: bool) -> Subject {
    let column = Column {
        label,
        slot: Slot::ID,
        kind,
        needs: Vec::new(),
    };
    Subject {
        column,
        is_sensitive,
        keyed_model: None,
    }
}
