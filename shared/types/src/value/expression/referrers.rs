//! The stored records that a command counts, loops over or picks the first of.

use super::{Check, Expression, Scope};
use crate::value::condition::Condition;
use crate::value::{Record, Value};
use crate::{ModelId, Result, Slot};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// The records of `model` whose field `by` names `parent`, and that meet the conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Referrers {
    pub model: ModelId,
    pub by: Slot,
    pub parent: Expression,
    /// Those that compare a field with values which are the same for every record. They are tested while records are read.
    pub conditions: Vec<Condition<Expression>>,
    /// The other conditions.
    pub checks: Vec<Check>,
    pub sort: Vec<SortBy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortBy {
    pub value: Expression,
    pub descending: bool,
}

impl Referrers {
    /// In the order of `sort`, and then oldest first.
    pub(super) fn ids(&self, scope: &Scope<'_>) -> Result<Vec<Value>> {
        let mut found = Vec::new();
        for record in self.candidates(scope)? {
            let scope = Scope {
                tested: Some(record),
                ..*scope
            };
            scope.count_steps(1)?;
            if Check::all_hold(&self.checks, &scope)? {
                let keys = self.sort.iter().map(|key| key.value.evaluate(&scope));
                let keys: Vec<_> = keys.collect::<Result<_>>()?;
                found.push((keys, scope.read(Some(record), Slot::ID).clone()));
            }
        }
        found.sort_by(|(a, _), (b, _)| self.order(a, b));
        Ok(found.into_iter().map(|(_, id)| id).collect())
    }

    fn candidates<'s>(&self, scope: &Scope<'s>) -> Result<Vec<&'s Record>> {
        let mut conditions = Vec::with_capacity(self.conditions.len());
        for condition in &self.conditions {
            conditions.push(condition.bind(scope)?);
        }
        let parent = self.parent.evaluate(scope)?;
        let (Some(lookup), Some(parent)) = (scope.lookup, parent.id()) else {
            return Ok(Vec::new());
        };
        Ok(lookup.referring(self.model, self.by, parent, &conditions))
    }

    /// Empty values come last, in either direction.
    fn order(&self, left: &[Value], right: &[Value]) -> Ordering {
        for ((a, b), key) in left.iter().zip(right).zip(&self.sort) {
            let order = match a.compare(b) {
                Some(order) if key.descending => order.reverse(),
                Some(order) => order,
                None => a.is_empty().cmp(&b.is_empty()),
            };
            if order.is_ne() {
                return order;
            }
        }
        Ordering::Equal
    }
}
