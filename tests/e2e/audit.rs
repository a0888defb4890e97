//! The trail: what a row holds, who reads it, and that no answer leaves without one.

use crate::harness::{Backend, CRM, Fault, LAB, TestApp, column};
use aura_core::store::Table;
use serde_json::{Value, json};

on_every_store!(
    rows_tell_who_did_what_and_can_be_filtered,
    a_reported_call_is_never_witnessed,
    sensitive_values_stay_out,
    no_audit_row_no_answer,
);

async fn rows_tell_who_did_what_and_can_be_filtered(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let sam = app.user("sam", &["sales"]).await;
    let id = sam
        .call("cmd_customer_create", json!({ "name": "Acme" }))
        .await
        .id();
    app.clock.advance("1h");
    let updated = sam
        .call("cmd_customer_update", json!({ "id": id, "city": "Oslo" }))
        .await
        .ok();
    app.clock.advance("1h");
    sam.rest("cmd:customer.delete", json!({ "id": id }))
        .await
        .error("forbidden");
    sam.rest(
        "cmd:customer.create",
        json!({ "name": "x".repeat(900_000) }),
    )
    .await
    .error("invalid_arguments");
    app.admin
        .call("get:crm_customer", json!({ "id": id }))
        .await
        .ok();

    let row = app
        .admin
        .get("/api/meta/audit?command_code=mcp.cmd:customer.update")
        .await
        .ok()["rows"][0]
        .take();
    let expected = json!({
        "id": updated["call_id"], "time": updated["record"]["updated_at"], "tenant_id": "acme", "user_id": sam.id(), "user_email": sam.email,
        "credential": sam.claims()["jti"], "client": null, "command_code": "mcp.cmd:customer.update", "phase_reached": "mcp_tool",
        "source": "witnessed", "success": true, "status": "executed", "arguments": { "id": id, "city": "Oslo" },
        "changes": [{ "model": "crm_customer", "id": id, "action": "updated", "fields": { "city": { "from": null, "to": "Oslo" } } }],
        "returned_ids": [], "error": null, "duration_ms": row["duration_ms"], "undoable": true,
    });
    assert_eq!(row, expected);

    let codes = async |filters| column(&app.admin.audit(filters).await.into(), "command_code");
    assert_eq!(
        codes(json!({ "record": id, "since": "2000-01-01" })).await,
        json!([
            "mcp.get:crm_customer",
            "cmd:customer.delete",
            "mcp.cmd:customer.update",
            "mcp.cmd:customer.create"
        ])
    );
    assert_eq!(
        codes(json!({ "since": row["time"], "until": row["time"] })).await,
        json!(["mcp.cmd:customer.update"])
    );
    assert_eq!(
        codes(json!({ "record": id })).await,
        json!(["mcp.cmd:customer.update", "mcp.cmd:customer.create"])
    );
    let failures = json!(
        app.admin
            .audit(json!({ "user": "SAM@example.com", "success": false }))
            .await
    );
    assert_eq!(
        column(&failures, "phase_reached"),
        json!(["validate", "authorize"])
    );
    assert_eq!(
        failures[0]["arguments"]["name"],
        "[900002 bytes, too large for the trail]"
    );

    let own = sam
        .rows("cmd:aura.audit.query", json!({ "limit": 2 }))
        .await;
    assert_eq!(column(&own, "user_id"), json!(vec![sam.id(); 5]));
    sam.get("/api/meta/audit?user=admin@example.com")
        .await
        .error("forbidden");
    assert!(
        sam.get("/api/meta/audit?sucess=true")
            .await
            .error("invalid_arguments")
            .contains("`success`")
    );
}

async fn a_reported_call_is_never_witnessed(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let path = "/api/meta/audit/mcp-tool";
    let mut report = json!({
        "toolName": "cmd_sample_create", "input": { "label": "A", "pin": "4711" }, "output": { "record": { "pin": "4711" } },
        "success": false, "errorMessage": "It broke", "durationMs": 12,
    });
    let id = app
        .unchanged_by(app.admin.post(path, report.clone()))
        .await
        .ok()["id"]
        .take();
    let row = app.admin.audit(json!({})).await.remove(0);
    let seen = [
        "id",
        "source",
        "command_code",
        "phase_reached",
        "success",
        "arguments",
    ]
    .map(|name| &row[name]);
    assert_eq!(
        json!(seen),
        json!([id, "reported", "mcp.cmd:sample.create", "mcp_tool", false, { "label": "A", "pin": "[redacted]" }])
    );
    assert_eq!(
        [&row["error"]["message"], &row["output"]["record"]["pin"]],
        ["It broke", "[redacted]"]
    );
    report["source"] = "witnessed".into();
    assert!(
        app.admin
            .post(path, report)
            .await
            .error("invalid_arguments")
            .contains("source")
    );
}

async fn sensitive_values_stay_out(backend: Backend) {
    let probe =
        "commands: [{ code: bench.probe, model_code: bench, execution_config: { type: update, set: { public: true },
        parameters: [{ code: guess, type: string }], permissions: [lab.bench.write], preconditions: [{ op: eq, value: 0,
        field: { count: { model: sample, by: bench, where: [{ field: pin, op: eq, value: $input.guess }] } } }] } }]";
    let app = TestApp::start(backend, &[LAB[0], probe]).await;
    let (pin, bench) = (
        "open-sesame",
        app.admin
            .call("cmd:bench.create", json!({ "name": "B" }))
            .await
            .id(),
    );
    app.admin
        .call("cmd:bench.probe", json!({ "id": bench, "guess": pin }))
        .await
        .ok();
    let created = app
        .admin
        .call(
            "cmd:sample.create",
            json!({ "pin": pin, "idempotency_key": "k" }),
        )
        .await
        .ok();
    assert_eq!(created["record"]["pin"], pin);
    let filter = |field: &str| json!([{ "field": field, "op": "eq", "value": pin }]);
    let calls = [
        (
            "cmd:sample.update",
            json!({ "id": created["record"]["id"], "pin": "open-sesame-2" }),
        ),
        (
            "cmd:sample.unseal",
            json!({ "id": created["record"]["id"], "guess": pin }),
        ),
        (
            "execute_action",
            json!({ "action_id": "cmd:sample.create", "body": { "pin": pin } }),
        ),
        (
            "execute_action",
            json!({ "action_id": "no such thing", "body": { "pin": pin } }),
        ),
        ("cmd:sample.create", json!({ "pinn": pin })),
        ("cmd:sample.create", json!({ "pin": [pin] })),
        (
            "cmd:sample.create",
            json!(format!("{{\"pin\": \"{pin}\"}}")),
        ),
        ("cmd:sample.create", json!(format!("{{\"pin\": \"{pin}\""))),
        ("cmd:sample.craete", json!({ "pin": pin })),
        ("list:sample", json!({ "where": filter("pin") })),
        (
            "list:sample",
            json!({ "where": filter("pinn").to_string() }),
        ),
        (
            "cmd:sample.delete",
            json!({ "id": created["record"]["id"] }),
        ),
    ];
    for (tool, arguments) in calls {
        assert!(
            !app.admin.call(tool, arguments).await.json["error"]
                .to_string()
                .contains(pin)
        );
    }
    let trail = app.store.text(Table::Audit);
    assert!(
        !trail.contains(pin) && trail.contains(r#""pin":{"from":"[redacted]","to":"[redacted]"}"#),
        "{trail}"
    );
}

async fn no_audit_row_no_answer(backend: Backend) {
    use Fault::*;
    let app = TestApp::start(backend, CRM).await;
    app.admin
        .call("cmd:customer.create", json!({ "name": "Secret" }))
        .await
        .ok();
    app.store.inject([Refused, Refused]);
    let unaudited = app.admin.rest("list:crm_customer", json!({})).await;
    assert!(
        unaudited.status == 503
            && unaudited.json["call_id"].is_null()
            && !unaudited.json.to_string().contains("Secret")
    );

    let cases = [
        ("refused", vec![Refused], json!("unavailable"), vec![false]),
        (
            "dropped",
            vec![LostBeforeCommit],
            json!("unavailable"),
            vec![false],
        ),
        ("unanswered", vec![LostAfterCommit], Value::Null, vec![true]),
        (
            "twice",
            vec![LostBeforeCommit, LostAfterCommit],
            json!("unavailable"),
            vec![false],
        ),
        (
            "dark",
            vec![LostAfterCommit, Refused],
            json!("outcome_unknown"),
            vec![true],
        ),
    ];
    for (name, faults, code, successes) in cases {
        app.store.inject(faults);
        let answer = app
            .admin
            .call("cmd:customer.create", json!({ "name": name }))
            .await
            .json;
        assert_eq!(answer["error"]["code"], code, "{name}");
        let rows: Value = app
            .admin
            .audit(json!({}))
            .await
            .into_iter()
            .filter(|row| row["id"] == answer["call_id"])
            .collect();
        assert_eq!(column(&rows, "success"), json!(successes), "{name}");
        assert_eq!(
            app.admin
                .call("cmd:customer.query", json!({ "keyword": name }))
                .await
                .ok()["total"],
            u8::from(successes[0])
        );
    }
}
