//! API tokens.

use crate::harness::{Answer, Backend, CRM, TestApp, User, column};
use aura_core::store::Table;
use futures_util::future::join_all;
use serde_json::json;

on_every_store!(
    a_token_is_shown_once_to_its_owner_and_never_stored,
    a_tokens_name_is_unique,
    a_token_acts_as_its_owner_and_its_use_is_recorded,
    an_altered_token_is_refused,
    a_person_revokes_a_token_at_once_along_with_its_held_calls,
    a_token_expires,
    disabling_a_user_ends_their_tokens_for_good,
    a_token_can_be_held_to_reads,
    a_token_can_be_held_to_a_few_writes_an_hour,
);

/// The CRM, its manager Max, and Max's token "bot" in use on a second instance.
async fn manager_with_a_token(backend: Backend) -> (TestApp, User, User) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let settings = json!({ "name": "bot", "expires_in_days": 2 });
    let secret = max.api_token(settings).await.token;
    let bot = User::with_token(&app.second_instance().await, "", &secret);
    (app, max, bot)
}

async fn read_with(token: &User) -> Answer {
    token.call("nq:pipeline", json!({})).await
}

/// Creates a customer that may be deleted, and gives its id.
async fn create_customer(user: &User) -> String {
    let customer = json!({ "name": "A", "status": "archived" });
    user.call("cmd:customer.create", customer).await.id()
}

async fn a_token_is_shown_once_to_its_owner_and_never_stored(backend: Backend) {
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
    let approved = max.decide("approve", &approval).await.ok();
    let secret = approved["result"]["token"].as_str().unwrap();
    assert!(secret.starts_with("aura_"));

    let followed = max.call("get_approval", json!({ "id": approval })).await;
    for text in [
        followed.ok().to_string(),
        app.store.text(Table::Data),
        app.store.text(Table::Audit),
    ] {
        assert!(!text.contains(&secret[30..]));
    }
}

async fn a_tokens_name_is_unique(backend: Backend) {
    let (_app, max, _bot) = manager_with_a_token(backend).await;
    max.call("cmd:aura.token.create", json!({ "name": "bot" }))
        .await
        .error("conflict");
}

async fn a_token_acts_as_its_owner_and_its_use_is_recorded(backend: Backend) {
    let (_app, max, bot) = manager_with_a_token(backend).await;
    let last_use = async || {
        max.rest("cmd:aura.token.list", json!({})).await.ok()["rows"][0]["last_used_at"].take()
    };
    assert!(last_use().await.is_null());
    create_customer(&bot).await;
    assert!(last_use().await.is_string());
    let rows = max.audit(json!({ "token": "bot" })).await;
    assert_eq!(column(&rows.into(), "user_id"), json!([max.id()]));
    bot.call("cmd:aura.user.list", json!({}))
        .await
        .error("forbidden");
}

async fn an_altered_token_is_refused(backend: Backend) {
    let (app, _max, bot) = manager_with_a_token(backend).await;
    let secret = &bot.token;
    let other_letter = if &secret[40..41] == "A" { "B" } else { "A" };
    let altered = format!("{}{other_letter}{}", &secret[..40], &secret[41..]);
    for forged in [
        altered.as_str(),
        "aura_",
        "aura_!!",
        &secret[..secret.len() - 2],
    ] {
        let forger = User::with_token(&app.url, "", forged);
        assert_eq!(read_with(&forger).await.status, 401);
    }
}

async fn a_person_revokes_a_token_at_once_along_with_its_held_calls(backend: Backend) {
    let (_app, max, bot) = manager_with_a_token(backend).await;
    let spare = max.api_token(json!({ "name": "spare" })).await;
    bot.call("cmd:aura.token.revoke", json!({ "name": "spare" }))
        .await
        .error("forbidden");

    let id = create_customer(&bot).await;
    let held = bot
        .call("cmd:customer.delete", json!({ "id": id }))
        .await
        .held();
    max.call("cmd:aura.token.revoke", json!({ "name": "bot" }))
        .await
        .ok();
    assert_eq!(read_with(&bot).await.status, 401);
    let approval = max.decide("approve", &held).await;
    assert!(approval.error("forbidden").contains("revoked"));
    read_with(&spare).await.ok();
}

async fn a_token_expires(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let max = app.user("max", &["manager"]).await;
    let short = max
        .api_token(json!({ "name": "short", "expires_in_days": 1 }))
        .await;
    let spare = max.api_token(json!({ "name": "spare" })).await;
    app.clock.advance("25h");
    let message = read_with(&short).await.error("unauthenticated");
    assert!(message.contains("expired"));
    read_with(&spare).await.ok();
}

async fn disabling_a_user_ends_their_tokens_for_good(backend: Backend) {
    let (app, max, bot) = manager_with_a_token(backend).await;
    read_with(&bot).await.ok();
    for tool in ["cmd:aura.user.disable", "cmd:aura.user.enable"] {
        let user = json!({ "email": max.email });
        app.admin.administer(tool, user).await.ok();
        assert_eq!(read_with(&bot).await.status, 401);
    }
}

async fn a_token_can_be_held_to_reads(backend: Backend) {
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
}

async fn a_token_can_be_held_to_a_few_writes_an_hour(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let bot = app
        .admin
        .api_token(json!({ "name": "bot", "max_writes": 5 }))
        .await;
    let instances = [bot.at(&app.second_instance().await), bot];
    let create = async |instance: usize, dry_run: bool| {
        let customer = json!({ "name": "A", "dry_run": dry_run });
        let answer = instances[instance]
            .rest("cmd:customer.create", customer)
            .await;
        answer.status
    };
    // A dry run does not count.
    assert_eq!(create(0, true).await, 200);
    assert_eq!(create(0, false).await, 200);

    app.clock.advance("40m");
    let mut statuses = join_all((0..12).map(|n| create(n % 2, false))).await;
    statuses.sort();
    assert_eq!(statuses[..4], [200; 4]);
    assert_eq!(statuses[4..], [429; 8]);
    let customers = instances[0].call("list:crm_customer", json!({})).await.ok();
    assert_eq!(customers["total"], 5);

    // Only the first write is now over an hour old.
    app.clock.advance("21m");
    assert_eq!(create(0, false).await, 200);
    assert_eq!(create(1, false).await, 429);
}
