//! Commits that one transaction cannot hold, under crashes, faults and conflicts.

use super::crashes::{Crash, Crasher, Step, remains};
use super::proxy::{Fault, Proxy};
use super::{Emulator, store};
use crate::large_commits::{Ledger, commit_patiently, trail};
use crate::store::put;
use aura_core::store::{Action, Expect, Store, StoreError, Write};
use aura_dynamodb::{DynamoStore, Tables};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const TABLE: &str = "aura-data";
/// Longer than what a test does meanwhile.
const LONG: Duration = Duration::from_secs(8);
/// The most that a ledger's commit may hold its locks, if its store grants it no time but that for its size.
const SHORT: Duration = Duration::from_millis(250);

struct Aws {
    store: DynamoStore,
    proxy: Proxy,
    ledger: Ledger,
    emulator: Emulator,
}

impl Aws {
    async fn start() -> Self {
        let emulator = Emulator::dynamodb().await;
        let proxy = Proxy::to(&emulator.url).await;
        let store = store(&proxy.url, Tables::named("aura")).await;
        let ledger = Ledger::open(&store).await;
        Self {
            store,
            proxy,
            ledger,
            emulator,
        }
    }

    /// Crashes in the ledger's next round, and gives the round that must show.
    async fn crash(&self, crash: Crash, lock_time: Duration) -> u8 {
        let mut crasher = Crasher::new(&self.emulator, Tables::named("aura"), lock_time).await;
        let writes = self.ledger.next_round(&self.store).await;
        assert_eq!(crasher.commit(writes.into(), crash).await, None);
        assert!(self.remains().await > 0);
        match crash {
            Crash::WhileLocking | Crash::BeforeTheVerdict => 0,
            Crash::AfterTheVerdict | Crash::WhileReleasing => 1,
        }
    }

    async fn remains(&self) -> u64 {
        remains(&self.emulator, TABLE).await
    }

    /// The stored items whose partition's name starts with `prefix`.
    async fn stored(&self, prefix: &str) -> Vec<Value> {
        let scan = json!({
            "TableName": TABLE,
            "FilterExpression": "begins_with(pk, :prefix)",
            "ExpressionAttributeValues": { ":prefix": { "S": prefix } },
        });
        let mut page = self.emulator.request("Scan", &scan).await;
        serde_json::from_value(page["Items"].take()).unwrap()
    }

    /// Throttles a step, after its first `spared` requests, for longer than a small commit would try.
    fn throttle(&self, step: Step, spared: usize) {
        let mut sent = 0;
        let mut began = None;
        self.proxy.inject_by_request(move |_, request| {
            if Step::of(request) != Some(step) {
                return None;
            }
            sent += 1;
            let is_over = began.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(3);
            (sent > spared && !is_over).then_some(Fault::Throttled)
        });
    }

    fn fail(&self, step: Step, fault: Fault, mut times: usize) {
        self.proxy.inject_by_request(move |_, request| {
            if Step::of(request) != Some(step) || times == 0 {
                return None;
            }
            times -= 1;
            Some(fault)
        });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_crash_reads_see_all_or_nothing_and_write_nothing() {
    join_all(Crash::ALL.map(async |crash| {
        let aws = Aws::start().await;
        let round = aws.crash(crash, LONG).await;
        aws.proxy.take();
        aws.ledger.assert_shows(&aws.store, round).await;
        for exchange in aws.proxy.take() {
            assert!(["BatchGetItem", "Query"].contains(&exchange.operation.as_str()));
        }
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_crash_the_next_writer_finishes_or_aborts() {
    join_all(Crash::ALL.map(async |crash| {
        let aws = Aws::start().await;
        let round = aws.crash(crash, Duration::ZERO).await;
        // A small commit meets one part, and a large one the others.
        aws.ledger.touch_first_account(&aws.store).await;
        aws.ledger.assert_shows(&aws.store, round).await;
        aws.ledger.advance(&aws.store).await;
        aws.ledger.assert_shows(&aws.store, round + 1).await;
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_crash_the_sweep_leaves_nothing() {
    join_all(Crash::ALL.map(async |crash| {
        let aws = Aws::start().await;
        let round = aws.crash(crash, Duration::ZERO).await;
        tokio::time::sleep(SHORT).await;
        let sweeps = [(); 2].map(|()| aws.store.clear_abandoned_commits());
        assert_eq!(join_all(sweeps).await, [Ok(()), Ok(())]);
        assert_eq!(aws.remains().await, 0);
        aws.ledger.assert_shows(&aws.store, round).await;
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_part_that_is_restored_without_its_locks_changes_nothing() {
    let aws = Aws::start().await;
    aws.crash(Crash::AfterTheVerdict, Duration::ZERO).await;
    let parts = aws.stored("/staged/parts").await;
    aws.ledger.advance(&aws.store).await;
    for part in parts {
        let put = json!({ "TableName": TABLE, "Item": part });
        aws.emulator.request("PutItem", &put).await;
    }
    assert!(aws.remains().await > 0);
    aws.store.clear_abandoned_commits().await.unwrap();
    assert_eq!(aws.remains().await, 0);
    aws.ledger.assert_shows(&aws.store, 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_release_passes_over_an_item_that_has_lost_its_lock() {
    let aws = Aws::start().await;
    aws.crash(Crash::AfterTheVerdict, Duration::ZERO).await;
    // As a function that knows no locks would, this writes "newer" over one.
    let mut accounts = aws.stored("accounts").await;
    accounts.retain(|account| account.get("staged").is_some());
    let (pk, sk) = (&accounts[0]["pk"], &accounts[0]["sk"]);
    let newer = json!({ "pk": pk, "sk": sk, "stamp": { "N": "7" }, "body": { "B": "bmV3ZXI=" } });
    let put = json!({ "TableName": TABLE, "Item": newer });
    aws.emulator.request("PutItem", &put).await;

    tokio::time::sleep(SHORT).await;
    aws.store.clear_abandoned_commits().await.unwrap();
    assert_eq!(aws.remains().await, 0);
    let mut others = aws.stored("accounts").await;
    assert!(others.contains(&newer));
    others.retain(|account| *account != newer);
    // Round 1, in Base64.
    assert!(others.iter().all(|account| account["body"]["B"] == "AQ=="));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_that_has_lost_its_part_holds_up_nobody() {
    let crashes = [Crash::BeforeTheVerdict, Crash::AfterTheVerdict];
    join_all(crashes.map(async |crash| {
        let aws = Aws::start().await;
        aws.crash(crash, Duration::ZERO).await;
        for part in aws.stored("/staged/parts").await {
            let key = json!({ "pk": part["pk"], "sk": part["sk"] });
            let delete = json!({ "TableName": TABLE, "Key": key });
            aws.emulator.request("DeleteItem", &delete).await;
        }
        let before = aws.remains().await;
        aws.ledger.touch_first_account(&aws.store).await;
        assert_eq!(aws.remains().await, before - 1);
        let first = aws.store.get(&[aws.ledger.account(0)]).await.unwrap();
        assert_eq!(first[0].as_ref().unwrap().body, [0]);
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_outlasts_throttling_only_once_it_has_stored_a_part() {
    let cases = [
        (Step::Lock, 0, false),
        (Step::Lock, 1, true),
        (Step::Decide, 0, true),
    ];
    join_all(cases.map(async |(throttled, spared, lands)| {
        let aws = Aws::start().await;
        let writes = aws.ledger.next_round(&aws.store).await;
        aws.throttle(throttled, spared);
        let outcome = aws.store.commit(writes.into()).await;
        assert_eq!(
            outcome.is_ok(),
            lands,
            "{throttled:?} {spared}: {outcome:?}"
        );
        assert_eq!(aws.remains().await, 0);
        aws.ledger.assert_shows(&aws.store, lands.into()).await;
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_that_stays_throttled_gives_up_and_leaves_nothing() {
    let aws = Aws::start().await;
    aws.fail(Step::Decide, Fault::Throttled, usize::MAX);
    let writes = aws.ledger.next_round(&aws.store).await;
    let outcome = aws.store.commit(writes.into()).await;
    let out_of_time = StoreError::Unavailable("a large commit ran out of time".into());
    assert_eq!(outcome, Err(out_of_time));
    assert_eq!(aws.remains().await, 0);
    aws.ledger.assert_shows(&aws.store, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_is_respected_until_its_deadline() {
    let aws = Aws::start().await;
    aws.crash(Crash::BeforeTheVerdict, LONG).await;
    let blind = put(aws.ledger.account(0), Expect::Anything, vec![9]);
    let refused = aws.store.commit([blind].into()).await;
    assert_eq!(refused, Err(StoreError::Contended));
    aws.store.clear_abandoned_commits().await.unwrap();
    assert!(aws.remains().await > 0);
}

/// Runs `meanwhile` once the ledger's next round holds all its locks, and gives the round's outcome.
async fn with_a_late_verdict(
    aws: &Aws,
    lock_time: Duration,
    meanwhile: impl Future<Output = ()>,
) -> Result<(), StoreError> {
    let proxy = Proxy::to(&aws.emulator.url).await;
    let slow = store(&proxy.url, Tables::named("aura")).await;
    let slow = slow.with_least_lock_time(lock_time);
    let (is_late, was_late) = tokio::sync::watch::channel(true);
    let (is_locked, mut was_locked) = tokio::sync::watch::channel(false);
    proxy.inject_by_request(move |_, request| {
        if Step::of(request) == Some(Step::Decide) && *was_late.borrow() {
            is_locked.send_replace(true);
            return Some(Fault::Throttled);
        }
        None
    });
    let writes = aws.ledger.next_round(&aws.store).await;
    let other = async {
        was_locked.wait_for(|is_locked| *is_locked).await.unwrap();
        meanwhile.await;
        is_late.send_replace(false);
    };
    tokio::join!(slow.commit(writes.into()), other).0
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_that_another_has_aborted_cannot_land() {
    let aws = Aws::start().await;
    let touch = aws.ledger.touch_first_account(&aws.store);
    let outcome = with_a_late_verdict(&aws, Duration::ZERO, touch).await;
    assert!(outcome.is_err());
    assert_eq!(aws.remains().await, 0);
    aws.ledger.assert_shows(&aws.store, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failure_row_keeps_a_commit_from_landing() {
    let aws = Aws::start().await;
    let row = put(trail().key([1]), Expect::Absent, b"failed".into());
    let fail = commit_patiently(&aws.store, vec![row]);
    assert!(with_a_late_verdict(&aws, LONG, fail).await.is_err());
    assert_eq!(aws.remains().await, 0);
    aws.ledger.assert_data_shows(&aws.store, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn settling_leaves_no_commit_undecided() {
    let aws = Aws::start().await;
    aws.crash(Crash::BeforeTheVerdict, Duration::ZERO).await;
    aws.proxy.take();
    aws.store.settle().await.unwrap();
    let verdict = aws.proxy.take().pop().unwrap().request;
    // "aborted", in Base64.
    assert_eq!(verdict["Item"]["body"]["B"], "YWJvcnRlZA==");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_passing_fault_at_any_step_changes_nothing() {
    let aws = Aws::start().await;
    let mut round = 0;
    for step in [Step::Lock, Step::Decide, Step::Release] {
        for fault in [Fault::Conflict, Fault::LostReply] {
            aws.fail(step, fault, 1);
            let writes = aws.ledger.next_round(&aws.store).await;
            assert_eq!(aws.store.commit(writes.into()).await, Ok(()));
            round += 1;
        }
    }
    assert_eq!(aws.remains().await, 0);
    aws.ledger.assert_shows(&aws.store, round).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lasting_fault_at_any_step_gives_a_true_outcome() {
    let cases = [
        (Step::Lock, Fault::LostReply, false),
        (Step::Decide, Fault::Failed, false),
        (Step::Decide, Fault::LostReply, true),
        (Step::Release, Fault::Throttled, true),
    ];
    join_all(cases.map(async |(step, fault, lands)| {
        let aws = Aws::start().await;
        aws.fail(step, fault, usize::MAX);
        let writes = aws.ledger.next_round(&aws.store).await;
        match aws.store.commit(writes.into()).await {
            Ok(()) => assert!(lands, "{step:?} {fault:?}"),
            Err(StoreError::Unavailable(_)) => assert!(!lands, "{step:?} {fault:?}"),
            Err(error) => panic!("{step:?} {fault:?}: {error}"),
        }
        aws.ledger.assert_shows(&aws.store, lands.into()).await;
    }))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_item_cannot_expire_while_it_is_locked() {
    const EXPIRY: i64 = 2_000_000_000;

    let aws = Aws::start().await;
    let mut expiring = aws.ledger.rewrite_first_account(&aws.store).await;
    if let Action::Put { expires, .. } = &mut expiring.action {
        *expires = Some(Timestamp::from_second(EXPIRY).unwrap());
    }
    let expiring: Vec<Write> = vec![expiring];
    commit_patiently(&aws.store, expiring).await;
    let scan = json!({
        "TableName": TABLE,
        "FilterExpression": "expires = :expiry",
        "ExpressionAttributeValues": { ":expiry": { "N": EXPIRY.to_string() } },
    });

    aws.crash(Crash::BeforeTheVerdict, Duration::ZERO).await;
    assert_eq!(aws.emulator.request("Scan", &scan).await["Count"], 0);
    tokio::time::sleep(SHORT).await;
    aws.store.clear_abandoned_commits().await.unwrap();
    assert_eq!(aws.emulator.request("Scan", &scan).await["Count"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_sweep_deletes_only_old_verdicts() {
    let aws = Aws::start().await;
    aws.ledger.advance(&aws.store).await;
    let verdicts = crate::store::partition("/staged/verdicts", true);
    let recent = crate::store::read_all(&aws.store, verdicts.all(), 10).await;
    assert!(!recent.is_empty());

    let from_1970 = put(verdicts.key([0; 16]), Expect::Absent, b"committed".into());
    aws.store.commit([from_1970].into()).await.unwrap();
    aws.store.clear_abandoned_commits().await.unwrap();
    let kept = crate::store::read_all(&aws.store, verdicts.all(), 10).await;
    assert_eq!(kept, recent);
}
