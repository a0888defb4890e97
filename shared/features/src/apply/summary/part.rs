//! One part of an app, such as a model or a command, as a list of facts.

use super::identity;
use super::wording::Wording;
use aura_catalog::Selection;
use aura_store::codec;
use aura_types::value::expression::Expression;
use aura_types::value::filter::Filter;
use aura_types::{ModelId, Result};
use serde::Serialize;

pub struct Part {
    /// Such as "command `cmd:deal.win`".
    pub name: String,
    /// The model that it is a field of.
    pub model: Option<ModelId>,
    pub holds_data: bool,
    pub facts: Vec<Fact>,
}

pub struct Fact {
    /// It is made of ids and slots, so that a rename changes the text but not the fact.
    pub identity: Vec<u8>,
    /// It completes a sentence that starts with "It".
    pub text: String,
    pub bearing: Bearing,
    /// For a condition of a row rule: the identities of the ways in which a record can meet it.
    pub alternatives: Vec<Vec<u8>>,
}

impl Fact {
    /// Whether both are conditions of a row rule, and this one shows no record that `other` hides.
    pub fn is_within(&self, other: &Self) -> bool {
        let mut alternatives = self.alternatives.iter();
        !self.alternatives.is_empty() && alternatives.all(|way| other.alternatives.contains(way))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    /// Access is wider without it.
    Guard,
    /// Access is wider with it.
    Grant,
    /// It has records deleted.
    Deletion,
    /// It says which values are accepted, or which is taken by default. Another may allow more.
    Limit,
    Neutral,
}

impl Part {
    pub fn new(name: String) -> Self {
        Self {
            name,
            model: None,
            holds_data: false,
            facts: Vec::new(),
        }
    }

    /// `identity` starts with a word for the kind of fact.
    pub fn add(&mut self, bearing: Bearing, identity: impl Serialize, text: String) -> Result<()> {
        self.facts.push(Fact {
            identity: codec::packed(&identity)?,
            text,
            bearing,
            alternatives: Vec::new(),
        });
        Ok(())
    }

    /// For one of the conditions that a row rule lists. `selection` has its paths and its `has`.
    pub fn add_row_condition(
        &mut self,
        wording: &Wording<'_>,
        selection: &Selection,
        filter: &Filter<Expression>,
    ) -> Result<()> {
        let mut alternatives = identity::alternatives(selection, filter)?;
        alternatives.sort();
        let condition = wording.filter(selection, filter);
        self.facts.push(Fact {
            identity: codec::packed(&("where", &alternatives))?,
            text: format!("shows only the records where {condition}"),
            bearing: Bearing::Guard,
            alternatives,
        });
        Ok(())
    }

    /// For a fact whose text has no name that a rename could change.
    pub fn add_text(&mut self, bearing: Bearing, text: String) -> Result<()> {
        self.add(bearing, ("text", text.clone()), text)
    }
}
