//! Signing in, and administering accounts and tenants.

use crate::harness::{Backend, CRM, LAB, PASSWORD, TestApp, User, column, edited};
use aura_core::store::Table;
use futures_util::future::join_all;
use serde_json::json;

on_every_store!(
    signing_in_is_throttled_across_instances,
    revocation_holds_on_every_instance,
    nobody_grants_what_they_lack
);

async fn signing_in_is_throttled_across_instances(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_eq!(app.admin.claims()["tenantId"], "acme");
    assert!(app.store.text(Table::Data).contains("$argon2id$"));
    User::login(&app.url, "ACME", " Admin@Example.com", PASSWORD)
        .await
        .ok();

    let urls = [app.url.clone(), app.second_instance().await];
    let mut refusals = Vec::new();
    for (tenant, email) in [
        ("acme", "admin@example.com"),
        ("acme", "nobody@example.com"),
        ("nowhere", "admin@example.com"),
    ] {
        let mut guesses =
            join_all((0..13).map(|n| User::login(&urls[n % 2], tenant, email, "a guess"))).await;
        guesses.sort_by_key(|answer| answer.status);
        assert_eq!(
            guesses
                .iter()
                .map(|answer| answer.status)
                .collect::<Vec<_>>(),
            [[401; 10].as_slice(), &[429; 3]].concat()
        );
        refusals.push(guesses.swap_remove(0).json);
    }
    assert!(refusals.iter().all(|refusal| *refusal == refusals[0]));
    User::login(&app.url, "acme", "admin@example.com", PASSWORD)
        .await
        .error("rate_limited");
    app.clock.advance("16m");
    User::login(&app.url, "acme", "admin@example.com", PASSWORD)
        .await
        .ok();
}

async fn revocation_holds_on_every_instance(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let sam = app
        .user("sam", &["sales", "viewer"])
        .await
        .at(&app.second_instance().await);
    let create = async || {
        sam.call("cmd:customer.create", json!({ "name": "A" }))
            .await
    };
    let change = async |action: &str, arguments| {
        app.admin
            .administer(&format!("cmd:aura.user.{action}"), arguments)
            .await
            .ok()
    };
    create().await.ok();

    app.admin
        .apply(&edited(CRM, "crm.customer.read, crm.customer.write, ", ""))
        .await
        .ok();
    app.unchanged_by(create()).await.error("forbidden");
    app.admin.apply(CRM).await.ok();
    create().await.ok();

    change(
        "set_roles",
        json!({ "email": sam.email, "roles": ["viewer"] }),
    )
    .await;
    app.unchanged_by(create()).await.error("forbidden");
    sam.call("list:crm_customer", json!({})).await.ok();

    app.admin
        .apply(&edited(CRM, "code: viewer", "code: reader"))
        .await
        .ok();
    app.admin.apply(CRM).await.ok();
    sam.call("list:crm_customer", json!({}))
        .await
        .error("forbidden");
    app.admin
        .rest(
            "cmd:aura.user.set_roles",
            json!({ "email": sam.email, "roles": ["viewer"] }),
        )
        .await
        .held();
    change(
        "set_roles",
        json!({ "email": sam.email, "roles": ["viewer"] }),
    )
    .await;

    change("disable", json!({ "email": sam.email })).await;
    assert_eq!(sam.call("list:crm_customer", json!({})).await.status, 401);
    assert_eq!(sam.rpc("/mcp", "tools/list", json!({})).await.status, 401);
    User::login(&app.url, "acme", &sam.email, PASSWORD)
        .await
        .error("unauthenticated");

    change("enable", json!({ "email": sam.email })).await;
    assert_eq!(create().await.status, 401, "tokens from before stay dead");
    User::sign_in(&sam.url, "acme", &sam.email)
        .await
        .call("list:crm_customer", json!({}))
        .await
        .ok();
}

async fn nobody_grants_what_they_lack(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let (reg, second_admin) = (
        app.user("reg", &["registrar"]).await,
        app.user("ann", &["admin"]).await,
    );
    let create = async |email: &str, role: &str, password: &str| {
        reg.administer(
            "cmd:aura.user.create",
            json!({ "email": email, "password": password, "roles": [role] }),
        )
        .await
    };
    create("cory@example.com", "courier", PASSWORD).await.ok();
    let refusals = async {
        create("a@example.com", "technician", PASSWORD)
            .await
            .error("forbidden");
        create("a@example.com", "admin", PASSWORD)
            .await
            .error("forbidden");
        create("CORY@example.com", "courier", PASSWORD)
            .await
            .error("conflict");
        assert!(
            create("a@example.com", "curier", PASSWORD)
                .await
                .error("invalid_arguments")
                .contains("`courier`")
        );
        assert!(
            create("a@example.com", "courier", "short")
                .await
                .error("invalid_arguments")
                .contains("at least 8")
        );
        reg.rest(
            "cmd:aura.user.set_roles",
            json!({ "email": reg.email, "roles": ["admin"] }),
        )
        .await
        .error("forbidden");
        reg.rest(
            "cmd:aura.user.disable",
            json!({ "email": second_admin.email }),
        )
        .await
        .error("forbidden");
        second_admin
            .rest("cmd:aura.user.disable", json!({ "email": app.admin.email }))
            .await
            .error("forbidden");
        second_admin
            .rest("cmd:aura.tenant.create", json!({ "name": "mine" }))
            .await
            .error("forbidden");
        app.admin
            .rest("cmd:aura.user.disable", json!({ "email": app.admin.email }))
            .await
            .error("precondition_failed");
        app.admin
            .rest("cmd:aura.tenant.create", json!({ "name": "acme" }))
            .await
            .error("conflict");
        app.admin
            .rest("cmd:aura.tenant.create", json!({ "name": "acme/accounts" }))
            .await
            .error("invalid_arguments");
    };
    app.unchanged_by(refusals).await;
    let users = reg.rows("cmd:aura.user.list", json!({ "limit": 3 })).await;
    assert_eq!(
        column(&users, "roles"),
        json!([["admin"], ["registrar"], ["admin"], ["courier"]])
    );
    assert!(!users.to_string().contains("argon"));
}
