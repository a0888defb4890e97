//! Calls that run while the store shows only part of another call's commit.

use crate::harness::{Backend, ROOMS, Tearing, TestApp, User, column, edited, sort_key};
use aura_core::store::{Action, Key, Table, Write};
use serde_json::{Value, json};
use std::sync::Arc;

on_every_store!(
    a_count_waits_for_a_child_that_is_not_listed_yet,
    a_count_waits_for_a_listed_child_that_is_not_shown_yet,
    a_sum_waits_for_a_changed_child,
    a_count_waits_for_an_earlier_commit_behind_later_whole_ones,
    a_deleted_child_keeps_no_reader_waiting,
    a_parent_is_not_deleted_under_a_new_child,
    a_cascade_takes_a_new_child,
    a_cascade_takes_a_child_that_was_created_with_its_parent,
    a_loop_takes_a_new_child,
    a_precondition_waits_for_a_parent_that_is_not_shown_yet,
    a_call_waits_for_the_chunks_of_a_new_catalog,
    words_are_not_lost_when_the_mark_is_shown_first,
    a_text_does_not_change_under_a_mark_that_is_not_shown_yet,
    a_dry_run_does_not_call_a_number_taken_that_it_read_stale,
    a_repeat_waits_for_the_approval_of_the_first_call,
    a_call_whose_reply_was_lost_is_answered_once_all_of_it_shows,
);

struct Rooms {
    app: TestApp,
    store: Tearing,
    user: User,
}

impl Rooms {
    async fn start(backend: Backend) -> Self {
        let (store, kept) = backend.store().await;
        let store = Tearing::new(store);
        let app = TestApp::on(Arc::new(store.clone()), kept, ROOMS).await;
        Self {
            user: app.admin.clone(),
            app,
            store,
        }
    }

    async fn room(&self, seats: u32) -> String {
        self.user
            .call("cmd:room.create", json!({ "seats": seats }))
            .await
            .id()
    }

    async fn all(&self, model: &str) -> Value {
        self.user.rows(&format!("list:{model}"), json!({})).await
    }

    async fn found(&self, keyword: &str) -> Value {
        column(
            &self
                .user
                .rows("list:room", json!({ "keyword": keyword }))
                .await,
            "id",
        )
    }

    /// The id of the record of `model` whose commit is stalled.
    async fn newest(&self, model: &str) -> Value {
        self.all(model).await[0]["id"].take()
    }
}

/// Whether its partition is named by `letter` and a number.
fn is_in(key: &Key, letter: &str) -> bool {
    key.partition
        .name
        .strip_prefix(&format!("acme/{letter}"))
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_record(key: &Key) -> bool {
    is_in(key, "r")
}

/// A watch is in the same kind of partition, under an id alone.
fn is_index_entry(key: &Key) -> bool {
    is_in(key, "d") && key.sort.len() > 16
}

fn long_text(stem: &str) -> String {
    (0..150).map(|n| format!("{stem}{n}x ")).collect()
}

async fn count_during_a_new_child(backend: Backend, is_late: fn(&Key) -> bool) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let first = rooms
        .user
        .call("cmd:booking.create", json!({ "room": room }));
    let second = rooms.user.call("cmd:room.book", json!({ "id": room }));
    let id = sort_key(&room);
    let (first, second) = rooms
        .store
        .during(move |key| is_late(key) && key.sort != id, first, second)
        .await;
    first.ok();
    assert_eq!(second.error("precondition_failed"), "The room is full.");
}

async fn a_count_waits_for_a_child_that_is_not_listed_yet(backend: Backend) {
    count_during_a_new_child(backend, is_index_entry).await;
}

async fn a_count_waits_for_a_listed_child_that_is_not_shown_yet(backend: Backend) {
    count_during_a_new_child(backend, is_record).await;
}

async fn a_sum_waits_for_a_changed_child(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let booking = rooms
        .user
        .call("cmd:booking.create", json!({ "room": room }))
        .await
        .id();
    let change = rooms
        .user
        .call("cmd:booking.update", json!({ "id": booking, "guests": 5 }));
    let tally = rooms.user.call("cmd:room.tally", json!({ "id": room }));
    let (_, tally) = rooms.store.during(is_record, change, tally).await;
    assert_eq!(tally.ok()["record"]["taken"], 5);
}

async fn a_count_waits_for_an_earlier_commit_behind_later_whole_ones(backend: Backend) {
    // The larger number makes a writer drop the earlier witnesses.
    for later in [1, 12] {
        let rooms = Rooms::start(backend).await;
        let room = rooms.room(later + 1).await;
        let create = async || {
            rooms
                .user
                .call("cmd:booking.create", json!({ "room": room }))
                .await
                .ok()
        };
        let fill_and_book = async {
            for _ in 0..later {
                create().await;
            }
            rooms
                .user
                .call("cmd:room.book", json!({ "id": room }))
                .await
        };
        let (_, booked) = rooms
            .store
            .during(is_index_entry, create(), fill_and_book)
            .await;
        booked.error("precondition_failed");
    }
}

async fn a_deleted_child_keeps_no_reader_waiting(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let gone = rooms
        .user
        .call("cmd:booking.create", json!({ "room": room }))
        .await
        .id();
    rooms
        .user
        .call("cmd:booking.delete", json!({ "id": gone }))
        .await
        .ok();
    let poster = rooms
        .user
        .call("cmd:poster.create", json!({ "room": room }));
    let delete = rooms.user.call("cmd:room.delete", json!({ "id": room }));
    let (_, deleted) = rooms.store.during(is_index_entry, poster, delete).await;
    deleted.ok();
    assert_eq!(rooms.all("poster").await, json!([]));
}

async fn a_parent_is_not_deleted_under_a_new_child(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let booking = rooms
        .user
        .call("cmd:booking.create", json!({ "room": room }));
    let delete = rooms.user.call("cmd:room.delete", json!({ "id": room }));
    let (booking, deleted) = rooms.store.during(is_index_entry, booking, delete).await;
    booking.ok();
    assert!(
        deleted
            .error("conflict")
            .contains("A booking record refers to this room")
    );
}

async fn a_cascade_takes_a_new_child(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let poster = rooms
        .user
        .call("cmd:poster.create", json!({ "room": room }));
    let delete = rooms.user.call("cmd:room.delete", json!({ "id": room }));
    let (_, deleted) = rooms.store.during(is_index_entry, poster, delete).await;
    deleted.ok();
    assert_eq!(rooms.all("poster").await, json!([]));
}

async fn a_cascade_takes_a_child_that_was_created_with_its_parent(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let open = rooms.user.call("cmd:room.open", json!({}));
    let delete = async {
        rooms
            .user
            .call(
                "cmd:room.delete",
                json!({ "id": rooms.newest("room").await }),
            )
            .await
    };
    let (_, deleted) = rooms.store.during(is_index_entry, open, delete).await;
    deleted.ok();
    assert_eq!(rooms.all("poster").await, json!([]));
}

async fn a_loop_takes_a_new_child(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let poster = rooms
        .user
        .call("cmd:poster.create", json!({ "room": room }));
    let clear = rooms.user.call("cmd:room.clear", json!({ "id": room }));
    let (_, cleared) = rooms.store.during(is_index_entry, poster, clear).await;
    cleared.ok();
    assert_eq!(column(&rooms.all("poster").await, "is_up"), json!([false]));
}

async fn a_precondition_waits_for_a_parent_that_is_not_shown_yet(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let id = sort_key(&rooms.room(1).await);
    let writes = rooms.app.store.writes(Table::Data);
    let written = writes
        .into_iter()
        .find(|write| is_record(&write.key) && write.key.sort == id);
    let partition = written.unwrap().key.partition;
    let open = rooms.user.call("cmd:room.open", json!({ "name": "Vault" }));
    let raise = async {
        rooms
            .user
            .call(
                "cmd:poster.raise",
                json!({ "id": rooms.newest("poster").await }),
            )
            .await
    };
    let (_, raised) = rooms
        .store
        .during(move |key| key.partition == partition, open, raise)
        .await;
    raised.error("precondition_failed");
}

async fn a_call_waits_for_the_chunks_of_a_new_catalog(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let text = edited(ROOMS, "value: Vault", "value: Safe").remove(0);
    let files = json!({ "files": [{ "path": "0.yaml", "text": text }] });
    let approval = rooms
        .user
        .call("cmd:aura.definition.apply", files)
        .await
        .held();
    let is_chunk = |key: &Key| key.partition.name.contains("/blob/");
    let list = rooms.user.call("list:room", json!({}));
    let (applied, listed) = rooms
        .store
        .during(is_chunk, rooms.user.decide("approve", &approval), list)
        .await;
    applied.ok();
    listed.ok();
}

async fn words_are_not_lost_when_the_mark_is_shown_first(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let update = rooms.user.call(
        "cmd:room.update",
        json!({ "id": room, "notes": long_text("new") }),
    );
    let (_, maintained) = rooms
        .store
        .during(is_record, update, rooms.app.aura.maintain())
        .await;
    maintained.unwrap();
    assert_eq!(rooms.found("new77x").await, json!([room]));
}

async fn a_text_does_not_change_under_a_mark_that_is_not_shown_yet(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms
        .user
        .call("cmd:room.create", json!({ "notes": "keepsake" }))
        .await
        .id();
    let update = async |notes: String| {
        rooms
            .user
            .call("cmd:room.update", json!({ "id": room, "notes": notes }))
            .await
    };
    let second = async {
        update(long_text("new") + "keepsake").await.ok();
        // Whoever is working through the mark would go on with the text that it read, and take this word out again.
        let writes = rooms.app.store.writes(Table::Data);
        let is_delete = |write: &&Write| matches!(write.action, Action::Delete);
        writes
            .iter()
            .filter(is_delete)
            .any(|write| write.key.partition.name.ends_with("/pending"))
    };
    let is_mark = |key: &Key| key.partition.name.ends_with("/pending");
    let (_, was_settled_first) = rooms
        .store
        .during(is_mark, update(long_text("new")), second)
        .await;
    assert!(was_settled_first);
    assert_eq!(rooms.found("keepsake").await, json!([room]));
}

async fn a_dry_run_does_not_call_a_number_taken_that_it_read_stale(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    let id = sort_key(&room);
    let issue = rooms.user.call("cmd:ticket.issue", json!({ "room": room }));
    let preview = rooms
        .user
        .call("cmd:ticket.issue", json!({ "room": room, "dry_run": true }));
    let (_, preview) = rooms
        .store
        .during(move |key| is_record(key) && key.sort == id, issue, preview)
        .await;
    assert_eq!(preview.ok()["changes"][0]["fields"]["number"]["to"], 2);
}

async fn a_repeat_waits_for_the_approval_of_the_first_call(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let arguments = json!({ "id": rooms.room(1).await, "seats": 9, "idempotency_key": "k" });
    let resize = async || {
        rooms
            .user
            .call("cmd:room.resize", arguments.clone())
            .await
            .held()
    };
    let is_approval = |key: &Key| key.partition.name.ends_with("/approvals");
    let (first, repeat) = rooms.store.during(is_approval, resize(), resize()).await;
    assert_eq!(first, repeat);
}

async fn a_call_whose_reply_was_lost_is_answered_once_all_of_it_shows(backend: Backend) {
    let rooms = Rooms::start(backend).await;
    let room = rooms.room(1).await;
    rooms.store.lose_the_reply_of_a_stalled_commit();
    let (answer, answered) = tokio::sync::oneshot::channel();
    let update = async {
        rooms
            .user
            .call("cmd:room.update", json!({ "id": room, "name": "Hall" }))
            .await
            .ok();
        answer
            .send(rooms.user.call("get:room", json!({ "id": room })).await)
            .unwrap();
    };
    let (_, read) = rooms.store.during(is_record, update, answered).await;
    assert_eq!(read.unwrap().ok()["record"]["name"], "Hall");
}
