//! SQLite's own layout: long bodies, the packed trail, the room that data takes, and the upgrade from format 1.

use crate::cli::exit;
use crate::crm::create_customer;
use crate::formats::{DATA, copy_fixture, write_of_row};
use crate::harness::{CRM, Cli, TestApp};
use crate::store::{Model, entries_in, partition, put, read_all};
use aura_core::store::{Action, Expect, Item, Key, Partition, Range, Stamp, Store, Table, Write};
use aura_sqlite::SqliteStore;
use fastrand::Rng;
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

const SERVE: [&str; 5] = ["serve", "--data", ".", "--port", "0"];

fn new_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("aura.db");
    (folder, file)
}

/// The one number that `sql` gives.
fn number(file: &Path, sql: &str) -> i64 {
    let connection = Connection::open(file).unwrap();
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

fn trail(name: &str) -> Partition {
    Partition {
        table: Table::Audit,
        ..partition(name, true)
    }
}

fn delete(key: Key) -> Write {
    Write {
        key,
        expect: Expect::Anything,
        action: Action::Delete,
    }
}

fn random_bytes(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    bytes
}

/// Names that would have the same keys if one were taken for the start of another, or for another spelling.
fn alike_partitions() -> Vec<Partition> {
    let id = "01a2d71c-91e6-77a7-aca7-bb5d60d7e78d";
    vec![
        trail("a/audit"),
        trail("b/audit"),
        partition("a/audit", true),
        partition("a/blob", true),
        partition("a/blob/", true),
        partition("a/blob/0", true),
        partition(&format!("a/blob/{id}"), true),
        partition(&format!("a/blob/{}", id.to_uppercase()), true),
    ]
}

fn random_sort_key(random: &mut Rng) -> Vec<u8> {
    vec![random.choice([0, b'0', 255]).unwrap(), random.u8(..40)]
}

/// A put of a short or a long body, or now and then a delete, which is also made in the model.
fn random_write(random: &mut Rng, model: &mut Model, key: Key) -> Write {
    let expect = Expect::unchanged(model.remove(&key).map(|item| item.stamp));
    if random.usize(..5) == 0 {
        return Write {
            expect,
            ..delete(key)
        };
    }
    let length = random.choice([0, 300, 940, 960, 5000, 20_000]).unwrap() + random.usize(..20);
    let write = put(key.clone(), expect, random_bytes(random, length));
    if let Action::Put { item, .. } = &write.action {
        model.insert(key, item.clone());
    }
    write
}

#[tokio::test]
async fn long_bodies_and_a_packed_trail_agree_with_a_sorted_map() {
    let (_folder, file) = new_file();
    let partitions = alike_partitions();
    let mut random = Rng::with_seed(2);
    let mut model = Model::new();
    // Each start packs the trail.
    for _ in 0..12 {
        let store = SqliteStore::open(&file).unwrap();
        for _ in 0..20 {
            for partition in &partitions {
                let key = partition.key(random_sort_key(&mut random));
                let write = random_write(&mut random, &mut model, key);
                store.commit([write].into()).await.unwrap();
            }
            let partition = random.choice(&partitions[..3]).unwrap();
            let key = partition.key(random_sort_key(&mut random));
            let expected = model.get(&key).cloned();
            assert_eq!(store.get(&[key]).await.unwrap(), [expected]);
            let range = Range {
                start: random_sort_key(&mut random),
                end: random.bool().then(|| random_sort_key(&mut random)),
                reverse: random.bool(),
                ..partition.all()
            };
            let expected = entries_in(&model, &range);
            assert!(read_all(&store, range, random.usize(1..30)).await == expected);
        }
        for partition in &partitions {
            let expected = entries_in(&model, &partition.all());
            assert!(read_all(&store, partition.all(), 50).await == expected);
            let mut bodies: Vec<_> = expected.into_iter().map(|(_, item)| item.body).collect();
            bodies.sort();
            assert!(scanned(&store, partition.all()).await == bodies);
        }
    }

    let store = SqliteStore::open(&file).unwrap();
    assert!(number(&file, "SELECT count(*) FROM pieces") > 0);
    for key in model.into_keys() {
        store.commit([delete(key)].into()).await.unwrap();
    }
    for table in ["items", "pieces", "recent"] {
        assert_eq!(number(&file, &format!("SELECT count(*) FROM {table}")), 0);
    }
}

/// Sorted, as a scan keeps no order.
async fn scanned(store: &SqliteStore, range: Range) -> Vec<Vec<u8>> {
    let batches: Vec<_> = store.scan(range).try_collect().await.unwrap();
    let bodies = batches.iter().flat_map(|batch| batch.bodies());
    let mut bodies: Vec<_> = bodies.map(<[u8]>::to_vec).collect();
    bodies.sort();
    bodies
}

#[tokio::test]
async fn a_scan_gives_each_item_once_wherever_its_two_ends_meet() {
    const ITEMS: u16 = 6000;
    // About 300 items make a batch.
    let body = |n: u16| n.to_be_bytes().repeat(400);
    let (_folder, file) = new_file();
    let store = SqliteStore::open(&file).unwrap();
    let records = partition("a/r1", true);
    let writes: Vec<_> = (0..ITEMS)
        .map(|n| put(records.key(n.to_be_bytes()), Expect::Absent, body(n)))
        .collect();
    for some in writes.chunks(100) {
        store.commit(some.into()).await.unwrap();
    }
    let mut random = Rng::with_seed(4);
    for _ in 0..40 {
        let start = random.u16(..ITEMS);
        let end = random.u16(start..=ITEMS);
        let range = Range {
            start: start.to_be_bytes().into(),
            end: Some(end.to_be_bytes().into()),
            ..records.all()
        };
        let expected: Vec<_> = (start..end).map(body).collect();
        assert!(scanned(&store, range).await == expected, "{start}..{end}");
    }
}

#[tokio::test]
async fn a_failed_commit_leaves_no_partition_with_anothers_number() {
    let (_folder, file) = new_file();
    let store = SqliteStore::open(&file).unwrap();
    let fail = "CREATE TRIGGER fail BEFORE INSERT ON items WHEN new.body = x'00' \
        BEGIN SELECT raise(ABORT, 'failed'); END";
    Connection::open(&file).unwrap().execute(fail, []).unwrap();
    let write = async |name: &str, body: u8| {
        let key = partition(name, true).key([1]);
        store
            .commit([put(key, Expect::Absent, vec![body])].into())
            .await
    };
    write("a/r1", 0).await.unwrap_err();

    // More than one byte can number.
    let names: Vec<_> = (1..=200).map(|n| (format!("t{n}/r1"), n)).collect();
    for (name, body) in &names {
        write(name, *body).await.unwrap();
    }
    write("a/r1", 255).await.unwrap();
    for (name, body) in names {
        let entries = read_all(&store, partition(&name, true).all(), 10).await;
        assert_eq!(entries.len(), 1);
        assert_eq!(entries[0].1.body, [body]);
    }
}

#[tokio::test]
async fn an_expired_item_goes_with_its_pieces() {
    let (_folder, file) = new_file();
    let store = SqliteStore::open(&file).unwrap();
    let mut random = Rng::with_seed(3);
    let keys = [1, 2].map(|sort| partition("a/blob/1", false).key([sort]));
    for (key, expires) in keys.iter().zip(["2001-01-01T00:00Z", "2201-01-01T00:00Z"]) {
        let item = Item {
            stamp: Stamp::fresh(),
            body: random_bytes(&mut random, 5000),
        };
        let expires = expires.parse().ok();
        let write = Write {
            key: key.clone(),
            expect: Expect::Absent,
            action: Action::Put { item, expires },
        };
        store.commit([write].into()).await.unwrap();
    }
    let pieces = number(&file, "SELECT count(*) FROM pieces");

    let swept = async {
        while store.get(&keys).await.unwrap()[0].is_some() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), swept)
        .await
        .unwrap();
    assert!(store.get(&keys).await.unwrap()[1].is_some());
    assert_eq!(number(&file, "SELECT count(*) FROM pieces"), pieces / 2);
}

async fn start_crm(file: &Path) -> TestApp {
    let store = Arc::new(SqliteStore::open(file).unwrap());
    TestApp::on(store, Box::new(()), CRM).await
}

/// Makes enough rows for the trail to be packed.
async fn write_long_rows(app: &TestApp) {
    let fields = json!({ "name": "Long", "city": "x".repeat(50_000) });
    for _ in 0..8 {
        create_customer(&app.admin, fields.clone()).await.ok();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_block_is_missed_and_stops_no_call() {
    let (_folder, file) = new_file();
    let app = start_crm(&file).await;
    write_long_rows(&app).await;
    app.clock.advance("5m");
    app.admin.call("cmd:aura.audit.seal", json!({})).await.ok();
    let verify = async || {
        app.admin
            .call("cmd:aura.audit.verify", json!({}))
            .await
            .ok()
    };
    assert_eq!(verify().await["ok"], true);

    // A partition's number is the first byte of its keys.
    let damage = "UPDATE pieces SET bytes = x'ffffffff' WHERE id IN (
        SELECT body FROM items WHERE hex(substr(key, 1, 1)) IN (
            SELECT printf('%02X', number) FROM partitions WHERE name LIKE '%/audit'))";
    assert!(
        Connection::open(&file)
            .unwrap()
            .execute(damage, [])
            .unwrap()
            > 0
    );
    write_long_rows(&app).await;
    let report = verify().await;
    assert_eq!(report["ok"], false);
    assert!(report.to_string().contains("rows were removed"), "{report}");
    let creates = app
        .admin
        .audit(json!({ "command_code": "cmd:customer.create" }))
        .await;
    assert!(creates.len() >= 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_customer_takes_little_disk() {
    const CUSTOMERS: i64 = 500;
    const CONNECTIONS: i64 = 10;
    // The rows that wait to be packed do not grow with the data.
    const USED: &str = "SELECT sum(pgsize) FROM dbstat WHERE name NOT LIKE '%recent%'";
    let (_folder, file) = new_file();
    let app = start_crm(&file).await;
    let before = number(&file, USED);
    let connection = async |first: i64| {
        for n in (first..CUSTOMERS).step_by(CONNECTIONS as usize) {
            let name = format!("Acme w{n:07} Ltd");
            let fields = json!({ "name": name, "email": format!("c{n}@example.com") });
            create_customer(&app.admin, fields).await.ok();
        }
    };
    join_all((0..CONNECTIONS).map(connection)).await;
    write_long_rows(&app).await;
    let bytes = (number(&file, USED) - before) / CUSTOMERS;
    assert!(bytes < 1000, "{bytes}");
}

/// The fixture with its keys, and with enough more rows that an upgrade takes a while.
fn cli_with_large_fixture() -> Cli {
    let cli = Cli::new();
    let facts: Value =
        serde_json::from_slice(&std::fs::read(format!("{DATA}/format-1.json")).unwrap()).unwrap();
    cli.write("keys.json", facts["seeds"].to_string());
    copy_fixture("format-1", &cli.path("aura.db"));
    let mut connection = Connection::open(cli.path("aura.db")).unwrap();
    let transaction = connection.transaction().unwrap();
    // The store goes by the real clock, by which these would expire.
    let postpone = "UPDATE items SET expires = 3 * expires";
    transaction.execute(postpone, []).unwrap();
    let mut random = Rng::with_seed(4);
    for n in 0..2000 {
        let key = format!("{}\0{n}", ["dmore/r1", "tmore/audit"][n % 2]);
        let body = random_bytes(&mut random, n + 1);
        let row = params![key.as_bytes(), body];
        transaction
            .execute("INSERT INTO items VALUES (?, 1, NULL, ?)", row)
            .unwrap();
    }
    transaction.commit().unwrap();
    cli
}

/// The items of a file in format 1.
fn old_items(file: &Path) -> Model {
    assert_eq!(number(file, "PRAGMA user_version"), 1);
    let connection = Connection::open(file).unwrap();
    let mut select = connection
        .prepare("SELECT key, stamp, body FROM items")
        .unwrap();
    let mut rows = select.query([]).unwrap();
    let mut model = Model::new();
    while let Some(row) = rows.next().unwrap() {
        let key: Vec<u8> = row.get_unwrap("key");
        let item = Item {
            stamp: Stamp(row.get_unwrap("stamp")),
            body: row.get_unwrap("body"),
        };
        model.insert(write_of_row(&key, item.stamp, Vec::new()).key, item);
    }
    model
}

async fn assert_opens_with(file: &Path, model: &Model) {
    let store = SqliteStore::open(file).unwrap();
    let mut partitions: Vec<_> = model.keys().map(|key| &key.partition).collect();
    partitions.dedup();
    for partition in partitions {
        let found = read_all(&store, partition.all(), 1000).await;
        assert!(
            found == entries_in(model, &partition.all()),
            "{partition:?}"
        );
    }
}

#[tokio::test]
async fn an_upgrade_keeps_each_item_with_its_stamp_and_its_expiry() {
    const EXPIRIES: &str = "SELECT sum(expires) FROM items";
    let cli = cli_with_large_fixture();
    let file = cli.path("aura.db");
    let model = old_items(&file);
    let expiries = number(&file, EXPIRIES);
    let size = file.metadata().unwrap().len();

    drop(SqliteStore::open(&file).unwrap());
    assert_eq!(number(&file, EXPIRIES), expiries);
    assert!(file.metadata().unwrap().len() < size);
    assert_opens_with(&file, &model).await;
}

#[tokio::test]
async fn a_backup_of_format_1_is_not_upgraded_and_restores() {
    let cli = cli_with_large_fixture();
    let model = old_items(&cli.path("aura.db"));
    cli.run(&["backup", "copy", "--data", "."], "").await;
    assert!(old_items(&cli.path("aura.db")) == model);
    assert_opens_with(&cli.path("copy/aura.db"), &model).await;
}

#[tokio::test]
async fn an_upgrade_on_a_full_disk_changes_nothing() {
    let mut cli = cli_with_large_fixture();
    let file = cli.path("aura.db");
    let model = old_items(&file);
    // Past this size a write fails, as it does on a full disk.
    cli.limits = "trap '' XFSZ; ulimit -f 2000";
    let said = cli.fails(exit::FAILED, &SERVE, "").await;
    assert!(said.contains("is as it was"), "{said}");
    assert!(old_items(&file) == model);
    assert_opens_with(&file, &model).await;
}

#[tokio::test]
async fn an_upgrade_that_is_killed_loses_nothing() {
    // The log's size tells how far the upgrade has come.
    for log_bytes in [0, 500_000, 1_500_000, 2_200_000] {
        let cli = cli_with_large_fixture();
        let file = cli.path("aura.db");
        let mut model = old_items(&file);
        // A server that gets to start changes these.
        model.retain(|key, _| key.partition.name.starts_with("more/"));
        let mut server = cli.command(&SERVE).spawn().unwrap();
        let log = cli.path("aura.db-wal");
        let has_come_so_far = async {
            while !log.metadata().is_ok_and(|log| log.len() >= log_bytes) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        _ = tokio::time::timeout(Duration::from_secs(5), has_come_so_far).await;
        server.kill().await.unwrap();
        assert_opens_with(&file, &model).await;
    }
}
