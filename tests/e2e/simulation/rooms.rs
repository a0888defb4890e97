//! Calls that race for one room: bookings that a count limits, and a delete against new references.

use super::callers::record_id;
use super::checker::{Broken, each_row};
use super::undo;
use super::world::{Person, TENANTS, World};
use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::time::Duration;

#[derive(Clone, Copy)]
enum Move {
    Reserve,
    HangPoster,
    DeleteRoom,
    /// Undoes the cancellation of the room's first booking.
    UndoCancellation,
}

const CONTESTS: [&[Move]; 4] = [
    &[Move::Reserve, Move::Reserve, Move::Reserve, Move::Reserve],
    &[Move::Reserve, Move::HangPoster, Move::DeleteRoom],
    &[
        Move::HangPoster,
        Move::HangPoster,
        Move::HangPoster,
        Move::DeleteRoom,
    ],
    &[Move::Reserve, Move::UndoCancellation],
];

/// Makes a room with one seat, and has several calls go for it at nearly the same time.
pub async fn contest(world: &World, host: &Person, random: &mut Rng, key: &str) {
    let created = world
        .call(
            host,
            "cmd:room.create",
            json!({ "seats": 1, "idempotency_key": key }),
        )
        .await;
    let room = record_id(&created);
    let moves = CONTESTS[random.usize(..CONTESTS.len())];
    let mut cancellation = Value::Null;
    if moves
        .iter()
        .any(|next| matches!(next, Move::UndoCancellation))
    {
        let booking = reserve(world, host, room, &format!("{key}-first")).await;
        let cancel =
            json!({ "id": record_id(&booking), "idempotency_key": format!("{key}-cancel") });
        cancellation = world.call(host, "cmd:booking.cancel", cancel).await;
        note_status(world, &cancellation, "cancelled");
    }
    let delays: Vec<u64> = moves
        .iter()
        .map(|_| random.u64(..3) * random.u64(..12))
        .collect();
    let play = async |at: usize| {
        tokio::time::sleep(Duration::from_millis(delays[at])).await;
        let key = format!("{key}-{at}");
        match moves[at] {
            Move::Reserve => _ = reserve(world, host, room, &key).await,
            Move::HangPoster => {
                world
                    .call(
                        host,
                        "cmd:poster.create",
                        json!({ "room": room, "idempotency_key": key }),
                    )
                    .await;
            }
            Move::DeleteRoom => {
                let answer = world
                    .call(
                        host,
                        "cmd:room.delete",
                        json!({ "id": room, "idempotency_key": key }),
                    )
                    .await;
                if answer["error"].is_null() {
                    world.count("room deleted");
                }
            }
            Move::UndoCancellation => {
                if undo::a_cancellation(world, host, &cancellation, &key).await {
                    note_status(world, &cancellation, "live");
                }
            }
        }
    };
    join_all((0..moves.len()).map(play).collect::<Vec<_>>()).await;
}

async fn reserve(world: &World, host: &Person, room: &str, key: &str) -> Value {
    let answer = world
        .call(
            host,
            "cmd:booking.reserve",
            json!({ "room": room, "idempotency_key": key }),
        )
        .await;
    if answer["error"].is_null() {
        world.count("booking");
    } else if answer["error"]["code"] == "precondition_failed" {
        world.count("full room");
    }
    note_status(world, &answer, "live");
    answer
}

fn note_status(world: &World, answer: &Value, status: &'static str) {
    if answer["error"].is_null() {
        world
            .books
            .lock()
            .unwrap()
            .bookings
            .insert(record_id(answer).into(), status);
    }
}

pub async fn audit(world: &World) {
    let mut told = world.books.lock().unwrap().bookings.clone();
    for tenant in TENANTS {
        let host = world.person(tenant, "host");
        let mut free_seats = HashMap::new();
        each_row(world, &host, "list:room", json!({}), |room| {
            free_seats.insert(room["id"].to_string(), room["seats"].as_i64().unwrap());
        })
        .await;
        for tool in ["list:poster", "list:booking"] {
            each_row(world, &host, tool, json!({}), |child| {
                let free = free_seats.get_mut(&child["room"].to_string());
                world.expect(free.is_some(), Broken::ReferencesAreWhole, || {
                    format!("the room of {child} is gone")
                });
                if let Some(free) = free
                    && child["status"] == "live"
                {
                    *free -= 1;
                    world.expect(*free >= 0, Broken::CountedRulesHold, || {
                        format!("no seat was left for {child}")
                    });
                }
                let status = told.remove(child["id"].as_str().unwrap());
                world.expect(
                    child["status"].as_str() == status,
                    Broken::BooksAddUp,
                    || format!("callers were not told of {child}"),
                );
            })
            .await;
        }
    }
    world.expect(told.is_empty(), Broken::BooksAddUp, || {
        format!("bookings are lost: {told:?}")
    });
}
