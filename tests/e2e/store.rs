//! The contract that every store adapter keeps.

use crate::harness::Backend;
use crate::large_commits::trail;
use aura_core::store::{
    Action, Expect, Item, Key, Partition, Range, Stamp, Store, StoreError, Table, Write, counters,
    limits,
};
use fastrand::Rng;
use futures_util::future::join_all;
use std::collections::{BTreeMap, BTreeSet};

on_every_store!(
    agrees_with_a_sorted_map,
    a_commit_is_whole_or_nothing,
    one_of_racing_puts_finds_the_key_absent,
    counters_lose_no_addition,
    limits_are_the_same,
);

pub fn partition(name: &str, spread: bool) -> Partition {
    Partition {
        table: Table::Data,
        name: name.into(),
        spread,
    }
}

pub fn put(key: Key, expect: Expect, body: Vec<u8>) -> Write {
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

pub async fn read_all(store: &dyn Store, mut range: Range, limit: usize) -> Vec<(Vec<u8>, Item)> {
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

pub type Model = BTreeMap<Key, Item>;

/// The partitions' names are prefixes of each other, and one name is in both tables.
fn random_partition(random: &mut Rng) -> Partition {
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
    partitions[random.usize(..partitions.len())].clone()
}

/// A short sort key of extreme bytes, so that keys often collide or are prefixes of each other.
fn random_sort_key(random: &mut Rng) -> Vec<u8> {
    const BYTES: [u8; 4] = [0, 1, 127, 255];
    let length = random.usize(1..4);
    (0..length)
        .map(|_| BYTES[random.usize(..BYTES.len())])
        .collect()
}

fn random_distinct_keys(random: &mut Rng) -> Vec<Key> {
    let mut keys = BTreeSet::new();
    for _ in 0..random.usize(1..12) {
        keys.insert(random_partition(random).key(random_sort_key(random)));
    }
    keys.into_iter().collect()
}

/// A put, or now and then a delete, which is also made in the model.
fn random_write(random: &mut Rng, model: &mut Model, key: Key) -> Write {
    let expect = Expect::unchanged(model.get(&key).map(|item| item.stamp));
    let body = vec![random.u8(..); random.usize(..3)];
    let action = if random.usize(..4) == 0 {
        model.remove(&key);
        Action::Delete
    } else {
        let item = Item {
            stamp: Stamp::fresh(),
            body,
        };
        model.insert(key.clone(), item.clone());
        Action::Put {
            item,
            expires: None,
        }
    };
    Write {
        key,
        expect,
        action,
    }
}

fn random_range(random: &mut Rng) -> Range {
    let mut start = Vec::new();
    if random.bool() {
        start = random_sort_key(random);
    }
    let mut end = None;
    if random.bool() {
        end = Some(random_sort_key(random));
    }
    Range {
        start,
        end,
        reverse: random.bool(),
        ..random_partition(random).all()
    }
}

pub fn entries_in(model: &Model, range: &Range) -> Vec<(Vec<u8>, Item)> {
    let mut entries = Vec::new();
    for (key, item) in model {
        if key.partition == range.partition && range.contains(&key.sort) {
            entries.push((key.sort.clone(), item.clone()));
        }
    }
    if range.reverse {
        entries.reverse();
    }
    entries
}

async fn agrees_with_a_sorted_map(backend: Backend) {
    const COMMITS: usize = 80;
    let (store, _kept) = backend.store().await;
    let mut random = Rng::with_seed(1);
    let mut model = Model::new();
    for _ in 0..COMMITS {
        let keys = random_distinct_keys(&mut random);
        let mut writes = Vec::new();
        for key in &keys {
            writes.push(random_write(&mut random, &mut model, key.clone()));
        }
        store.commit(writes.into()).await.unwrap();
        let expected: Vec<_> = keys.iter().map(|key| model.get(key).cloned()).collect();
        assert_eq!(store.get(&keys).await.unwrap(), expected);

        let range = random_range(&mut random);
        let expected = entries_in(&model, &range);
        let page_size = random.usize(5..40);
        assert_eq!(read_all(&*store, range, page_size).await, expected);
    }
}

async fn a_commit_is_whole_or_nothing(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let items = partition("p", true);
    let there = items.key(b"a");
    let missing = items.key(b"b");
    let new = items.key(b"c");
    let first = put(there.clone(), Expect::Absent, vec![1]);
    store.commit([first].into()).await.unwrap();
    let keys = [there.clone(), missing.clone(), new.clone()];
    let before = store.get(&keys).await.unwrap();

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
            let alone = store.commit([failing.clone()].into()).await;
            assert_eq!(alone, Err(StoreError::Unexpected(0)));
            let sound = put(new.clone(), Expect::Absent, vec![3]);
            let together = store.commit([sound, failing].into()).await;
            assert_eq!(together, Err(StoreError::Unexpected(1)));
        }
    }
    assert_eq!(store.get(&keys).await.unwrap(), before);
}

async fn one_of_racing_puts_finds_the_key_absent(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let key = partition("p", true).key(b"c");
    let create = |n| store.commit([put(key.clone(), Expect::Absent, vec![n])].into());
    let racers = join_all((0..16).map(create)).await;
    assert_eq!(racers.iter().filter(|verdict| verdict.is_ok()).count(), 1);
}

async fn counters_lose_no_addition(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let cells = partition("cells", true);
    let large = 10_i128.pow(28) + 1;
    let add = |n: u8| Write {
        key: cells.key([n % 3]),
        expect: Expect::Anything,
        action: Action::Add(vec![1, -large]),
    };
    for verdict in join_all((0..60).map(|n| store.commit([add(n)].into()))).await {
        verdict.unwrap();
    }
    let sums: Vec<_> = read_all(&*store, cells.all(), 2)
        .await
        .iter()
        .map(|(_, item)| counters::decode(&item.body))
        .collect();
    assert_eq!(sums, vec![vec![20, -20 * large]; 3]);
}

async fn limits_are_the_same(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let items = partition("p", true);
    let many = |count: u8, bytes| {
        (0..count)
            .map(|n| put(items.key([n]), Expect::Anything, vec![0; bytes]))
            .collect::<Vec<_>>()
    };
    let keyed = |sort: Vec<u8>| vec![put(items.key(sort), Expect::Anything, vec![])];
    let check = Write {
        key: items.key([0]),
        expect: Expect::Absent,
        action: Action::Check,
    };
    let row = |n| put(trail().key([n]), Expect::Absent, vec![]);
    for writes in [
        vec![check; limits::COMMIT_ITEMS + 1],
        (0..=10).map(row).collect(),
        many(1, 396 * 1024),
        keyed(vec![]),
        keyed(vec![1; 1024]),
        [many(1, 1), many(1, 1)].concat(),
    ] {
        let verdict = store.commit(writes.into()).await;
        assert!(matches!(verdict, Err(StoreError::Limit(_))));
    }
    let too_many_keys: Vec<_> = (0..101).map(|n| items.key([n])).collect();
    let read = store.get(&too_many_keys).await;
    assert!(matches!(read, Err(StoreError::Limit(_))));

    for writes in [many(100, 1), many(10, 395 * 1024), keyed(vec![1; 1023])] {
        store.commit(writes.into()).await.unwrap();
    }
    assert_eq!(read_all(&*store, items.all(), 1000).await.len(), 101);
}
