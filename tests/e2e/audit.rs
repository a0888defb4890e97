//! The trail: what a row holds, who reads it, and that no answer leaves without one.

use crate::crm::{create_customer, get_customer};
use crate::harness::{Backend, CRM, Fault, LAB, TestApp, User, column};
use aura_core::store::Table;
use serde_json::{Value, json};

on_every_store!(
    a_row_tells_who_did_what,
    rows_are_filtered_by_record_and_time,
    the_row_of_a_failure_tells_how_far_it_got,
    without_the_permission_a_user_reads_only_their_own_rows,
    a_reported_call_is_never_witnessed,
    sensitive_values_stay_out,
    no_audit_row_no_answer,
    after_a_fault_one_row_tells_whether_the_write_landed,
);

/// A trail in which Sam has created a customer, updated it, and failed twice. Then the admin has read it.
struct Trail {
    app: TestApp,
    sam: User,
    customer: String,
    /// The answer to the update, which is an hour away from every other call.
    updated: Value,
}

impl Trail {
    async fn start(backend: Backend) -> Self {
        let app = TestApp::start(backend, CRM).await;
        let sam = app.user("sam", &["sales"]).await;
        let customer = sam
            .call("cmd_customer_create", json!({ "name": "Acme" }))
            .await
            .id();
        app.clock.advance("1h");
        let change = json!({ "id": customer, "city": "Oslo" });
        let updated = sam.call("cmd_customer_update", change).await.ok();
        app.clock.advance("1h");
        sam.rest("cmd:customer.delete", json!({ "id": customer }))
            .await
            .error("forbidden");
        let huge = json!({ "name": "x".repeat(900_000) });
        sam.rest("cmd:customer.create", huge)
            .await
            .error("invalid_arguments");
        get_customer(&app.admin, &customer).await.ok();
        Self {
            app,
            sam,
            customer,
            updated,
        }
    }

    async fn rows(&self, filters: Value) -> Value {
        self.app.admin.audit(filters).await.into()
    }

    async fn codes(&self, filters: Value) -> Value {
        column(&self.rows(filters).await, "command_code")
    }
}

async fn a_row_tells_who_did_what(backend: Backend) {
    let Trail {
        app,
        sam,
        customer,
        updated,
    } = Trail::start(backend).await;
    let path = "/api/meta/audit?command_code=mcp.cmd:customer.update";
    let row = app.admin.get(path).await.ok()["rows"][0].take();
    let expected = json!({
        "id": updated["call_id"],
        "time": updated["record"]["updated_at"],
        "tenant_id": "acme",
        "user_id": sam.id(),
        "user_email": sam.email,
        "credential": sam.claims()["jti"],
        "client": null,
        "command_code": "mcp.cmd:customer.update",
        "phase_reached": "mcp_tool",
        "source": "witnessed",
        "success": true,
        "status": "executed",
        "arguments": { "id": customer, "city": "Oslo" },
        "changes": [{
            "model": "crm_customer",
            "id": customer,
            "action": "updated",
            "fields": { "city": { "from": null, "to": "Oslo" } },
        }],
        "returned_ids": [],
        "error": null,
        "duration_ms": row["duration_ms"],
        "undoable": true,
    });
    assert_eq!(row, expected);
}

async fn rows_are_filtered_by_record_and_time(backend: Backend) {
    let trail = Trail::start(backend).await;
    let history = json!({ "record": trail.customer });
    assert_eq!(
        trail.codes(history).await,
        json!(["mcp.cmd:customer.update", "mcp.cmd:customer.create"])
    );

    // With a time, the filter also finds reads and failures.
    let every_mention = json!({ "record": trail.customer, "since": "2000-01-01" });
    assert_eq!(
        trail.codes(every_mention).await,
        json!([
            "mcp.get:crm_customer",
            "cmd:customer.delete",
            "mcp.cmd:customer.update",
            "mcp.cmd:customer.create"
        ])
    );

    let time = &trail.updated["record"]["updated_at"];
    let one_instant = json!({ "since": time, "until": time });
    assert_eq!(
        trail.codes(one_instant).await,
        json!(["mcp.cmd:customer.update"])
    );

    let misspelt = trail.sam.get("/api/meta/audit?sucess=true").await;
    assert!(misspelt.error("invalid_arguments").contains("`success`"));
}

async fn the_row_of_a_failure_tells_how_far_it_got(backend: Backend) {
    let trail = Trail::start(backend).await;
    let failures = trail
        .rows(json!({ "user": "SAM@example.com", "success": false }))
        .await;
    assert_eq!(
        column(&failures, "phase_reached"),
        json!(["validate", "authorize"])
    );
    assert_eq!(
        failures[0]["arguments"]["name"],
        "[900002 bytes, too large for the trail]"
    );
}

async fn without_the_permission_a_user_reads_only_their_own_rows(backend: Backend) {
    let trail = Trail::start(backend).await;
    let sam = &trail.sam;
    let rows = sam
        .rows("cmd:aura.audit.query", json!({ "limit": 2 }))
        .await;
    assert_eq!(column(&rows, "user_id"), json!(vec![sam.id(); 5]));
    sam.get("/api/meta/audit?user=admin@example.com")
        .await
        .error("forbidden");
}

async fn a_reported_call_is_never_witnessed(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let path = "/api/meta/audit/mcp-tool";
    let mut report = json!({
        "toolName": "cmd_sample_create",
        "input": { "label": "A", "pin": "4711" },
        "output": { "record": { "pin": "4711" } },
        "success": false,
        "errorMessage": "It broke",
        "durationMs": 12,
    });
    let receipt = app
        .unchanged_by(app.admin.post(path, report.clone()))
        .await
        .ok();
    let row = app.admin.audit(json!({})).await.remove(0);
    assert_eq!(row["id"], receipt["id"]);
    assert_eq!(row["source"], "reported");
    assert_eq!(row["command_code"], "mcp.cmd:sample.create");
    assert_eq!(row["phase_reached"], "mcp_tool");
    assert_eq!(row["success"], false);
    assert_eq!(
        row["arguments"],
        json!({ "label": "A", "pin": "[redacted]" })
    );
    assert_eq!(row["error"]["message"], "It broke");
    assert_eq!(row["output"]["record"]["pin"], "[redacted]");

    report["source"] = "witnessed".into();
    let refused = app.admin.post(path, report).await;
    assert!(refused.error("invalid_arguments").contains("source"));
}

/// A value of the lab's sensitive field.
const PIN: &str = "open-sesame";

/// Calls that carry the PIN in every way, right and wrong.
fn calls_with_the_pin(sample: &Value) -> Vec<(&'static str, Value)> {
    let filter = |field: &str| json!([{ "field": field, "op": "eq", "value": PIN }]);
    let indirect = |action: &str| json!({ "action_id": action, "body": { "pin": PIN } });
    let json_text = format!(r#"{{"pin": "{PIN}"}}"#);
    let broken_json_text = json_text.trim_end_matches('}');
    vec![
        (
            "cmd:sample.update",
            json!({ "id": sample, "pin": format!("{PIN}-2") }),
        ),
        ("cmd:sample.unseal", json!({ "id": sample, "guess": PIN })),
        ("execute_action", indirect("cmd:sample.create")),
        ("execute_action", indirect("no such thing")),
        ("cmd:sample.create", json!({ "pinn": PIN })),
        ("cmd:sample.create", json!({ "pin": [PIN] })),
        ("cmd:sample.create", json!(json_text)),
        ("cmd:sample.create", json!(broken_json_text)),
        ("cmd:sample.craete", json!({ "pin": PIN })),
        ("list:sample", json!({ "where": filter("pin") })),
        (
            "list:sample",
            json!({ "where": filter("pinn").to_string() }),
        ),
        ("cmd:sample.delete", json!({ "id": sample })),
    ]
}

async fn sensitive_values_stay_out(backend: Backend) {
    let probe =
        "commands: [{ code: bench.probe, model_code: bench, execution_config: { type: update, set: { public: true },
        parameters: [{ code: guess, type: string }], permissions: [lab.bench.write], preconditions: [{ op: eq, value: 0,
        field: { count: { model: sample, by: bench, where: [{ field: pin, op: eq, value: $input.guess }] } } }] } }]";
    let app = TestApp::start(backend, &[LAB[0], probe]).await;
    let admin = &app.admin;
    let bench = admin
        .call("cmd:bench.create", json!({ "name": "B" }))
        .await
        .id();
    admin
        .call("cmd:bench.probe", json!({ "id": bench, "guess": PIN }))
        .await
        .ok();
    let sample = json!({ "pin": PIN, "idempotency_key": "k" });
    let created = admin.call("cmd:sample.create", sample).await.ok();
    assert_eq!(created["record"]["pin"], PIN);

    for (tool, arguments) in calls_with_the_pin(&created["record"]["id"]) {
        let error = admin.call(tool, arguments).await.json["error"].to_string();
        assert!(!error.contains(PIN), "{error}");
    }
    let trail = app.store.text(Table::Audit);
    assert!(!trail.contains(PIN), "{trail}");
    let redacted_change = r#""pin":{"from":"[redacted]","to":"[redacted]"}"#;
    assert!(trail.contains(redacted_change), "{trail}");
}

async fn no_audit_row_no_answer(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    create_customer(&app.admin, json!({ "name": "Secret" }))
        .await
        .ok();
    app.store.inject([Fault::Refused, Fault::Refused]);
    let unaudited = app.admin.rest("list:crm_customer", json!({})).await;
    assert_eq!(unaudited.status, 503);
    assert!(unaudited.json["call_id"].is_null());
    assert!(!unaudited.json.to_string().contains("Secret"));
}

/// A write whose commits meet faults of the store, and what should come of it.
struct FaultyWrite {
    name: &'static str,
    faults: Vec<Fault>,
    error_code: Option<&'static str>,
    lands: bool,
}

fn faulty_writes() -> [FaultyWrite; 5] {
    [
        FaultyWrite {
            name: "refused",
            faults: vec![Fault::Refused],
            error_code: Some("unavailable"),
            lands: false,
        },
        FaultyWrite {
            name: "dropped",
            faults: vec![Fault::LostBeforeCommit],
            error_code: Some("unavailable"),
            lands: false,
        },
        FaultyWrite {
            name: "unanswered",
            faults: vec![Fault::LostAfterCommit],
            error_code: None,
            lands: true,
        },
        FaultyWrite {
            name: "twice",
            faults: vec![Fault::LostBeforeCommit, Fault::LostAfterCommit],
            error_code: Some("unavailable"),
            lands: false,
        },
        FaultyWrite {
            name: "dark",
            faults: vec![Fault::LostAfterCommit, Fault::Refused],
            error_code: Some("outcome_unknown"),
            lands: true,
        },
    ]
}

async fn after_a_fault_one_row_tells_whether_the_write_landed(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let admin = &app.admin;
    for write in faulty_writes() {
        let name = write.name;
        app.store.inject(write.faults);
        let answer = create_customer(admin, json!({ "name": name })).await.json;
        assert_eq!(answer["error"]["code"], json!(write.error_code), "{name}");

        let mut rows = admin.audit(json!({})).await;
        rows.retain(|row| row["id"] == answer["call_id"]);
        assert_eq!(
            column(&json!(rows), "success"),
            json!([write.lands]),
            "{name}"
        );
        let found = admin
            .call("cmd:customer.query", json!({ "keyword": name }))
            .await
            .ok();
        assert_eq!(found["total"], u8::from(write.lands), "{name}");
    }
}
