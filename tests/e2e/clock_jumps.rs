//! A clock that was ahead while a seal was made does not make later rows look tampered with.

use crate::crm::create_customer;
use crate::harness::{Backend, CRM, TestApp, TestClock, User, serve};
use aura_core::Aura;
use aura_core::store::{Action, Expect, Table, Write};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::sync::Arc;

on_every_store!(
    rows_after_a_corrected_clock_verify_and_are_sealed,
    rows_verify_after_a_seal_by_an_instance_that_is_ahead,
    records_are_dated_by_a_corrected_clock,
);

async fn verify(admin: &User) -> Value {
    admin.call("cmd:aura.audit.verify", json!({})).await.ok()
}

async fn create(admin: &User) -> Value {
    create_customer(admin, json!({ "name": "A" })).await.ok()
}

/// Writes a row into a sealed window, and checks that it verifies, is sealed, and is missed when it is removed.
async fn assert_a_late_row_is_protected(app: &TestApp, admin: &User) {
    create(admin).await;
    let row = app.store.writes(Table::Audit).pop().unwrap();
    let report = verify(admin).await;
    assert_eq!(report["faults"], json!([]));
    assert_eq!(report["unsealed_rows"], 1);

    app.clock.advance("2m");
    app.aura.seal_trails().await.unwrap();
    assert_eq!(verify(admin).await["faults"], json!([]));
    let removal = Write {
        key: row.key,
        expect: Expect::Anything,
        action: Action::Delete,
    };
    app.store.store.commit([removal].into()).await.unwrap();
    assert_eq!(
        verify(admin).await["faults"][0]["problem"],
        "rows were removed: 1"
    );
}

async fn rows_after_a_corrected_clock_verify_and_are_sealed(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    app.clock.advance("48h");
    create(&app.admin).await;
    app.clock.advance("2m");
    app.aura.seal_trails().await.unwrap();
    app.clock.advance("-48h");
    let admin_elsewhere = app.admin.at(&app.second_instance().await);
    assert_a_late_row_is_protected(&app, &admin_elsewhere).await;

    // The clock now reaches the rows that were written ahead of it.
    create(&app.admin).await;
    app.clock.advance("49h");
    app.aura.seal_trails().await.unwrap();
    assert_eq!(
        verify(&app.admin).await["faults"].as_array().unwrap().len(),
        1,
        "only the removal is reported"
    );
}

async fn rows_verify_after_a_seal_by_an_instance_that_is_ahead(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let ahead = Arc::<TestClock>::default();
    ahead.advance("48h");
    let outbound = app.outside.outbound();
    let sealer = Aura::new(app.store.clone(), ahead.clone(), outbound, &app.seeds).unwrap();
    let sealer = Arc::new(sealer);
    let sealer_url = serve(sealer.clone()).await;
    create(&app.admin.at(&sealer_url)).await;
    ahead.advance("2m");
    sealer.seal_trails().await.unwrap();
    assert_a_late_row_is_protected(&app, &app.admin).await;
}

async fn date_of_a_new_record(admin: &User) -> Timestamp {
    let created = create(admin).await;
    let time = created["record"]["created_at"].as_str().unwrap();
    time.parse().unwrap()
}

async fn records_are_dated_by_a_corrected_clock(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    app.clock.advance("48h");
    let ahead = date_of_a_new_record(&app.admin).await;
    app.clock.advance("-48h");
    let corrected = date_of_a_new_record(&app.admin).await;
    assert!(ahead.duration_since(corrected).as_hours() >= 47);
}
