//! Decides whether counters can answer a query's aggregates without a scan.

use aura_catalog::{Derivation, Field, Grouping, Model, Query};
use aura_types::Slot;
use aura_types::value::Kind;

const DIMENSIONS: usize = 6;

/// The counters that would answer `query`, if it filters and groups only by own fields whose values repeat.
pub fn rollup(query: &Query, model: &Model) -> Option<Derivation> {
    let grouping = query.grouping.as_ref()?;
    if !query.joins.is_empty()
        || !grouping
            .aggregates
            .iter()
            .all(|aggregate| aggregate.rolls_up())
    {
        return None;
    }
    let by = dimensions(query, grouping, model);
    if by.len() > DIMENSIONS || !by.iter().all(|slot| repeats(model, *slot)) {
        return None;
    }
    let mut sums: Vec<_> = grouping
        .aggregates
        .iter()
        .filter_map(|aggregate| aggregate.slot())
        .collect();
    sums.sort();
    sums.dedup();
    Some(Derivation::Rollup { by, sums })
}

/// The vault and the row rule's fields come first, so that a caller under them reads only their own counters.
fn dimensions(query: &Query, grouping: &Grouping, model: &Model) -> Vec<Slot> {
    let mut slots = Vec::new();
    if model.in_vault() {
        slots.push(Slot::VAULT);
    }
    if let Some(rule) = &model.visible {
        slots.extend(rule.conditions.iter().map(|condition| condition.slot));
    }
    slots.extend(query.conditions.iter().map(|condition| condition.slot));
    slots.extend(&grouping.by);

    let mut distinct = Vec::new();
    for slot in slots {
        if !distinct.contains(&slot) {
            distinct.push(slot);
        }
    }
    distinct
}

fn repeats(model: &Model, slot: Slot) -> bool {
    let kind = model.field_at(slot).map(Field::kind);
    slot == Slot::VAULT
        || matches!(
            kind,
            Some(Kind::Enum(_) | Kind::Boolean | Kind::User | Kind::Reference(_) | Kind::Date)
        )
}
