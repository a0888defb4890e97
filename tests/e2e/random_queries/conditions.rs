//! Random paths and conditions.

use super::dice::Dice;
use super::models::{Kind, Schema, type_keys};
use super::records::{Records, WORDS};
use serde_json::{Value, json};

/// Aura takes no more in one query.
const MOST_HAS: usize = 8;
const MOST_REFERENCES: usize = 3;
const DEEPEST: usize = 3;

pub struct Author<'a> {
    pub schema: &'a Schema,
    pub records: &'a Records,
    pub dice: &'a mut Dice,
    /// Whether it may write what only a definition can have: parameters, and `of`.
    pub is_definition: bool,
    pub parameters: Vec<Value>,
    /// Those of the parameters that are given.
    pub arguments: Value,
    has: usize,
    /// How many `has` are around the condition at hand.
    has_depth: usize,
    /// The model whose row rule it writes, if it writes one.
    rule_of: Option<usize>,
}

/// A field, a path, or a column of a group.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub kind: Kind,
    /// The model and the field where it ends, if it is stored.
    pub place: Option<(usize, &'static str)>,
}

impl<'a> Author<'a> {
    pub fn new(schema: &'a Schema, records: &'a Records, dice: &'a mut Dice) -> Self {
        Self {
            schema,
            records,
            is_definition: dice.percent(30),
            dice,
            parameters: Vec::new(),
            arguments: json!({}),
            has: 0,
            has_depth: 0,
            rule_of: None,
        }
    }

    /// The `where` of a row rule. Most are alternatives, of which some lead from the caller to a few records.
    pub fn row_rule(mut self, model: usize) -> Vec<Value> {
        self.rule_of = Some(model);
        self.is_definition = true;
        if self.dice.percent(25) {
            return self.conditions(model, 1, 1);
        }
        let mut alternatives = Vec::new();
        for _ in 0..self.dice.within(2..=3) {
            alternatives.push(match self.dice.within(0..=2) {
                0 => self.condition(model, 2),
                1 => self.names_caller(model),
                _ => self.has_of_caller(model),
            });
        }
        vec![json!({ "any": alternatives })]
    }

    fn names_caller(&mut self, model: usize) -> Value {
        let person = self.path(model, |kind| kind == Kind::User);
        json!({ "field": person.name, "op": "eq", "value": "$user" })
    }

    fn has_of_caller(&mut self, model: usize) -> Value {
        let Some(mut has) = self.has(model, 2) else {
            return self.names_caller(model);
        };
        let conditions = has["where"].as_array_mut().unwrap();
        conditions.push(json!({ "field": "owner", "op": "eq", "value": "$user" }));
        json!({ "has": has })
    }

    /// Compares a field with one of the record that a row rule tests.
    fn test_against_record(&mut self, model: usize, tested: usize) -> Value {
        let subject = self.path(model, Kind::repeats);
        let mut fields = self.schema.models[tested].fields.iter();
        let Some(other) = fields.find(|field| field.kind == subject.kind) else {
            return self.test_of(&subject);
        };
        let op = self.dice.pick(&["eq", "eq", "ne", "lt"]);
        json!({ "field": subject.name, "op": op, "value": format!("$record.{}", other.code) })
    }

    pub fn field(&mut self, model: usize, fits: impl Fn(Kind) -> bool) -> Subject {
        let fields = self.schema.models[model].fields.iter();
        let fitting: Vec<_> = fields.filter(|field| fits(field.kind)).collect();
        let field = self.dice.pick(&fitting);
        Subject {
            name: field.code.into(),
            kind: field.kind,
            place: Some((model, field.code)),
        }
    }

    /// Most are just a field.
    pub fn path(&mut self, mut model: usize, fits: impl Fn(Kind) -> bool) -> Subject {
        let mut start = String::new();
        for _ in 0..MOST_REFERENCES {
            let mut references = Vec::new();
            for field in &self.schema.models[model].fields {
                if let Kind::Reference(target) = field.kind {
                    references.push((field.code, target));
                }
            }
            if references.is_empty() || !self.dice.percent(30) {
                break;
            }
            let (code, target) = *self.dice.pick(&references);
            start += &format!("{code}.");
            model = target;
        }
        let end = self.field(model, fits);
        Subject {
            name: start + &end.name,
            ..end
        }
    }

    /// A caller's `where`, which may be empty.
    pub fn filter(&mut self, model: usize) -> Vec<Value> {
        let count = *self.dice.pick(&[0, 1, 1, 1, 1, 2, 2, 3]);
        self.conditions(model, count, 1)
    }

    fn conditions(&mut self, model: usize, count: usize, depth: usize) -> Vec<Value> {
        (0..count).map(|_| self.condition(model, depth)).collect()
    }

    fn condition(&mut self, model: usize, depth: usize) -> Value {
        if depth < DEEPEST && self.dice.percent(22) {
            let key = *self.dice.pick(&["any", "any", "all", "not", "not"]);
            let count = self.dice.within(1..=3);
            return json!({ key: self.conditions(model, count, depth + 1) });
        }
        if depth <= DEEPEST
            && self.dice.percent(25)
            && let Some(has) = self.has(model, depth)
        {
            return json!({ "has": has });
        }
        if self.dice.percent(10) {
            return self.comparison(model);
        }
        if let Some(tested) = self.rule_of
            && self.dice.percent(15)
        {
            return self.test_against_record(model, tested);
        }
        let subject = self.path(model, |_| true);
        self.test_of(&subject)
    }

    fn has(&mut self, model: usize, depth: usize) -> Option<Value> {
        let mut has = json!({});
        let mut parent = Kind::Reference(model);
        if self.is_definition && self.dice.percent(40) {
            let names_another = |kind| matches!(kind, Kind::Reference(_) | Kind::User);
            let of = match self.rule_of {
                Some(tested) if self.has_depth > 0 => self.field(tested, names_another),
                _ => self.path(model, names_another),
            };
            has["of"] = format!("$record.{}", of.name).into();
            parent = of.kind;
        }
        let mut choices = self.schema.fields_of_kind(parent);
        if self.rule_of.is_some() {
            choices.retain(|(_, by)| by.is_indexed || by.kind != Kind::User);
        }
        if choices.is_empty() || self.has == MOST_HAS {
            return None;
        }
        self.has += 1;
        let (child, by) = *self.dice.pick(&choices);
        has["model"] = json!(self.schema.models[child].code);
        has["by"] = by.code.into();
        let count = *self.dice.pick(&[0, 1, 1, 1, 2]);
        self.has_depth += 1;
        has["where"] = self.conditions(child, count, depth + 1).into();
        self.has_depth -= 1;
        Some(has)
    }

    fn comparison(&mut self, model: usize) -> Value {
        let is_everywhere = |kind| !matches!(kind, Kind::Json | Kind::Reference(_));
        let first = self.path(model, is_everywhere);
        let second = self.path(model, |kind| {
            kind == first.kind
                || (kind.is_time() && first.kind.is_time())
                || (kind.is_number() && first.kind.is_number())
        });
        let mut ops = operators(first.kind);
        ops.retain(|op| !matches!(*op, "in" | "not_in" | "between" | "is_null" | "not_null"));
        json!({ "field": first.name, "op": self.dice.pick(&ops), "other_field": second.name })
    }

    /// A condition with values.
    pub fn test_of(&mut self, subject: &Subject) -> Value {
        let op = *self.dice.pick(&operators(subject.kind));
        let count = match op {
            "is_null" | "not_null" => return json!({ "field": subject.name, "op": op }),
            "between" => 2,
            "in" | "not_in" => *self.dice.pick(&[1, 2, 3, 40]),
            _ => 1,
        };
        let operands: Vec<_> = (0..count).map(|_| self.operand(subject, op)).collect();
        match operands.as_slice() {
            _ if operands.contains(&Value::Null) => {
                json!({ "field": subject.name, "op": "not_null" })
            }
            [only] => {
                let value = self.maybe_parameter(subject.kind, op, only.clone());
                json!({ "field": subject.name, "op": op, "value": value })
            }
            _ => json!({ "field": subject.name, "op": op, "values": operands }),
        }
    }

    /// Most are a value that some record has. It is null if none can be found.
    fn operand(&mut self, subject: &Subject, op: &str) -> Value {
        if matches!(op, "contains" | "starts_with") {
            let parts = [&self.dice.pick(&WORDS)[..3], "AN", "o"];
            return json!(self.dice.pick(&parts));
        }
        let mut value = Value::Null;
        if let Some((model, field)) = subject.place
            && !self.records.stored[model].is_empty()
            && self.dice.percent(80)
        {
            value = self.dice.pick(&self.records.stored[model])[field].clone();
        }
        if value.is_null() {
            value = self.records.random_value(subject.kind, self.dice);
        }
        if subject.kind == Kind::Datetime && self.dice.percent(30) {
            let (day, _) = value.as_str().unwrap().split_once('T').unwrap();
            return day.into();
        }
        value
    }

    /// Puts an optional parameter in the place of some values, and gives only some of those.
    fn maybe_parameter(&mut self, kind: Kind, op: &str, value: Value) -> Value {
        let is_plain = !matches!(kind, Kind::Id | Kind::Datetime | Kind::Reference(_))
            && !matches!(op, "contains" | "starts_with");
        if !self.is_definition || self.rule_of.is_some() || !is_plain || self.dice.percent(50) {
            return value;
        }
        let code = format!("p{}", self.parameters.len());
        let mut parameter = type_keys(kind);
        parameter["code"] = json!(code);
        self.parameters.push(parameter);
        if self.dice.percent(60) {
            self.arguments[&code] = value;
        }
        format!("$input.{code}").into()
    }
}

fn operators(kind: Kind) -> Vec<&'static str> {
    let mut ops = vec!["is_null", "not_null"];
    if kind != Kind::Json {
        ops.extend(["eq", "eq", "eq", "ne", "in", "in", "not_in"]);
    }
    if kind.is_ordered() {
        ops.extend(["lt", "lte", "gt", "gte", "between"]);
    }
    if kind.is_text() {
        ops.extend(["contains", "starts_with"]);
    }
    if kind.is_time() {
        ops.push("same_month");
    }
    ops
}
