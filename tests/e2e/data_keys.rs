//! A process with the wrong data key does not start.

use crate::cli::exit;
use crate::formats::{FORMAT_1, Fixture, cli_with_fixture_and_new_keys, loaded};
use crate::harness::{Backend, CRM, Outside, Spy, TestApp, TestClock};
use aura_core::keyring::Seeds;
use aura_core::store::{Partition, Store, Table};
use aura_core::{Aura, Code};
use std::sync::Arc;

on_every_store!(
    the_wrong_data_key_is_refused,
    the_wrong_data_key_is_refused_on_format_1,
    upgraded_data_is_marked_for_older_versions_to_refuse,
);

async fn assert_refuses_a_new_key(store: Arc<dyn Store>) {
    let spy = Arc::new(Spy::new(store));
    let clock = Arc::<TestClock>::default();
    let outbound = Outside::default().outbound();
    let new_seeds = Seeds::random().unwrap();
    let aura = Aura::new(spy.clone(), clock, outbound, &new_seeds).unwrap();
    let error = aura.is_founded().await.unwrap_err();
    assert_eq!(error.code, Code::PreconditionFailed, "{error:?}");
    assert!(error.message.contains("data key"), "{error:?}");
    assert!(spy.writes(Table::Data).is_empty());
    assert!(spy.writes(Table::Audit).is_empty());
}

async fn the_wrong_data_key_is_refused(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_refuses_a_new_key(app.store.clone()).await;
}

async fn the_wrong_data_key_is_refused_on_format_1(backend: Backend) {
    let (store, _kept) = loaded(backend, FORMAT_1).await;
    assert_refuses_a_new_key(store).await;
}

async fn upgraded_data_is_marked_for_older_versions_to_refuse(backend: Backend) {
    let fixture = Fixture::open(backend).await;
    let partition = Partition {
        table: Table::Data,
        name: "/founded".into(),
        spread: true,
    };
    let mut items = fixture.store.get(&[partition.key([0])]).await.unwrap();
    let founded = items.remove(0).unwrap();
    assert!(
        founded.body[0] > 1,
        "version 0.1.0 starts only if this byte is 1"
    );
    assert_refuses_a_new_key(fixture.store.clone()).await;
}

#[tokio::test]
async fn a_server_with_another_folders_keys_does_not_start() {
    let cli = cli_with_fixture_and_new_keys();
    let serve = ["serve", "--data", ".", "--port", "0"];
    let said = cli.fails(exit::CONFLICT, &serve, "").await;
    assert!(said.contains("data key"), "{said}");
}
