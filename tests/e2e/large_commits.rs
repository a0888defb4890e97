//! The store's contract, for commits that are larger than one of DynamoDB's transactions.

use crate::harness::Backend;
use crate::store::{partition, put, read_all};
use aura_core::store::{
    Action, Expect, Item, Key, Partition, Stamp, Store, StoreError, Table, Write, counters, limits,
};
use futures_util::future::{join, join_all};
use futures_util::{StreamExt, TryStreamExt};
use std::time::Duration;

on_every_store!(
    a_large_commit_is_whole_or_refused_for_its_first_wrong_write,
    large_and_small_commits_that_conflict_all_get_through,
    a_commit_holds_many_items_of_the_largest_size,
);

const ACCOUNTS: u8 = 60;
const TOTALS: u8 = 20;

/// Goes through rounds of about 250 writes of every kind, and knows what each must leave.
pub struct Ledger {
    /// Each holds the number of the last round, and is written on condition of its stamp.
    accounts: Partition,
    /// Each round deletes the entries of the round before, and puts its own, all blind.
    entries: Partition,
    /// Each round adds 1 to each.
    totals: Partition,
    /// Each round checks that one of these is present, and one absent.
    checked: Partition,
}

pub fn trail() -> Partition {
    Partition {
        table: Table::Audit,
        ..partition("trail", true)
    }
}

fn write(key: Key, expect: Expect, action: Action) -> Write {
    Write {
        key,
        expect,
        action,
    }
}

/// Tries for as long as other commits hold its items.
pub async fn commit_patiently(store: &dyn Store, writes: Vec<Write>) {
    until_it_lands(store, async || writes.clone()).await;
}

async fn until_it_lands(store: &dyn Store, plan: impl AsyncFn() -> Vec<Write>) {
    const TRIES: usize = 200;
    for _ in 0..TRIES {
        match store.commit(plan().await.into()).await {
            Ok(()) => return,
            Err(StoreError::Contended | StoreError::Unexpected(_)) => {}
            Err(error) => panic!("{error}"),
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..50))).await;
    }
    panic!("a commit never got through");
}

impl Ledger {
    /// Stores round 0.
    pub async fn open(store: &dyn Store) -> Self {
        let ledger = Self {
            accounts: partition("accounts", true),
            entries: partition("entries", false),
            totals: partition("totals", true),
            checked: partition("checked", false),
        };
        let mut writes = vec![put(ledger.checked.key([0]), Expect::Absent, vec![7])];
        for n in 0..ACCOUNTS {
            writes.push(put(ledger.account(n), Expect::Absent, vec![0]));
            writes.push(put(ledger.entries.key([0, n]), Expect::Anything, vec![]));
        }
        store.commit(writes.into()).await.unwrap();
        ledger
    }

    pub fn account(&self, n: u8) -> Key {
        self.accounts.key([n])
    }

    async fn read_accounts(&self, store: &dyn Store) -> Vec<Item> {
        let keys: Vec<Key> = (0..ACCOUNTS).map(|n| self.account(n)).collect();
        let items = store.get(&keys).await.unwrap();
        items.into_iter().map(Option::unwrap).collect()
    }

    pub async fn next_round(&self, store: &dyn Store) -> Vec<Write> {
        let accounts = self.read_accounts(store).await;
        let last = accounts[0].body[0];
        let round = last + 1;
        let mut writes = vec![
            write(self.checked.key([0]), Expect::Present, Action::Check),
            write(self.checked.key([1]), Expect::Absent, Action::Check),
        ];
        for (n, account) in (0..).zip(accounts) {
            let unchanged = Expect::Stamp(account.stamp);
            writes.extend([
                put(self.account(n), unchanged, vec![round]),
                write(
                    self.entries.key([last, n]),
                    Expect::Anything,
                    Action::Delete,
                ),
                put(self.entries.key([round, n]), Expect::Anything, vec![]),
                put(
                    self.entries.key([u8::MAX, n]),
                    Expect::Anything,
                    vec![round],
                ),
            ]);
            if n < TOTALS {
                let add = Action::Add(vec![1]);
                writes.push(write(self.totals.key([n]), Expect::Anything, add));
            }
        }
        writes.push(put(trail().key([round]), Expect::Absent, vec![]));
        writes
    }

    pub async fn advance(&self, store: &dyn Store) {
        until_it_lands(store, async || self.next_round(store).await).await;
    }

    /// A write that changes only the account's stamp.
    pub async fn rewrite_first_account(&self, store: &dyn Store) -> Write {
        let first = store.get(&[self.account(0)]).await.unwrap().remove(0);
        let first = first.unwrap();
        put(self.account(0), Expect::Stamp(first.stamp), first.body)
    }

    pub async fn touch_first_account(&self, store: &dyn Store) {
        until_it_lands(store, async || {
            vec![self.rewrite_first_account(store).await]
        })
        .await;
    }

    pub async fn assert_shows(&self, store: &dyn Store, round: u8) {
        self.assert_data_shows(store, round).await;
        let rows = read_all(store, trail().all(), 100).await;
        assert_eq!(rows.len(), usize::from(round));
    }

    /// Reads in each way that the port has.
    pub async fn assert_data_shows(&self, store: &dyn Store, round: u8) {
        for account in self.read_accounts(store).await {
            assert_eq!(account.body, [round]);
        }

        let mut expected: Vec<_> = (0..ACCOUNTS).map(|n| (vec![round, n], vec![])).collect();
        let mut totals = Vec::new();
        if round > 0 {
            expected.extend((0..ACCOUNTS).map(|n| (vec![u8::MAX, n], vec![round])));
            totals.extend((0..TOTALS).map(|n| (vec![n], counters::encode(&[round.into()]))));
        }
        assert_eq!(bodies(store, &self.entries).await, expected);
        assert_eq!(bodies(store, &self.totals).await, totals);
        assert_eq!(bodies(store, &self.checked).await, [(vec![0], vec![7])]);

        let scan = store.scan(self.entries.all()).map_ok(|batch| batch.count());
        let counts: Vec<usize> = scan.map(Result::unwrap).collect().await;
        assert_eq!(counts.iter().sum::<usize>(), expected.len());
    }
}

async fn bodies(store: &dyn Store, partition: &Partition) -> Vec<(Vec<u8>, Vec<u8>)> {
    let entries = read_all(store, partition.all(), 25).await;
    let body = |(sort, item): (Vec<u8>, Item)| (sort, item.body);
    entries.into_iter().map(body).collect()
}

async fn a_large_commit_is_whole_or_refused_for_its_first_wrong_write(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let ledger = Ledger::open(&*store).await;
    let sound = ledger.next_round(&*store).await;
    let wrong = |n: usize| {
        let key = partition("missing", true).key(n.to_be_bytes());
        put(key, Expect::Stamp(Stamp(7)), vec![])
    };
    for positions in [&[0][..], &[150, 240], &[20, 120], &[sound.len()]] {
        let mut writes = sound.clone();
        for position in positions {
            writes.insert(*position, wrong(*position));
        }
        let refusal = store.commit(writes.into()).await;
        assert_eq!(refusal, Err(StoreError::Unexpected(positions[0])));
    }
    let no_such_row = put(trail().key([99]), Expect::Present, vec![]);
    let writes = [vec![no_such_row, wrong(1)], sound.clone()].concat();
    let refusal = store.commit(writes.into()).await;
    assert_eq!(refusal, Err(StoreError::Unexpected(0)));
    ledger.assert_shows(&*store, 0).await;

    store.commit(sound.into()).await.unwrap();
    ledger.assert_shows(&*store, 1).await;
}

async fn large_and_small_commits_that_conflict_all_get_through(backend: Backend) {
    const LARGE: u8 = 4;

    let (store, _kept) = backend.store().await;
    let store = &*store;
    let ledger = Ledger::open(store).await;
    // Those in the opposite order lock what the others come to last.
    let large = (0..LARGE).map(async |n| {
        let plan = async || {
            let mut writes = ledger.next_round(store).await;
            if n % 2 == 0 {
                writes.reverse();
            }
            writes
        };
        until_it_lands(store, plan).await;
    });
    let small = (0..4).map(|_| ledger.touch_first_account(store));
    join(join_all(large), join_all(small)).await;
    ledger.assert_shows(store, LARGE).await;
}

async fn a_commit_holds_many_items_of_the_largest_size(backend: Backend) {
    let (store, _kept) = backend.store().await;
    let mut noise = vec![0; limits::ITEM_BYTES];
    fastrand::fill(&mut noise);
    let largest = |key: Key| {
        let room = limits::ITEM_BYTES - limits::size(&put(key.clone(), Expect::Anything, vec![]));
        put(key, Expect::Anything, noise[..room].to_vec())
    };
    let mut writes = vec![largest(partition("p", true).key([0]))];
    writes.extend((0..11).map(|n| largest(trail().key([n]))));
    writes.push(put(trail().key([99]), Expect::Absent, vec![1]));
    store.commit(writes.clone().into()).await.unwrap();

    for write in writes {
        let Action::Put { item, .. } = write.action else {
            panic!("each write is a put");
        };
        let stored = store.get(&[write.key]).await.unwrap();
        assert!(stored == [Some(item)]);
    }
}
