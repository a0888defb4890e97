//! No series of undos reaches a state that the same calls, made directly, could not.

use crate::harness::{Backend, OFFICE, TestApp, User, edited};
use crate::undo_rules::{field, payment, undo};
use serde_json::{Value, json};

on_every_store!(
    undoing_an_undo_is_rated_by_its_result,
    a_call_that_kept_a_later_one_from_approval_stays,
    two_deposits_that_each_cover_a_withdrawal_do_not_both_go,
    undoing_an_undo_obeys_todays_parameter_rules,
    undoing_an_undo_is_held_if_the_command_now_ends_elsewhere,
    undoing_an_undo_is_held_if_an_effect_no_longer_applies,
);

async fn open_account(user: &User) -> String {
    user.call("cmd:account.create", json!({})).await.id()
}

async fn book(user: &User, verb: &str, account: &str, amount: i64) -> Value {
    let arguments = json!({ "id": account, "amount": amount });
    user.call(&format!("cmd:account.{verb}"), arguments)
        .await
        .ok()
}

async fn undoing_an_undo_is_rated_by_its_result(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let account = open_account(admin).await;
    let first = book(admin, "lend", &account, 900).await;
    let undone = undo(admin, &first).await.ok();
    book(admin, "deposit", &account, 900).await;

    undo(admin, &undone).await.held();
    assert_eq!(field(admin, "account", &account, "balance").await, 900);
}

async fn a_call_that_kept_a_later_one_from_approval_stays(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let account = open_account(admin).await;
    book(admin, "lend", &account, 900).await;
    let lowered = book(admin, "withdraw", &account, 900).await;
    book(admin, "lend", &account, 900).await;

    let message = app
        .unchanged_by(undo(admin, &lowered))
        .await
        .error("conflict");
    assert!(message.contains("cmd:account.lend"), "{message}");
}

async fn two_deposits_that_each_cover_a_withdrawal_do_not_both_go(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let account = open_account(admin).await;
    let first = book(admin, "deposit", &account, 100).await;
    let second = book(admin, "deposit", &account, 100).await;
    book(admin, "withdraw", &account, 100).await;

    undo(admin, &second).await.ok();
    undo(admin, &first).await.held();
    assert_eq!(field(admin, "account", &account, "balance").await, 0);
}

async fn undoing_an_undo_obeys_todays_parameter_rules(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let account = open_account(admin).await;
    let lent = book(admin, "lend", &account, 90).await;
    let undone = undo(admin, &lent).await.ok();
    app.admin
        .apply(&edited(OFFICE, "max: 5000", "max: 10"))
        .await
        .ok();

    let message = app
        .unchanged_by(undo(admin, &undone))
        .await
        .error("precondition_failed");
    assert!(
        message.ends_with("`amount` must be at most 10"),
        "{message}"
    );
}

async fn undoing_an_undo_is_held_if_the_command_now_ends_elsewhere(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let id = payment(admin, 5).await;
    let voided = admin
        .call("cmd:payment.void", json!({ "id": id }))
        .await
        .ok();
    let undone = undo(admin, &voided).await.ok();
    app.admin
        .apply(&edited(OFFICE, "to_state: void", "to_state: approved"))
        .await
        .ok();

    undo(admin, &undone).await.held();
    assert_eq!(field(admin, "payment", &id, "status").await, "draft");
}

async fn undoing_an_undo_is_held_if_an_effect_no_longer_applies(backend: Backend) {
    let app = TestApp::start(backend, OFFICE).await;
    let admin = &app.admin;
    let account = open_account(admin).await;
    book(admin, "deposit", &account, 1).await;
    let fee = admin
        .call("cmd:fees.collect", json!({ "accounts": [account] }))
        .await
        .ok();
    let undone = undo(admin, &fee).await.ok();
    book(admin, "deposit", &account, -1).await;

    undo(admin, &undone).await.held();
    assert_eq!(field(admin, "account", &account, "balance").await, 0);
}
