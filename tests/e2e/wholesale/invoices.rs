//! Invoices, whose numbers have no gaps.

use super::{Firm, batch, call};
use crate::harness::{Backend, User, column};
use crate::undo_rules::undo;
use futures_util::future::join_all;
use serde_json::{Value, json};

on_every_store!(
    numbers_are_neither_skipped_nor_repeated,
    numbers_restart_with_the_year_of_the_tenant,
);

async fn issue(clerk: &User, order: &str) -> Value {
    clerk
        .call("cmd:invoice.issue", json!({ "order": order }))
        .await
        .ok()
}

/// The clerk, signed in at another time.
async fn clerk_at(firm: &Firm, time: &str) -> User {
    firm.app.clock.set(time);
    User::sign_in(&firm.app.url, "acme", &firm.clerk.email).await
}

async fn numbers_are_neither_skipped_nor_repeated(backend: Backend) {
    let firm = Firm::open(backend).await;
    let open = firm.order(&[("P-1", 1)]).await.id();
    let mut orders = Vec::new();
    for _ in 0..6 {
        orders.push(firm.shipped_order().await);
    }
    let clerk = &clerk_at(&firm, "2031-05-04T10:00:00Z").await;
    let early = clerk
        .call("cmd:invoice.issue", json!({ "order": open }))
        .await;
    assert_eq!(
        early.error("precondition_failed"),
        r#"Ship the order first. Here `order.status` is "open"."#
    );
    let previewed = json!({ "order": orders[0], "dry_run": true });
    firm.app
        .unchanged_by(clerk.call("cmd:invoice.issue", previewed))
        .await
        .ok();
    let issue_call = |order: &String| call("invoice.issue", json!({ "order": order }));
    let spoilt = batch(clerk, [&orders[0], &open].map(issue_call));
    firm.app
        .unchanged_by(spoilt)
        .await
        .error("precondition_failed");

    // Each order is invoiced twice at once, from two instances, and one of the two is refused.
    let elsewhere = clerk.at(&firm.app.second_instance().await);
    let mut calls = Vec::new();
    for order in &orders[..4] {
        for user in [clerk, &elsewhere] {
            calls.push(user.call("cmd:invoice.issue", json!({ "order": order })));
        }
    }
    join_all(calls).await;
    let together = batch(clerk, orders[4..].iter().map(issue_call)).await.ok();

    let invoices = clerk
        .rows("list:invoice", json!({ "sort": ["number"] }))
        .await;
    let expected: Vec<_> = (1..=6).map(|n| format!("INV-2031-0000{n}")).collect();
    assert_eq!(column(&invoices, "number"), json!(expected));
    assert_eq!(
        [&invoices[0]["amount"], &invoices[0]["due_on"]],
        ["2.50", "2031-06-03"]
    );
    let message = undo(clerk, &together).await.error("precondition_failed");
    assert!(message.contains("`undoable: false`"), "{message}");
    let row = clerk.audit(json!({ "call": together["call_id"] })).await;
    assert_eq!(row[0]["undoable"], Value::Null);
}

async fn numbers_restart_with_the_year_of_the_tenant(backend: Backend) {
    let firm = Firm::open(backend).await;
    let mut orders = Vec::new();
    for _ in 0..4 {
        orders.push(firm.shipped_order().await);
    }
    // The third call is by a clock that is behind.
    let expected = [
        ("2031-12-31T22:30:00Z", "INV-2031-00001"),
        ("2031-12-31T23:30:00Z", "INV-2032-00001"),
        ("2031-12-31T22:59:00Z", "INV-2031-00002"),
        ("2032-01-02T08:00:00Z", "INV-2032-00002"),
    ];
    for (order, (time, number)) in orders.iter().zip(expected) {
        let clerk = clerk_at(&firm, time).await;
        let issued = issue(&clerk, order).await;
        assert_eq!(issued["record"]["number"], number);
        undo(&clerk, &issued).await.error("precondition_failed");
    }
}
