//! Calls that race for one room: bookings that a count limits, and a delete against new references.

use super::books::Broken;
use super::undo;
use super::world::{Person, TENANTS, World, record_id};
use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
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
    let arguments = json!({ "seats": 1, "idempotency_key": key });
    let created = world.call(host, "cmd:room.create", arguments).await;
    let room = record_id(&created);
    let moves = CONTESTS[random.usize(..CONTESTS.len())];
    let mut cancellation = Value::Null;
    if moves.contains(&Move::UndoCancellation) {
        cancellation = reserve_and_cancel(world, host, room, key).await;
    }
    let contest = Contest {
        world,
        host,
        room,
        cancellation,
    };
    let mut plays = Vec::new();
    for (at, next) in moves.iter().enumerate() {
        // About two moves in five have no delay.
        let delay = Duration::from_millis(random.u64(..3) * random.u64(..12));
        plays.push(contest.play(*next, delay, format!("{key}-{at}")));
    }
    join_all(plays).await;
}

struct Contest<'a> {
    world: &'a World,
    host: &'a Person,
    room: &'a str,
    /// The answer to the call that `Move::UndoCancellation` undoes.
    cancellation: Value,
}

impl Contest<'_> {
    async fn play(&self, next: Move, delay: Duration, key: String) {
        let Self {
            world,
            host,
            room,
            cancellation,
        } = self;
        tokio::time::sleep(delay).await;
        match next {
            Move::Reserve => {
                reserve(world, host, room, &key).await;
            }
            Move::HangPoster => {
                let arguments = json!({ "room": room, "idempotency_key": key });
                world.call(host, "cmd:poster.create", arguments).await;
            }
            Move::DeleteRoom => {
                let arguments = json!({ "id": room, "idempotency_key": key });
                let answer = world.call(host, "cmd:room.delete", arguments).await;
                if answer["error"].is_null() {
                    world.count("room deleted");
                }
            }
            Move::UndoCancellation => {
                if undo::a_cancellation(world, host, cancellation, &key).await {
                    note_status(world, cancellation, "live");
                }
            }
        }
    }
}

/// Gives the answer to the cancellation.
async fn reserve_and_cancel(world: &World, host: &Person, room: &str, key: &str) -> Value {
    let booking = reserve(world, host, room, &format!("{key}-first")).await;
    let cancel = json!({ "id": record_id(&booking), "idempotency_key": format!("{key}-cancel") });
    let cancellation = world.call(host, "cmd:booking.cancel", cancel).await;
    note_status(world, &cancellation, "cancelled");
    cancellation
}

async fn reserve(world: &World, host: &Person, room: &str, key: &str) -> Value {
    let arguments = json!({ "room": room, "idempotency_key": key });
    let answer = world.call(host, "cmd:booking.reserve", arguments).await;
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
            .books()
            .bookings
            .insert(record_id(answer).into(), status);
    }
}

pub async fn audit(world: &World) {
    let mut told = world.books().bookings.clone();
    for tenant in TENANTS {
        let host = world.person(tenant, "host");
        let rooms = world.rows(&host, "list:room", json!({})).await;
        let mut children = world.rows(&host, "list:poster", json!({})).await;
        children.extend(world.rows(&host, "list:booking", json!({})).await);
        check_rooms_hold(world, &rooms, &children);
        for child in &children {
            // A poster has no status, and is not in the books.
            let status = told.remove(child["id"].as_str().unwrap());
            let is_as_told = child["status"].as_str() == status;
            world.expect(is_as_told, Broken::BooksAddUp, || {
                format!("callers were not told of {child}")
            });
        }
    }
    world.expect(told.is_empty(), Broken::BooksAddUp, || {
        format!("bookings are lost: {told:?}")
    });
}

/// Each poster and booking must have its room, and each live booking a seat.
fn check_rooms_hold(world: &World, rooms: &[Value], children: &[Value]) {
    let mut free_seats = HashMap::new();
    for room in rooms {
        free_seats.insert(room["id"].to_string(), room["seats"].as_i64().unwrap());
    }
    for child in children {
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
    }
}
