//! A question about records. An app declares one as a named query, and a caller sends one to `list:`.

use crate::Grouping;
use aura_types::value::Kind;
use aura_types::value::expression::Expression;
use aura_types::value::filter::Filter;
use aura_types::{ModelId, Name, Permission, Slot};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub selection: Selection,
    /// Words that the model's searchable text must have.
    pub keyword: Option<Expression>,
    /// What people type into `search` to mean this query.
    pub phrases: Vec<Name>,
    pub grouping: Option<Grouping>,
    /// With a grouping, these slots are those of a group's row.
    pub sort: Vec<SortKey>,
    /// None stands for all of the model's fields.
    pub columns: Option<Vec<Column>>,
    pub includes: Vec<Include>,
    /// The rows of a page, unless the call says otherwise.
    pub limit: Option<usize>,
}

/// Which records of a model are meant. What it reads of other records goes into spare slots, past the model's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub model: ModelId,
    /// Those of all the query's paths. One may follow a reference that an earlier one has brought.
    pub joins: Vec<Join>,
    pub has: Vec<Has>,
    /// All must hold. A condition whose operand is an argument that was not given is left out.
    pub filter: Vec<Filter<Expression>>,
}

/// Copies a value of what `reference` names into a spare slot, where the rest of a query reads it like any other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub reference: Slot,
    pub value: Joined,
    pub into: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Joined {
    /// Of a record.
    Field(ModelId, Slot),
    /// Of an account.
    Email,
}

/// Puts into a spare slot whether any record of `selection` names the parent in its field `by`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Has {
    pub selection: Selection,
    pub by: Slot,
    pub parent: Parent,
    pub into: Slot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Parent<Given = Expression> {
    /// A slot of the record that is tested. It is that record's id unless `of` says otherwise.
    Field(Slot),
    Given(Given),
}

/// Adds to each row the records of `query` that refer to it in their field `by`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Include {
    pub label: Name,
    pub by: Slot,
    pub query: Query,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SortKey {
    pub slot: Slot,
    pub descending: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub label: Name,
    pub slot: Slot,
    pub kind: Kind,
    pub needs: Vec<Permission>,
}

impl Query {
    /// One that lists the selection's records as they are.
    pub fn listing(selection: Selection) -> Self {
        Self {
            selection,
            keyword: None,
            phrases: Vec::new(),
            grouping: None,
            sort: Vec::new(),
            columns: None,
            includes: Vec::new(),
            limit: None,
        }
    }

    /// All that it reads, its own first.
    pub fn models(&self) -> Vec<ModelId> {
        let mut models = self.selection.models();
        for include in &self.includes {
            models.extend(include.query.models());
        }
        models
    }
}

impl Selection {
    /// All records of a model.
    pub fn of(model: ModelId) -> Self {
        Self {
            model,
            joins: Vec::new(),
            has: Vec::new(),
            filter: Vec::new(),
        }
    }

    /// The values that its conditions compare with, and those that a `has` starts from.
    pub fn operands(&self) -> Vec<&Expression> {
        let mut operands: Vec<_> = self.filter.iter().flat_map(Filter::operands).collect();
        for has in &self.has {
            if let Parent::Given(parent) = &has.parent {
                operands.push(parent);
            }
            operands.extend(has.selection.operands());
        }
        operands
    }

    /// All that it reads, its own first.
    pub fn models(&self) -> Vec<ModelId> {
        let mut models = vec![self.model];
        models.extend(self.joins.iter().filter_map(Join::model));
        for has in &self.has {
            models.extend(has.selection.models());
        }
        models
    }
}

impl Join {
    pub fn model(&self) -> Option<ModelId> {
        Some(self.field()?.0)
    }

    /// The field that it copies, unless it is of an account.
    pub fn field(&self) -> Option<(ModelId, Slot)> {
        match self.value {
            Joined::Field(model, slot) => Some((model, slot)),
            Joined::Email => None,
        }
    }

    /// The one of `joins` that fills a slot. A record's own field has none.
    pub fn filling(joins: &[Self], slot: Slot) -> Option<&Self> {
        joins.iter().find(|join| join.into == slot)
    }

    /// Those of `joins` that it takes to fill `slots`, in their order.
    pub fn needed_for(joins: &[Self], slots: &[Slot]) -> Vec<Self> {
        let mut needed: Vec<Self> = Vec::new();
        for join in joins.iter().rev() {
            let leads_on = needed.iter().any(|later| later.reference == join.into);
            if leads_on || slots.contains(&join.into) {
                needed.push(*join);
            }
        }
        needed.reverse();
        needed
    }
}
