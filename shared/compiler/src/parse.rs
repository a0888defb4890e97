//! Parses a YAML or JSON file into nodes.

use crate::node::{Node, Shape};
use crate::problem::Problems;
use crate::source::Source;
use aura_types::limits;
use serde::de::{self, Deserialize, Deserializer};
use serde_saphyr::{Location, Options, Spanned, UserMessageFormatter};
use std::fmt;
use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';
const NON_BREAKING_SPACE: char = '\u{a0}';

/// How Aura reads any YAML. Each caller adds the limits that suit its documents.
pub fn yaml_options() -> Options {
    let mut options = Options::default();
    // `no` and `007` are far more often an enum's values than a boolean and an octal number.
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.with_snippet = false;
    options
}

/// The documents in one file.
pub fn parse(file: usize, source: &Source, problems: &Problems<'_>) -> Vec<Node> {
    let text = source.text.trim_start_matches(BYTE_ORDER_MARK);
    let reader = Reader {
        file,
        text,
        skipped: source.text.len() - text.len(),
    };
    let mut options = yaml_options();
    options.alias_limits.max_total_replayed_events = text.len() * limits::ALIASED_PER_BYTE;
    match serde_saphyr::from_str_multiple_with_options::<Spanned<Parsed>, Vec<_>>(text, options) {
        Ok(documents) => documents
            .into_iter()
            .map(|document| reader.node(document))
            .collect(),
        Err(error) => {
            reader.report(&error, problems);
            Vec::new()
        }
    }
}

struct Reader<'a> {
    file: usize,
    text: &'a str,
    /// The bytes of the file that come before `text`.
    skipped: usize,
}

impl Reader<'_> {
    fn report(&self, error: &serde_saphyr::Error, problems: &Problems<'_>) {
        let span = match error.location() {
            Some(at) => self.span(at),
            None => 0..0,
        };
        let at = Node::place(self.file, span);
        let message = error.render_with_formatter(&UserMessageFormatter);
        match self
            .text
            .lines()
            .position(|line| line.contains(NON_BREAKING_SPACE))
        {
            Some(index) => {
                let line = index + 1;
                let help =
                    format!("line {line} has a non-breaking space, which YAML reads as a letter");
                problems.advise(&at, message, help);
            }
            None => problems.add(&at, message),
        }
    }

    /// The bytes of `text` that a location covers.
    fn bytes(&self, at: Location) -> Range<usize> {
        let start = self.first_byte(at).unwrap_or(self.text.len());
        let length = at
            .span()
            .byte_len()
            .and_then(|length| usize::try_from(length).ok());
        start..start + length.unwrap_or(0)
    }

    fn first_byte(&self, at: Location) -> Option<usize> {
        if let Some(byte) = at.span().byte_offset() {
            return usize::try_from(byte).ok();
        }
        let characters = usize::try_from(at.span().offset()).ok()?;
        let (byte, _) = self.text.char_indices().nth(characters)?;
        Some(byte)
    }

    /// The bytes of the file that a location covers.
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
                    .map(|(key, value)| (self.node(key), self.node(value)))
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

/// A value as the parser gives it. A number has no content, as its digits are read from the text.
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
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Parsed::List(list))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut members: A) -> Result<Parsed, A::Error> {
        let mut map = Vec::new();
        while let Some(member) = members.next_entry()? {
            map.push(member);
        }
        Ok(Parsed::Map(map))
    }
}
