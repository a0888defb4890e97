//! What a caller can give in place of an id: a record's key, or a person's email.

use crate::Model;
use aura_types::value::{Json, Kind};
use aura_types::{Id, ModelId, Name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alias {
    /// A value of the model's `key_field`.
    Key(ModelId, Name),
    Email(Name),
    Me,
}

impl Alias {
    /// Reads what is given for a value of `kind`. `None` if it is an id, or can stand for none.
    pub fn read(models: &[Model], kind: &Kind, given: &Json) -> Option<Self> {
        match kind {
            Kind::Reference(model) => Self::key(Model::among(models, *model)?, given),
            Kind::User => Self::person(given.as_str()?.trim()),
            _ => None,
        }
    }

    pub fn key(model: &Model, given: &Json) -> Option<Self> {
        model.key?;
        let text = match given {
            Json::String(text) if !text.is_empty() && !Id::has_own_form(text) => text.as_str(),
            Json::Number(digits) => digits.as_str(),
            _ => return None,
        };
        Some(Self::Key(model.id, text.into()))
    }

    fn person(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("me") {
            Some(Self::Me)
        } else if text.contains('@') {
            Some(Self::Email(text.into()))
        } else {
            None
        }
    }
}
