//! What a field or argument accepts.

use super::expression::Expression;
use super::pattern::Pattern;
use super::{Value, number};
use crate::{ModelId, Name, Permission, suggest};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering::{Greater, Less};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    String,
    Text,
    Integer,
    Decimal {
        scale: Option<u32>,
    },
    Boolean,
    Date,
    Datetime,
    Enum(Vec<Name>),
    Email,
    Json,
    Reference(ModelId),
    User,
    /// The id of what a call is aimed at. Any text is accepted, and what is no id is simply not found.
    Id,
    /// The operand of a caller's condition, which takes its type from the field that the condition names.
    Operand,
    List(Box<Rule>),
    Object(Vec<Param>),
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::String | Self::Operand => "string",
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal { .. } => "decimal",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Datetime => "datetime",
            Self::Enum(_) => "enum",
            Self::Email => "email",
            Self::Json => "json",
            Self::Reference(_) => "reference",
            Self::User => "user",
            Self::Id => "id",
            Self::List(_) => "list",
            Self::Object(_) => "object",
        }
    }

    /// The JSON type that schemas give for it.
    pub fn json_type(&self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::List(_) => "array",
            Self::Json | Self::Object(_) => "object",
            _ => "string",
        }
    }

    /// The models that a value of this kind can refer to.
    pub fn references(&self) -> Vec<ModelId> {
        match self {
            Self::Reference(model) => vec![*model],
            Self::List(item) => item.kind.references(),
            Self::Object(members) => members
                .iter()
                .flat_map(|member| member.kind().references())
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(
            self,
            Self::String | Self::Text | Self::Email | Self::Enum(_)
        )
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Decimal { .. })
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Datetime)
    }

    pub fn is_ordered(&self) -> bool {
        !matches!(
            self,
            Self::Text | Self::Json | Self::List(_) | Self::Object(_)
        )
    }

    /// Whether values of `other` are stored as this kind's are, and so can be assigned and compared.
    pub fn accepts(&self, other: &Self) -> bool {
        self == other
            || (self.is_text() && other.is_text())
            || (self.is_number() && other.is_number())
            || matches!(
                (self, other),
                (Self::Reference(_), Self::Id) | (Self::Id, Self::Reference(_))
            )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub kind: Kind,
    pub min: Option<Value>,
    pub max: Option<Value>,
    /// Of a text in characters, or of a list in items.
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub pattern: Option<Lazy<Pattern>>,
}

impl From<Kind> for Rule {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            min: None,
            max: None,
            min_length: None,
            max_length: None,
            pattern: None,
        }
    }
}

impl Rule {
    pub fn list_of(item: impl Into<Self>, most: usize) -> Self {
        Self {
            max_length: Some(most),
            ..Kind::List(Box::new(item.into())).into()
        }
    }

    pub fn integer(min: u64, max: Option<u64>) -> Self {
        Self {
            min: Some(min.into()),
            max: max.map(Value::from),
            ..Kind::Integer.into()
        }
    }

    /// Tests a typed value. The error completes a sentence that starts with the value's name.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if value.is_empty() {
            return Ok(());
        }
        self.check_kind(value)?;
        for (bound, outside, words) in [
            (&self.min, Less, "at least"),
            (&self.max, Greater, "at most"),
        ] {
            if let Some(bound) = bound
                .as_ref()
                .filter(|bound| value.compare(bound) == Some(outside))
            {
                return Err(format!(
                    "must be {words} {}",
                    bound.shown(&self.kind).text()
                ));
            }
        }
        let (length, unit) = match value {
            Value::Text(text) => (text.chars().count(), "characters"),
            other => (other.items().len(), "items"),
        };
        if let Some(least) = self.min_length.filter(|least| length < *least) {
            return Err(format!("must have at least {least} {unit}"));
        }
        if let Some(most) = self.max_length.filter(|most| length > *most) {
            return Err(format!("must have at most {most} {unit}"));
        }
        match (&self.pattern, value) {
            (Some(pattern), Value::Text(text)) => match pattern.get(Pattern::compile) {
                Ok(pattern) => pattern.check(text),
                Err(fault) => Err(format!(
                    "cannot be checked until its definition is mended: {fault}"
                )),
            },
            _ => Ok(()),
        }
    }

    fn check_kind(&self, value: &Value) -> Result<(), String> {
        match (&self.kind, value) {
            (Kind::Enum(choices), Value::Text(text)) if !choices.contains(text) => {
                let nearest = suggest::nearest(text, choices.iter().map(Name::as_str));
                let hint = nearest
                    .map(|choice| format!(" (did you mean `{choice}`?)"))
                    .unwrap_or_default();
                Err(format!("must be one of: {}{hint}", choices.join(", ")))
            }
            (Kind::Email, Value::Text(text)) => {
                let options = email_address::Options::default().without_display_text();
                let parsed = email_address::EmailAddress::parse_with_options(text, options);
                parsed
                    .map(drop)
                    .map_err(|_| "must be an email address".into())
            }
            (Kind::Integer, Value::Number(value)) if value.scale() > 0 => {
                Err("must be a whole number".into())
            }
            (Kind::Integer, Value::Number(value)) if i64::try_from(*value).is_err() => {
                Err("must fit in 64 bits".into())
            }
            (Kind::Decimal { scale }, Value::Number(value)) => {
                let places = scale.unwrap_or(number::PLACES);
                if value.scale() > places {
                    Err(format!("must have at most {places} decimal places"))
                } else if value.abs() >= Decimal::from(10_u64.pow(number::WHOLE_DIGITS)) {
                    Err(format!(
                        "must have at most {} digits before the point",
                        number::WHOLE_DIGITS
                    ))
                } else {
                    Ok(())
                }
            }
            (Kind::String | Kind::Text | Kind::Enum(_), Value::Text(_))
            | (Kind::Integer, Value::Number(_))
            | (Kind::Boolean, Value::Bool(_))
            | (Kind::Date, Value::Date(_))
            | (Kind::Datetime, Value::Time(_))
            | (Kind::Json | Kind::Operand, Value::Json(_))
            | (Kind::Reference(_) | Kind::User | Kind::Id, Value::Id(_))
            | (Kind::List(_), Value::List(_))
            | (Kind::Object(_), Value::Object(_)) => Ok(()),
            (kind, _) => Err(format!("must be of type {}", kind.name())),
        }
    }
}

/// A named value that a caller gives: an argument, or a member of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub code: Name,
    pub description: Option<Name>,
    pub rule: Rule,
    pub required: bool,
    pub default: Option<Expression>,
    /// Kept out of the audit trail.
    pub sensitive: bool,
    /// What the caller must hold to give it.
    pub permission: Option<Permission>,
}

impl Param {
    pub fn optional(code: &str, rule: impl Into<Rule>, description: &str) -> Self {
        let description = Some(description)
            .filter(|text| !text.is_empty())
            .map(Name::from);
        Self {
            code: code.into(),
            description,
            rule: rule.into(),
            required: false,
            default: None,
            sensitive: false,
            permission: None,
        }
    }

    pub fn required(code: &str, rule: impl Into<Rule>, description: &str) -> Self {
        Self {
            required: true,
            ..Self::optional(code, rule, description)
        }
    }

    pub fn sensitive(self) -> Self {
        Self {
            sensitive: true,
            ..self
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.rule.kind
    }

    /// Itself and, if it is a list of objects, their members.
    pub fn with_members(&self) -> impl Iterator<Item = &Self> {
        let item = if let Kind::List(item) = self.kind() {
            &item.kind
        } else {
            self.kind()
        };
        std::iter::once(self).chain(if let Kind::Object(members) = item {
            members.as_slice()
        } else {
            &[]
        })
    }

    /// Tests the value that it ends up with.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let blank = value.is_empty() || value.text().is_some_and(|text| text.trim().is_empty());
        let checked = if self.required && blank {
            Err("is required".into())
        } else {
            self.rule.check(value)
        };
        checked.map_err(|fault| format!("`{}` {fault}", self.code))
    }
}

/// Source text that is compiled on first use, so that loading a catalog stays quick.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Lazy<T> {
    pub source: Arc<str>,
    #[serde(skip)]
    compiled: Arc<OnceLock<Result<T, String>>>,
}

impl<T> Lazy<T> {
    pub fn new(source: &str) -> Self {
        Self {
            source: source.into(),
            compiled: Arc::default(),
        }
    }

    pub fn get(&self, compile: impl FnOnce(&str) -> Result<T, String>) -> Result<&T, String> {
        self.compiled
            .get_or_init(|| compile(&self.source))
            .as_ref()
            .map_err(String::clone)
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self {
            source: self.source.clone(),
            compiled: self.compiled.clone(),
        }
    }
}

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}
