//! Reads counts and sums from a rollup, at a cost that does not grow with the number of records.

use super::Selection;
use crate::Result;
use crate::catalog::{Derivation, Slot};
use crate::record::{Record, derived};
use crate::store::{counters, layout};
use crate::value::condition::Op;

/// A combination of values, and the counters of the records that have it.
pub type Cell = (Record, Vec<i128>);

/// The cells that the selection matches, with counters for `sums` in that order; `None` if no rollup fits.
pub async fn cells(selection: &Selection<'_>, groups: &[Slot], sums: &[Slot]) -> Result<Option<Vec<Cell>>> {
    let Selection { view, joins, conditions, keyword } = selection;
    let asked = || conditions.iter().map(|condition| condition.slot).chain(groups.iter().copied());
    if keyword.is_some()
        || view.via.is_some()
        || !joins.is_empty()
        || !asked().chain(sums.iter().copied()).all(|slot| view.is_plain(slot))
    {
        return Ok(None);
    }
    let filters = || view.row_rule.iter().chain(conditions);
    let fitting = view.model.derived.iter().filter_map(|derived| {
        let Derivation::Rollup { by, sums: kept } = &derived.kind else { return None };
        let places: Option<Vec<_>> = sums.iter().map(|slot| kept.iter().position(|other| other == slot)).collect();
        asked()
            .chain(filters().map(|filter| filter.slot))
            .all(|slot| by.contains(&slot))
            .then_some((derived.id, by, places?))
    });
    let Some((id, by, places)) = fitting.min_by_key(|(_, by, _)| by.len()) else { return Ok(None) };

    let fixed = by
        .iter()
        .map_while(|slot| filters().find(|filter| filter.slot == *slot && filter.op == Op::Eq)?.operands.first());
    let range = layout::derived(view.access.tenant(), id).starting_with(derived::cell(fixed)?);
    let mut cells = Vec::new();
    for (key, item) in view.access.reader.all(range).await? {
        let (values, kept) = (derived::cell_values(&key, by)?, counters::decode(&item.body));
        let counter = |at: usize| kept.get(at).copied().unwrap_or(0);
        if counter(0) > 0 && filters().all(|filter| filter.holds(values.get(filter.slot), view.access.zone())) {
            let pairs = places.iter().flat_map(|place| [counter(1 + 2 * place), counter(2 + 2 * place)]);
            cells.push((values, [counter(0)].into_iter().chain(pairs).collect()));
        }
    }
    Ok(Some(cells))
}

pub async fn count(selection: &Selection<'_>) -> Result<Option<u64>> {
    let total =
        |cells: Vec<Cell>| cells.iter().filter_map(|(_, counters)| counters.first()).sum::<i128>().try_into().ok();
    Ok(cells(selection, &[], &[]).await?.and_then(total))
}
