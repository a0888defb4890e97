//! Reads counts and sums from a rollup, at a cost that does not grow with the number of records.

use super::selection::Selection;
use crate::record::derived;
use aura_catalog::Derivation;
use aura_store::{counters, layout};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{Record, Value};
use aura_types::{Code, DerivedId, Error, Result, Slot, limits};

const CELLS_AT_ONCE: usize = 1000;

/// Takes a combination of values, and the counters of the records that have it.
pub type Visit<'v> = &'v mut (dyn FnMut(&Record, &[i128]) -> Result<()> + Send);

/// Visits the cells that the selection matches, with counters for `sums` in that order. False if no rollup fits.
pub async fn visit_cells(
    selection: &Selection<'_>,
    groups: &[Slot],
    sums: &[Slot],
    visit: Visit<'_>,
) -> Result<bool> {
    let Some(rollup) = Rollup::fitting(selection, groups, sums) else {
        return Ok(false);
    };
    let view = &selection.view;
    let fixed = rollup
        .by
        .iter()
        .map_while(|slot| fixed_value(selection, *slot));
    let mut range =
        layout::derived(view.access.tenant(), rollup.id).starting_with(derived::cell(fixed)?);
    let mut examined = 0;
    while !range.is_empty() {
        let page = view
            .access
            .reader()
            .advance(&mut range, CELLS_AT_ONCE)
            .await?;
        for (key, item) in page.entries {
            let values = derived::cell_values(&key, rollup.by)?;
            let kept = counters::decode(&item.body);
            let holds =
                |filter: &Condition| filter.holds(values.get(filter.slot), view.access.zone());
            // Only visible cells count, so that being refused tells nothing of the hidden ones.
            let has_records = kept.first().is_some_and(|count| *count > 0);
            if !has_records || !view.row_rule.iter().all(holds) {
                continue;
            }
            examined += 1;
            if examined > limits::EXAMINED_CELLS {
                return Err(too_many_cells(selection));
            }
            if selection.conditions.iter().all(holds) {
                visit(&values, &rollup.amounts(&kept))?;
            }
        }
    }
    Ok(true)
}

/// A rollup that can answer a query.
struct Rollup<'m> {
    id: DerivedId,
    by: &'m [Slot],
    /// For each sum that is asked for, its position among those that the rollup keeps.
    positions: Vec<usize>,
}

impl<'m> Rollup<'m> {
    /// Of those that fit, the one with the fewest fields.
    fn fitting(selection: &Selection<'m>, groups: &[Slot], sums: &[Slot]) -> Option<Self> {
        let view = &selection.view;
        if selection.keyword.is_some() || view.via.is_some() || !selection.joins.is_empty() {
            return None;
        }
        let mut needed = groups.to_vec();
        needed.extend(selection.conditions.iter().map(|condition| condition.slot));
        if !needed.iter().chain(sums).all(|slot| view.is_plain(*slot)) {
            return None;
        }
        needed.extend(view.row_rule.iter().map(|condition| condition.slot));

        let mut best: Option<Self> = None;
        for derived in &view.model.derived {
            let Derivation::Rollup { by, sums: kept } = &derived.kind else {
                continue;
            };
            let positions = sums
                .iter()
                .map(|slot| kept.iter().position(|other| other == slot));
            if let Some(positions) = positions.collect()
                && needed.iter().all(|slot| by.contains(slot))
                && best.as_ref().is_none_or(|best| by.len() < best.by.len())
            {
                best = Some(Self {
                    id: derived.id,
                    by,
                    positions,
                });
            }
        }
        best
    }

    /// A cell keeps its count of records, then a count and a sum for each field. This picks those that are asked for.
    fn amounts(&self, kept: &[i128]) -> Vec<i128> {
        let counter = |at: usize| kept.get(at).copied().unwrap_or(0);
        let mut amounts = vec![counter(0)];
        for position in &self.positions {
            let pair = 1 + 2 * position;
            amounts.extend([counter(pair), counter(pair + 1)]);
        }
        amounts
    }
}

/// The one value that the selection allows in a field, if it allows only one.
fn fixed_value<'s>(selection: &'s Selection<'_>, slot: Slot) -> Option<&'s Value> {
    let mut filters = selection.view.row_rule.iter().chain(&selection.conditions);
    filters
        .find(|filter| filter.slot == slot && filter.op == Op::Eq)?
        .operands
        .first()
}

fn too_many_cells(selection: &Selection<'_>) -> Error {
    Code::TooLarge.because(format!(
        "Answering would mean reading more than {} running totals of {}. Narrow the filter.",
        limits::EXAMINED_CELLS,
        selection.view.model.code
    ))
}

pub async fn count(selection: &Selection<'_>) -> Result<Option<u64>> {
    let mut total: i128 = 0;
    let mut add = |_: &Record, counters: &[i128]| {
        total += counters.first().unwrap_or(&0);
        Ok(())
    };
    if !visit_cells(selection, &[], &[], &mut add).await? {
        return Ok(None);
    }
    Ok(total.try_into().ok())
}
