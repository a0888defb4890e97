//! Random queries, and the calls that ask them.

use super::conditions::{Author, Subject};
use super::dice::Dice;
use super::models::{COUNT, Kind, Schema};
use super::records::{Records, WORDS};
use serde_json::{Value, json};

const PERIODS: [&str; 5] = ["year", "quarter", "month", "week", "day"];
/// The last models have the most records, and the most ways to go from them.
const MODELS_ASKED: [usize; 8] = [0, 1, 1, 2, 2, 2, COUNT - 1, COUNT - 1];

pub struct Question {
    pub model: usize,
    /// What `list:` takes, and a named query declares.
    pub body: Value,
    is_definition: bool,
    parameters: Vec<Value>,
    pub arguments: Value,
}

pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub is_named: bool,
}

impl Question {
    pub fn random(schema: &Schema, records: &Records, dice: &mut Dice) -> Self {
        let mut author = Author::new(schema, records, dice);
        let model = *author.dice.pick(&MODELS_ASKED);
        let mut body = if author.dice.percent(35) {
            author.groups(model)
        } else {
            author.records_with_includes(model)
        };
        body["where"] = author.filter(model).into();
        if author.dice.percent(12) {
            // Two letters have no near spellings, which the SQL would lack.
            body["keyword"] = author.dice.pick(&WORDS)[..2].into();
        }
        author.finish(model, body)
    }

    /// One that a running total can answer.
    pub fn random_total(schema: &Schema, records: &Records, dice: &mut Dice) -> Self {
        let mut author = Author::new(schema, records, dice);
        let model = *author.dice.pick(&MODELS_ASKED);
        let key = author.field(model, Kind::repeats);
        let tested = author.field(model, Kind::repeats);
        let number = author.field(model, Kind::is_number).name;
        let counted = author.field(model, |_| true).name;
        let body = json!({
            "where": [author.test_of(&tested)],
            "group_by": [author.group_key(key).name],
            "aggregates": {
                "records": "count",
                "filled": { "count": counted },
                "total": { "sum": number },
                "mean": { "avg": number },
            },
        });
        author.finish(model, body)
    }

    pub fn definition(&self, schema: &Schema, code: &str) -> Value {
        let mut definition = self.body.clone();
        definition["code"] = code.into();
        definition["model_code"] = json!(schema.models[self.model].code);
        definition["parameters"] = json!(self.parameters);
        definition
    }

    /// `code` is that of its named query.
    pub fn calls(&self, schema: &Schema, code: &str) -> Vec<Call> {
        let mut calls = vec![Call {
            tool: format!("nq:{code}"),
            arguments: self.arguments.clone(),
            is_named: true,
        }];
        if !self.is_definition {
            calls.push(Call {
                tool: format!("list:{}", schema.models[self.model].code),
                arguments: self.body.clone(),
                is_named: false,
            });
        }
        calls
    }
}

impl Author<'_> {
    fn finish(self, model: usize, body: Value) -> Question {
        Question {
            model,
            body,
            is_definition: self.is_definition,
            parameters: self.parameters,
            arguments: self.arguments,
        }
    }

    fn records_with_includes(&mut self, model: usize) -> Value {
        let mut body = self.sort_and_fields(model);
        let referrers = self.schema.fields_of_kind(Kind::Reference(model));
        let mut includes = Vec::new();
        while !referrers.is_empty() && includes.len() < 2 && self.dice.percent(30) {
            let (child, by) = *self.dice.pick(&referrers);
            let mut include = self.sort_and_fields(child);
            include["model"] = json!(self.schema.models[child].code);
            include["by"] = by.code.into();
            include["as"] = format!("included{}", includes.len()).into();
            include["where"] = self.filter(child).into();
            include["limit"] = self.dice.within(1..=4).into();
            includes.push(include);
        }
        body["include"] = includes.into();
        body
    }

    fn sort_and_fields(&mut self, model: usize) -> Value {
        let mut sort = Vec::new();
        for _ in 0..*self.dice.pick(&[0, 0, 1, 1, 1, 2, 2, 3]) {
            let key = self.path(model, Kind::is_ordered);
            sort.push(self.in_some_direction(&key));
        }
        let mut body = json!({ "sort": sort });
        if self.dice.percent(75) {
            let mut fields = vec!["id".to_owned()];
            for _ in 0..self.dice.within(0..=3) {
                fields.push(self.path(model, |_| true).name);
            }
            body["fields"] = fields.into();
        }
        body
    }

    fn in_some_direction(&mut self, key: &Subject) -> String {
        format!("{}{}", self.dice.pick(&["", "-"]), key.name)
    }

    fn groups(&mut self, model: usize) -> Value {
        let mut columns: Vec<Subject> = Vec::new();
        for _ in 0..*self.dice.pick(&[0, 1, 1, 1, 2]) {
            let path = self.path(model, Kind::is_ordered);
            let key = self.group_key(path);
            if columns.iter().all(|other| other.name != key.name) {
                columns.push(key);
            }
        }
        let keys: Vec<_> = columns.iter().map(|key| &key.name).collect();
        let mut body = json!({ "group_by": keys });
        let fewest = usize::from(columns.is_empty());
        for number in 0..self.dice.within(fewest..=3) {
            let (aggregate, kind) = self.aggregate(model);
            let name = format!("a{number}");
            body["aggregates"][&name] = aggregate;
            columns.push(Subject {
                name,
                kind,
                place: None,
            });
        }
        if self.dice.percent(35) {
            let column = self.dice.pick(&columns);
            let test = self.test_of(column);
            let key = *self.dice.pick(&["all", "not"]);
            body["having"] = json!([{ key: [test] }]);
        }
        if self.dice.percent(60) {
            let column = self.dice.pick(&columns);
            body["sort"] = json!([self.in_some_direction(column)]);
        }
        body
    }

    fn group_key(&mut self, path: Subject) -> Subject {
        if !path.kind.is_time() || self.dice.percent(20) {
            return path;
        }
        Subject {
            name: format!("{}:{}", path.name, self.dice.pick(&PERIODS)),
            kind: Kind::String,
            place: None,
        }
    }

    /// It comes with a kind whose values suit a condition on it.
    fn aggregate(&mut self, model: usize) -> (Value, Kind) {
        let functions = ["count", "count_distinct", "sum", "sum", "avg", "min", "max"];
        let function = *self.dice.pick(&functions);
        if self.dice.percent(15) {
            return (json!("count"), Kind::INTEGER);
        }
        if self.dice.percent(25) {
            let operand = self.arithmetic(model);
            return (json!({ function: operand }), Kind::INTEGER);
        }
        let path = match function {
            "count" => self.path(model, |_| true),
            "sum" | "avg" => self.path(model, Kind::is_number),
            _ => self.path(model, Kind::is_ordered),
        };
        let kind = match function {
            "count" | "count_distinct" => Kind::INTEGER,
            _ => path.kind,
        };
        (json!({ function: path.name }), kind)
    }

    fn arithmetic(&mut self, model: usize) -> Value {
        let operator = *self.dice.pick(&["add", "subtract", "multiply"]);
        let first = self.path(model, Kind::is_number).name;
        let second = if self.dice.percent(30) {
            json!({ "subtract": [1, self.arithmetic_operand(model)] })
        } else {
            self.arithmetic_operand(model)
        };
        json!({ operator: [first, second] })
    }

    fn arithmetic_operand(&mut self, model: usize) -> Value {
        if self.dice.percent(30) {
            return self.dice.pick(&[json!(2), json!(-1), json!("0.5")]).clone();
        }
        self.path(model, Kind::is_number).name.into()
    }
}
