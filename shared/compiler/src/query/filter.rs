//! Compiles the conditions of a `where` or a `having`, and their `any`, `all`, `not` and `has`.

use super::draft::{Draft, QueryCompiler};
use super::path::Subject;
use crate::condition::{Combination, Form};
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Derivation, Field, Has, Model, Parent};
use aura_types::value::Kind;
use aura_types::value::expression::Expression;
use aura_types::value::filter::{Comparison, Filter};
use aura_types::{Slot, limits};

/// What the names in some conditions stand for.
pub enum Names<'n, 'm> {
    Record(&'n mut Draft<'m>),
    /// The columns of a group's row.
    Group(&'n [Subject]),
}

impl<'c, 'a> QueryCompiler<'c, 'a> {
    pub fn filters(
        &mut self,
        nodes: &'a [Node],
        names: &mut Names<'_, '_>,
    ) -> Vec<Filter<Expression>> {
        self.depth += 1;
        let filters = nodes
            .iter()
            .filter_map(|node| self.filter(node, names))
            .collect();
        self.depth -= 1;
        filters
    }

    fn filter(&mut self, node: &'a Node, names: &mut Names<'_, '_>) -> Option<Filter<Expression>> {
        self.within(
            node,
            self.depth,
            limits::CONDITION_DEPTH,
            "levels of nested conditions",
        )?;
        if self.is_asked() {
            self.conditions += 1;
            self.within(node, self.conditions, limits::CALL_CONDITIONS, "conditions")?;
        }
        let mut table = Table::of(node, self.problems)?;
        let filter = match self.compiler.form(node, |name| names.has(name))? {
            Form::Field => self.condition(&mut table, names),
            Form::Fields => self.comparison(&mut table, names),
            Form::Has => self.has(table.take("has")?, names),
            Form::Combined(combination) => {
                self.combined(combination, table.take(combination.key())?, names)
            }
        };
        table.finish();
        filter
    }

    fn combined(
        &mut self,
        combination: Combination,
        list: &'a Node,
        names: &mut Names<'_, '_>,
    ) -> Option<Filter<Expression>> {
        let parts = self.filters(self.compiler.some_conditions(list)?, names);
        Some(match combination {
            Combination::Any => Filter::Any(parts),
            Combination::All => Filter::All(parts),
            Combination::Not => Filter::Not(parts),
        })
    }

    fn condition(
        &mut self,
        table: &mut Table<'a>,
        names: &mut Names<'_, '_>,
    ) -> Option<Filter<Expression>> {
        let subject = table
            .require("field")
            .and_then(|node| self.subject(node, names));
        let tested = subject.as_ref().map(|subject| match subject.keyed_model {
            Some(model) if self.is_asked() => (subject.column.slot, Kind::Reference(model)),
            _ => (subject.column.slot, subject.column.kind.clone()),
        });
        let condition = self.compiler.condition(table, tested, self.context)?;
        if subject?.is_sensitive {
            self.sensitive_operands
                .extend(condition.operands.iter().cloned());
        }
        Some(Filter::Field(condition))
    }

    fn comparison(
        &mut self,
        table: &mut Table<'a>,
        names: &mut Names<'_, '_>,
    ) -> Option<Filter<Expression>> {
        let field = table.require("field");
        let op_node = table.require("op");
        let other_node = table.require("other_field")?;
        let column = self.subject(field?, names)?.column;
        let other = self.subject(other_node, names)?.column;
        let op = self.compiler.op_between(
            op_node?,
            (field?, &column.kind),
            (other_node, &other.kind),
        )?;
        Some(Filter::Fields(Comparison {
            slot: column.slot,
            op,
            other: other.slot,
            caseless: column.kind == Kind::Email || other.kind == Kind::Email,
        }))
    }

    fn subject(&mut self, node: &Node, names: &mut Names<'_, '_>) -> Option<Subject> {
        let name = self.problems.text(node)?;
        match names {
            Names::Record(draft) => self.deciding(node, name, draft),
            Names::Group(columns) => self.group_column(node, name, columns).cloned(),
        }
    }

    pub fn group_column<'g>(
        &self,
        node: &Node,
        label: &str,
        columns: &'g [Subject],
    ) -> Option<&'g Subject> {
        let found = columns.iter().find(|other| other.column.label == label);
        if found.is_none() {
            let labels = columns.iter().map(|other| other.column.label.as_str());
            self.problems.unknown(node, "column", label, labels);
        }
        found
    }

    fn has(&mut self, node: &'a Node, names: &mut Names<'_, '_>) -> Option<Filter<Expression>> {
        let Names::Record(draft) = names else {
            return self
                .problems
                .refuse(node, "`has` tests records, so it goes in `where`");
        };
        self.has += 1;
        self.within(node, self.has, limits::SUBQUERIES, "`has`")?;
        let mut table = Table::of(node, self.problems)?;
        let conditions = table.list("where");
        let of = if self.is_asked() {
            None
        } else {
            table.take("of")
        };
        let found = self.parent_and_referrers(&mut table, of, draft);
        table.finish();

        let (parent, model, by) = found?;
        if self.is_row_rule() {
            self.require_index(node, model, by);
        }
        let mut referrers = Draft::of(model);
        self.has_depth += 1;
        referrers.selection.filter = self.filters(conditions, &mut Names::Record(&mut referrers));
        self.has_depth -= 1;
        let into = draft.spare_slot();
        draft.selection.has.push(Has {
            selection: referrers.selection,
            by: by.slot,
            parent,
            into,
        });
        Some(Filter::Has(into))
    }

    /// A row rule is tested in every call on its model, and none of those should have to read a whole other one.
    fn require_index(&self, at: &Node, model: &Model, by: &Field) {
        let mut derived = model.derived.iter();
        let is_indexed = derived.any(|derived| derived.kind == Derivation::Index(by.slot));
        if is_indexed || model.unique_rule(by.slot, false).is_some() {
            return;
        }
        let message = format!(
            "`{}.{}` has no index, so every call would read all {0} records",
            model.code,
            by.code()
        );
        let help = "go `by` a reference, or by a field with `indexed: true` or `unique: true`";
        self.problems.advise(at, message, help);
    }

    /// The parent is the tested record, unless `of` names one of its fields or gives a value.
    fn parent_and_referrers(
        &mut self,
        table: &mut Table<'a>,
        of: Option<&'a Node>,
        draft: &mut Draft<'_>,
    ) -> Option<(Parent, &'c Model, &'c Field)> {
        // In a row rule, `$record` stays the outermost record. So within a `has` it is a value like any other.
        let is_record_at_hand = !self.is_row_rule() || self.has_depth == 0;
        let is_own_id = |of: &Node| is_record_at_hand && of.text() == Some("$record.id");
        let Some(of) = of.filter(|of| !is_own_id(of)) else {
            let (model, by) = self.referrers(table, Some(&Kind::Reference(draft.model.id)))?;
            return Some((Parent::Field(Slot::ID), model, by));
        };
        if let Some(path) = self.problems.text(of)?.strip_prefix("$record.")
            && is_record_at_hand
        {
            let column = self.deciding(of, path, draft)?.column;
            let names_another = matches!(column.kind, Kind::Reference(_) | Kind::User);
            self.problems
                .require(of, names_another, "`of` needs a reference or a user")?;
            let (model, by) = self.referrers(table, Some(&column.kind))?;
            return Some((Parent::Field(column.slot), model, by));
        }
        let (model, by) = self.referrers(table, None)?;
        let value = self.compiler.expression(of, by.kind(), self.context)?;
        Some((Parent::Given(value), model, by))
    }
}

impl Names<'_, '_> {
    fn has(&self, name: &str) -> bool {
        match self {
            Self::Record(draft) => draft.model.field(name).is_ok(),
            Self::Group(columns) => columns.iter().any(|other| other.column.label == name),
        }
    }
}
