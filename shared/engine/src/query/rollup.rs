//! Reads counts and sums from a running total, at a cost that does not grow with the number of records.

use super::find::Pace;
use super::groups::Groups;
use super::selection::Selection;
use crate::record::derived;
use aura_catalog::{Derivation, Measure};
use aura_store::{counters, layout};
use aura_types::value::condition::Op;
use aura_types::value::filter::Filter;
use aura_types::value::number::Sum;
use aura_types::value::{Record, Value};
use aura_types::{DerivedId, Result, Slot};

const CELLS_AT_ONCE: usize = 1000;

/// Fills `groups` from a running total. False if none fits.
pub async fn add_to(groups: &mut Groups<'_>, selection: &Selection<'_>) -> Result<bool> {
    let grouping = groups.grouping;
    let Some(counted) = grouping.counted_fields() else {
        return Ok(false);
    };
    let keys: Vec<_> = grouping.by.iter().map(|key| key.slot).collect();
    let Some(rollup) = Rollup::fitting(selection, &keys, &counted) else {
        return Ok(false);
    };
    let mut add = |values: &Record, cell: &[i128]| {
        let mut amounts = Vec::with_capacity(grouping.aggregates.len());
        for aggregate in &grouping.aggregates {
            amounts.push(rollup.amount(cell, &aggregate.measure));
        }
        groups.add_counted(values, &amounts)
    };
    rollup.visit_cells(selection, &mut add).await?;
    Ok(true)
}

/// How many records match, if a running total tells.
pub async fn count(selection: &Selection<'_>) -> Result<Option<u64>> {
    let Some(rollup) = Rollup::fitting(selection, &[], &[]) else {
        return Ok(None);
    };
    let mut total = 0;
    let mut add = |_: &Record, cell: &[i128]| {
        total += count_at(cell, 0);
        Ok(())
    };
    rollup.visit_cells(selection, &mut add).await?;
    Ok(Some(total))
}

/// Takes a combination of values, and the counters of the records that have it.
type Visit<'v> = &'v mut (dyn FnMut(&Record, &[i128]) -> Result<()> + Send);

/// A running total that can answer a query.
struct Rollup<'m> {
    id: DerivedId,
    by: &'m [Slot],
    sums: &'m [Slot],
}

impl<'m> Rollup<'m> {
    /// Of those that fit, the one with the fewest fields. None has a spare slot, so none fits a path or a `has`.
    fn fitting(selection: &Selection<'m>, keys: &[Slot], counted: &[Slot]) -> Option<Self> {
        let view = &selection.view;
        if selection.keyword.is_some() || view.compound.is_some() || view.via.is_some() {
            return None;
        }
        let mut needed = [keys, &Filter::slots_of(&selection.filter)].concat();
        if !needed
            .iter()
            .chain(counted)
            .all(|slot| view.is_plain(*slot))
        {
            return None;
        }
        needed.extend(view.row_rule.iter().map(|condition| condition.slot));

        let mut best: Option<Self> = None;
        for derived in &view.model.derived {
            if let Derivation::Rollup { by, sums } = &derived.kind
                && needed.iter().all(|slot| by.contains(slot))
                && counted.iter().all(|slot| sums.contains(slot))
                && best.as_ref().is_none_or(|best| by.len() < best.by.len())
            {
                best = Some(Self {
                    id: derived.id,
                    by,
                    sums,
                });
            }
        }
        best
    }

    /// Visits the cells that the selection matches.
    async fn visit_cells(&self, selection: &Selection<'_>, visit: Visit<'_>) -> Result<()> {
        let view = &selection.view;
        let access = view.access;
        let fixed = self
            .by
            .iter()
            .map_while(|slot| fixed_value(selection, *slot));
        let mut range =
            layout::derived(access.tenant(), self.id).starting_with(derived::cell(fixed)?);
        let mut pace = Pace::new(selection);
        while !range.is_empty() {
            let page = access.reader().advance(&mut range, CELLS_AT_ONCE).await?;
            for (key, item) in page.entries {
                let values = derived::cell_values(&key, self.by)?;
                let cell = counters::decode(&item.body);
                if count_at(&cell, 0) > 0
                    && view.meets_row_rule(&values)
                    && Filter::all_hold(&selection.filter, &values, access.zone())
                {
                    visit(&values, &cell)?;
                }
            }
            pace.keep().await?;
        }
        Ok(())
    }

    /// A cell keeps its count of records, then a count and a sum for each field. This picks those of one measure.
    fn amount(&self, cell: &[i128], measure: &Measure) -> (u64, Sum) {
        let mut fields = self.sums.iter();
        let Some(position) = fields.position(|slot| *measure == Measure::Field(*slot)) else {
            return (count_at(cell, 0), Sum::default());
        };
        let pair = 1 + 2 * position;
        let units = cell.get(pair + 1).copied().unwrap_or(0);
        (count_at(cell, pair), Sum::of_units(units))
    }
}

/// A counter that was never added to is zero. On a store that tears commits, one can be read as less for a moment.
fn count_at(cell: &[i128], position: usize) -> u64 {
    let count = cell.get(position).copied().unwrap_or(0);
    u64::try_from(count).unwrap_or(0)
}

/// The one value that the selection allows in a field, if it allows only one.
fn fixed_value<'s>(selection: &'s Selection<'_>, slot: Slot) -> Option<&'s Value> {
    let mut conditions = selection.view.row_rule.iter().chain(selection.conditions());
    conditions
        .find(|condition| condition.slot == slot && condition.op == Op::Eq)?
        .operands
        .first()
}
