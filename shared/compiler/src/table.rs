//! Reads a mapping key by key, and reports the keys that nothing asked for.

use crate::node::{Node, Shape};
use crate::problem::Problems;
use aura_types::{Name, suggest};

pub struct Table<'a> {
    pub node: &'a Node,
    problems: &'a Problems<'a>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn of(node: &'a Node, problems: &'a Problems<'a>) -> Option<Self> {
        problems.require(
            node,
            matches!(node.shape, Shape::Map(_)),
            "expected keys and values here",
        )?;
        Some(Self {
            node,
            problems,
            known: Vec::new(),
        })
    }

    /// A key that is left blank is an error, as a half-written permission or rule must not count as none.
    pub fn take(&mut self, key: &'static str) -> Option<&'a Node> {
        const MAY_BE_BLANK: [&str; 10] = [
            "description",
            "agent_hint",
            "default",
            "value",
            "settings",
            "models",
            "commands",
            "queries",
            "roles",
            "services",
        ];
        self.known.push(key);
        let (at, value) = self
            .node
            .members()
            .iter()
            .find(|(name, _)| name.text() == Some(key))?;
        let is_blank = matches!(value.shape, Shape::Null);
        self.problems.require(
            at,
            !is_blank || MAY_BE_BLANK.contains(&key),
            format!("`{key}` has no value"),
        );
        (!is_blank).then_some(value)
    }

    pub fn require(&mut self, key: &'static str) -> Option<&'a Node> {
        let value = self.take(key);
        if self.node.member(key).is_none() {
            let keys = || self.node.members().iter().map(|(key, _)| key);
            let unread = keys()
                .filter_map(Node::text)
                .filter(|other| !self.known.contains(other));
            match suggest::nearest(key, unread)
                .filter(|near| strsim::damerau_levenshtein(near, key) <= 2)
            {
                Some(near) => keys()
                    .filter(|at| at.text() == Some(near))
                    .for_each(|at| self.problems.unknown(at, "key", near, [key])),
                None => self.problems.add(
                    keys().next().unwrap_or(self.node),
                    format!("`{key}` is missing"),
                ),
            }
        }
        value
    }

    pub fn list(&mut self, key: &'static str) -> &'a [Node] {
        self.take(key).map_or(&[], Node::items)
    }

    pub fn text(&mut self, key: &'static str) -> Option<Name> {
        self.problems
            .text(self.take(key)?)
            .map(|text| text.trim().into())
    }

    pub fn flag(&mut self, key: &'static str) -> bool {
        self.take(key)
            .and_then(|node| self.problems.flag(node))
            .unwrap_or(false)
    }

    pub fn choice<T: Clone>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        self.problems.choice(self.take(key)?, key, choices)
    }

    pub fn is_in_vault(&mut self) -> bool {
        self.choice("scope", &[("tenant", false), ("vault", true)])
            .unwrap_or(false)
    }

    /// The keys and values under `key`.
    pub fn members(&mut self, key: &'static str) -> &'a [(Node, Node)] {
        self.take(key)
            .and_then(|node| Self::of(node, self.problems))
            .map_or(&[], |table| table.node.members())
    }

    pub fn finish(self) {
        for (key, _) in self.node.members() {
            if let Some(name) = self
                .problems
                .text(key)
                .filter(|name| !self.known.contains(name))
            {
                self.problems
                    .unknown(key, "key", name, self.known.iter().copied());
            }
        }
    }
}
