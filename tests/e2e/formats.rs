//! Data that an earlier build stored opens whole, and data of a newer format is left alone.
//!
//! `data/format-1.db` was written by version 0.1.0, from the examples and `data/format-1.yaml`. It must not change.

use crate::harness::{
    Answer, Backend, Browser, CRM, Cli, Outside, PASSWORD, Spy, TestApp, TestClock, User, column,
    http, serve,
};
use aura_core::keyring::Seeds;
use aura_core::store::{Action, Expect, Item, Partition, Stamp, Store, Table, Write, counters};
use aura_core::{Aura, Code};
use aura_sqlite::SqliteStore;
use serde_json::{Value, json};
use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

on_every_store!(
    the_fixture_opens_whole,
    the_fixtures_calls_can_be_undone,
    the_fixtures_calls_obey_todays_rules_for_undo,
    the_fixtures_approvals_can_be_read_and_decided,
    the_fixtures_tokens_and_links_work,
    a_newer_format_is_refused_untouched
);

pub const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/data");
const LISTS: &str = "list:crm_customer list:crm_deal list:shop_product list:shop_order list:shop_line \
    list:room list:booking nq:pipeline cmd:aura.user.list cmd:aura.vault.list cmd:aura.secret.list \
    cmd:aura.definition.list cmd:aura.definition.releases";

/// What the fixture's first tenant shows of its data.
async fn contents(admin: &User, vault: &Value) -> Value {
    let mut contents = json!({});
    for tool in LISTS.split_whitespace() {
        contents[tool] = admin.call(tool, json!({})).await.ok()["rows"].take();
    }
    contents["list:diary"] = admin.rows("list:diary", json!({ "vault_id": vault })).await;
    for word in ["müller", "word150x"] {
        contents[word] =
            admin.call("search", json!({ "query": word })).await.ok()["results"].take();
    }
    contents
}

/// SQLite opens the file itself, and DynamoDB gets its items.
pub async fn loaded(backend: Backend) -> (Arc<dyn Store>, Box<dyn Any + Send + Sync>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("aura.db");
    std::fs::copy(format!("{DATA}/format-1.db"), &file).unwrap();
    let connection = rusqlite::Connection::open(&file).unwrap();
    // The store goes by the real clock, by which these expire.
    connection
        .execute("UPDATE items SET expires = NULL", [])
        .unwrap();
    if backend == Backend::Sqlite {
        return (
            Arc::new(SqliteStore::open(&file).unwrap()),
            Box::new(folder),
        );
    }
    let write = |row: &rusqlite::Row<'_>| {
        let (key, item) = (
            row.get::<_, Vec<u8>>(0)?,
            Item {
                stamp: Stamp(row.get(1)?),
                body: row.get(2)?,
            },
        );
        let end = key.iter().position(|byte| *byte == 0).unwrap();
        let (table, name) = (
            if key[0] == b't' {
                Table::Audit
            } else {
                Table::Data
            },
            str::from_utf8(&key[1..end]).unwrap(),
        );
        let spread = ![
            "/blob/",
            "/releases",
            "/seals",
            "/chores",
            "/pending",
            "/migration",
        ]
        .iter()
        .any(|quiet| name.contains(quiet));
        let action = if item.stamp.0 == 0 {
            Action::Add(counters::decode(&item.body))
        } else {
            Action::Put {
                item,
                expires: None,
            }
        };
        Ok(Write {
            key: Partition {
                table,
                name: name.into(),
                spread,
            }
            .key(&key[end + 1..]),
            expect: Expect::Anything,
            action,
        })
    };
    let writes: Vec<_> = connection
        .prepare("SELECT key, stamp, body FROM items")
        .unwrap()
        .query_map([], write)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let (store, kept) = backend.store().await;
    for writes in writes.chunks(50) {
        store.commit(writes.into()).await.unwrap();
    }
    (store, kept)
}

/// A server on the fixture's data, a minute after that was written.
pub struct Fixture {
    /// The ids, tokens and answers of `data/format-1.json`.
    pub facts: Value,
    pub url: String,
    pub aura: Arc<Aura>,
    pub admin: User,
    pub store: Arc<dyn Store>,
    pub clock: Arc<TestClock>,
    _kept: Box<dyn Any + Send + Sync>,
}

impl Fixture {
    pub async fn open(backend: Backend) -> Self {
        let facts: Value =
            serde_json::from_slice(&std::fs::read(format!("{DATA}/format-1.json")).unwrap())
                .unwrap();
        let (store, kept) = loaded(backend).await;
        let clock = Arc::<TestClock>::default();
        clock.set(facts["time"].as_str().unwrap());
        clock.advance("1m");
        let seeds = serde_json::from_value(facts["seeds"].clone()).unwrap();
        let aura = Arc::new(
            Aura::new(
                store.clone(),
                clock.clone(),
                Outside::default().outbound(),
                &seeds,
            )
            .unwrap(),
        );
        assert!(aura.is_founded().await.unwrap());
        let url = serve(aura.clone()).await;
        let admin = User::sign_in(&url, "acme", "admin@example.com").await;
        Self {
            facts,
            url,
            aura,
            admin,
            store,
            clock,
            _kept: kept,
        }
    }

    pub fn text(&self, fact: &str) -> &str {
        self.facts[fact].as_str().unwrap()
    }

    pub fn approval(&self, name: &str) -> &str {
        self.facts["approvals"][name].as_str().unwrap()
    }

    /// Undoes one of the calls that the facts name, and approves that if it is held.
    pub async fn undo(&self, call: &str) -> Answer {
        self.admin
            .administer("cmd:aura.undo", json!({ "call_id": self.facts[call] }))
            .await
    }

    async fn customer(&self, name: &str) -> Value {
        let named = json!({ "where": [{ "field": "name", "op": "eq", "value": name }] });
        self.admin.rows("list:crm_customer", named).await[0].clone()
    }
}

/// Later builds may add members to an answer, but must give each old one as it was.
#[track_caller]
fn assert_includes(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Object(_), Value::Object(members)) => {
            for (name, member) in members {
                assert_includes(&found[name], member);
            }
        }
        (Value::Array(items), Value::Array(expected_items))
            if items.len() == expected_items.len() =>
        {
            for (item, expected_item) in items.iter().zip(expected_items) {
                assert_includes(item, expected_item);
            }
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn the_fixture_has_every_kind_of_partition() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(format!("{DATA}/format-1.db"), folder.path().join("aura.db")).unwrap();
    let connection = rusqlite::Connection::open(folder.path().join("aura.db")).unwrap();
    let mut statement = connection.prepare("SELECT key FROM items").unwrap();
    let mut kinds = BTreeSet::new();
    for key in statement
        .query_map([], |row| row.get::<_, Vec<u8>>(0))
        .unwrap()
    {
        let key = key.unwrap();
        let end = key.iter().position(|byte| *byte == 0).unwrap();
        let parts: Vec<_> = str::from_utf8(&key[1..end]).unwrap().split('/').collect();
        let kind = if parts.last() == Some(&"pending") {
            "pending"
        } else {
            parts[1]
        };
        kinds.insert(kind.trim_end_matches(char::is_numeric).to_owned());
    }
    let all = "accounts approvals attempts audit blob chores credentials d emails fence founded guards idempotency \
        link-requests migration pending r receipts releases seals sequences tenants token-uses token-writes undone vaults";
    assert_eq!(
        Vec::from_iter(kinds),
        Vec::from_iter(all.split_whitespace())
    );
}

async fn the_fixture_opens_whole(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    let Fixture { admin, facts, .. } = &fixture;
    let agent = User::with_token(&fixture.url, "", fixture.text("token"));
    assert_includes(&contents(&agent, &facts["vault"]).await, &facts["contents"]);
    assert_eq!(
        admin
            .call("cmd:aura.audit.verify", json!({ "expect": facts["seal"] }))
            .await
            .ok()["ok"],
        true
    );
    assert!(
        !column(&json!(admin.audit(json!({})).await), "status")
            .to_string()
            .contains("tampered")
    );

    admin
        .call(
            "cmd:customer.create",
            json!({ "name": "B", "email": "A@example.com" }),
        )
        .await
        .error("conflict");
    admin
        .call("cmd:booking.create", json!({ "room": facts["room"] }))
        .await
        .error("precondition_failed");
    assert_eq!(
        admin
            .call("cmd:order.place", facts["order"].clone())
            .await
            .ok()["replay_of"],
        facts["placed"]
    );
    assert_eq!(
        admin
            .call("cmd:far.write", facts["request"].clone())
            .await
            .ok()["response"],
        facts["response"]
    );

    fixture.clock.advance("11m");
    fixture.aura.maintain().await.unwrap();
    let chores = Partition {
        table: Table::Data,
        name: "/chores".into(),
        spread: false,
    };
    assert_eq!(
        fixture
            .store
            .range(&chores.all(), 10)
            .await
            .unwrap()
            .entries
            .len(),
        0
    );
    assert_includes(&contents(&agent, &facts["vault"]).await, &facts["contents"]);

    admin
        .administer("cmd:aura.definition.restore", json!({ "version": 1 }))
        .await
        .ok();
    assert_eq!(admin.rows("list:room", json!({})).await[0]["capacity"], 1);
    admin.call("cmd:aura.audit.seal", json!({})).await.ok();
    assert_eq!(
        admin
            .call("cmd:aura.audit.verify", json!({ "expect": facts["seal"] }))
            .await
            .ok()["ok"],
        true
    );
}

async fn the_fixtures_calls_obey_todays_rules_for_undo(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    assert!(
        fixture
            .undo("cancelled_then_rebooked")
            .await
            .error("conflict")
            .contains("only because of it")
    );
    assert!(
        fixture
            .undo("changed_then_approved")
            .await
            .error("conflict")
            .contains("since approved")
    );
}

async fn the_fixtures_calls_can_be_undone(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    for call in ["placed", "created", "updated", "deleted", "undo"] {
        fixture.undo(call).await.ok();
    }
    assert_eq!(
        fixture.admin.rows("list:shop_product", json!({})).await[0]["stock"],
        9
    );
    assert_eq!(fixture.customer("Created").await, Value::Null);
    assert_eq!(fixture.customer("Updated").await["city"], "Oslo");
    assert_eq!(fixture.customer("Undone").await["city"], "Kyiv");
    assert_eq!(
        column(&fixture.admin.rows("list:room", json!({})).await, "name"),
        json!(["Attic", "Cellar"])
    );
}

async fn the_fixtures_approvals_can_be_read_and_decided(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    for status in ["executed", "rejected", "failed"] {
        let approval = fixture
            .admin
            .call("get_approval", json!({ "id": fixture.approval(status) }))
            .await;
        assert_eq!(approval.json["status"], status);
    }
    let max = User::sign_in(&fixture.url, "acme", "max@example.com").await;
    max.decide("approve", fixture.approval("pending_update"))
        .await
        .ok();
    assert_eq!(
        fixture.customer("Bäckerei Müller").await["credit_limit"],
        "500.00"
    );
    fixture
        .admin
        .decide("approve", fixture.approval("pending_delete"))
        .await
        .ok();
    assert_eq!(fixture.customer("Spare").await, Value::Null);
    let applied = fixture
        .admin
        .decide("approve", fixture.approval("pending_apply"))
        .await
        .ok();
    assert_eq!(applied["result"]["release"]["version"], 3);

    let other = User::sign_in(&fixture.url, "other", "admin@example.com").await;
    assert_eq!(
        other
            .decide("approve", fixture.approval("unfinished_apply"))
            .await
            .ok()["status"],
        "executed"
    );
    let in_oslo =
        json!({ "where": [{ "field": "city", "op": "eq", "value": "Oslo" }], "with_total": true });
    assert_eq!(
        other.call("list:crm_customer", in_oslo).await.ok()["total"],
        66
    );
}

async fn the_fixtures_tokens_and_links_work(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    let url = &fixture.url;
    User::with_token(url, "", fixture.text("session"))
        .call("get_current_context", json!({}))
        .await
        .ok();
    let spent = User::with_token(url, "", fixture.text("spent_token"));
    assert_eq!(
        spent
            .rest("cmd:customer.create", json!({ "name": "A" }))
            .await
            .status,
        429
    );
    let sam = User::sign_in(url, "acme", "sam@example.com").await;
    assert_eq!(
        sam.rows("list:diary", json!({ "vault_id": fixture.facts["vault"] }))
            .await[0]["entry"],
        "Rain"
    );

    let form = [
        ("grant_type", "refresh_token"),
        ("client_id", fixture.text("client_id")),
        ("refresh_token", fixture.text("refresh_token")),
    ];
    let refresh = http()
        .post(format!("{url}/oauth/token"))
        .body(serde_urlencoded::to_string(form).unwrap());
    // A refresh token is bound to the name that the server had.
    let refresh = refresh.header("host", fixture.text("host"));
    assert!(Answer::of(refresh).await.ok()["access_token"].is_string());

    let key = fixture.text("invitation").split_once("key=").unwrap().1;
    let form = [("key", key), ("password", PASSWORD), ("again", PASSWORD)];
    Browser::at(url)
        .await
        .post("/console/link", &form)
        .await
        .location();
    User::sign_in(url, "acme", "kim@example.com").await;
}

async fn a_newer_format_is_refused_untouched(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    for mut write in app.store.writes(Table::Data) {
        if let Action::Put { item, .. } = &mut write.action {
            item.body
                .iter_mut()
                .take(1)
                .for_each(|format| *format = u8::MAX);
            item.stamp = Stamp::fresh();
            app.store
                .store
                .commit(
                    [Write {
                        expect: Expect::Anything,
                        ..write
                    }]
                    .into(),
                )
                .await
                .unwrap();
        }
    }
    let spy = Arc::new(Spy::new(app.store.store.clone()));
    let aura = Arc::new(
        Aura::new(
            spy.clone(),
            app.clock.clone(),
            app.outside.outbound(),
            &app.seeds,
        )
        .unwrap(),
    );
    assert_eq!(
        aura.is_founded().await.unwrap_err().code,
        Code::PreconditionFailed
    );
    let url = serve(aura).await;
    app.admin
        .at(&url)
        .rest("cmd:customer.create", json!({ "name": "A" }))
        .await
        .error("unavailable");
    User::login(&url, "acme", &app.admin.email, PASSWORD)
        .await
        .error("unavailable");
    assert!(spy.writes(Table::Data).is_empty() && spy.writes(Table::Audit).is_empty());
}

#[tokio::test]
async fn a_newer_file_is_refused_untouched() {
    let cli = Cli::new();
    cli.write("keys.json", json!(Seeds::random().unwrap()).to_string());
    std::fs::copy(format!("{DATA}/format-1.db"), cli.path("aura.db")).unwrap();
    rusqlite::Connection::open(cli.path("aura.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let before = std::fs::read(cli.path("aura.db")).unwrap();
    assert!(
        cli.fails(1, &["serve", "--data", ".", "--port", "0"], "")
            .await
            .contains("format 2")
    );
    assert_eq!(std::fs::read(cli.path("aura.db")).unwrap(), before);
}
