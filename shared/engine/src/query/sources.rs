//! Finds the sources that a selection can be read from: its indexes, its word list, or all of its model's records.

use super::order::Order;
use super::selection::Selection;
use super::source::Source;
use crate::record::derived;
use aura_catalog::{Derivation, SortKey, UniquePart};
use aura_store::codec::Stored;
use aura_store::{Key, Partition, Range, layout, past_prefix};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{EMPTY_KEY, Kind, Value};
use aura_types::{Id, Result, Slot};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// Each value of `in` is a range of its own, read one after another.
const RANGES: usize = 32;

impl Selection<'_> {
    /// The source to read records from, and those that may turn out shorter. The first is in `order` if any is.
    pub fn sources(&self, order: Option<&Order<'_>>) -> (Source, Vec<Source>) {
        let mut lead = None;
        let mut rivals = Vec::new();
        for condition in self.usable_conditions() {
            let Some(index) = self.index(condition.slot) else {
                continue;
            };
            let Some(ranges) = ranges(&index, &condition) else {
                continue;
            };
            let source = Source::new(ranges);
            match (order, condition.op, condition.operands.as_slice()) {
                _ if lead.is_some() => rivals.push(source),
                (Some(Order::Age { newest_first }), Op::Eq, [value]) => {
                    lead = Some(source.in_order(Some(value.order_key()), *newest_first));
                }
                (Some(Order::Fields([key])), ..) if key.slot == condition.slot => {
                    lead = Some(source.in_order(None, key.descending));
                }
                _ => rivals.push(source),
            }
        }
        let mut word_lists = self.word_lists().into_iter();
        if let Some(Order::Words(_)) = order
            && let Some(leading) = word_lists.next()
        {
            lead = Some(leading.in_order(None, false));
        }
        rivals.extend(word_lists);

        let lead = match lead.or_else(|| self.everything_in(order?)) {
            Some(lead) => lead,
            None if rivals.is_empty() => self.all_records(),
            None => rivals.remove(0),
        };
        (lead, rivals)
    }

    /// One for each word that narrows the search, the leading one first.
    fn word_lists(&self) -> Vec<Source> {
        let Some(keyword) = &self.keyword else {
            return Vec::new();
        };
        let Some(list) = keyword.list else {
            return Vec::new();
        };
        let list = layout::derived(self.view.access.tenant(), list);
        let prefixes = keyword.prefixes().into_iter();
        prefixes
            .map(|prefix| Source::new(vec![list.starting_with(prefix.into())]))
            .collect()
    }

    /// A source that lists all of the model's records in `order`, if there is one.
    fn everything_in(&self, order: &Order<'_>) -> Option<Source> {
        match order {
            Order::Age { newest_first } => {
                Some(self.all_records().in_order(Some(Vec::new()), *newest_first))
            }
            Order::Fields([SortKey { slot, descending }]) if self.view.is_plain(*slot) => {
                let index = self.index(*slot)?;
                let filled = Range {
                    end: Some(vec![EMPTY_KEY]),
                    ..index.all()
                };
                let empty = index.starting_with(vec![EMPTY_KEY]);
                Some(Source::new(vec![filled, empty]).in_order(None, *descending))
            }
            _ => None,
        }
    }

    fn all_records(&self) -> Source {
        let records = layout::records(self.view.access.tenant(), self.view.model.id);
        let mut source = Source::new(vec![records.all()]);
        source.has_records = true;
        source
    }

    /// The only records that can match, if a condition gives their ids or their values in a unique field.
    pub async fn named_ids(&self) -> Result<Option<Vec<Id>>> {
        for condition in self.usable_conditions() {
            if !matches!(condition.op, Op::Eq | Op::In) {
                continue;
            }
            if condition.slot == Slot::ID {
                return Ok(Some(
                    condition.operands.iter().filter_map(Value::id).collect(),
                ));
            }
            if let Some(claims) = self.claims(&condition) {
                let mut ids = Vec::new();
                for owner in self
                    .view
                    .access
                    .reader()
                    .get(claims)
                    .await?
                    .into_iter()
                    .flatten()
                {
                    ids.push(Id::decode(&owner.body)?);
                }
                return Ok(Some(ids));
            }
        }
        Ok(None)
    }

    /// The keys under which the condition's values are claimed, if its field is unique.
    fn claims(&self, condition: &Condition) -> Option<Vec<Key>> {
        let access = self.view.access;
        let model = self.view.model;
        let unique = Derivation::Unique(vec![UniquePart {
            slot: condition.slot,
            caseless: condition.caseless,
        }]);
        let rule = model
            .derived
            .iter()
            .find(|derived| derived.kind == unique)?;
        let vault = if model.in_vault() {
            access.caller().vault
        } else {
            None
        };
        let mut sorts = BTreeSet::new();
        for value in &condition.operands {
            sorts.insert(derived::claim(vault, [(value, condition.caseless)])?);
        }
        let claims = layout::derived(access.tenant(), rule.id);
        Some(sorts.into_iter().map(|sort| claims.key(sort)).collect())
    }

    /// The row rule first, so that the work of a query depends on the caller's own records.
    fn usable_conditions(&self) -> Vec<Cow<'_, Condition>> {
        // A reference to a hidden record reads as empty, but is not indexed as empty.
        let is_usable = |condition: &&Condition| {
            self.view.is_plain(condition.slot) || matches!(condition.op, Op::Eq | Op::In)
        };
        let conditions = self
            .view
            .row_rule
            .iter()
            .chain(self.conditions.iter().filter(is_usable));
        conditions
            .filter_map(|condition| self.as_indexed(condition))
            .collect()
    }

    /// An index of times knows no days, so a condition on days becomes one on times, if it can.
    fn as_indexed<'c>(&self, condition: &'c Condition) -> Option<Cow<'c, Condition>> {
        let has_days = condition
            .operands
            .iter()
            .any(|operand| matches!(operand, Value::Date(_)));
        let field = self.view.model.field_at(condition.slot);
        if has_days && field.is_some_and(|field| *field.kind() == Kind::Datetime) {
            return condition.in_times(self.view.access.zone()).map(Cow::Owned);
        }
        Some(Cow::Borrowed(condition))
    }

    fn index(&self, slot: Slot) -> Option<Partition> {
        let id = self.view.model.index(slot)?;
        Some(layout::derived(self.view.access.tenant(), id))
    }
}

/// The ranges of an index that hold all matches of `condition`, in ascending order.
fn ranges(index: &Partition, condition: &Condition) -> Option<Vec<Range>> {
    let key = |at: usize| condition.operands.get(at).map(Value::order_key);
    let span = |from: Option<Vec<u8>>, to: Option<Vec<u8>>| {
        let end = to.map_or(Some(vec![EMPTY_KEY]), |to| past_prefix(&to));
        vec![Range {
            start: from.unwrap_or_default(),
            end,
            ..index.all()
        }]
    };
    Some(match condition.op {
        Op::Eq | Op::In if condition.operands.len() <= RANGES => {
            let keys: BTreeSet<_> = condition.operands.iter().map(Value::order_key).collect();
            keys.into_iter()
                .map(|key| index.starting_with(key))
                .collect()
        }
        Op::Lt | Op::Lte => span(None, key(0)),
        Op::Gt | Op::Gte => span(key(0), None),
        Op::Between => span(key(0), key(1)),
        Op::StartsWith => vec![index.starting_with(condition.operands.first()?.prefix_key())],
        Op::IsNull => vec![index.starting_with(vec![EMPTY_KEY])],
        Op::NotNull => span(None, None),
        _ => return None,
    })
}
