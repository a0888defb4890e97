//! Tells a caller whose exact filter finds nothing that another letter case would.

use super::best;
use super::selection::Selection;
use crate::record::ScreenedRecord;
use aura_catalog::{Field, Join, Model};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::filter::Filter;
use aura_types::value::{Kind, Value};
use aura_types::{Code, Result, Slot, suggest};

/// It asks again with case ignored. That is a query like any other, so hidden records do not change it.
pub async fn other_case(selection: &Selection<'_>) -> Result<Option<String>> {
    let Some(relaxed) = relaxed(selection) else {
        return Ok(None);
    };
    let mut exact = Vec::new();
    add_exact(selection, &selection.filter, &mut exact);
    let slots = exact.iter().map(|condition| condition.slot).collect();
    let word = |record: &ScreenedRecord| hint(selection, &exact, record);
    match best::first(&relaxed, &[], 1, slots, word).await {
        Ok(mut hints) => Ok(hints.pop()),
        // The answer itself stands, so it is not lost for want of time for a hint.
        Err(error) if error.code == Code::TooLarge => Ok(None),
        Err(error) => Err(error),
    }
}

fn hint(selection: &Selection<'_>, exact: &[&Condition], record: &ScreenedRecord) -> String {
    let zone = selection.view.access.zone();
    for condition in exact {
        let value = record.get(condition.slot);
        let caseless = Condition {
            caseless: true,
            ..Condition::clone(condition)
        };
        if let Some(field) = field_of(selection, condition.slot)
            && let Some(text) = value.text()
            && caseless.holds(value, zone)
            && !condition.holds(value, zone)
        {
            let spelling = serde_json::Value::from(suggest::shown(text));
            return format!(
                "Letter case matters: `{}` would match as {spelling}.",
                field.code()
            );
        }
    }
    "Letter case matters: a text in the filter would match in another case.".to_owned()
}

/// The selection with each exact text in any case. `None` if it has none.
fn relaxed<'a>(selection: &Selection<'a>) -> Option<Selection<'a>> {
    let mut copy = selection.clone();
    let mut is_changed = false;
    for has in &mut copy.has {
        // Under a `not`, more matches in a `has` mean fewer records.
        if !is_negated(&selection.filter, has.into)
            && let Some(inner) = relaxed(&has.selection)
        {
            has.selection = inner;
            has.known = Default::default();
            is_changed = true;
        }
    }
    is_changed |= relax(selection, &mut copy.filter);
    if is_changed { Some(copy) } else { None }
}

fn is_negated(filters: &[Filter], has: Slot) -> bool {
    filters.iter().any(|filter| match filter {
        Filter::Not(parts) => Filter::slots_of(parts).contains(&has),
        Filter::All(parts) | Filter::Any(parts) => is_negated(parts, has),
        _ => false,
    })
}

/// Tells whether it changed anything.
fn relax(selection: &Selection<'_>, filters: &mut [Filter]) -> bool {
    let mut is_changed = false;
    for filter in filters {
        match filter {
            Filter::Field(condition) if is_exact_text(selection, condition) => {
                ignore_case(selection, condition);
                is_changed = true;
            }
            Filter::All(parts) | Filter::Any(parts) => is_changed |= relax(selection, parts),
            _ => {}
        }
    }
    is_changed
}

/// A unique value is found by its exact text alone. Trying the usual cases keeps that as cheap as it was.
fn ignore_case(selection: &Selection<'_>, condition: &mut Condition) {
    let is_looked_up = place_of(selection, condition.slot).is_some_and(|(model, slot)| {
        model.index(slot).is_none() && model.unique_rule(slot, false).is_some()
    });
    if !is_looked_up {
        condition.caseless = true;
        return;
    }
    let mut spellings = Vec::new();
    for text in condition.operands.iter().filter_map(Value::text) {
        spellings.extend(usual_cases(text).map(|text| Value::Text(text.into())));
    }
    condition.op = Op::In;
    condition.operands = spellings;
}

/// As it is, in lower case, in upper case, with a first capital, and with one in each word.
fn usual_cases(text: &str) -> [String; 5] {
    let lower = text.to_lowercase();
    let words = lower.split_inclusive(|c: char| !c.is_alphanumeric() && c != '\'');
    [
        text.to_owned(),
        text.to_uppercase(),
        capitalized(&lower),
        words.map(capitalized).collect(),
        lower,
    ]
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

fn add_exact<'f>(selection: &Selection<'_>, filters: &'f [Filter], found: &mut Vec<&'f Condition>) {
    for filter in filters {
        match filter {
            Filter::Field(condition) if is_exact_text(selection, condition) => {
                found.push(condition)
            }
            Filter::All(parts) | Filter::Any(parts) => add_exact(selection, parts, found),
            _ => {}
        }
    }
}

/// An email is equal in any case already, and a wrong choice of an enum is refused.
fn is_exact_text(selection: &Selection<'_>, condition: &Condition) -> bool {
    let kind = field_of(selection, condition.slot).map(Field::kind);
    let mut texts = condition.operands.iter().filter_map(Value::text);
    matches!(condition.op, Op::Eq | Op::In)
        && matches!(kind, Some(Kind::String | Kind::Text))
        && texts.any(|text| text.to_lowercase() != text.to_uppercase())
}

fn field_of<'a>(selection: &Selection<'a>, slot: Slot) -> Option<&'a Field> {
    let (model, slot) = place_of(selection, slot)?;
    model.field_at(slot)
}

/// The model and the field that a slot has its value from.
fn place_of<'a>(selection: &Selection<'a>, slot: Slot) -> Option<(&'a Model, Slot)> {
    match Join::filling(&selection.joins, slot) {
        Some(join) => {
            let (model, slot) = join.field()?;
            Some((selection.view.access.catalog().model(model).ok()?, slot))
        }
        None => Some((selection.view.model, slot)),
    }
}
