//! `aura import openapi` and `aura import auraboot`, and the apps that they write.

use crate::catalog::assert_plain;
use crate::harness::upstream::{Upstream, script};
use crate::harness::{Backend, CRM, Cli, TestApp, column, http};
use serde_json::{Value, json};

on_every_store!(a_plugin_runs_its_workflow);

const APPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/apps");

/// Imports into `app`, applies that, and gives the report.
async fn imported(backend: Backend, arguments: &[&str]) -> (TestApp, Cli, Value) {
    let app = TestApp::start(backend, CRM).await;
    let cli = Cli::of(&app.admin);
    let report = cli
        .json(&[&["import"], arguments, &["--out", "app"]].concat())
        .await;
    cli.run(&["apply", "app"], "").await;
    app.admin
        .tools("")
        .await
        .iter()
        .for_each(|tool| assert_plain(&tool["inputSchema"]));
    (app, cli, report)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_awkward_document_becomes_tools() {
    let (upstream, file) = (Upstream::start().await, format!("{APPS}/awkward-api.yaml"));
    let (app, cli, report) = imported(
        Backend::Sqlite,
        &["openapi", &file, "--base-url", &upstream.url],
    )
    .await;
    let (get, put) = (
        "depot.get_crate_get_crates_by_crate_id",
        "depot.put_crates_by_crate_id",
    );
    let codes = json!([
        "depot",
        "depot_reader",
        "depot_writer",
        get,
        put,
        format!("{get}_label"),
        "depot.login"
    ]);
    assert_eq!(
        [
            column(&report["imported"], "code"),
            column(&report["skipped"], "code")
        ],
        [codes, json!(["depot.upload"])]
    );
    cli.run(&["secrets", "set", "depot"], "sesame").await;

    let query = json!({ "packed_lt": "2027-01-01", "tags": ["a", "b"], "sizes": ["1", 2], "colours": ["red", "tan"], "filter": { "by": "me" } });
    let arguments = json!({ "path_params": { "crate_id": "7" }, "query_params": query, "header_params": { "If-None-Match": "x" } });
    app.user("rita", &["depot_reader"])
        .await
        .call(&format!("cmd:{get}"), arguments)
        .await
        .ok();
    let request = upstream.only();
    assert_eq!(
        request["line"],
        "GET /v2/crates/7?packed%3C=2027-01-01&tags=a%2Cb&sizes=1%7C2&colours=red&colours=tan&filter%5Bby%5D=me"
    );
    assert_eq!(
        [
            &request["headers"]["x-key"],
            &request["headers"]["if-none-match"]
        ],
        ["sesame", "x"]
    );

    let put = async |id: u32, body: Value| {
        app.admin
            .administer(
                &format!("cmd:{put}"),
                json!({ "path_params": { "crate_id": id }, "body": body }),
            )
            .await
    };
    for body in [
        json!({ "name": "A", "note": null, "size": 3, "@kind": "k", "inside": [{ "name": "B" }] }),
        json!({ "name": "A", "size": "small" }),
    ] {
        put(1, body.clone()).await.ok();
        assert_eq!(upstream.only()["body"], body.to_string());
    }
    for (id, body) in [
        (0, json!({ "name": "A" })),
        (1, json!({ "note": "x" })),
        (1, json!({ "name": "A", "size": "huge" })),
    ] {
        put(id, body).await.error("invalid_arguments");
    }
    app.admin
        .administer(
            "cmd:depot.login",
            json!({ "body": { "user": "a&b", "pin": "4711" } }),
        )
        .await
        .ok();
    assert_eq!(upstream.only()["body"], "user=a%26b&pin=4711");
    assert_eq!(
        app.admin.audit(json!({})).await[0]["arguments"]["body"]["pin"],
        "[redacted]"
    );

    let import = ["import", "openapi", &file, "--out", "app"];
    assert!(cli.fails(2, &import, "").await.contains("--base-url"));
    let filtered = [
        &import[..],
        &["--base-url", &upstream.url, "--tag", "labels"],
    ]
    .concat();
    assert!(cli.fails(5, &filtered, "").await.contains("--force"));
    let report = cli
        .json(&[&filtered[..3], &["--out", "labels"], &filtered[5..]].concat())
        .await;
    assert_eq!(
        column(&report["imported"], "code"),
        json!([
            "depot",
            "depot_reader",
            "depot_writer",
            format!("{get}_label")
        ])
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs FastAPI from PyPI; .ci/run installs it and runs this"]
async fn a_real_web_app_is_read_and_written_over_mcp() {
    let ((url, _api), folder) = (script("tests/clients/library_api.py").await, Cli::new());
    folder.write(
        "api.json",
        http()
            .get(format!("{url}/openapi.json"))
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap(),
    );
    let (app, cli, report) = imported(
        Backend::Sqlite,
        &[
            "openapi",
            folder.path("api.json").to_str().unwrap(),
            "--base-url",
            &url,
        ],
    )
    .await;
    assert_eq!(report["skipped"], json!([]));
    cli.run(&["secrets", "set", "library"], "open sesame").await;
    let will = app.user("will", &["library_writer"]).await;
    let write = async |action: &str, mut parts: Value| {
        parts["action_id"] = format!("cmd:library.{action}").into();
        will.call("execute_action", parts).await.held()
    };
    let titles = async || {
        column(
            &will
                .call(
                    "cmd_library_list_books",
                    json!({ "query_params": { "shelf": ["travel"] } }),
                )
                .await
                .ok()["response"],
            "title",
        )
    };
    let added = write(
        "add_book",
        json!({ "body": { "title": "Roads", "shelf": "travel", "year": null, "sequel": { "title": "Rails" } } }),
    )
    .await;
    assert_eq!(
        will.decide("approve", &added).await.ok()["result"]["http_status"],
        201
    );
    will.decide(
        "approve",
        &write(
            "retitle",
            json!({ "path_params": { "number": 1 }, "body": { "title": "Paths & ways" } }),
        )
        .await,
    )
    .await
    .ok();
    let removal = write("remove_book", json!({ "path_params": { "number": 1 } })).await;
    assert_eq!(titles().await, json!(["Paths & ways"]));
    app.admin.decide("approve", &removal).await.ok();
    assert_eq!(titles().await, json!([]));
}

async fn a_plugin_runs_its_workflow(backend: Backend) {
    let (app, _, report) = imported(backend, &["auraboot", &format!("{APPS}/plugin")]).await;
    let skipped = [
        "pages",
        "ws_bike.created_at",
        "ws_busy",
        "ws:update_log",
        "ws:invoice_job",
        "ws:rush_job",
        "ws:age_job",
        "ws:split_job",
    ];
    assert_eq!(
        column(&report["skipped"], "code"),
        json!(skipped),
        "{report:#}"
    );
    let mia = app.user("mia", &["ws_mechanic"]).await;
    assert!(
        !json!(mia.tools("").await).to_string().contains("rush_job"),
        "a draft is no tool"
    );
    let call =
        async |code: &str, arguments: Value| mia.call(&format!("cmd:ws:{code}"), arguments).await;
    let get = async |model: &str, id: &str| {
        mia.call(&format!("get:{model}"), json!({ "id": id }))
            .await
            .json["record"]
            .take()
    };

    call(
        "create_bike",
        json!({ "name": "Roadster", "serial": "xA1" }),
    )
    .await
    .error("invalid_arguments");
    let bike = call("create_bike", json!({ "name": "Roadster", "serial": "A1" }))
        .await
        .id();
    call("update_bike", json!({ "id": bike, "serial": "A2" }))
        .await
        .error("invalid_arguments");
    let job = call("open_job", json!({ "bike": bike, "fault": "Squeaks" }))
        .await
        .id();
    let opened = get("ws_job", &job).await;
    assert_eq!(
        json!([
            opened["state"],
            opened["urgent"],
            opened["first_fault"],
            opened["mechanic"]
        ]),
        json!(["open", false, "Squeaks", mia.id()])
    );
    assert_eq!(
        opened["number"],
        format!(
            "J-{}-001",
            opened["opened_on"].as_str().unwrap().replace('-', "")
        )
    );
    assert_eq!(
        call("detail_bike", json!({ "id": bike })).await.ok()["rows"][0]["condition"],
        "in repair"
    );
    assert!(
        call("start_job", json!({ "id": job }))
            .await
            .error("precondition_failed")
            .contains("at least 1")
    );

    let part = |sku: &str| json!({ "job": job, "sku": sku, "quantity": 2, "price": "1.25" });
    let chain = call("add_part", part("chain")).await.id();
    assert!(
        call("add_part", part("chain"))
            .await
            .error("conflict")
            .contains("`job` and `sku`")
    );
    call(
        "add_part",
        json!({ "job": job, "quantity": 1, "price": "10000" }),
    )
    .await
    .error("invalid_arguments");
    // Parts that are added at once are all counted.
    let added =
        futures_util::future::join_all(["a", "b", "c", "d"].map(|sku| call("add_part", part(sku))))
            .await;
    call(
        "remove_part",
        json!({ "id": added.into_iter().map(|answer| answer.id()).max() }),
    )
    .await
    .ok();
    call("change_part", json!({ "id": chain, "quantity": 8 }))
        .await
        .ok();
    call("start_job", json!({ "id": job })).await.ok();
    let closed = call("close_job", json!({ "id": job })).await.ok()["record"].take();
    assert_eq!(
        json!([closed["total"], closed["parts"], closed["closed_by"]]),
        json!(["17.51", 4, mia.email])
    );
    let entries = column(&mia.rows("list:ws_log", json!({})).await, "entry");
    assert_eq!(
        entries,
        json!([format!(
            "Closed {} for 17.51",
            closed["number"].as_str().unwrap()
        )])
    );

    call("drop_job", json!({ "id": job }))
        .await
        .error("precondition_failed");
    mia.decide(
        "approve",
        &call("delete_job", json!({ "id": job })).await.held(),
    )
    .await
    .ok();
    assert_eq!(mia.rows("list:ws_part", json!({})).await, json!([]));

    // A count holds at the commit: the only part goes while the job starts.
    let job = call("open_job", json!({ "bike": bike, "fault": "Flat" }))
        .await
        .id();
    let patch = call("add_part", json!({ "job": job, "quantity": 1, "price": 1 }))
        .await
        .id();
    let other = call("open_job", json!({ "bike": bike })).await.id();
    for (from, to) in [(&job, &other), (&other, &job)] {
        call("change_part", json!({ "id": patch, "job": to }))
            .await
            .ok();
        assert_eq!(
            [
                &get("ws_job", from).await["total"],
                &get("ws_job", to).await["total"]
            ],
            ["0.00", "1.00"]
        );
    }
    let (start, _) = app
        .store
        .overtake(
            call("start_job", json!({ "id": job })),
            call("remove_part", json!({ "id": patch })),
        )
        .await;
    start.error("precondition_failed");

    assert_eq!(
        call("list_bikes", json!({ "keyword": "road" })).await.ok()["total"],
        1
    );
    call("delete_bike", json!({ "id": bike })).await.ok();
    assert_eq!(call("list_bikes", json!({})).await.ok()["total"], 0);
}
