//! Finds a short list of ids that has all of a selection's matches, and perhaps more.
//!
//! Each way gives `None` if it has no index to go by, or would take more work than it is allowed.

use super::sink::Subqueries;
use super::{has, index, rule};
use crate::query::selection::{IdSet, Selection, conditions_among};
use crate::record::claims::Owners;
use aura_catalog::{Join, Parent};
use aura_store::codec::Stored;
use aura_store::{Key, Range, Reader, work};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::filter::Filter;
use aura_types::value::{Kind, Value};
use aura_types::{Id, Result, Slot};
use futures_util::future::{BoxFuture, try_join, try_join_all};
use std::collections::{BTreeSet, VecDeque};

/// A longer list is never made. A sweep of five million records takes no longer than reading these.
const MOST_IDS: usize = 250_000;
const RANGES_AT_ONCE: usize = 16;
const ENTRIES_AT_ONCE: usize = 4000;

type Found = Result<Option<IdSet>>;

pub struct Candidates<'s> {
    pub selection: &'s Selection<'s>,
    pub subqueries: &'s dyn Subqueries,
    /// The work that reading the listed records may take.
    pub allowance: usize,
}

impl Candidates<'_> {
    pub async fn find(&self) -> Found {
        let selection = self.selection;
        let conditions = index::usable_conditions(selection);
        let listed = try_join(self.listed(&conditions), self.with_words());
        let ((by_fields, by_words), by_parents) = try_join(listed, self.under_parents()).await?;
        if let Some(ids) = common([by_fields, by_words, by_parents]) {
            return Ok(Some(ids));
        }
        if let Some(ids) = self.through_others(&selection.filter).await? {
            return Ok(Some(ids));
        }
        if let Some(ids) = self.under_compound_rule().await? {
            return Ok(Some(ids));
        }
        self.under_visible_parents().await
    }

    /// Those that the selection names by their ids or by their unique values. No list can be much shorter.
    pub async fn named(&self) -> Found {
        if let Some(ids) = given_ids(&index::usable_conditions(self.selection)) {
            return Ok(Some(ids));
        }
        self.owners(index::claims_of(self.selection)).await
    }

    /// The same for one of `conditions`, which must all hold.
    async fn named_by(&self, conditions: &[&Condition]) -> Found {
        if let Some(ids) = given_ids(conditions) {
            return Ok(Some(ids));
        }
        let claims = conditions
            .iter()
            .find_map(|condition| index::claims(&self.selection.view, condition));
        self.owners(claims).await
    }

    async fn owners(&self, claims: Option<Vec<Key>>) -> Found {
        let Some(claims) = claims else {
            return Ok(None);
        };
        let mut ids = IdSet::default();
        for owners in self.selection.view.cached(claims).await? {
            ids.extend(Owners::decode(&owners.body)?.0);
        }
        Ok(Some(ids))
    }

    /// Those that the indexes list for `conditions`, which must all hold.
    async fn listed(&self, conditions: &[&Condition]) -> Found {
        let slots: BTreeSet<_> = conditions.iter().map(|condition| condition.slot).collect();
        let mut reads = Vec::new();
        for slot in slots {
            if let Some(ranges) = index::ranges(&self.selection.view, slot, conditions) {
                reads.push(self.read(ranges));
            }
        }
        Ok(common(try_join_all(reads).await?))
    }

    async fn with_words(&self) -> Found {
        let Some(marks) = index::unlisted_words(self.selection) else {
            return Ok(None);
        };
        let lists = index::word_ranges(self.selection).into_iter();
        let reads = try_join_all(lists.map(|ranges| self.read(ranges)));
        let (unlisted, listed) = try_join(self.read(vec![marks]), reads).await?;
        let (Some(unlisted), Some(mut ids)) = (unlisted, common(listed)) else {
            return Ok(None);
        };
        ids.extend(unlisted);
        Ok(Some(ids))
    }

    async fn under_parents(&self) -> Found {
        match &self.selection.parents {
            Some((by, parents)) => self.naming(*by, parents).await,
            None => Ok(None),
        }
    }

    /// The caller's own records: those that indexes list for the compound part of their row rule.
    async fn under_compound_rule(&self) -> Found {
        let view = &self.selection.view;
        let Some(compound) = view.compound else {
            return Ok(None);
        };
        let Some(selection) = rule::for_all(view.access, view.planned, compound)? else {
            return Ok(None);
        };
        let of_rule = Candidates {
            selection: &selection,
            subqueries: self.subqueries,
            allowance: self.allowance,
        };
        Box::pin(of_rule.of_all(&selection.filter)).await
    }

    /// Under a row rule with `via`, a record is visible only if its parent is, or it has none.
    async fn under_visible_parents(&self) -> Found {
        let view = &self.selection.view;
        let Some((via, parent)) = view.via else {
            return Ok(None);
        };
        let Some(parents) = self.ids_of(&Selection::all(view.open(parent.id)?)).await? else {
            return Ok(None);
        };
        let has_none = Condition::new(via, &Kind::Id, Op::IsNull, Vec::new());
        let (children, orphans) =
            try_join(self.naming(via, &parents), self.listed(&[&has_none])).await?;
        let (Some(mut ids), Some(orphans)) = (children, orphans) else {
            return Ok(None);
        };
        ids.extend(orphans);
        Ok(Some(ids))
    }

    /// Goes by the first of `filters`, which must all hold, that is a path, a `has` or an `any` with few matches.
    async fn through_others(&self, filters: &[Filter]) -> Found {
        let mut followed = Vec::new();
        for filter in filters {
            let found = match filter {
                Filter::Field(condition) => match self.join_into(condition.slot) {
                    Some(join) if !followed.contains(&join.reference) => {
                        followed.push(join.reference);
                        self.by_path(join, filters).await?
                    }
                    _ => None,
                },
                Filter::Has(slot) => self.by_has(*slot).await?,
                Filter::Any(parts) => self.of_any(parts).await?,
                Filter::Fields(_) | Filter::All(_) | Filter::Not(_) => None,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn of_any<'f>(&'f self, parts: &'f [Filter]) -> BoxFuture<'f, Found> {
        Box::pin(async move {
            let mut lists = Vec::new();
            for part in parts {
                lists.push(self.of_all(match part {
                    Filter::All(inner) => inner,
                    one => std::slice::from_ref(one),
                }));
            }
            let mut ids = IdSet::default();
            for found in try_join_all(lists).await? {
                match found {
                    Some(more) if ids.len() + more.len() <= self.most_ids() => ids.extend(more),
                    _ => return Ok(None),
                }
            }
            Ok(Some(ids))
        })
    }

    async fn of_all(&self, filters: &[Filter]) -> Found {
        let conditions: Vec<_> = conditions_among(filters)
            .filter(|condition| index::is_usable(&self.selection.view, condition))
            .collect();
        if let Some(ids) = self.named_by(&conditions).await? {
            return Ok(Some(ids));
        }
        if let Some(ids) = self.listed(&conditions).await? {
            return Ok(Some(ids));
        }
        self.through_others(filters).await
    }

    /// Starts from the referenced records that meet those of `filters` which are on the same reference as `join`.
    async fn by_path(&self, join: &Join, filters: &[Filter]) -> Found {
        let zone = self.selection.view.access.zone();
        let Some(model) = join.model() else {
            return Ok(None);
        };
        let mut targets = Selection::all(self.selection.view.open(model)?);
        let mut needs_target = false;
        for condition in conditions_among(filters) {
            if let Some(other) = self.join_into(condition.slot)
                && other.reference == join.reference
                && let Some((_, slot)) = other.field()
            {
                needs_target |= !condition.holds(&Value::Empty, zone);
                targets.filter.push(Filter::Field(Condition {
                    slot,
                    ..condition.clone()
                }));
            }
        }
        // Otherwise a record with no reference matches too.
        if !needs_target {
            return Ok(None);
        }
        self.referring_to(join, &targets).await
    }

    async fn by_has(&self, slot: Slot) -> Found {
        let Some(has) = self.selection.has.iter().find(|has| has.into == slot) else {
            return Ok(None);
        };
        let Parent::Field(parent) = has.parent else {
            return Ok(None);
        };
        match has::all_parents(has, self.allowance, self.subqueries).await? {
            Some(parents) => self.naming(parent, &parents).await,
            None => Ok(None),
        }
    }

    /// The records that have one of `ids` in `slot`, which may be at the end of a path.
    async fn naming(&self, slot: Slot, ids: &IdSet) -> Found {
        if ids.len() > self.most_ids() {
            return Ok(None);
        }
        if slot == Slot::ID {
            return Ok(Some(ids.clone()));
        }
        if let Some(join) = self.join_into(slot)
            && let Some((model, field)) = join.field()
        {
            let targets =
                Selection::all(self.selection.view.open(model)?).under(field, ids.clone());
            return Box::pin(self.referring_to(join, &targets)).await;
        }
        let operands = ids.iter().copied().map(Value::Id).collect();
        let condition = Condition::new(slot, &Kind::Id, Op::In, operands);
        if self.selection.view.model.index(slot).is_some() {
            self.listed(&[&condition]).await
        } else {
            self.named_by(&[&condition]).await
        }
    }

    /// The records for which `join` reaches one of `targets`.
    async fn referring_to(&self, join: &Join, targets: &Selection<'_>) -> Found {
        match self.ids_of(targets).await? {
            Some(ids) => self.naming(join.reference, &ids).await,
            None => Ok(None),
        }
    }

    async fn ids_of(&self, selection: &Selection<'_>) -> Found {
        let most = self.most_ids();
        let found = self
            .subqueries
            .ids(selection, Slot::ID, most, self.allowance)
            .await?;
        Ok(found.filter(|ids| ids.len() < most))
    }

    /// The ids that some ranges list.
    async fn read(&self, ranges: Vec<Range>) -> Found {
        let asking = ranges
            .iter()
            .map(|range| self.reader().range_work(&range.partition));
        if asking.sum::<usize>() > self.allowance {
            return Ok(None);
        }
        let mut waiting = VecDeque::from(ranges);
        let mut ids = IdSet::default();
        let mut entries_left = self.most_ids();
        while !waiting.is_empty() {
            let mut ranges: Vec<_> = waiting.drain(..waiting.len().min(RANGES_AT_ONCE)).collect();
            let limit = ENTRIES_AT_ONCE.min(entries_left + 1);
            let reads: Vec<_> = ranges
                .iter_mut()
                .map(|range| self.reader().advance(range, limit))
                .collect();
            for page in try_join_all(reads).await? {
                let Some(left) = entries_left.checked_sub(page.entries.len()) else {
                    return Ok(None);
                };
                entries_left = left;
                ids.extend(page.entries.iter().filter_map(|(key, _)| Id::ending(key)));
            }
            waiting.extend(ranges.into_iter().filter(|range| !range.is_empty()));
        }
        Ok(Some(ids))
    }

    fn most_ids(&self) -> usize {
        MOST_IDS.min(self.allowance / work::GET)
    }

    fn join_into(&self, slot: Slot) -> Option<&Join> {
        Join::filling(&self.selection.joins, slot)
    }

    fn reader(&self) -> &Reader<'_> {
        self.selection.view.access.reader()
    }
}

/// The ids that one of `conditions` allows, if one is on the id.
fn given_ids(conditions: &[&Condition]) -> Option<IdSet> {
    let is_on_id = |condition: &&&Condition| {
        condition.slot == Slot::ID && matches!(condition.op, Op::Eq | Op::In)
    };
    let condition = conditions.iter().find(is_on_id)?;
    Some(condition.operands.iter().filter_map(Value::id).collect())
}

/// The ids that are in each of those lists that were found.
fn common(lists: impl IntoIterator<Item = Option<IdSet>>) -> Option<IdSet> {
    let mut lists = lists.into_iter().flatten();
    let mut ids = lists.next()?;
    for other in lists {
        ids.retain(|id| other.contains(id));
    }
    Some(ids)
}
