//! Decides whether counters can answer a query's aggregates without a scan.

use aura_catalog::{Derivation, Field, Grouping, Model, Query};
use aura_types::Slot;
use aura_types::value::Kind;
use aura_types::value::filter::Filter;

const DIMENSIONS: usize = 6;

/// The counters that would answer `query`, if it filters and groups only by own fields whose values repeat.
pub fn rollup(query: &Query, model: &Model) -> Option<Derivation> {
    let grouping = query.grouping.as_ref()?;
    let selection = &query.selection;
    if !selection.joins.is_empty() || !selection.has.is_empty() || query.keyword.is_some() {
        return None;
    }
    let sums = grouping.counted_fields()?;
    let by = dimensions(query, grouping, model);
    if by.len() > DIMENSIONS || !by.iter().all(|slot| repeats(model, *slot)) {
        return None;
    }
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
    slots.extend(Filter::slots_of(&query.selection.filter));
    slots.extend(grouping.by.iter().map(|key| key.slot));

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

#[cfg(test)]
mod tests {
    use crate::{AppIds, Occasion, Source, compile};
    use aura_catalog::{Builtins, Derivation};
    use aura_types::Slot;

    /// A stored app that derived another running total than before would not open.
    #[test]
    fn queries_of_the_first_release_keep_their_running_totals() {
        let stage = Slot::FIRST_DECLARED;
        for (query, sums) in [
            ("group_by: [stage], aggregates: { n: count }", vec![]),
            (
                "group_by: [stage], aggregates: { n: { count: id } }",
                vec![Slot::ID],
            ),
            ("group_by: [stage, stage], aggregates: { n: count }", vec![]),
        ] {
            let text = format!(
                "models: [{{ code: deal, read_permission: crm.deal.read, fields: [{{ code: stage, type: boolean }}] }}]\n\
                 queries: [{{ code: deals, model_code: deal, {query} }}]"
            );
            let path = "app.yaml".into();
            let sources = [Source { path, text }];
            let app = compile(
                &sources,
                &AppIds::default(),
                Occasion::Reopen,
                Builtins::default(),
            );
            let models = app.unwrap().catalog.models;
            let expected = Derivation::Rollup {
                by: vec![stage],
                sums,
            };
            assert!(
                models[0]
                    .derived
                    .iter()
                    .any(|derived| derived.kind == expected),
                "{query}"
            );
        }
    }
}
