//! Compiles what a field or parameter accepts: its type, bounds and default.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_types::value::expression::Expression;
use aura_types::value::pattern::{Pattern, PatternSize};
use aura_types::value::{Kind, Lazy, Param, Rule, number};
use aura_types::{ModelId, Name};
use std::cmp::Ordering;
use std::collections::HashSet;

/// A list parameter holds this many items unless its `max` says otherwise.
const LIST_ITEMS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Field,
    Parameter,
}

impl<'a> Compiler<'a> {
    /// Reads the keys that fields and parameters share. `models` are those that a reference may name.
    pub(super) fn param(
        &self,
        table: &mut Table<'a>,
        place: Place,
        models: &[(Name, ModelId)],
    ) -> Option<Param> {
        let code = table
            .require("code")
            .and_then(|node| self.problems.identifier(node));
        let (description, required, sensitive) = (
            table.text("description"),
            table.flag("required"),
            table.flag("sensitive"),
        );
        let default = table.take("default");
        let kind = self.kind(table, place, models)?;
        let rule = self.bounds(table, kind);
        let default = default.and_then(|node| self.assignable(node, &rule, Context::default()));
        let description =
            Some(self.explain(description, &rule, models)).filter(|text| !text.is_empty());
        Some(Param {
            code: code?,
            description,
            rule,
            required,
            default,
            sensitive,
            permission: None,
        })
    }

    pub(super) fn parameters(&self, nodes: &'a [Node]) -> Vec<Param> {
        let models = self.model_codes();
        let mut params: Vec<Param> = Vec::new();
        for node in nodes {
            let Some(mut table) = Table::of(node, self.problems) else {
                continue;
            };
            let Some(param) = self.param(&mut table, Place::Parameter, &models) else {
                continue;
            };
            table.finish();
            let is_new = params.iter().all(|other| other.code != param.code);
            params.extend(
                self.problems
                    .require(node, is_new, format!("`{}` is defined twice", param.code))
                    .map(|()| param),
            );
        }
        params
    }

    fn kind(
        &self,
        table: &mut Table<'a>,
        place: Place,
        models: &[(Name, ModelId)],
    ) -> Option<Kind> {
        let mut kinds = vec![
            Kind::String,
            Kind::Text,
            Kind::Integer,
            Kind::Decimal { scale: None },
            Kind::Boolean,
            Kind::Date,
            Kind::Datetime,
            Kind::Enum(Vec::new()),
            Kind::Email,
            Kind::Json,
            Kind::Reference(ModelId(0)),
            Kind::User,
        ];
        kinds
            .extend((place == Place::Parameter).then(|| Kind::List(Box::new(Kind::String.into()))));
        let kinds: Vec<_> = kinds.into_iter().map(|kind| (kind.name(), kind)).collect();
        Some(
            match self
                .problems
                .choice(table.require("type")?, "type", &kinds)?
            {
                Kind::Decimal { .. } => Kind::Decimal {
                    scale: table.take("scale").and_then(|node| self.scale(node)),
                },
                Kind::Enum(_) => Kind::Enum(self.choices(table.require("values")?)?),
                Kind::Reference(_) => {
                    let choices: Vec<_> = models
                        .iter()
                        .map(|(code, id)| (code.as_str(), *id))
                        .collect();
                    Kind::Reference(self.problems.choice(
                        table.require("model")?,
                        "model",
                        &choices,
                    )?)
                }
                Kind::List(_) => Kind::List(Box::new(match table.take("items") {
                    Some(node) => {
                        let mut item = Table::of(node, self.problems)?;
                        let kind = self.kind(&mut item, Place::Field, models)?;
                        let rule = self.bounds(&mut item, kind);
                        item.finish();
                        rule
                    }
                    None => Kind::Object(self.parameters(table.require("fields")?.items())).into(),
                })),
                kind => kind,
            },
        )
    }

    fn scale(&self, node: &Node) -> Option<u32> {
        let scale = self.problems.count(node)?;
        self.problems.require(
            node,
            scale <= number::PLACES,
            format!("`scale` is at most {}", number::PLACES),
        )?;
        Some(scale)
    }

    fn choices(&self, node: &Node) -> Option<Vec<Name>> {
        let mut choices: Vec<Name> = Vec::new();
        let mut seen = HashSet::new();
        for (item, text) in node
            .items()
            .iter()
            .filter_map(|item| Some((item, self.problems.text(item)?)))
        {
            let fits = (1..=100).contains(&text.len()) && seen.insert(text);
            let message = "an enum's values must differ, and each have 1 to 100 bytes";
            choices.extend(
                self.problems
                    .require(item, fits, message)
                    .map(|()| text.into()),
            );
        }
        self.problems.require(
            node,
            !node.items().is_empty(),
            "an enum needs at least one value",
        )?;
        Some(choices)
    }

    fn bounds(&self, table: &mut Table<'a>, kind: Kind) -> Rule {
        let mut rule = Rule::from(kind);
        let mut length = |key| self.problems.count(table.take(key)?);
        match &rule.kind {
            Kind::List(_) => {
                (rule.min_length, rule.max_length) =
                    (length("min"), length("max").or(Some(LIST_ITEMS)))
            }
            Kind::String | Kind::Text | Kind::Email => {
                (rule.min_length, rule.max_length) = (length("min_length"), length("max_length"));
                rule.pattern = table.take("pattern").and_then(|node| self.pattern(node));
            }
            kind if kind.is_number() || kind.is_time() => {
                let mut bound = |key| self.literal(table.take(key)?, kind);
                (rule.min, rule.max) = (bound("min"), bound("max"));
            }
            _ => {}
        }
        let values = rule
            .min
            .as_ref()
            .zip(rule.max.as_ref())
            .and_then(|(min, max)| min.compare(max));
        let lengths = rule
            .min_length
            .zip(rule.max_length)
            .map(|(min, max)| min.cmp(&max));
        self.problems.require(
            table.node,
            values.or(lengths) != Some(Ordering::Greater),
            "the minimum is above the maximum",
        );
        rule
    }

    fn pattern(&self, node: &Node) -> Option<Lazy<Pattern>> {
        let source = self.problems.text(node)?;
        if self.is_new_apply {
            // An app that is too large already is not worth parsing another pattern for.
            self.reserve(node, 0)?;
            self.reserve(
                node,
                self.problems.at(node, PatternSize::of(source))?.bytes(),
            )?;
            self.problems.at(node, Pattern::compile(source))?;
        }
        Some(Lazy::new(source))
    }

    /// Adds to a description what a plain schema cannot say.
    fn explain(&self, description: Option<Name>, rule: &Rule, models: &[(Name, ModelId)]) -> Name {
        let bound = |words: &str, value: &Option<aura_types::value::Value>| {
            value
                .as_ref()
                .and_then(|value| Some(format!(", {words} {}", value.number()?)))
                .unwrap_or_default()
        };
        let note = match &rule.kind {
            Kind::Decimal { scale } => {
                let places = scale
                    .map(|scale| format!(" with up to {scale} places"))
                    .unwrap_or_default();
                Some(format!(
                    "A decimal number{places}{}{}.",
                    bound("at least", &rule.min),
                    bound("at most", &rule.max)
                ))
            }
            Kind::Reference(id) => models
                .iter()
                .find(|(_, other)| other == id)
                .map(|(code, _)| format!("The id of a {code}.")),
            Kind::User => Some("The id of an account.".into()),
            _ => None,
        };
        description
            .map(String::from)
            .into_iter()
            .chain(note)
            .collect::<Vec<_>>()
            .join(" ")
            .into()
    }

    /// An expression for a value that must follow `rule`, which a literal is tested against at once.
    pub(super) fn assignable(
        &self,
        node: &'a Node,
        rule: &Rule,
        context: Context<'_>,
    ) -> Option<Expression> {
        let expression = self.expression(node, &rule.kind, context)?;
        if self.is_new_apply
            && let Expression::Literal(value) = &expression
        {
            self.problems.at(
                node,
                rule.check(value)
                    .map_err(|fault| format!("the value {fault}")),
            )?;
        }
        Some(expression)
    }
}
