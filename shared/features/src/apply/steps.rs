//! What an apply does to stored data, for its plan and its audit row.

use aura_catalog::{Catalog, Derivation, Derived, Model, UniquePart};
use aura_engine::trail::Change;
use aura_types::Slot;
use serde_json::json;

pub fn steps(current: &Catalog, next: &Catalog) -> Vec<Change> {
    let mut steps = Vec::new();
    for (old, new) in current
        .models
        .iter()
        .filter_map(|old| Some((old, Model::among(&next.models, old.id)?)))
    {
        for slot in (Slot::FIRST_DECLARED.0..new.next_slot.0).map(Slot) {
            let [before, after] =
                [old, new].map(|model| model.field_at(slot).map(|field| field.code()));
            if let Some(code) = after.or(before).filter(|_| before != after) {
                let [before, after] =
                    [before, after].map(|code| code.map(|code| json!({ "code": code })));
                steps.push(Change::between(
                    "aura.field",
                    format!("{}.{code}", new.code),
                    before.as_ref(),
                    after.as_ref(),
                ));
            }
        }
        let nothing = json!({});
        for derived in new
            .derived
            .iter()
            .filter(|derived| !old.derived.contains(derived))
        {
            let (kind, name) = describe(new, derived);
            steps.push(Change::between(kind, name, None, Some(&nothing)));
        }
        for derived in old.derived.iter().filter(|derived| {
            !new.derived.contains(derived) && !matches!(derived.kind, Derivation::Initial(..))
        }) {
            let (kind, name) = describe(old, derived);
            steps.push(Change::between(kind, name, Some(&nothing), None));
        }
    }
    steps
}

fn describe(model: &Model, derived: &Derived) -> (&'static str, String) {
    let (kind, slots) = match &derived.kind {
        Derivation::Index(slot) => ("aura.index", vec![*slot]),
        Derivation::Unique(parts) => ("aura.unique_rule", UniquePart::slots(parts)),
        Derivation::Watch(slot) => ("aura.counted_reference", vec![*slot]),
        Derivation::Initial(slot, _) => ("aura.default_values", vec![*slot]),
        Derivation::Words(slots) => ("aura.word_list", slots.clone()),
        Derivation::Rollup { by, .. } => ("aura.running_total", by.clone()),
    };
    let fields: Vec<_> = slots
        .iter()
        .filter_map(|slot| model.field_at(*slot))
        .map(|field| field.code())
        .collect();
    (kind, format!("{} ({})", model.code, fields.join(", ")))
}
