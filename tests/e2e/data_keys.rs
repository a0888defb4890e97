//! A process with the wrong data key does not start.

use crate::formats::{DATA, Fixture, loaded};
use crate::harness::{Backend, CRM, Cli, Outside, Spy, TestApp, TestClock};
use aura_core::keyring::Seeds;
use aura_core::store::{Partition, Store, Table};
use aura_core::{Aura, Code};
use serde_json::json;
use std::sync::Arc;

on_every_store!(
    the_wrong_data_key_is_refused,
    the_wrong_data_key_is_refused_on_format_1,
    upgraded_data_is_marked_for_older_versions_to_refuse,
);

async fn assert_refuses_a_new_key(store: Arc<dyn Store>) {
    let spy = Arc::new(Spy::new(store));
    let seeds = Seeds::random().unwrap();
    let aura = Aura::new(
        spy.clone(),
        Arc::<TestClock>::default(),
        Outside::default().outbound(),
        &seeds,
    )
    .unwrap();
    let error = aura.is_founded().await.unwrap_err();
    assert!(
        error.code == Code::PreconditionFailed && error.message.contains("data key"),
        "{error:?}"
    );
    assert!(spy.writes(Table::Data).is_empty() && spy.writes(Table::Audit).is_empty());
}

async fn the_wrong_data_key_is_refused(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_refuses_a_new_key(app.store.clone()).await;
}

async fn the_wrong_data_key_is_refused_on_format_1(backend: Backend) {
    let (store, _kept) = loaded(backend).await;
    assert_refuses_a_new_key(store).await;
}

async fn upgraded_data_is_marked_for_older_versions_to_refuse(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    let founded = Partition {
        table: Table::Data,
        name: "/founded".into(),
        spread: true,
    }
    .key([0]);
    let item = fixture
        .store
        .get(&[founded])
        .await
        .unwrap()
        .remove(0)
        .unwrap();
    assert!(
        item.body[0] > 1,
        "version 0.1.0 starts only if this byte is 1"
    );
    assert_refuses_a_new_key(fixture.store.clone()).await;
}

#[tokio::test]
async fn a_server_with_another_folders_keys_does_not_start() {
    let cli = Cli::new();
    cli.write("keys.json", json!(Seeds::random().unwrap()).to_string());
    std::fs::copy(format!("{DATA}/format-1.db"), cli.path("aura.db")).unwrap();
    let serve = cli.fails(5, &["serve", "--data", ".", "--port", "0"], "");
    let refusal = tokio::time::timeout(std::time::Duration::from_secs(60), serve)
        .await
        .expect("it started");
    assert!(refusal.contains("data key"), "{refusal}");
}
