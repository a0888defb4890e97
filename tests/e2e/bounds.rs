//! Memory and time go by what a call holds, and no one caller, stranger or service takes them all.

use crate::harness::upstream::Upstream;
use crate::harness::{Answer, Backend, Cli, TestApp, User, column, listen};
use crate::services;
use async_trait::async_trait;
use aura_core::store::{Action, Expect, Item, Key, Page, Range, Store, StoreError, Table, Write};
use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use reqwest::Method;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::Duration;

on_every_store!(
    large_rows_page_without_gaps,
    large_children_are_counted_by_their_text,
    a_batch_says_which_calls_did_not_run,
    calls_that_change_nothing_leave_short_rows,
    a_token_request_uses_up_the_time_of_its_call,
    slow_uploads_keep_no_other_call_out,
);

const FILES: &str = "
models:
  - code: folder
    read_permission: files.folder.read
    title_field: name
    fields: [{ code: name, type: string }]
  - code: file
    read_permission: files.file.read
    fields:
      - { code: name, type: string }
      - { code: kind, type: string }
      - { code: folder, type: reference, model: folder }
      - { code: body, type: json }
queries:
  - { code: by_folder, model_code: file, group_by: [folder], aggregates: { files: count } }
commands:
  - { code: file.delete, model_code: file, execution_config: { type: delete, permissions: [files.file.write] } }
  - code: folder.create
    model_code: folder
    execution_config: { type: create, permissions: [files.folder.write], input_fields: [name] }
  - code: file.create
    model_code: file
    execution_config: { type: create, permissions: [files.file.write], input_fields: [name, kind, folder, body] }
  - code: folder.rename
    model_code: folder
    execution_config:
      type: update
      permissions: [files.folder.write]
      input_fields: [name]
      preconditions:
        - field: { count: { model: file, by: folder, where: [{ field: kind, op: eq, value: locked }] } }
          op: eq
          value: 0
          message: A file is locked.
";

/// Creates `count` files of about `bytes` each in a new folder, and gives its id.
async fn fill(admin: &User, count: usize, bytes: usize) -> String {
    let folder = admin
        .rest("cmd:folder.create", json!({ "name": "All" }))
        .await
        .id();
    let body = json!({ "text": "x".repeat(bytes) });
    for n in 0..count {
        let file =
            json!({ "name": format!("{n:04}"), "kind": "plain", "folder": folder, "body": body });
        admin.rest("cmd:file.create", file).await.id();
    }
    folder
}

#[tokio::test(flavor = "multi_thread")]
async fn many_lists_of_large_records_fit_under_a_memory_cap() {
    let mut cli = Cli::new();
    cli.limits = "ulimit -d 524288";
    cli.write("app.yaml", FILES);
    let (_server, admin) = cli.start(&["dev", "app.yaml"]).await.ignoring_errors();
    fill(&admin, 250, 98_000).await;
    let list = json!({ "limit": 200, "fields": ["name"], "sort": ["name"] });
    let answers = join_all((0..64).map(|_| admin.rest("list:file", list.clone()))).await;
    for answer in answers {
        assert!(matches!(answer.status, 200 | 503), "{answer:?}");
    }
    assert_eq!(
        admin.rest("list:file", list).await.ok()["rows"]
            .as_array()
            .unwrap()
            .len(),
        200
    );
}

/// The key of the running total that the last write added to.
fn last_cell(app: &TestApp) -> Key {
    app.store
        .writes(Table::Data)
        .into_iter()
        .rfind(|write| matches!(write.action, Action::Add(_)))
        .unwrap()
        .key
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sqlite_removes_a_running_total_that_becomes_empty() {
    let app = TestApp::start(Backend::Sqlite, &[FILES]).await;
    let file = app
        .admin
        .rest("cmd:file.create", json!({ "kind": "rare" }))
        .await
        .id();
    let cells = last_cell(&app).partition.all();
    assert_eq!(app.store.range(&cells, 10).await.unwrap().entries.len(), 1);
    app.admin
        .administer("cmd:file.delete", json!({ "id": file }))
        .await
        .ok();
    assert_eq!(app.store.range(&cells, 10).await.unwrap().entries.len(), 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_query_examines_a_bounded_number_of_running_totals() {
    let app = TestApp::start(Backend::Sqlite, &[FILES]).await;
    fill(&app.admin, 1, 1).await;
    let sample = last_cell(&app);
    // The key ends with the id of the folder.
    let prefix = &sample.sort[..sample.sort.len() - 6];
    let cell = |n: usize| Write {
        key: sample
            .partition
            .key([prefix, format!("{n:06}").as_bytes()].concat()),
        expect: Expect::Anything,
        action: Action::Add(vec![1]),
    };
    let commits = (0..1000).map(|hundred| {
        app.store
            .commit((0..100).map(|n| cell(hundred * 100 + n)).collect())
    });
    for committed in join_all(commits).await {
        committed.unwrap();
    }
    let refusal = app
        .admin
        .rest("list:file", json!({ "with_total": true }))
        .await
        .error("too_large");
    assert!(refusal.contains("100000 running totals"), "{refusal}");
}

/// Runs a hook after each range that is read.
struct Watched {
    store: Arc<dyn Store>,
    after_range: Mutex<Option<Box<dyn Fn() + Send>>>,
}

#[async_trait]
impl Store for Watched {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.store.get(keys).await
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        let page = self.store.range(range, limit).await;
        if let Some(hook) = &*self.after_range.lock().unwrap() {
            hook();
        }
        page
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        self.store.commit(writes).await
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.store.settle().await
    }
}

async fn large_rows_page_without_gaps(backend: Backend) {
    let app = TestApp::start(backend, &[FILES]).await;
    fill(&app.admin, 9, 20_000).await;
    let rows = app
        .admin
        .rows("list:file", json!({ "sort": ["-name"], "limit": 200 }))
        .await;
    let names: Value = (0..9).rev().map(|n| format!("{n:04}")).collect();
    assert_eq!(column(&rows, "name"), names);
    assert_eq!(column(&rows, "folder_title"), json!(vec!["All"; 9]));
}

async fn large_children_are_counted_by_their_text(backend: Backend) {
    let app = TestApp::start(backend, &[FILES]).await;
    let folder = fill(&app.admin, 3, 20_000).await;
    let rename = json!({ "id": folder, "name": "Other" });
    app.admin
        .rest("cmd:folder.rename", rename.clone())
        .await
        .ok();
    let locked = json!({ "name": "L", "kind": "locked", "folder": folder, "body": { "text": "x".repeat(20_000) } });
    app.admin.rest("cmd:file.create", locked).await.ok();
    app.admin
        .rest("cmd:folder.rename", rename)
        .await
        .error("precondition_failed");
}

async fn a_batch_says_which_calls_did_not_run(backend: Backend) {
    let (store, kept) = backend.store().await;
    let store = Arc::new(Watched {
        store,
        after_range: Mutex::default(),
    });
    let app = TestApp::on(store.clone(), kept, &[FILES]).await;
    let clock = app.clock.clone();
    *store.after_range.lock().unwrap() = Some(Box::new(move || clock.advance("11s")));
    let receipts = app
        .admin
        .post("/api/batch/list:file", json!(vec![json!({}); 20]))
        .await
        .ok();
    *store.after_range.lock().unwrap() = None;
    let statuses = [vec!["executed"; 4], vec!["not_run"; 16]].concat();
    assert_eq!(column(&receipts, "status"), json!(statuses));
    assert!(
        receipts[19]["error"]["message"]
            .as_str()
            .unwrap()
            .contains("10 seconds")
    );
    assert_eq!(
        app.admin
            .audit(json!({ "command_code": "list:file" }))
            .await
            .len(),
        4
    );
}

async fn calls_that_change_nothing_leave_short_rows(backend: Backend) {
    let app = TestApp::start(backend, &[FILES]).await;
    let before = app.store.writes(Table::Audit).len();
    let long = "x".repeat(90_000);
    let many_names: Value = (0..5000).map(|n| (format!("name{n}"), n)).collect();
    let condition = json!({ "field": "name", "op": "eq", "value": long });
    app.admin
        .rest("list:file", json!({ "keyword": "a ".repeat(170_000) }))
        .await
        .error("invalid_arguments");
    app.admin
        .rest("list:file", json!({ &long: 1 }))
        .await
        .error("invalid_arguments");
    app.admin
        .rest("list:file", many_names)
        .await
        .error("invalid_arguments");
    app.admin
        .rest("list:file", json!({ "where": [condition] }))
        .await
        .ok();
    app.admin
        .rest(
            "cmd:file.create",
            json!({ "body": { "text": long }, "dry_run": true }),
        )
        .await
        .ok();
    let report = json!({ "toolName": "t", "input": [long], "output": [long], "success": false, "errorMessage": long });
    app.admin
        .post("/api/meta/audit/mcp-tool", report)
        .await
        .ok();
    let rows = app.store.writes(Table::Audit).split_off(before);
    assert_eq!(rows.len(), 6);
    for (at, row) in rows.into_iter().enumerate() {
        let Action::Put { item, .. } = row.action else {
            panic!("a row is put")
        };
        assert!(
            item.body.len() < 8 * 1024,
            "row {at} has {} bytes",
            item.body.len()
        );
    }
}

async fn a_token_request_uses_up_the_time_of_its_call(backend: Backend) {
    let app = TestApp::start(backend, &[FILES]).await;
    let clock = app.clock.clone();
    let grant = async move || {
        clock.advance("22s");
        json!({ "access_token": "granted" }).to_string()
    };
    let token_url = listen(axum::Router::new().fallback(grant)).await;
    let upstream = Upstream::start().await;
    let auth = format!("{{ type: oauth, token_url: {token_url}/token }}");
    app.admin
        .apply(&[services::app(&upstream.url, &auth)])
        .await
        .ok();
    services::set_secret(&app.admin).await;
    let message = app
        .admin
        .rest("cmd:read", services::at("a"))
        .await
        .error("upstream_failed");
    assert_eq!(
        message,
        "Nothing was sent to far: the call had used up its 21 seconds."
    );
    assert_eq!(upstream.take(), Vec::<Value>::new());
}

async fn slow_uploads_keep_no_other_call_out(backend: Backend) {
    let upstream = Upstream::start().await;
    let app = TestApp::start(
        backend,
        &[&services::app(&upstream.url, "{ type: none }").replace("2s", "20s")],
    )
    .await;
    let colleague = app.user("ann", &["reader"]).await;
    let post = async |user: &User, id, padding| {
        let body = services::at(id).to_string() + &" ".repeat(padding);
        Answer::of(user.request(Method::POST, "/api/tools/cmd:read").body(body)).await
    };
    let meanwhile = async {
        let mut running = 0;
        while running < 18 {
            tokio::time::sleep(Duration::from_millis(10)).await;
            running += upstream.take().len();
        }
        let shed = post(&app.admin, "quick", 1008 * 1024).await;
        assert_eq!(shed.status, 503);
        assert!(shed.error("unavailable").contains("16 MB of bodies"));
        post(&app.admin, "quick", 0).await.ok();
        post(&colleague, "quick", 1008 * 1024).await.ok();
    };
    let mut uploads: FuturesUnordered<_> = (0..18)
        .map(|_| post(&app.admin, "slow", 1008 * 1024))
        .collect();
    tokio::select! {
        () = meanwhile => {}
        early = uploads.next() => panic!("an upload ended early: {early:?}"),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_flood_of_sign_ins_is_refused_and_keeps_nobody_out() {
    let app = TestApp::start(Backend::Sqlite, &[FILES]).await;
    let client = crate::harness::http();
    let guess = |n| {
        let login = json!({ "tenant": "nowhere", "email": format!("{n}@example.com"), "password": "a wrong guess" });
        Answer::of(
            client
                .post(format!("{}/api/auth/login", app.url))
                .json(&login),
        )
    };
    let mut flood: FuturesUnordered<_> = (0..200).map(guess).collect();
    let refused = loop {
        let answer = flood.next().await.expect("some sign-ins are refused");
        if answer.status == 429 {
            break answer;
        }
    };
    assert!(refused.error("rate_limited").contains("64 can wait"));
    User::sign_in(&app.url, "acme", &app.admin.email)
        .await
        .rest("list:file", json!({}))
        .await
        .ok();
}
