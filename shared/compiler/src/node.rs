//! A YAML or JSON document as a tree that remembers where each part was written.

use crate::Source;
use crate::problem::Problems;
use aura_types::value::Json;
use serde::de::{self, Deserialize, Deserializer};
use serde_saphyr::{Location, Options, Spanned, UserMessageFormatter};
use std::fmt;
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
    /// A scalar's text.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) | Shape::Number(text) => Some(text),
            Shape::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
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

    pub fn json(&self) -> Json {
        match &self.shape {
            Shape::Null => Json::Null,
            Shape::Bool(flag) => Json::Bool(*flag),
            Shape::Number(digits) => digits
                .parse()
                .map_or_else(|_| digits.as_str().into(), Json::Number),
            Shape::Text(text) => text.as_str().into(),
            Shape::List(items) => items.iter().map(Self::json).collect(),
            Shape::Map(members) => members
                .iter()
                .map(|(key, value)| (key.text().unwrap_or_default(), value.json()))
                .collect(),
        }
    }
}

/// The documents in one file.
pub fn parse(file: usize, source: &Source, problems: &Problems<'_>) -> Vec<Node> {
    let text = source.text.trim_start_matches('\u{feff}');
    let reader = Reader {
        file,
        text,
        skipped: source.text.len() - text.len(),
    };
    let mut options = Options::default();
    // `no` and `007` are far more often an enum's values than a boolean and an octal number.
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.with_snippet = false;
    options.alias_limits.max_total_replayed_events =
        text.len() * aura_types::limits::ALIASED_PER_BYTE;
    match serde_saphyr::from_str_multiple_with_options::<Spanned<Parsed>, Vec<_>>(text, options) {
        Ok(documents) => documents
            .into_iter()
            .map(|document| reader.node(document))
            .collect(),
        Err(error) => {
            let span = error
                .location()
                .map(|at| reader.span(at))
                .unwrap_or_default();
            let (at, message) = (
                Node {
                    file,
                    span,
                    shape: Shape::Null,
                },
                error.render_with_formatter(&UserMessageFormatter),
            );
            match text.lines().position(|line| line.contains('\u{a0}')) {
                Some(line) => problems.advise(
                    &at,
                    message,
                    format!(
                        "line {} has a non-breaking space, which YAML reads as a letter",
                        line + 1
                    ),
                ),
                None => problems.add(&at, message),
            }
            Vec::new()
        }
    }
}

struct Reader<'a> {
    file: usize,
    text: &'a str,
    skipped: usize,
}

impl Reader<'_> {
    fn bytes(&self, at: Location) -> Range<usize> {
        let size = |bytes: Option<u64>| bytes.and_then(|bytes| usize::try_from(bytes).ok());
        let by_characters = || {
            self.text
                .char_indices()
                .nth(size(Some(at.span().offset()))?)
                .map(|(byte, _)| byte)
        };
        let start = size(at.span().byte_offset())
            .or_else(by_characters)
            .unwrap_or(self.text.len());
        start..start + size(at.span().byte_len()).unwrap_or(0)
    }

    fn span(&self, at: Location) -> Range<usize> {
        let bytes = self.bytes(at);
        bytes.start + self.skipped..bytes.end + self.skipped
    }

    fn node(&self, parsed: Spanned<Parsed>) -> Node {
        let shape = match parsed.value {
            Parsed::Null => Shape::Null,
            Parsed::Bool(flag) => Shape::Bool(flag),
            Parsed::Number => Shape::Number(
                self.text
                    .get(self.bytes(parsed.defined))
                    .unwrap_or_default()
                    .trim()
                    .to_owned(),
            ),
            Parsed::Text(text) => Shape::Text(text),
            Parsed::List(items) => {
                Shape::List(items.into_iter().map(|item| self.node(item)).collect())
            }
            Parsed::Map(members) => Shape::Map(
                members
                    .into_iter()
                    .map(|(k, v)| (self.node(k), self.node(v)))
                    .collect(),
            ),
        };
        Node {
            file: self.file,
            span: self.span(parsed.defined),
            shape,
        }
    }
}

enum Parsed {
    Null,
    Bool(bool),
    Number,
    Text(String),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<Parsed>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> de::Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_none<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Parsed, E> {
        Ok(Parsed::Bool(flag))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_str<E>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut members: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::Map)
    }
}
