//! The ranges of the store that can list a selection's candidates. Each holds every match, and perhaps more.

use super::Selection;
use super::order::{Order, directed};
use crate::record::derived;
use aura_catalog::{Derivation, SortKey, UniquePart};
use aura_store::codec::Stored;
use aura_store::{Item, Partition, Range, Reader, layout, past_prefix};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{EMPTY_KEY, Kind, Value};
use aura_types::{Id, Result, Slot};
use std::borrow::Cow;
use std::collections::VecDeque;

/// Each value of `in` is a range of its own, read one after another.
const RANGES: usize = 32;

pub struct Source {
    ranges: VecDeque<Range>,
    /// The entries are the records themselves, and not just their ids.
    pub has_records: bool,
    /// Set if the entries come in the order of the results.
    pub ordered: Option<Ordered>,
}

/// How a position in the results maps to an entry's key.
pub struct Ordered {
    /// What stands in a key for the position's first byte; `None` if the key has that byte itself.
    prefix: Option<Vec<u8>>,
    descending: bool,
}

impl Ordered {
    pub fn key_at(&self, position: &[u8]) -> Vec<u8> {
        let key = directed(position.to_vec(), self.descending);
        match &self.prefix {
            Some(prefix) => [prefix, key.get(1..).unwrap_or_default()].concat(),
            None => key,
        }
    }
}

impl Source {
    fn new(ranges: Vec<Range>) -> Self {
        Self {
            ranges: ranges.into(),
            has_records: false,
            ordered: None,
        }
    }

    fn in_order(mut self, prefix: Option<Vec<u8>>, descending: bool) -> Self {
        if descending {
            let (empty, filled): (Vec<_>, Vec<_>) = self
                .ranges
                .into_iter()
                .rev()
                .partition(|r| r.start.first() == Some(&EMPTY_KEY));
            self.ranges = filled
                .into_iter()
                .chain(empty)
                .map(Range::reversed)
                .collect();
        }
        Self {
            ordered: Some(Ordered { prefix, descending }),
            ..self
        }
    }

    pub fn is_done(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Skips what comes up to `position` in the results.
    pub fn resume_after(&mut self, position: &[u8]) {
        let Some(key) = self
            .ordered
            .as_ref()
            .map(|ordered| ordered.key_at(position))
        else {
            return;
        };
        if let Some(at) = self.ranges.iter().position(|range| range.contains(&key)) {
            self.ranges.drain(..at);
            self.ranges
                .iter_mut()
                .take(1)
                .for_each(|range| range.resume_after(&key));
        }
    }

    pub async fn next(
        &mut self,
        reader: &Reader<'_>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Item)>> {
        let mut entries = Vec::new();
        while let Some(range) = self.ranges.front_mut().filter(|_| entries.len() < limit) {
            let page = reader.advance(range, limit - entries.len()).await?;
            entries.extend(page.entries);
            if page.more {
                break;
            }
            self.ranges.pop_front();
        }
        Ok(entries)
    }
}

impl Selection<'_> {
    /// The source to read records from, and those that may turn out shorter. The first is in `order` if any is.
    pub fn sources(&self, order: Option<&Order<'_>>) -> (Source, Vec<Source>) {
        let tenant = self.view.access.tenant();
        let (mut lead, mut rivals) = (None, Vec::new());
        for condition in self.usable_conditions() {
            let Some(source) = self
                .index(condition.slot)
                .and_then(|index| ranges(&index, &condition))
                .map(Source::new)
            else {
                continue;
            };
            match (order, condition.op, condition.operands.as_slice()) {
                (Some(Order::Age { newest_first }), Op::Eq, [value]) if lead.is_none() => {
                    lead = Some(source.in_order(Some(value.order_key()), *newest_first));
                }
                (Some(Order::Fields([key])), ..)
                    if lead.is_none() && key.slot == condition.slot =>
                {
                    lead = Some(source.in_order(None, key.descending));
                }
                _ => rivals.push(source),
            }
        }
        if let Some((keyword, list)) = self
            .keyword
            .as_ref()
            .and_then(|keyword| Some((keyword, keyword.list?)))
        {
            let list = layout::derived(tenant, list);
            let mut lists = keyword
                .prefixes()
                .into_iter()
                .map(|prefix| Source::new(vec![list.starting_with(prefix.into())]));
            if let Some(Order::Words(_)) = order {
                lead = lists.next().map(|source| source.in_order(None, false));
            }
            rivals.extend(lists);
        }
        let all = || Source {
            has_records: true,
            ..Source::new(vec![layout::records(tenant, self.view.model.id).all()])
        };
        let lead = lead.or_else(|| match order? {
            Order::Age { newest_first } => Some(all().in_order(Some(Vec::new()), *newest_first)),
            Order::Fields([SortKey { slot, descending }]) if self.view.is_plain(*slot) => {
                let index = self.index(*slot)?;
                let filled = Range {
                    end: Some(vec![EMPTY_KEY]),
                    ..index.all()
                };
                Some(
                    Source::new(vec![filled, index.starting_with(vec![EMPTY_KEY])])
                        .in_order(None, *descending),
                )
            }
            _ => None,
        });
        (
            lead.unwrap_or_else(|| {
                if rivals.is_empty() {
                    all()
                } else {
                    rivals.remove(0)
                }
            }),
            rivals,
        )
    }

    /// The only records that can match, if a condition gives their ids or their values in a unique field.
    pub async fn named_ids(&self) -> Result<Option<Vec<Id>>> {
        let access = self.view.access;
        let vault = access.caller().vault.filter(|_| self.view.model.in_vault());
        let exact: Vec<_> = self
            .usable_conditions()
            .filter(|condition| matches!(condition.op, Op::Eq | Op::In))
            .collect();
        for condition in exact {
            if condition.slot == Slot::ID {
                return Ok(Some(
                    condition.operands.iter().filter_map(Value::id).collect(),
                ));
            }
            let unique = Derivation::Unique(vec![UniquePart {
                slot: condition.slot,
                caseless: condition.caseless,
            }]);
            let Some(claims) = self
                .view
                .model
                .derived
                .iter()
                .find(|derived| derived.kind == unique)
            else {
                continue;
            };
            let sorts = condition
                .operands
                .iter()
                .map(|value| derived::claim(vault, [(value, condition.caseless)]));
            let Some(sorts) = sorts.collect::<Option<std::collections::BTreeSet<_>>>() else {
                continue;
            };
            let claims = layout::derived(access.tenant(), claims.id);
            let owners = access
                .reader()
                .get(sorts.into_iter().map(|sort| claims.key(sort)).collect())
                .await?;
            return owners
                .iter()
                .flatten()
                .map(|owner| Id::decode(&owner.body))
                .collect::<Result<_>>()
                .map(Some);
        }
        Ok(None)
    }

    /// The row rule first, so that the work of a query depends on the caller's own records.
    fn usable_conditions(&self) -> impl Iterator<Item = Cow<'_, Condition>> {
        // A reference to a hidden record reads as empty, but is not indexed as empty.
        let is_usable = |condition: &&Condition| {
            self.view.is_plain(condition.slot) || matches!(condition.op, Op::Eq | Op::In)
        };
        self.view
            .row_rule
            .iter()
            .chain(self.conditions.iter().filter(is_usable))
            .filter_map(|condition| {
                let has_days = condition
                    .operands
                    .iter()
                    .any(|operand| matches!(operand, Value::Date(_)));
                if has_days
                    && self
                        .view
                        .model
                        .field_at(condition.slot)
                        .is_some_and(|field| *field.kind() == Kind::Datetime)
                {
                    return condition.in_times(self.view.access.zone()).map(Cow::Owned);
                }
                Some(Cow::Borrowed(condition))
            })
    }

    fn index(&self, slot: Slot) -> Option<Partition> {
        self.view
            .model
            .index(slot)
            .map(|id| layout::derived(self.view.access.tenant(), id))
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
            let keys: std::collections::BTreeSet<_> =
                condition.operands.iter().map(Value::order_key).collect();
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
