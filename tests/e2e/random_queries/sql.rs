//! Turns a query into SQL. It shares no code with Aura.

use super::models::{Kind, Schema};
use super::terms::Term;
use serde_json::Value;

pub struct Translator<'a> {
    schema: &'a Schema,
    /// What the names of its tables start with: each reader has their own, with only what they see.
    prefix: &'a str,
    sees_hidden_fields: bool,
    arguments: &'a Value,
    /// Whether the query rests on a field that is hidden from the reader.
    pub is_forbidden: bool,
    /// What `$record` is in a row rule.
    pub tested: Option<Table>,
    aliases: usize,
}

/// One use of a model's table.
#[derive(Clone)]
pub struct Table {
    pub model: usize,
    pub alias: String,
    /// What follows `FROM`.
    pub source: String,
}

/// Each with its name in a row.
pub type Columns = Vec<(String, Term)>;

/// What the fields in conditions and sort keys name.
#[derive(Clone, Copy)]
pub enum Names<'n> {
    Record(&'n Table),
    Group(&'n Columns),
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn only_member(object: &Value) -> (&String, &Value) {
    object.as_object().unwrap().iter().next().unwrap()
}

impl<'a> Translator<'a> {
    pub fn new(
        schema: &'a Schema,
        prefix: &'a str,
        sees_hidden_fields: bool,
        arguments: &'a Value,
    ) -> Self {
        Self {
            schema,
            prefix,
            sees_hidden_fields,
            arguments,
            is_forbidden: false,
            tested: None,
            aliases: 0,
        }
    }

    pub fn table(&mut self, model: usize) -> Table {
        self.aliases += 1;
        let alias = format!("t{}", self.aliases);
        let code = &self.schema.models[model].code;
        Table {
            model,
            source: format!("{}_{code} {alias}", self.prefix),
            alias,
        }
    }

    pub fn path(&mut self, table: &Table, path: &str) -> Term {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        let field = self.schema.models[table.model].field(first);
        self.is_forbidden |= field.is_hidden && !self.sees_hidden_fields;
        let own = Term::new(format!("{}.{first}", table.alias), field.kind);
        match field.kind {
            Kind::Reference(_) if !rest.is_empty() => self.follow(&own, rest),
            _ => own,
        }
    }

    fn follow(&mut self, reference: &Term, path: &str) -> Term {
        let Kind::Reference(model) = reference.kind else {
            panic!("{} is no reference", reference.sql);
        };
        let target = self.table(model);
        let end = self.path(&target, path);
        let sql = format!(
            "(SELECT {} FROM {} WHERE {}.id = {})",
            end.sql, target.source, target.alias, reference.sql
        );
        Term::new(sql, end.kind)
    }

    fn named(&mut self, names: Names<'_>, name: &str) -> Term {
        match names {
            Names::Record(table) => self.path(table, name),
            Names::Group(columns) => {
                let column = columns.iter().find(|(label, _)| label == name);
                column.unwrap().1.clone()
            }
        }
    }

    /// The `WHERE` of a query, or of a `has` or an `include`.
    pub fn filter(&mut self, table: &Table, body: &Value) -> String {
        let mut sql = self.all(Names::Record(table), &body["where"]);
        if let Some(word) = body["keyword"].as_str() {
            sql += &format!(" AND ' ' || {}.name LIKE '% {word}%'", table.alias);
        }
        sql
    }

    pub fn all(&mut self, names: Names<'_>, conditions: &Value) -> String {
        self.joined(names, conditions, " AND ")
            .unwrap_or("TRUE".into())
    }

    /// `None` if all of them are left out.
    fn joined(&mut self, names: Names<'_>, conditions: &Value, word: &str) -> Option<String> {
        let each = items(conditions).iter();
        let kept: Vec<_> = each.filter_map(|one| self.condition(names, one)).collect();
        if kept.is_empty() {
            return None;
        }
        Some(format!("({})", kept.join(word)))
    }

    fn condition(&mut self, names: Names<'_>, condition: &Value) -> Option<String> {
        let (key, inner) = only_member(condition);
        match (key.as_str(), names) {
            ("all", _) => self.joined(names, inner, " AND "),
            ("any", _) => self.joined(names, inner, " OR "),
            ("not", _) => Some(format!("(NOT {})", self.joined(names, inner, " AND ")?)),
            ("has", Names::Record(table)) => Some(self.has(table, inner)),
            _ => self.test(names, condition),
        }
    }

    fn has(&mut self, table: &Table, has: &Value) -> String {
        let parent = match has["of"].as_str() {
            Some(of) => {
                let record = self.tested.clone().unwrap_or(table.clone());
                self.path(&record, of.trim_start_matches("$record.")).sql
            }
            None => self.path(table, "id").sql,
        };
        let child = self.table(self.schema.position(&has["model"]));
        let by = self.path(&child, text(&has["by"])).sql;
        let filter = self.filter(&child, has);
        let source = child.source;
        format!("coalesce({parent} IN (SELECT {by} FROM {source} WHERE {filter}), FALSE)")
    }

    fn test(&mut self, names: Names<'_>, condition: &Value) -> Option<String> {
        let subject = self.named(names, text(&condition["field"]));
        let mut operands = Vec::new();
        if let Some(other) = condition["other_field"].as_str() {
            operands.push(self.named(names, other));
        }
        for value in items(&condition["values"]) {
            operands.push(Term::literal(value, subject.kind));
        }
        let given = condition["value"].as_str().unwrap_or_default();
        if let (Some(path), Some(tested)) = (given.strip_prefix("$record."), self.tested.clone()) {
            operands.push(self.path(&tested, path));
        } else if let Some(mut value) = condition.get("value") {
            if let Some(variable) = value.as_str().and_then(|text| text.strip_prefix('$')) {
                value = self.arguments.get(variable.trim_start_matches("input."))?;
            }
            operands.push(Term::literal(value, subject.kind));
        }
        let op = text(&condition["op"]);
        Some(subject.meets(op, &operands, self.schema.minutes_ahead))
    }

    /// The terms of an `ORDER BY`.
    pub fn sort(&mut self, names: Names<'_>, keys: &[Value]) -> Vec<String> {
        let mut terms = Vec::new();
        for key in keys.iter().map(text) {
            let term = self.named(names, key.trim_start_matches('-'));
            let direction = if key.starts_with('-') { "DESC" } else { "ASC" };
            terms.push(format!("{} {direction} NULLS LAST", term.rank()));
        }
        terms
    }

    /// Those of a record. A hidden one is left out, unless a caller has asked for it.
    pub fn columns(&mut self, table: &Table, fields: &Value, is_named: bool) -> Columns {
        let mut paths: Vec<_> = items(fields).iter().map(text).collect();
        let leaves_hidden_out = is_named || paths.is_empty();
        if paths.is_empty() {
            let fields = &self.schema.models[table.model].fields;
            paths.extend(fields.iter().map(|field| field.code));
        }
        let mut columns = Vec::new();
        for path in paths {
            let was_forbidden = std::mem::take(&mut self.is_forbidden);
            let term = self.path(table, path);
            if !self.is_forbidden {
                columns.push((path.to_owned(), term));
            }
            self.is_forbidden = was_forbidden || (self.is_forbidden && !leaves_hidden_out);
        }
        columns
    }

    /// The titles of the references among `columns`.
    pub fn titles(&mut self, columns: &[(String, Term)]) -> Columns {
        let mut titles = Vec::new();
        for (label, term) in columns {
            if let Kind::Reference(_) = term.kind {
                titles.push((format!("{label}_title"), self.follow(term, "name")));
            }
        }
        titles
    }

    pub fn group_key(&mut self, table: &Table, key: &str) -> Term {
        let Some((path, period)) = key.split_once(':') else {
            let term = self.path(table, key);
            return Term::new(term.identity(), term.kind);
        };
        let day = self.path(table, path).day(self.schema.minutes_ahead);
        day.period(period)
    }

    pub fn aggregate(&mut self, table: &Table, aggregate: &Value) -> Term {
        if aggregate == "count" {
            return Term::new("count(*)", Kind::INTEGER);
        }
        let (function, operand) = only_member(aggregate);
        self.measure(table, operand).aggregate(function)
    }

    fn measure(&mut self, table: &Table, operand: &Value) -> Term {
        match operand {
            Value::Object(_) => {
                let (operator, operands) = only_member(operand);
                let first = self.measure(table, &operands[0]);
                first.arithmetic(operator, &self.measure(table, &operands[1]))
            }
            Value::String(path) if path.starts_with(char::is_alphabetic) => self.path(table, path),
            number => Term::literal(number, Kind::INTEGER),
        }
    }
}
