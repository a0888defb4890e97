//! Held calls, and who may decide them.

use crate::harness::{Answer, Backend, CRM, LAB, PASSWORD, TestApp, User, column, edited, http};
use serde_json::{Value, json};

on_every_store!(
    a_delete_waits_for_a_person,
    a_token_alone_decides_nothing,
    l4_needs_someone_else,
    an_approval_fails_when_its_grounds_change,
    the_level_follows_values_and_settings,
);

async fn held_delete(app: &TestApp, user: &User) -> (String, String) {
    let id = app
        .admin
        .call(
            "cmd:customer.create",
            json!({ "name": "Old", "status": "archived" }),
        )
        .await
        .id();
    (
        user.call("cmd:customer.delete", json!({ "id": id }))
            .await
            .held(),
        id,
    )
}

async fn followed(user: &User, approval: &str) -> Value {
    user.call("get_approval", json!({ "id": approval }))
        .await
        .json
}

async fn a_delete_waits_for_a_person(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let id = max
        .call(
            "cmd:customer.create",
            json!({ "name": "Old", "status": "archived" }),
        )
        .await
        .id();
    let arguments = json!({ "id": id, "idempotency_key": "k" });
    let result = max
        .rpc(
            "/mcp",
            "tools/call",
            json!({ "name": "cmd_customer_delete", "arguments": arguments }),
        )
        .await
        .ok()["result"]
        .take();
    assert!(
        result["isError"] == false
            && result["content"][0]["text"]
                .as_str()
                .unwrap()
                .starts_with("Nothing has changed yet.")
    );
    let approval = max
        .call("cmd:customer.delete", arguments.clone())
        .await
        .held();
    assert_eq!(result["structuredContent"]["approval"]["id"], approval);
    let page = Answer::of(
        http().get(
            result["structuredContent"]["approval"]["url"]
                .as_str()
                .unwrap(),
        ),
    )
    .await;
    assert!(page.json.as_str().unwrap().contains(&format!(
        r#"name="next" value="/console/approvals/{approval}""#
    )));

    max.call("get:crm_customer", json!({ "id": id })).await.ok();
    let pending = followed(&max, &approval).await;
    assert_eq!(
        [
            &pending["status"],
            &pending["changes"][0]["fields"]["name"]["from"]
        ],
        ["pending", "Old"]
    );
    assert_eq!(
        column(
            &app.admin.rows("cmd:aura.approval.list", json!({})).await,
            "id"
        ),
        json!([approval])
    );

    let (first, second) = tokio::join!(
        max.decide("approve", &approval),
        app.admin.decide("approve", &approval)
    );
    assert_eq!(first.status + second.status, 200 + 409);
    max.call("get:crm_customer", json!({ "id": id }))
        .await
        .error("not_found");
    let executed = followed(&max, &approval).await;
    assert_eq!(
        [&executed["status"], &executed["result"]["record"]["name"]],
        ["executed", "Old"]
    );
    assert_eq!(
        max.call("cmd:customer.delete", arguments).await.ok()["record"],
        executed["result"]["record"]
    );

    let rows = json!(
        max.audit(json!({ "command_code": "mcp.cmd:customer.delete" }))
            .await
    );
    assert_eq!(
        column(&rows, "status"),
        json!(["replayed", "executed", "replayed", "held"])
    );
    assert_eq!(
        [&rows[1]["id"], &rows[1]["approval_id"], &rows[1]["user_id"]],
        [
            &executed["result"]["call_id"],
            &json!(approval),
            &json!(max.id())
        ]
    );
}

async fn a_token_alone_decides_nothing(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let (sam, stranger) = (
        app.user("sam", &["sales"]).await,
        app.other_tenant(CRM).await,
    );
    let (approval, _) = held_delete(&app, &app.admin).await;
    let path = format!("/api/approvals/{approval}/approve");
    let attempts = async {
        for arguments in [
            json!({ "id": approval }),
            json!({ "id": approval, "password": PASSWORD }),
        ] {
            app.admin
                .call("cmd:aura.approval.approve", arguments.clone())
                .await
                .error("forbidden");
            app.admin
                .rest("cmd:aura.approval.reject", arguments)
                .await
                .error("forbidden");
        }
        app.admin.post(&path, json!({})).await.error("forbidden");
        app.admin
            .post(&path, json!({ "password": app.admin.token }))
            .await
            .error("forbidden");
        sam.decide("approve", &approval).await.error("not_found");
        stranger
            .decide("approve", &approval)
            .await
            .error("not_found");
    };
    app.unchanged_by(attempts).await;

    let widening = [
        (
            "user.invite",
            json!({ "email": "agent@example.com", "roles": ["admin"] }),
        ),
        (
            "user.set_roles",
            json!({ "email": sam.email, "roles": ["manager"] }),
        ),
        ("user.enable", json!({ "email": sam.email })),
        ("tenant.create", json!({ "name": "mine" })),
        (
            "definition.apply",
            json!({ "files": [{ "path": "a.yaml", "text": CRM[0] }] }),
        ),
    ];
    for (action, arguments) in widening {
        app.admin
            .call(&format!("cmd:aura.{action}"), arguments)
            .await
            .held();
    }
    let account = json!({ "password": PASSWORD, "arguments": { "email": "agent@example.com", "password": PASSWORD } });
    app.admin
        .post("/api/in-person/cmd:aura.user.create", account)
        .await
        .held();
    User::login(&app.url, "acme", "agent@example.com", PASSWORD)
        .await
        .error("unauthenticated");
    assert!(
        !app.store
            .text(aura_core::store::Table::Data)
            .contains(PASSWORD)
            && !app
                .store
                .text(aura_core::store::Table::Audit)
                .contains(PASSWORD)
    );
}

async fn l4_needs_someone_else(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let id = max
        .call("cmd:customer.create", json!({ "name": "A" }))
        .await
        .id();
    let ask = async |limit: u32| {
        app.admin
            .call(
                "cmd:customer.set_credit",
                json!({ "id": id, "credit_limit": limit }),
            )
            .await
            .held()
    };
    let (rejected, approved) = (ask(9000).await, ask(500).await);
    app.admin
        .decide("approve", &approved)
        .await
        .error("forbidden");
    max.post(
        &format!("/api/approvals/{rejected}/reject"),
        json!({ "password": PASSWORD, "reason": "Too high" }),
    )
    .await
    .ok();
    max.decide("approve", &rejected).await.error("conflict");
    let refusal = followed(&app.admin, &rejected).await;
    assert_eq!(
        [
            &refusal["status"],
            &refusal["reason"],
            &refusal["decided_by"]
        ],
        ["rejected", "Too high", &max.email]
    );
    assert_eq!(
        max.decide("approve", &approved).await.ok()["result"]["record"]["credit_limit"],
        "500.00"
    );
}

async fn an_approval_fails_when_its_grounds_change(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let fails = async |(approval, id): (String, String), code: &str, why: &str| {
        let message = app.admin.decide("approve", &approval).await.error(code);
        assert!(message.contains(why), "{message}");
        assert_eq!(
            followed(&app.admin, &approval).await["status"],
            if why == "expired" {
                "expired"
            } else {
                "failed"
            }
        );
        app.admin
            .call("get:crm_customer", json!({ "id": id }))
            .await
            .ok();
    };
    let held = held_delete(&app, &max).await;
    max.call(
        "cmd:customer.update",
        json!({ "id": held.1, "city": "Oslo" }),
    )
    .await
    .ok();
    fails(held, "conflict", "a crm_customer record has changed").await;

    let held = held_delete(&app, &max).await;
    app.admin
        .apply(&edited(CRM, "Archive the customer first.", "Archive it."))
        .await
        .ok();
    fails(held, "conflict", "definition has changed").await;

    let held = held_delete(&app, &max).await;
    app.clock.advance("24h 1m");
    fails(held, "conflict", "expired").await;

    let (first, second) = (held_delete(&app, &max).await, held_delete(&app, &max).await);
    app.admin
        .call(
            "cmd:aura.user.set_roles",
            json!({ "email": max.email, "roles": [] }),
        )
        .await
        .ok();
    fails(first, "forbidden", "crm.customer.delete").await;
    app.admin
        .call("cmd:aura.user.disable", json!({ "email": max.email }))
        .await
        .ok();
    fails(second, "forbidden", "disabled").await;
}

async fn the_level_follows_values_and_settings(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let (sue, dee) = (
        app.user("sue", &["supervisor"]).await,
        app.user("dee", &["decider"]).await,
    );
    let id = app
        .admin
        .call("cmd:sample.create", json!({ "count": 3 }))
        .await
        .id();
    let draw = async || {
        app.admin
            .call("cmd:sample.draw", json!({ "id": id, "portions": [{}] }))
            .await
    };
    draw().await.ok();
    let approval = draw().await.held();
    assert!(
        dee.decide("approve", &approval)
            .await
            .error("forbidden")
            .contains("lab.draw.approve")
    );
    assert_eq!(
        sue.decide("approve", &approval).await.ok()["result"]["record"]["count"],
        -1
    );

    app.admin
        .apply(&edited(
            LAB,
            "Europe/Lisbon",
            "Europe/Lisbon, approval_from: L2",
        ))
        .await
        .ok();
    app.admin
        .call("cmd:sample.delete", json!({ "id": id }))
        .await
        .held();
    app.admin.call("cmd:sample.create", json!({})).await.ok();
}
