//! The contract that every store adapter keeps.

use crate::harness::Backend;
use aura_core::store::{
    Action, Expect, Item, Key, Partition, Range, Stamp, Store, StoreError, Table, Write, counters,
};
use futures_util::future::join_all;
use std::collections::BTreeMap;

on_every_store!(
    agrees_with_a_sorted_map,
    a_commit_is_whole_or_nothing,
    counters_lose_no_addition,
    limits_are_dynamodbs
);

fn partition(name: &str, spread: bool) -> Partition {
    Partition {
        table: Table::Data,
        name: name.into(),
        spread,
    }
}

fn put(key: Key, expect: Expect, body: Vec<u8>) -> Write {
    Write {
        key,
        expect,
        action: Action::Put {
            item: Item {
                stamp: Stamp::fresh(),
                body,
            },
            expires: None,
        },
    }
}

async fn read_all(store: &dyn Store, mut range: Range, limit: usize) -> Vec<(Vec<u8>, Item)> {
    let mut entries = Vec::new();
    while !range.is_empty() {
        let page = store.range(&range, limit).await.unwrap();
        assert!(page.entries.len() <= limit);
        if page.more {
            range.resume_after(&page.entries.last().unwrap().0);
        }
        entries.extend(page.entries);
        if !page.more {
            break;
        }
    }
    entries
}

async fn agrees_with_a_sorted_map(backend: Backend) {
    let ((store, _kept), mut random) = (backend.store().await, fastrand::Rng::with_seed(1));
    let audit = Partition {
        table: Table::Audit,
        ..partition("a", true)
    };
    let partitions = [
        partition("a", true),
        partition("a/1", true),
        partition("ab", false),
        audit,
    ];
    let sort = |random: &mut fastrand::Rng| {
        (0..random.usize(1..4))
            .map(|_| [0, 1, 127, 255][random.usize(..4)])
            .collect::<Vec<u8>>()
    };
    let mut model: BTreeMap<Key, Item> = BTreeMap::new();
    for _ in 0..80 {
        let keys: std::collections::BTreeSet<_> = (0..random.usize(1..12))
            .map(|_| partitions[random.usize(..4)].key(sort(&mut random)))
            .collect();
        let keys: Vec<_> = keys.into_iter().collect();
        let mut writes = Vec::new();
        for key in keys.iter().cloned() {
            let expect = Expect::unchanged(model.get(&key).map(|item| item.stamp));
            let write = put(key.clone(), expect, vec![random.u8(..); random.usize(..3)]);
            if let (Action::Put { item, .. }, true) = (&write.action, random.usize(..4) > 0) {
                model.insert(key, item.clone());
                writes.push(write);
            } else {
                model.remove(&key);
                writes.push(Write {
                    action: Action::Delete,
                    ..write
                });
            }
        }
        store.commit(writes.into()).await.unwrap();
        assert_eq!(
            store.get(&keys).await.unwrap(),
            keys.iter()
                .map(|key| model.get(key).cloned())
                .collect::<Vec<_>>()
        );

        let (start, end) = (
            random.bool().then(|| sort(&mut random)),
            random.bool().then(|| sort(&mut random)),
        );
        let range = Range {
            start: start.unwrap_or_default(),
            end,
            reverse: random.bool(),
            ..partitions[random.usize(..4)].all()
        };
        let inside = model
            .iter()
            .filter(|(key, _)| key.partition == range.partition && range.contains(&key.sort));
        let mut expected: Vec<_> = inside
            .map(|(key, item)| (key.sort.clone(), item.clone()))
            .collect();
        if range.reverse {
            expected.reverse();
        }
        assert_eq!(
            read_all(&*store, range, random.usize(5..40)).await,
            expected
        );
    }
}

async fn a_commit_is_whole_or_nothing(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let [there, missing, new] = [b"a", b"b", b"c"].map(|sort| partition("p", true).key(sort));
    store
        .commit([put(there.clone(), Expect::Absent, vec![1])].into())
        .await
        .unwrap();
    let before = store
        .get(&[there.clone(), missing.clone(), new.clone()])
        .await
        .unwrap();
    let wrong = [
        (&there, Expect::Absent),
        (&there, Expect::Stamp(Stamp(7))),
        (&missing, Expect::Present),
        (&missing, Expect::Stamp(Stamp(7))),
    ];
    for (key, expect) in wrong {
        for action in [
            Action::Check,
            Action::Delete,
            put(key.clone(), expect, vec![2]).action,
        ] {
            let failing = Write {
                key: key.clone(),
                expect,
                action,
            };
            assert_eq!(
                store.commit([failing.clone()].into()).await,
                Err(StoreError::Unexpected(0))
            );
            assert_eq!(
                store
                    .commit([put(new.clone(), Expect::Absent, vec![3]), failing].into())
                    .await,
                Err(StoreError::Unexpected(1))
            );
        }
    }
    assert_eq!(
        store.get(&[there, missing, new.clone()]).await.unwrap(),
        before
    );

    let racers =
        join_all((0..16).map(|n| store.commit([put(new.clone(), Expect::Absent, vec![n])].into())))
            .await;
    assert_eq!(racers.iter().filter(|verdict| verdict.is_ok()).count(), 1);
}

async fn counters_lose_no_addition(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let (cells, large) = (partition("cells", true), 10_i128.pow(28) + 1);
    let add = |n: u8| Write {
        key: cells.key([n % 3]),
        expect: Expect::Anything,
        action: Action::Add(vec![1, -large]),
    };
    join_all((0..60).map(|n| store.commit([add(n)].into())))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    let sums: Vec<_> = read_all(&*store, cells.all(), 2)
        .await
        .iter()
        .map(|(_, item)| counters::decode(&item.body))
        .collect();
    assert_eq!(sums, vec![vec![20, -20 * large]; 3]);
}

async fn limits_are_dynamodbs(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let items = partition("p", true);
    let many = |count: u8, bytes| {
        (0..count)
            .map(|n| put(items.key([n]), Expect::Anything, vec![0; bytes]))
            .collect::<Vec<_>>()
    };
    let keyed = |sort: Vec<u8>| vec![put(items.key(sort), Expect::Anything, vec![])];
    for writes in [
        many(101, 1),
        many(1, 400 * 1024),
        many(11, 390 * 1024),
        keyed(vec![]),
        keyed(vec![1; 1024]),
        [many(1, 1), many(1, 1)].concat(),
    ] {
        assert!(matches!(
            store.commit(writes.into()).await,
            Err(StoreError::Limit(_))
        ));
    }
    assert!(matches!(
        store
            .get(&(0..101).map(|n| items.key([n])).collect::<Vec<_>>())
            .await,
        Err(StoreError::Limit(_))
    ));
    for writes in [many(100, 1), many(10, 399 * 1024), keyed(vec![1; 1023])] {
        store.commit(writes.into()).await.unwrap();
    }
    assert_eq!(read_all(&*store, items.all(), 1000).await.len(), 101);
}
