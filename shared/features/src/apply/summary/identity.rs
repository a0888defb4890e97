//! Tells whether two versions of an app have the same condition. Names and spare slots differ between versions, so it
//! goes by the ids of models and the slots of their own fields.

use aura_catalog::{Join, Joined, Parent, Selection};
use aura_store::codec;
use aura_types::value::expression::Expression;
use aura_types::value::filter::Filter;
use aura_types::{Error, Result, Slot};

/// The identity of each way in which a record can meet `filter`. Only an `any` has several.
pub fn alternatives(selection: &Selection, filter: &Filter<Expression>) -> Result<Vec<Vec<u8>>> {
    match filter {
        Filter::Any(parts) => of_each(selection, parts),
        other => Ok(vec![of_filter(selection, other)?]),
    }
}

fn of_each(selection: &Selection, filters: &[Filter<Expression>]) -> Result<Vec<Vec<u8>>> {
    filters
        .iter()
        .map(|filter| of_filter(selection, filter))
        .collect()
}

fn of_filter(selection: &Selection, filter: &Filter<Expression>) -> Result<Vec<u8>> {
    let path = |slot| path(selection, slot);
    match filter {
        Filter::Field(test) => codec::packed(&("field", path(test.slot), test.op, &test.operands)),
        Filter::Fields(both) => {
            codec::packed(&("fields", path(both.slot), both.op, path(both.other)))
        }
        Filter::Has(slot) => of_has(selection, *slot),
        Filter::All(parts) => codec::packed(&("all", of_each(selection, parts)?)),
        Filter::Any(parts) => codec::packed(&("any", of_each(selection, parts)?)),
        Filter::Not(parts) => codec::packed(&("not", of_each(selection, parts)?)),
    }
}

fn of_has(selection: &Selection, slot: Slot) -> Result<Vec<u8>> {
    let has = selection.has.iter().find(|has| has.into == slot);
    let has = has.ok_or_else(|| Error::internal("a selection lacks one of its `has`"))?;
    let parent = match &has.parent {
        Parent::Field(slot) => codec::packed(&("field", path(selection, *slot)))?,
        Parent::Given(value) => codec::packed(&("given", value))?,
    };
    let referrers = &has.selection;
    let conditions = of_each(referrers, &referrers.filter)?;
    codec::packed(&("has", referrers.model, has.by, parent, conditions))
}

/// The record's own field that `slot` takes its value from, and the steps from there.
fn path(selection: &Selection, slot: Slot) -> (Slot, Vec<Joined>) {
    let Some(join) = Join::filling(&selection.joins, slot) else {
        return (slot, Vec::new());
    };
    let (start, mut steps) = path(selection, join.reference);
    steps.push(join.value);
    (start, steps)
}
