//! The types of fields and arguments.

use super::{Param, Rule};
use crate::{ModelId, Name};
use serde::{Deserialize, Serialize};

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
    /// An object in a caller's query, such as a condition. It is kept as JSON, for the query's compiler to check.
    QueryPart,
    List(Box<Rule>),
    Object(Vec<Param>),
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::String => "string",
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
            Self::QueryPart | Self::Object(_) => "object",
        }
    }

    /// The JSON type that schemas give for it.
    pub fn json_type(&self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::List(_) => "array",
            Self::Json | Self::QueryPart | Self::Object(_) => "object",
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
