//! Calls whose reads another call overtakes.

use crate::harness::{Backend, ROOMS, TestApp, sort_key};
use async_trait::async_trait;
use aura_core::store::{Item, Key, Page, Range, Store, StoreError, Write};
use serde_json::json;
use std::sync::{Arc, Mutex};
use tokio::sync::oneshot;

on_every_store!(
    a_number_that_was_taken_meanwhile_is_worked_out_again,
    a_dry_run_works_out_again_a_number_that_was_taken_meanwhile,
    a_child_that_was_read_before_its_watch_is_summed_as_it_is_now,
);

/// Holds back the answer to the next read of one record.
struct SlowRead {
    store: Arc<dyn Store>,
    pause: Mutex<Option<Pause>>,
}

struct Pause {
    record: Vec<u8>,
    arrived: oneshot::Sender<()>,
    released: oneshot::Receiver<()>,
}

impl SlowRead {
    async fn start(backend: Backend) -> (TestApp, Arc<Self>) {
        let (store, kept) = backend.store().await;
        let store = Arc::new(Self {
            store,
            pause: Mutex::default(),
        });
        (TestApp::on(store.clone(), kept, ROOMS).await, store)
    }

    /// Runs `second` whole, just after `first` has read `record`.
    async fn overtake<A>(
        &self,
        record: &str,
        first: impl Future<Output = A>,
        second: impl Future,
    ) -> A {
        let (arrived, arrival) = oneshot::channel();
        let (release, released) = oneshot::channel();
        *self.pause.lock().unwrap() = Some(Pause {
            record: sort_key(record),
            arrived,
            released,
        });
        let meanwhile = async {
            arrival.await.unwrap();
            second.await;
            release.send(()).unwrap();
        };
        tokio::join!(first, meanwhile).0
    }
}

#[async_trait]
impl Store for SlowRead {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let items = self.store.get(keys).await;
        let pause = self
            .pause
            .lock()
            .unwrap()
            .take_if(|pause| keys.iter().any(|key| key.sort == pause.record));
        if let Some(pause) = pause {
            pause.arrived.send(()).unwrap();
            pause.released.await.unwrap();
        }
        items
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.store.range(range, limit).await
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        self.store.commit(writes).await
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.store.settle().await
    }

    fn tears_commits(&self) -> bool {
        self.store.tears_commits()
    }
}

async fn a_number_that_was_taken_meanwhile_is_worked_out_again(backend: Backend) {
    let app = TestApp::start(backend, ROOMS).await;
    let room = app.admin.call("cmd:room.create", json!({})).await.id();
    let issue = async || {
        app.admin
            .call("cmd:ticket.issue", json!({ "room": room }))
            .await
            .ok()["record"]["number"]
            .take()
    };
    let (overtaken, overtaking) = app.store.overtake(issue(), issue()).await;
    assert_eq!(overtaking, 1);
    assert_eq!(overtaken, 2);
}

async fn a_dry_run_works_out_again_a_number_that_was_taken_meanwhile(backend: Backend) {
    let (app, store) = SlowRead::start(backend).await;
    let room = app.admin.call("cmd:room.create", json!({})).await.id();
    let preview = app
        .admin
        .call("cmd:ticket.issue", json!({ "room": room, "dry_run": true }));
    let issue = app.admin.call("cmd:ticket.issue", json!({ "room": room }));
    let preview = store.overtake(&room, preview, issue).await.ok();
    assert_eq!(preview["changes"][0]["fields"]["number"]["to"], 2);
}

async fn a_child_that_was_read_before_its_watch_is_summed_as_it_is_now(backend: Backend) {
    let (app, store) = SlowRead::start(backend).await;
    let room = app.admin.call("cmd:room.create", json!({})).await.id();
    let elsewhere = app.admin.call("cmd:room.create", json!({})).await.id();
    let booking = app
        .admin
        .call(
            "cmd:booking.create",
            json!({ "room": elsewhere, "guests": 5 }),
        )
        .await
        .id();
    let tally = app
        .admin
        .call("cmd:room.tally", json!({ "id": room, "asked_by": booking }));
    let move_in = app
        .admin
        .call("cmd:booking.update", json!({ "id": booking, "room": room }));
    let tallied = store.overtake(&booking, tally, move_in).await.ok();
    assert_eq!(tallied["record"]["taken"], 5);
}
