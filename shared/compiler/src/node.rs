//! A YAML or JSON document as a tree that remembers where each part was written.

use aura_types::value::Json;
use std::ops::Range;

pub struct Node {
    pub file: usize,
    /// Bytes of the file.
    pub span: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Null,
    Bool(bool),
    /// As it was written, so that no decimal passes through a float.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// Stands for a place in a file that has no value, so that a problem can be reported there.
    pub fn place(file: usize, span: Range<usize>) -> Self {
        Self {
            file,
            span,
            shape: Shape::Null,
        }
    }

    /// A scalar's text.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) | Shape::Number(text) => Some(text),
            Shape::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    /// For a message: a scalar's text, or else its JSON.
    pub fn label(&self) -> String {
        match self.text() {
            Some(text) => text.to_owned(),
            None => self.json().to_string(),
        }
    }

    pub fn members(&self) -> &[(Node, Node)] {
        if let Shape::Map(members) = &self.shape {
            members
        } else {
            &[]
        }
    }

    pub fn member(&self, key: &str) -> Option<&Node> {
        self.members()
            .iter()
            .find(|(name, _)| name.text() == Some(key))
            .map(|(_, value)| value)
    }

    /// A list's items. One value on its own counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.shape {
            Shape::List(items) => items,
            Shape::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn items_under(&self, key: &str) -> &[Node] {
        self.member(key).map_or(&[], Self::items)
    }

    pub fn members_under(&self, key: &str) -> &[(Node, Node)] {
        self.member(key).map_or(&[], Self::members)
    }

    pub fn json(&self) -> Json {
        match &self.shape {
            Shape::Null => Json::Null,
            Shape::Bool(flag) => Json::Bool(*flag),
            Shape::Number(digits) => match digits.parse() {
                Ok(number) => Json::Number(number),
                // YAML has numbers that JSON lacks, such as `0x1f`.
                Err(_) => digits.as_str().into(),
            },
            Shape::Text(text) => text.as_str().into(),
            Shape::List(items) => items.iter().map(Self::json).collect(),
            Shape::Map(members) => members
                .iter()
                .map(|(key, value)| (key.text().unwrap_or_default(), value.json()))
                .collect(),
        }
    }
}

/// What `read` gives for each node, if it gives something for all. It reads on after a failure, so that all are reported.
pub fn all<'n, T>(nodes: &'n [Node], read: impl FnMut(&'n Node) -> Option<T>) -> Option<Vec<T>> {
    let results: Vec<_> = nodes.iter().map(read).collect();
    results.into_iter().collect()
}
