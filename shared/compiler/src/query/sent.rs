//! Turns the query that a client has sent into the tree that the compiler reads, and finds places in it.

use crate::node::{Node, Shape};
use aura_types::value::condition::Op;
use aura_types::value::{Json, Value, coerce};
use aura_types::{Error, Name, Result};
use serde_json::Map;

/// The keys whose values are lists or objects, which some clients send as text.
const NESTING_KEYS: [&str; 8] = [
    "any", "all", "not", "has", "where", "values", "fields", "sort",
];

/// Gives each node a number of its own, in the start of its span.
#[derive(Default)]
pub struct Builder {
    nodes: usize,
}

impl Builder {
    /// `parts` are checked arguments, of which the conditions and aggregates are still JSON.
    pub fn query(&mut self, parts: &[(Name, Value)]) -> Result<Node> {
        let mut members = Vec::new();
        for (name, value) in parts {
            let node = self.value(value)?;
            if !is_blank(&node) {
                members.push((self.text(name.to_string()), node));
            }
        }
        Ok(self.node(Shape::Map(members)))
    }

    fn value(&mut self, value: &Value) -> Result<Node> {
        match value {
            Value::Text(text) => Ok(self.text(text.to_string())),
            Value::Json(text) => {
                Ok(self.json(serde_json::from_str(text).map_err(Error::internal)?))
            }
            list => {
                let items = list.items().iter().map(|item| self.value(item));
                let items = items.collect::<Result<_>>()?;
                Ok(self.node(Shape::List(items)))
            }
        }
    }

    fn json(&mut self, json: Json) -> Node {
        let shape = match json {
            Json::Null => Shape::Null,
            Json::Bool(flag) => Shape::Bool(flag),
            Json::Number(number) => Shape::Number(number.to_string()),
            Json::String(text) => Shape::Text(text),
            Json::Array(items) => {
                Shape::List(items.into_iter().map(|item| self.json(item)).collect())
            }
            Json::Object(members) => Shape::Map(self.members(members)),
        };
        self.node(shape)
    }

    /// Leaves out what clients pad unused keys with, and reads lists that are sent as text.
    fn members(&mut self, members: Map<String, Json>) -> Vec<(Node, Node)> {
        let op = members.get("op").and_then(Json::as_str).and_then(Op::named);
        let is_given = |key| members.get(key).is_some_and(|json| !is_padding(json));
        // `""` is a text to compare with, if the condition has nothing else to compare with.
        let needs_value = op.is_some_and(|op| !matches!(op, Op::IsNull | Op::NotNull))
            && !is_given("values")
            && !is_given("other_field");

        let mut kept = Map::new();
        for (key, mut json) in members {
            let is_operand = key == "value";
            let nests = NESTING_KEYS.contains(&key.as_str())
                || (is_operand && op.is_some_and(Op::takes_list));
            if nests && let Some(spelled) = coerce(&json, "object") {
                json = spelled;
            }
            if !is_padding(&json) || (is_operand && needs_value && json.is_string()) {
                kept.insert(key, json);
            }
        }
        if op.is_some_and(Op::takes_list) {
            add_value_to_values(&mut kept);
        }
        let each = kept.into_iter();
        each.map(|(key, json)| (self.text(key), self.json(json)))
            .collect()
    }

    fn text(&mut self, text: String) -> Node {
        self.node(Shape::Text(text))
    }

    fn node(&mut self, shape: Shape) -> Node {
        self.nodes += 1;
        Node {
            file: 0,
            span: self.nodes..self.nodes,
            shape,
        }
    }
}

/// Some clients fill both.
fn add_value_to_values(condition: &mut Map<String, Json>) {
    if condition.get("values").is_some_and(Json::is_array)
        && let Some(value) = condition.shift_remove("value")
        && let Some(Json::Array(values)) = condition.get_mut("values")
    {
        match value {
            Json::Array(more) => values.extend(more),
            one => values.push(one),
        }
    }
}

fn is_padding(json: &Json) -> bool {
    match json {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}

fn is_blank(node: &Node) -> bool {
    match &node.shape {
        Shape::List(items) => items.is_empty(),
        Shape::Map(members) => members.is_empty(),
        _ => false,
    }
}

/// One step from a node to a node in it.
pub enum Step<'n> {
    /// To the value under a key of this mapping.
    Member(&'n Node, &'n str),
    Item(usize),
}

/// The way from `node` to the one with this number, and that node. A key stands for its mapping.
pub fn find(node: &Node, number: usize) -> Option<(Vec<Step<'_>>, &Node)> {
    let mut keys = node.members().iter().map(|(key, _)| key);
    if node.span.start == number || keys.any(|key| key.span.start == number) {
        return Some((Vec::new(), node));
    }
    let mut inner = Vec::new();
    for (key, value) in node.members() {
        inner.push((Step::Member(node, key.text()?), value));
    }
    if let Shape::List(items) = &node.shape {
        inner.extend((0..).map(Step::Item).zip(items));
    }
    for (step, child) in inner {
        if let Some((mut steps, found)) = find(child, number) {
            steps.insert(0, step);
            return Some((steps, found));
        }
    }
    None
}
