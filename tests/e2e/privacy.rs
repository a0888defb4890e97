//! What is hidden stays hidden.

use crate::harness::{Backend, CRM, LAB, TestApp, User, column, edited};
use serde_json::{Value, json};

on_every_store!(
    a_salesperson_learns_nothing_of_colleagues_deals_or_credit,
    a_reference_to_a_hidden_record_reads_as_empty,
    auditors_and_approvers_see_only_what_they_could_read,
    someone_may_write_what_they_cannot_read,
    neither_a_failed_approval_nor_a_reused_name_opens_a_hidden_field,
);

/// All that `user` can find out by reading, without what differs between any two calls.
async fn knowledge(user: &User, suspects: &[String]) -> Vec<Value> {
    let mut probes = vec![
        ("nq:pipeline", json!({})),
        ("nq:customers_by_status", json!({})),
        ("nq:closing_by", json!({ "date": "2030-01-01", "limit": 2 })),
    ];
    let filters = [
        json!({ "field": "amount", "op": "gt", "value": 15 }),
        json!({ "field": "stage", "op": "in", "values": ["open", "won"] }),
        json!({ "field": "owner", "op": "ne", "value": user.id() }),
        json!({ "field": "close_on", "op": "is_null" }),
        json!({ "field": "number", "op": "eq", "value": "D-2027-4" }),
        json!({ "field": "id", "op": "in", "values": suspects }),
        json!({ "field": "owner", "op": "in", "values": suspects }),
        json!({ "field": "customer", "op": "in", "values": suspects }),
    ];
    for filter in filters {
        for sort in [
            json!([]),
            json!(["-amount"]),
            json!(["close_on"]),
            json!(["-created_at"]),
        ] {
            probes.push((
                "list:crm_deal",
                json!({ "where": [filter], "sort": sort, "limit": 2, "with_total": true }),
            ));
        }
    }
    probes.extend(
        [
            json!({ "keyword": "deal", "limit": 2 }),
            json!({ "keyword": "secret" }),
            json!({ "with_total": true, "limit": 1 }),
        ]
        .map(|a| ("list:crm_deal", a)),
    );
    probes.extend(
        ["deal", "secret", "acme", "77777"]
            .map(|query| ("search", json!({ "query": query, "limit": 2 }))),
    );
    let credit = [
        json!({ "sort": ["credit_limit"] }),
        json!({ "fields": ["credit_limit"] }),
        json!({ "where": [{ "field": "credit_limit", "op": "not_null" }] }),
    ];
    probes.extend(
        credit
            .into_iter()
            .chain([json!({}), json!({ "keyword": "77777" })])
            .map(|arguments| ("list:crm_customer", arguments)),
    );
    probes.extend(suspects.iter().flat_map(|id| {
        [
            "get:crm_deal",
            "get:crm_customer",
            "cmd:deal.win",
            "get_approval",
        ]
        .map(|tool| (tool, json!({ "id": id })))
    }));

    let mut answers = Vec::new();
    for (tool, arguments) in probes {
        let mut answer = user.call(tool, arguments).await.json;
        answer["call_id"].take();
        answer["next_cursor"] = answer["next_cursor"].is_string().into();
        let forget_versions = |record: &mut Value| {
            record
                .as_object_mut()
                .map(|record| record.retain(|name, _| name != "version" && name != "updated_at"))
        };
        answer["rows"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|row| _ = forget_versions(row));
        forget_versions(&mut answer["record"]);
        answers.push(answer);
    }
    answers
}

async fn a_salesperson_learns_nothing_of_colleagues_deals_or_credit(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let (sam, kim, max) = (
        app.user("sam", &["sales"]).await,
        app.user("kim", &["sales"]).await,
        app.user("max", &["manager"]).await,
    );
    let customer = sam
        .call("cmd:customer.create", json!({ "name": "Acme" }))
        .await
        .id();
    let deal = |title: &str, amount: u32| json!({ "title": title, "customer": customer, "amount": amount, "close_on": format!("2027-03-{:02}", 1 + amount % 28) });
    for amount in [10, 20, 30] {
        sam.call("cmd:deal.create", deal("My deal", amount))
            .await
            .ok();
    }
    let nothing = "01900000-0000-7000-8000-000000000000".to_owned();
    let before = knowledge(
        &sam,
        &[customer.clone(), kim.id(), nothing.clone(), nothing],
    )
    .await;

    let mut hidden = String::new();
    for amount in 0..12 {
        hidden = kim
            .call("cmd:deal.create", deal("Secret deal", amount * 1000))
            .await
            .id();
    }
    kim.call("cmd:deal.win", json!({ "id": hidden })).await.ok();
    let approval = max
        .call(
            "cmd:customer.set_credit",
            json!({ "id": customer, "credit_limit": "77777" }),
        )
        .await
        .held();
    app.admin.decide("approve", &approval).await.ok();

    assert_eq!(
        knowledge(&sam, &[customer.clone(), kim.id(), hidden, approval]).await,
        before
    );
    assert!(
        !json!([sam.tools("").await, sam.audit(json!({})).await])
            .to_string()
            .contains("77777.00")
    );
    assert!(
        !json!(sam.tools("").await)
            .to_string()
            .contains("credit_limit")
    );
    let pipeline =
        |user: User| async move { user.call("nq:pipeline", json!({})).await.ok()["rows"].take() };
    assert_eq!(
        pipeline(sam.clone()).await,
        json!([{ "stage": "open", "deals": 3, "value": "60.00" }])
    );
    assert_eq!(
        column(&pipeline(max.clone()).await, "value"),
        json!(["55060.00", "11000.00"])
    );

    let cursor = max.call("list:crm_deal", json!({ "limit": 5 })).await.ok()["next_cursor"].take();
    sam.call("list:crm_deal", json!({ "cursor": cursor }))
        .await
        .error("invalid_arguments");
    max.call(
        "list:crm_deal",
        json!({ "cursor": cursor, "sort": ["amount"] }),
    )
    .await
    .error("invalid_arguments");
}

async fn a_reference_to_a_hidden_record_reads_as_empty(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let tess = app.user("tess", &["technician"]).await;
    let open = app
        .admin
        .call("cmd:bench.create", json!({ "name": "Open" }))
        .await
        .id();
    let secret = app
        .admin
        .call(
            "cmd:bench.create",
            json!({ "name": "Secret", "public": false }),
        )
        .await
        .id();
    for (label, bench) in [("a", json!(secret)), ("b", json!(open)), ("c", Value::Null)] {
        app.admin
            .call(
                "cmd:sample.create",
                json!({ "label": label, "bench": bench }),
            )
            .await
            .ok();
    }
    let labels = async |arguments| column(&tess.rows("list:sample", arguments).await, "label");
    assert_eq!(
        column(&tess.rows("list:sample", json!({})).await, "bench"),
        json!([null, open, null])
    );
    assert_eq!(
        labels(json!({ "where": [{ "field": "bench", "op": "eq", "value": secret }] })).await,
        json!([])
    );
    assert_eq!(
        labels(json!({ "where": [{ "field": "bench", "op": "is_null" }] })).await,
        json!(["a", "c"])
    );
    assert_eq!(
        labels(json!({ "sort": ["bench"], "limit": 1 })).await,
        json!(["b", "a", "c"])
    );
    assert_eq!(
        tess.rows("nq:by_bench", json!({})).await,
        json!([{ "bench.name": null, "samples": 2 }, { "bench.name": "Open", "samples": 1 }])
    );
    assert_eq!(
        tess.rows("nq:by_bench_id", json!({})).await,
        json!([{ "bench": open, "samples": 1 }, { "bench": null, "samples": 2 }])
    );
    app.unchanged_by(tess.call("cmd:sample.create", json!({ "bench": secret })))
        .await
        .error("not_found");
}

async fn auditors_and_approvers_see_only_what_they_could_read(backend: Backend) {
    let auditor = "roles:\n  - { code: auditor, permissions: [crm.customer.read, crm.deal.read, aura.audit.read, aura.approval.decide] }";
    let files = edited(CRM, "roles:", auditor);
    let app = TestApp::start(backend, &[&files[0], &files[1]]).await;
    let (ada, max) = (
        app.user("ada", &["auditor"]).await,
        app.user("max", &["manager"]).await,
    );
    let customer = max
        .call("cmd:customer.create", json!({ "name": "Acme" }))
        .await
        .id();
    let deal = max
        .call(
            "cmd:deal.create",
            json!({ "title": "Secret", "customer": customer, "amount": "88888" }),
        )
        .await
        .id();
    max.call("list:crm_deal", json!({ "keyword": "Secret" }))
        .await
        .ok();
    max.call(
        "list:crm_customer",
        json!({ "where": [{ "field": "credit_limit", "op": "ne", "value": "77777" }] }),
    )
    .await
    .ok();
    let approval = max
        .call(
            "cmd:customer.set_credit",
            json!({ "id": customer, "credit_limit": "77777" }),
        )
        .await
        .held();

    let pending = ada.rows("cmd:aura.approval.list", json!({})).await;
    let decided = ada.decide("approve", &approval).await.error("forbidden");
    app.admin.decide("approve", &approval).await.ok();
    let followed = ada
        .call("get_approval", json!({ "id": approval }))
        .await
        .ok();
    let seen = json!([
        pending,
        decided,
        followed,
        ada.audit(json!({ "user": max.email })).await
    ])
    .to_string();
    for secret in ["77777", "\"88888", "Secret", &deal] {
        assert!(!seen.contains(secret), "{secret} in {seen}");
        assert!(
            json!(app.admin.audit(json!({})).await)
                .to_string()
                .contains(secret)
        );
    }
    assert!(seen.contains("Acme") && seen.contains("mcp.cmd:deal.create"));
    assert_eq!(
        ada.audit(json!({ "record": deal })).await.len()
            + ada
                .audit(json!({ "record": deal, "since": "2000-01-01" }))
                .await
                .len(),
        0
    );
    assert_eq!(
        app.admin
            .audit(json!({ "record": deal, "since": "2000-01-01" }))
            .await
            .len(),
        2
    );
}

async fn someone_may_write_what_they_cannot_read(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let cory = app.user("cory", &["courier"]).await;
    let id = app
        .admin
        .call("cmd:sample.create", json!({ "label": "Secret" }))
        .await
        .id();
    assert_eq!(
        cory.call(
            "cmd:sample.update",
            json!({ "id": id, "label": "New", "dry_run": true })
        )
        .await
        .ok()["changes"],
        json!([])
    );
    assert_eq!(
        cory.call("cmd:sample.update", json!({ "id": id, "label": "New" }))
            .await
            .ok()["record"],
        json!({ "id": id, "version": 2 })
    );
    assert!(
        !json!(cory.audit(json!({})).await)
            .to_string()
            .contains("Secret")
    );
    for graded in [
        json!({ "id": id, "grade": 1 }),
        json!({ "id": id, "clear": ["grade"] }),
    ] {
        assert!(
            app.unchanged_by(cory.call("cmd:sample.update", graded))
                .await
                .error("forbidden")
                .contains("lab.grade.write")
        );
    }
}

async fn neither_a_failed_approval_nor_a_reused_name_opens_a_hidden_field(backend: Backend) {
    let staff = "
models: [{ code: staff, read_permission: hr.staff.read, fields: [{ code: state, type: string, read_permission: hr.state.read }] }]
commands:
  - { code: add, model_code: staff, execution_config: { type: create, permissions: [hr.staff.write], input_fields: [state] } }
  - { code: edit, model_code: staff, execution_config: { type: update, permissions: [hr.staff.write], input_fields: [state] } }
  - code: promote
    model_code: staff
    cmd_risk_level: L4
    execution_config: { type: state_transition, permissions: [hr.staff.write], state_field: state, from_states: [ok], to_state: up }
roles: [{ code: auditor, permissions: [hr.staff.read, aura.audit.read, aura.approval.decide] }]";
    let app = TestApp::start(backend, &[staff]).await;
    let ada = app.user("ada", &["auditor"]).await;
    let id = app
        .admin
        .call("cmd:add", json!({ "state": "ok" }))
        .await
        .id();
    let approval = app
        .admin
        .call("cmd:promote", json!({ "id": id }))
        .await
        .held();
    app.admin
        .call("cmd:edit", json!({ "id": id, "state": "dismissed" }))
        .await
        .ok();
    assert!(
        !ada.decide("approve", &approval)
            .await
            .error("precondition_failed")
            .contains("dismissed")
    );

    let reused = "{ code: state, type: string }, { code: standing, renamed_from: state, type";
    app.admin
        .apply(&[staff
            .replace(
                "{ code: state, type",
                &reused.replace("{ code: state, type: string }, ", ""),
            )
            .replace("[state]", "[standing]")
            .replace("field: state", "field: standing")])
        .await
        .ok();
    app.admin
        .apply(&[staff.replace(
            "{ code: state, type",
            &reused.replace(" renamed_from: state,", ""),
        )])
        .await
        .ok();
    assert!(
        !json!(ada.audit(json!({})).await)
            .to_string()
            .contains("dismissed")
    );
    assert!(
        json!(app.admin.audit(json!({})).await)
            .to_string()
            .contains("dismissed")
    );
}
