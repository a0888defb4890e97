//! Where the store lists the records that can meet a condition: in ranges of an index, or under unique values.

use crate::query::selection::Selection;
use crate::record::claims::Claim;
use crate::record::{View, words};
use aura_catalog::Derivation;
use aura_store::{Key, Partition, Range, layout, past_prefix};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{EMPTY_KEY, Kind, Record, Value, number};
use aura_types::{Id, Slot};
use jiff::SignedDuration;
use std::collections::BTreeSet;

pub fn partition(view: &View<'_>, slot: Slot) -> Option<Partition> {
    let id = view.model.index(slot)?;
    Some(layout::derived(view.access.tenant(), id))
}

/// Whether the stored value decides the condition. A reference to a hidden record reads as empty, but is not stored so.
pub fn is_usable(view: &View<'_>, condition: &Condition) -> bool {
    view.is_plain(condition.slot) || matches!(condition.op, Op::Eq | Op::In)
}

/// The conditions that every match meets as it is stored. The row rule's come first, so that the work of a query
/// depends on the caller's own records.
pub fn usable_conditions<'s>(selection: &'s Selection<'_>) -> Vec<&'s Condition> {
    let view = &selection.view;
    let mut conditions: Vec<_> = view.row_rule.iter().collect();
    conditions.extend(
        selection
            .conditions()
            .filter(|condition| is_usable(view, condition)),
    );
    conditions
}

/// The ranges of the index on `slot` that hold all records which meet those of `conditions` that are on it, in
/// ascending order. `None` if it has no index, or they do not narrow it.
pub fn ranges(view: &View<'_>, slot: Slot, conditions: &[&Condition]) -> Option<Vec<Range>> {
    let index = partition(view, slot)?;
    let kind = view.model.field_at(slot)?.kind();
    let mut common: Option<Vec<Range>> = None;
    for condition in conditions.iter().filter(|condition| condition.slot == slot) {
        let Some(own) =
            as_stored(view, kind, condition).and_then(|stored| ranges_of(&index, kind, &stored))
        else {
            continue;
        };
        common = Some(match common {
            Some(earlier) => intersection(&earlier, &own),
            None => own,
        });
    }
    common
}

/// The index on a condition's field, and the key of the one value in it that the condition allows.
pub fn one_value(view: &View<'_>, condition: &Condition) -> Option<(Partition, Vec<u8>)> {
    let index = partition(view, condition.slot)?;
    let stored = as_stored(view, view.model.field_at(condition.slot)?.kind(), condition)?;
    match (stored.op, stored.operands.as_slice()) {
        (Op::Eq | Op::In, [value]) => Some((index, value.order_key())),
        _ => None,
    }
}

/// All of an index, with the empty values apart, as they come last in either direction.
pub fn whole(index: &Partition) -> Vec<Range> {
    vec![
        span(index, None, None),
        index.starting_with(vec![EMPTY_KEY]),
    ]
}

/// An index of times knows no days, so a condition on days becomes one on times, if it can.
fn as_stored(view: &View<'_>, kind: &Kind, condition: &Condition) -> Option<Condition> {
    let mut operands = condition.operands.iter();
    if *kind == Kind::Datetime && operands.any(|operand| matches!(operand, Value::Date(_))) {
        return condition.in_times(view.access.zone());
    }
    Some(condition.clone())
}

fn ranges_of(index: &Partition, kind: &Kind, condition: &Condition) -> Option<Vec<Range>> {
    let key = |at: usize| condition.operands.get(at).map(Value::order_key);
    let keys = || BTreeSet::from_iter(condition.operands.iter().map(Value::order_key));
    Some(match condition.op {
        Op::Eq | Op::In => keys()
            .into_iter()
            .map(|key| index.starting_with(key))
            .collect(),
        Op::Ne | Op::NotIn
            if condition
                .operands
                .iter()
                .all(|operand| has_own_key(kind, operand)) =>
        {
            all_but(index, keys())?
        }
        Op::Lt | Op::Lte => vec![span(index, None, key(0))],
        Op::Gt | Op::Gte => vec![span(index, key(0), None)],
        Op::Between => vec![span(index, key(0), key(1))],
        Op::StartsWith => vec![index.starting_with(condition.operands.first()?.prefix_key())],
        Op::IsNull => vec![index.starting_with(vec![EMPTY_KEY])],
        Op::NotNull => vec![span(index, None, None)],
        _ => return None,
    })
}

/// The values from one key to another, both included. It has no empty values.
fn span(index: &Partition, from: Option<Vec<u8>>, to: Option<Vec<u8>>) -> Range {
    Range {
        start: from.unwrap_or_default(),
        end: to.map_or(Some(vec![EMPTY_KEY]), |to| past_prefix(&to)),
        ..index.all()
    }
}

/// Whether no other value of the field sorts as equal to this one. Texts do, if they differ only in case or accents.
fn has_own_key(kind: &Kind, value: &Value) -> bool {
    match (kind, value) {
        (Kind::Enum(choices), Value::Text(choice)) => {
            let key = value.order_key();
            let mut others = choices.iter().filter(|other| *other != choice);
            others.all(|other| Value::Text(other.clone()).order_key() != key)
        }
        (_, Value::Text(_) | Value::Empty) => false,
        (_, Value::Number(number)) => number.scale() <= number::PLACES,
        _ => true,
    }
}

fn all_but(index: &Partition, keys: BTreeSet<Vec<u8>>) -> Option<Vec<Range>> {
    let mut ranges = Vec::new();
    let mut start = Vec::new();
    for key in keys {
        let next = past_prefix(&key)?;
        ranges.push(Range {
            start,
            end: Some(key),
            ..index.all()
        });
        start = next;
    }
    ranges.push(span(index, Some(start), None));
    ranges.push(index.starting_with(vec![EMPTY_KEY]));
    Some(ranges)
}

fn intersection(these: &[Range], those: &[Range]) -> Vec<Range> {
    let mut common = Vec::new();
    for this in these {
        common.extend(those.iter().filter_map(|that| this.overlap(that)));
    }
    common
}

/// The model's records, as far as conditions on `created_at` leave them. An id starts with its time.
pub fn record_range(selection: &Selection<'_>) -> Range {
    let view = &selection.view;
    let mut range = view.partition().all();
    for condition in usable_conditions(selection) {
        if condition.slot != Slot::CREATED_AT {
            continue;
        }
        let Some(stored) = as_stored(view, &Kind::Datetime, condition) else {
            continue;
        };
        let first = stored.operands.first().and_then(Value::time);
        let last = stored.operands.last().and_then(Value::time);
        if let (Op::Eq | Op::Gt | Op::Gte | Op::Between, Some(time)) = (stored.op, first) {
            range.start = range.start.max(Id::first_at(time).bytes().to_vec());
        }
        if let (Op::Eq | Op::Lt | Op::Lte | Op::Between, Some(time)) = (stored.op, last)
            && let Ok(later) = time.checked_add(SignedDuration::from_millis(1))
        {
            let end = Id::first_at(later).bytes().to_vec();
            range.end = Some(range.end.map_or(end.clone(), |other| other.min(end)));
        }
    }
    range
}

/// The keys under which the values of an `eq` or an `in` are claimed, if its field is unique.
pub fn claims(view: &View<'_>, condition: &Condition) -> Option<Vec<Key>> {
    if !matches!(condition.op, Op::Eq | Op::In) {
        return None;
    }
    let access = view.access;
    let rule = view.model.unique_rule(condition.slot, condition.caseless)?;
    let condition = as_stored(view, view.model.field_at(condition.slot)?.kind(), condition)?;
    if condition.op == Op::Between {
        return None;
    }
    let mut sorts = BTreeSet::new();
    for value in &condition.operands {
        let claim = Claim::for_caller(access.caller(), view.model, value, condition.caseless)?;
        // A record that the upgrade has not reached may have the value under another key.
        if view.model.is_upgrading() && !claim.has_one_encoding() {
            return None;
        }
        sorts.insert(claim.sort());
    }
    let claims = layout::derived(access.tenant(), rule);
    Some(sorts.into_iter().map(|sort| claims.key(sort)).collect())
}

/// The keys of claims that every match of the selection owns one of.
pub fn claims_of(selection: &Selection<'_>) -> Option<Vec<Key>> {
    let conditions = usable_conditions(selection);
    let mut of_one_field = conditions.iter();
    of_one_field
        .find_map(|condition| claims(&selection.view, condition))
        .or_else(|| claims_under_parents(selection, &conditions))
}

/// The same by a unique rule of several fields, of which one names the selection's parents and the others are each
/// compared with one id. That is how a model such as a share links a record with a person.
fn claims_under_parents(selection: &Selection<'_>, conditions: &[&Condition]) -> Option<Vec<Key>> {
    let (by, parents) = selection.parents.as_ref()?;
    let view = &selection.view;
    let mut sought = Record::default();
    for condition in conditions {
        if let (Op::Eq, [id @ Value::Id(_)]) = (condition.op, condition.operands.as_slice()) {
            sought.set(condition.slot, id.clone());
        }
    }
    for derived in &view.model.derived {
        if let Derivation::Unique(parts) = &derived.kind
            && parts.iter().any(|part| part.slot == *by)
            && parts
                .iter()
                .all(|part| part.slot == *by || !sought.get(part.slot).is_empty())
        {
            let claims = layout::derived(view.access.tenant(), derived.id);
            let mut keys = Vec::new();
            for parent in parents {
                sought.set(*by, Value::Id(*parent));
                keys.push(claims.key(Claim::of(&sought, parts)?.sort()));
            }
            return Some(keys);
        }
    }
    None
}

/// Sets of ranges of the word list, each of which holds every match. The first is in the order of the results.
pub fn word_ranges(selection: &Selection<'_>) -> Vec<Vec<Range>> {
    let Some(keyword) = &selection.keyword else {
        return Vec::new();
    };
    let Some(list) = keyword.list else {
        return Vec::new();
    };
    let list = layout::derived(selection.view.access.tenant(), list);
    let mut sets = Vec::new();
    for lookups in &keyword.lookups {
        sets.push(
            lookups
                .iter()
                .map(|lookup| words::range(&list, lookup))
                .collect(),
        );
    }
    sets
}

/// Where the marks are of the records whose words are not all in the searched list yet.
pub fn unlisted_words(selection: &Selection<'_>) -> Option<Range> {
    let list = selection.keyword.as_ref()?.list?;
    Some(layout::unlisted_words(selection.view.access.tenant(), list).all())
}
