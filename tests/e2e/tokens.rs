//! API tokens.

use crate::harness::{Backend, CRM, TestApp, User, column};
use aura_core::store::Table;
use futures_util::future::join_all;
use serde_json::json;

on_every_store!(
    a_token_is_shown_once_and_ends_at_once,
    a_token_can_be_held_to_reads_or_to_a_few_writes
);

async fn a_token_is_shown_once_and_ends_at_once(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let approval = max
        .call(
            "cmd:aura.token.create",
            json!({ "name": "bot", "expires_in_days": 2 }),
        )
        .await
        .held();
    app.admin
        .decide("approve", &approval)
        .await
        .error("forbidden");
    let secret = max.decide("approve", &approval).await.ok()["result"]["token"]
        .as_str()
        .unwrap()
        .to_owned();
    let followed = max
        .call("get_approval", json!({ "id": approval }))
        .await
        .ok()
        .to_string();
    assert!(
        secret.starts_with("aura_")
            && ![
                followed,
                app.store.text(Table::Data),
                app.store.text(Table::Audit)
            ]
            .concat()
            .contains(&secret[30..])
    );
    max.call("cmd:aura.token.create", json!({ "name": "bot" }))
        .await
        .error("conflict");

    let last_use = async || {
        max.rest("cmd:aura.token.list", json!({})).await.ok()["rows"][0]["last_used_at"].take()
    };
    assert!(last_use().await.is_null());
    let bot = User::with_token(&app.second_instance().await, "", &secret);
    let id = bot
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "status": "archived" }),
        )
        .await
        .id();
    assert!(last_use().await.is_string());
    assert_eq!(
        column(
            &max.audit(json!({ "token": "bot" })).await.into(),
            "user_id"
        ),
        json!([max.id()])
    );
    bot.call("cmd:aura.user.list", json!({}))
        .await
        .error("forbidden");
    let altered = format!(
        "{}{}{}",
        &secret[..40],
        if &secret[40..41] == "A" { "B" } else { "A" },
        &secret[41..]
    );
    for forged in [
        altered.as_str(),
        "aura_",
        "aura_!!",
        &secret[..secret.len() - 2],
    ] {
        assert_eq!(
            User::with_token(&app.url, "", forged)
                .call("nq:pipeline", json!({}))
                .await
                .status,
            401
        );
    }

    let (short, spare) = (
        max.api_token(json!({ "name": "short", "expires_in_days": 1 }))
            .await,
        max.api_token(json!({ "name": "spare" })).await,
    );
    bot.call("cmd:aura.token.revoke", json!({ "name": "spare" }))
        .await
        .error("forbidden");
    let held = bot
        .call("cmd:customer.delete", json!({ "id": id }))
        .await
        .held();
    max.call("cmd:aura.token.revoke", json!({ "name": "bot" }))
        .await
        .ok();
    assert_eq!(bot.call("nq:pipeline", json!({})).await.status, 401);
    assert!(
        max.decide("approve", &held)
            .await
            .error("forbidden")
            .contains("revoked")
    );
    app.clock.advance("25h");
    assert!(
        short
            .call("nq:pipeline", json!({}))
            .await
            .error("unauthenticated")
            .contains("expired")
    );
    spare.call("nq:pipeline", json!({})).await.ok();
    for action in ["disable", "enable"] {
        app.admin
            .administer(
                &format!("cmd:aura.user.{action}"),
                json!({ "email": max.email }),
            )
            .await
            .ok();
        assert_eq!(spare.call("nq:pipeline", json!({})).await.status, 401);
    }
}

async fn a_token_can_be_held_to_reads_or_to_a_few_writes(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let reader = app
        .admin
        .api_token(json!({ "name": "reader", "read_only": true }))
        .await;
    assert_eq!(
        reader.tools("").await,
        app.admin.tools("?read_only=true").await
    );
    for (tool, arguments) in [
        ("cmd:customer.create", json!({ "name": "A" })),
        ("cmd:aura.token.create", json!({ "name": "more" })),
    ] {
        app.unchanged_by(reader.rest(tool, arguments))
            .await
            .error("forbidden");
    }

    let bot = app
        .admin
        .api_token(json!({ "name": "bot", "max_writes": 5 }))
        .await;
    let instances = [bot.at(&app.second_instance().await), bot];
    let create = async |n: usize, dry_run: bool| {
        instances[n % 2]
            .rest(
                "cmd:customer.create",
                json!({ "name": "A", "dry_run": dry_run }),
            )
            .await
            .status
    };
    assert_eq!([create(0, true).await, create(0, false).await], [200, 200]);
    app.clock.advance("40m");
    let mut statuses = join_all((0..12).map(|n| create(n, false))).await;
    statuses.sort();
    assert_eq!(statuses, [&[200; 4][..], &[429; 8]].concat());
    assert_eq!(
        instances[0].call("list:crm_customer", json!({})).await.ok()["total"],
        5
    );
    app.clock.advance("21m");
    assert_eq!([create(0, false).await, create(1, false).await], [200, 429]);
}
