//! Definitions that change while a tenant has records and calls.

use crate::harness::{Backend, CRM, TestApp, column, edited};
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};

on_every_store!(
    each_change_is_a_new_version,
    an_apply_that_would_lose_data_is_refused,
    renames_keep_data_and_new_fields_get_their_default,
    new_indexes_are_filled_while_writes_go_on,
    a_write_planned_before_an_apply_cannot_break_its_rules,
    a_backfill_goes_on_where_it_stopped,
);

const CITY: &str = "{ code: city, type: string }";

async fn each_change_is_a_new_version(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_eq!(
        app.unchanged_by(
            app.admin
                .apply(&[&format!("# A comment\n{}", CRM[0]), CRM[1]])
        )
        .await
        .ok()["release"]["version"],
        1
    );
    let wrong = app
        .unchanged_by(app.admin.apply(&edited(CRM, "type: email", "type: emial")))
        .await;
    assert_eq!(
        wrong.error("invalid_arguments"),
        "0.yaml:9:30: unknown type `emial`; did you mean `email`?"
    );

    let release = app
        .admin
        .apply(&edited(&CRM[..1], "Add a customer.", "Add one."))
        .await
        .ok()["release"]
        .take();
    assert_eq!(release, json!({ "version": 2, "changed": 2 }));
    let tools = app.admin.tools("").await;
    assert!(
        tools[0]["description"] == "Add one."
            && tools
                .iter()
                .all(|tool| tool["name"] != "cmd_customer_query")
    );
    app.admin.apply(CRM).await.ok();

    let history = app
        .admin
        .call("cmd:aura.definition.list", json!({ "history": true }))
        .await
        .ok()["rows"]
        .take();
    let versions = |code: &str| -> Value {
        let rows = history
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["code"] == code);
        rows.map(|row| json!([row["version"], row["is_current"], row["deleted_flag"]]))
            .collect()
    };
    assert_eq!(
        versions("customer.query"),
        json!([[1, false, false], [2, false, true], [3, true, false]])
    );
    assert_eq!(versions("deal.win"), json!([[1, true, false]]));
}

async fn an_apply_that_would_lose_data_is_refused(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    app.admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "city": "Oslo", "email": "a@example.com" }),
        )
        .await
        .ok();
    let id = app
        .admin
        .call(
            "cmd:customer.create",
            json!({ "name": "B", "city": "Oslo" }),
        )
        .await
        .id();
    let changes = [
        (
            edited(CRM, CITY, "{ code: city, type: string, max_length: 3 }"),
            "`city` must have at most 3 characters",
        ),
        (
            edited(CRM, CITY, "{ code: city, type: integer }"),
            "`city` has another type",
        ),
        (
            edited(CRM, CITY, "{ code: city, type: string, unique: true }"),
            "has the same `city`",
        ),
        (
            edited(CRM, "type: email,", "type: email, required: true,"),
            "`email` is required",
        ),
        (vec![CRM[0].replace("city", "town")], "`city` is gone"),
        (
            vec!["roles: [{ code: a, permissions: [] }]".into()],
            "the model `crm_customer` is gone",
        ),
    ];
    for (files, why) in changes {
        let message = app
            .unchanged_by(app.admin.apply(&files))
            .await
            .error("conflict");
        assert!(message.contains(why) && message.contains(&id), "{message}");
    }
}

async fn renames_keep_data_and_new_fields_get_their_default(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let id = app
        .admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "city": "Oslo" }),
        )
        .await
        .id();
    let fields = "{ code: town, renamed_from: city, type: text }\n      - { code: tier, type: integer, required: true, default: 3, indexed: true }";
    let renamed = CRM[0]
        .replace("city, notes", "town, notes")
        .replace(CITY, fields)
        .replace("crm_customer", "client");
    let renamed = renamed.replace(
        "- code: client",
        "- code: client\n    renamed_from: crm_customer",
    );
    app.admin.apply(&[&renamed]).await.ok();
    app.admin
        .apply(&[renamed.replace("Add a customer.", "Add one.")])
        .await
        .ok();
    let rows = app
        .admin
        .rows(
            "list:client",
            json!({ "where": [{ "field": "tier", "op": "eq", "value": 3 }], "fields": ["town", "version"] }),
        )
        .await;
    assert_eq!(rows, json!([{ "id": id, "town": "Oslo", "version": 1 }]));

    let restore = async |version: u64| {
        app.admin
            .administer("cmd:aura.definition.restore", json!({ "version": version }))
            .await
    };
    assert!(
        restore(1)
            .await
            .error("conflict")
            .contains("`tier` is gone")
    );
    app.admin
        .apply(&[renamed
            .replace("town, renamed_from: city", "place, renamed_from: town")
            .replace("town, notes", "place, notes")])
        .await
        .ok();
    assert_eq!(restore(2).await.ok()["release"]["version"], 5);
    assert_eq!(
        app.admin.call("get:client", json!({ "id": id })).await.ok()["record"]["town"],
        "Oslo"
    );
    assert_eq!(
        column(
            &app.admin
                .rows("cmd:aura.definition.releases", json!({ "limit": 2 }))
                .await,
            "version"
        ),
        json!([5, 4, 3, 2, 1])
    );
    restore(9).await.error("not_found");
}

async fn new_indexes_are_filled_while_writes_go_on(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let city = |n: usize| ["Oslo", "Lima", "Kyiv"][n % 3];
    let create = async |n: usize| {
        app.admin
            .call(
                "cmd:customer.create",
                json!({ "name": "A", "city": city(n) }),
            )
            .await
            .id()
    };
    let ids = join_all((0..90).map(create)).await;
    let indexed = edited(
        CRM,
        CITY,
        "{ code: city, type: enum, values: [Oslo, Lima, Kyiv], indexed: true, searchable: true }",
    );
    let counted = "queries: [{ code: by_city, model_code: crm_customer, group_by: [city], aggregates: { n: count } }]";

    let applied = AtomicBool::new(false);
    let write = async |mut n: usize| {
        while !applied.load(Ordering::Relaxed) {
            n += 7;
            app.admin
                .call(
                    "cmd:customer.update",
                    json!({ "id": ids[n % 90], "city": city(n / 5) }),
                )
                .await
                .ok();
            create(n).await;
        }
    };
    let apply = async {
        app.admin.apply(&[&indexed[0], counted]).await.ok();
        applied.store(true, Ordering::Relaxed);
    };
    tokio::join!(apply, write(0), write(1));

    let all = app
        .admin
        .rows("list:crm_customer", json!({ "limit": 200 }))
        .await;
    for group in app
        .admin
        .rows("nq:by_city", json!({}))
        .await
        .as_array()
        .unwrap()
    {
        let expected: Value = all
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["city"] == group["city"])
            .map(|row| row["id"].clone())
            .collect();
        assert_eq!(group["n"], expected.as_array().unwrap().len());
        for filter in [
            json!({ "keyword": group["city"] }),
            json!({ "where": [{ "field": "city", "op": "eq", "value": group["city"] }] }),
        ] {
            assert_eq!(
                column(&app.admin.rows("list:crm_customer", filter).await, "id"),
                expected
            );
        }
    }

    app.unchanged_by(app.aura.maintain()).await.unwrap();
    app.clock.advance("11m");
    let writes = app.store.data_writes();
    app.aura.maintain().await.unwrap();
    assert!(
        app.store.data_writes() > writes + 90,
        "the word list that was replaced is swept"
    );
}

async fn a_write_planned_before_an_apply_cannot_break_its_rules(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create = async |city: &str| {
        app.admin
            .call("cmd:customer.create", json!({ "name": "A", "city": city }))
            .await
    };
    let strict = edited(
        CRM,
        CITY,
        "{ code: city, type: string, max_length: 4, indexed: true }",
    );
    let (late, applied) = app
        .store
        .overtake(create("Lisbon"), app.admin.apply(&strict))
        .await;
    applied.ok();
    assert!(late.error("invalid_arguments").contains("at most 4"));

    // The apply has looked at the records when a duplicate arrives, so it is the migration that finds it.
    create("Oslo").await.ok();
    let unique = json!([{ "path": "a.yaml", "text": edited(CRM, CITY, "{ code: city, type: string, unique: true }")[0] }]);
    let approval = app
        .admin
        .rest("cmd:aura.definition.apply", json!({ "files": unique }))
        .await
        .held();
    let (refused, duplicate) = app
        .store
        .overtake_nth(2, app.admin.decide("approve", &approval), create("Oslo"))
        .await;
    duplicate.ok();
    assert!(
        refused
            .error("conflict")
            .contains("already has this `city`")
    );
    create("Oslo").await.ok();
}

async fn a_backfill_goes_on_where_it_stopped(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create = async |_| {
        app.admin
            .call(
                "cmd:customer.create",
                json!({ "name": "A", "city": "Oslo" }),
            )
            .await
            .id()
    };
    join_all((0..100).map(create)).await;
    let files = json!([{ "path": "a.yaml", "text": edited(CRM, CITY, "{ code: city, type: string, indexed: true }")[0] }]);
    let plan = app
        .unchanged_by(app.admin.rest(
            "cmd:aura.definition.apply",
            json!({ "files": files, "dry_run": true }),
        ))
        .await
        .ok();
    assert_eq!(
        column(&plan["changes"], "id"),
        json!(["crm_customer", "customer.query", "crm_customer (city)"])
    );

    // The call's slice of time runs out while its first commits are on their way.
    let approval = app
        .admin
        .rest("cmd:aura.definition.apply", json!({ "files": files }))
        .await
        .held();
    let (first, ()) = app
        .store
        .overtake_nth(2, app.admin.decide("approve", &approval), async {
            app.clock.advance("6s")
        })
        .await;
    let checked = first.ok()["records_checked"].as_u64().unwrap();
    assert!((1..100).contains(&checked));
    create(0).await;
    app.admin.call("cmd:customer.query", json!({})).await.ok();

    let writes = app.store.data_writes();
    assert_eq!(
        app.admin.decide("approve", &approval).await.ok()["status"],
        "executed"
    );
    assert!(
        app.store.data_writes() - writes < 3 * (110 - checked as usize),
        "it does not start again"
    );
    let filter =
        json!({ "where": [{ "field": "city", "op": "eq", "value": "Oslo" }], "with_total": true });
    assert_eq!(
        app.admin.call("list:crm_customer", filter).await.ok()["total"],
        101
    );
}
