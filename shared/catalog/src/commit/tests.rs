//! Checks that more work never counts as fewer items, and that the compiler's count covers the engine's.

use super::{FENCE_ITEMS, Items, Reserve, Reversal, with_pipeline};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::Range;

const COUNTS: Range<usize> = 0..40;

prop_compose! {
    fn items()(records in COUNTS, guards in COUNTS, entries in COUNTS, texts in COUNTS) -> Items {
        Items { records, guards, entries, texts }
    }
}

prop_compose! {
    fn reversal()(
        deleted in COUNTS,
        restored in COUNTS,
        restored_parents in COUNTS,
        other_parents in COUNTS,
    ) -> Reversal {
        Reversal { deleted, restored, restored_parents, other_parents }
    }
}

prop_compose! {
    fn reserve()(
        reversal in proptest::option::of(reversal()),
        link_items in COUNTS,
        has_reliance in any::<bool>(),
        extra_journal_items in COUNTS,
    ) -> Reserve {
        Reserve { reversal, link_items, has_reliance, extra_journal_items }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_commit_grows_with_each_kind_of_item(items in items()) {
        let larger = [
            Items { records: items.records + 1, ..items },
            Items { guards: items.guards + 1, ..items },
            Items { entries: items.entries + 1, ..items },
            Items { texts: items.texts + 1, ..items },
        ];
        for more in larger {
            prop_assert!(more.commit_size() > items.commit_size());
        }
    }

    #[test]
    fn each_item_of_a_list_costs_the_same(own in items(), each in items(), length in COUNTS) {
        let mut all = own;
        all.add(each, length);
        prop_assert_eq!(all.commit_size(), own.commit_size() + length * each.count());
    }

    #[test]
    fn a_reserve_never_shrinks_as_there_is_more_to_keep(reserve in reserve()) {
        let mut larger = vec![
            Reserve { has_reliance: true, ..reserve },
            Reserve { extra_journal_items: reserve.extra_journal_items + 1, ..reserve },
        ];
        if let Some(reversal) = reserve.reversal {
            for more in [
                Reversal { deleted: reversal.deleted + 1, ..reversal },
                Reversal { restored_parents: reversal.restored_parents + 1, ..reversal },
                Reversal { other_parents: reversal.other_parents + 1, ..reversal },
            ] {
                larger.push(Reserve { reversal: Some(more), ..reserve });
            }
        }
        for more in larger {
            prop_assert!(more.count() >= reserve.count());
        }
    }

    /// The compiler gives each new record at least one guard, and the engine reserves one for the undo to delete it.
    #[test]
    fn the_estimate_for_new_records_covers_their_reserve(
        references_of_each in proptest::collection::vec(0..4_usize, 0..20),
        entries in COUNTS,
        has_reliance in any::<bool>(),
    ) {
        let records = references_of_each.len();
        let link_items = references_of_each.iter().sum();
        let written = Items { records, guards: link_items, entries, texts: 0 };
        let reversal = Some(Reversal { deleted: records, ..Reversal::default() });
        let reserve = Reserve { reversal, link_items, has_reliance, extra_journal_items: 0 };
        let needed = with_pipeline(written.count() + FENCE_ITEMS + reserve.count());

        let guards = references_of_each.iter().map(|count| *count.max(&1)).sum();
        let estimate = Items { guards, ..written };
        prop_assert!(needed <= estimate.commit_size());
    }
}
