//! Reads counts and sums from a rollup, at a cost that does not grow with the number of records.

use super::Selection;
use crate::record::derived;
use aura_catalog::Derivation;
use aura_store::{counters, layout};
use aura_types::value::Record;
use aura_types::value::condition::{Condition, Op};
use aura_types::{Code, Result, Slot, limits};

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
    let Selection {
        view,
        joins,
        conditions,
        keyword,
    } = selection;
    let asked = || {
        conditions
            .iter()
            .map(|condition| condition.slot)
            .chain(groups.iter().copied())
    };
    if keyword.is_some()
        || view.via.is_some()
        || !joins.is_empty()
        || !asked()
            .chain(sums.iter().copied())
            .all(|slot| view.is_plain(slot))
    {
        return Ok(false);
    }
    let filters = || view.row_rule.iter().chain(conditions);
    let fitting = view.model.derived.iter().filter_map(|derived| {
        let Derivation::Rollup { by, sums: kept } = &derived.kind else {
            return None;
        };
        let places: Option<Vec<_>> = sums
            .iter()
            .map(|slot| kept.iter().position(|other| other == slot))
            .collect();
        asked()
            .chain(filters().map(|filter| filter.slot))
            .all(|slot| by.contains(&slot))
            .then_some((derived.id, by, places?))
    });
    let Some((id, by, places)) = fitting.min_by_key(|(_, by, _)| by.len()) else {
        return Ok(false);
    };

    let fixed = by.iter().map_while(|slot| {
        filters()
            .find(|filter| filter.slot == *slot && filter.op == Op::Eq)?
            .operands
            .first()
    });
    let mut range = layout::derived(view.access.tenant(), id).starting_with(derived::cell(fixed)?);
    let mut examined = 0;
    while !range.is_empty() {
        for (key, item) in view
            .access
            .reader()
            .advance(&mut range, CELLS_AT_ONCE)
            .await?
            .entries
        {
            let values = derived::cell_values(&key, by)?;
            let kept = counters::decode(&item.body);
            let counter = |at: usize| kept.get(at).copied().unwrap_or(0);
            let holds =
                |filter: &Condition| filter.holds(values.get(filter.slot), view.access.zone());
            // Only visible cells count, so that being refused tells nothing of the hidden ones.
            if counter(0) <= 0 || !view.row_rule.iter().all(holds) {
                continue;
            }
            examined += 1;
            if examined > limits::EXAMINED_CELLS {
                return Err(Code::TooLarge.because(format!(
                    "Answering would mean reading more than {} running totals of {}. Narrow the filter.",
                    limits::EXAMINED_CELLS,
                    view.model.code
                )));
            }
            if conditions.iter().all(holds) {
                let pairs = places
                    .iter()
                    .flat_map(|place| [counter(1 + 2 * place), counter(2 + 2 * place)]);
                let amounts: Vec<_> = [counter(0)].into_iter().chain(pairs).collect();
                visit(&values, &amounts)?;
            }
        }
    }
    Ok(true)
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
