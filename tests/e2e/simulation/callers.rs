//! What the people do, and what each answer must be.

use super::checker::{Broken, Order};
use super::world::{INSTANCES, PRICES, Person, TENANTS, World, money};
use super::{approvals, rooms, undo};
use fastrand::Rng;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch::Receiver;

pub async fn shop(world: Arc<World>, seed: u64, operations: u64) {
    let mut random = Rng::with_seed(seed);
    for n in 0..operations {
        let (tenant, key) = (TENANTS[random.usize(..2)], format!("{seed}-{n}"));
        let (clerk, product) = (
            world.person(tenant, "clerk"),
            &world.products[tenant][random.usize(..PRICES.len())],
        );
        let refused = async |who: &Person, tool: &str, arguments: Value, code: &str, promise| {
            let answer = world.call(who, tool, arguments).await;
            world.expect(answer["error"]["code"] == code, promise, || {
                format!("{tool} gave {answer}")
            });
        };
        // Callers pick among the newest orders, so that they meet.
        let order = world
            .books
            .lock()
            .unwrap()
            .recent
            .get(tenant)
            .map(|recent| recent[random.usize(..recent.len())].clone());
        let line = json!([{ "product": product, "quantity": 1 }]);
        match (random.u8(..100), order) {
            (0..8, Some(id)) => cancel(&world, &clerk, &id, &key).await,
            (8..24, Some(id)) => _ = refund(&world, &clerk, &id, random.i64(1..80_000), &key).await,
            (24..32, _) => {
                rooms::contest(&world, &world.person(tenant, "host"), &mut random, &key).await
            }
            (32..34, _) => approvals::contest(&world, &clerk, &key).await,
            (34..36, _) => undo::an_order(&world, &clerk, &mut random, &key).await,
            (36..38, _) => undo::a_refund_before_an_approved_one(&world, &clerk, &key).await,
            (38..44, _) => {
                _ = world
                    .call(&clerk, "get:shop_product", json!({ "id": product }))
                    .await
            }
            (44..50, _) => {
                _ = world
                    .call(
                        &clerk,
                        "list:shop_product",
                        json!({ "sort": ["-stock"], "keyword": "ware" }),
                    )
                    .await
            }
            (50..53, _) => {
                _ = world
                    .call(
                        &world.person(tenant, "finance"),
                        "cmd:aura.audit.query",
                        json!({ "limit": 5 }),
                    )
                    .await
            }
            (53..57, _) => {
                let filter = json!({ "where": [{ "field": "supplier", "op": "not_null" }] });
                refused(
                    &clerk,
                    "list:shop_product",
                    filter,
                    "forbidden",
                    Broken::HiddenStaysHidden,
                )
                .await;
            }
            (57..63, _) => {
                let stranger =
                    world.person(if tenant == "acme" { "other" } else { "acme" }, "admin");
                refused(
                    &stranger,
                    "get:shop_product",
                    json!({ "id": product }),
                    "not_found",
                    Broken::HiddenStaysHidden,
                )
                .await;
            }
            (63..68, _) => {
                let (tool, arguments) = if random.bool() {
                    ("list:shop_order", json!({}))
                } else {
                    ("cmd:order.place", json!({ "buyer": "N", "lines": line }))
                };
                refused(
                    &world.person(tenant, "nobody"),
                    tool,
                    arguments,
                    "forbidden",
                    Broken::DenyByDefault,
                )
                .await;
            }
            (68..71, _) => {
                refused(
                    &clerk,
                    "get:shop_product",
                    json!({ "id": product, "colour": "red" }),
                    "invalid_arguments",
                    Broken::NothingIsSilent,
                )
                .await
            }
            (71..73, Some(id)) => {
                refused(
                    &clerk,
                    "cmd:order.refund",
                    json!({ "id": id, "amount": "0.015" }),
                    "invalid_arguments",
                    Broken::NothingIsSilent,
                )
                .await
            }
            _ => place(&world, &clerk, &mut random, &key).await,
        }
    }
}

pub async fn cancel(world: &World, clerk: &Person, id: &str, key: &str) {
    if world
        .call(
            clerk,
            "cmd:order.cancel",
            json!({ "id": id, "idempotency_key": key }),
        )
        .await["error"]
        .is_null()
    {
        world
            .books
            .lock()
            .unwrap()
            .orders
            .get_mut(id)
            .unwrap()
            .cancellations += 1;
        world.count("cancel");
    }
}

pub fn random_lines(random: &mut Rng) -> Vec<(usize, i64)> {
    (0..random.usize(1..4))
        .map(|_| (random.usize(..PRICES.len()), random.i64(1..5)))
        .collect()
}

/// Places an order that other callers may then pick.
async fn place(world: &World, clerk: &Person, random: &mut Rng, key: &str) {
    let lines = random_lines(random);
    if random.u8(..10) == 0 {
        // A client that missed the answer sends the call again.
        place_own(world, clerk, lines.clone(), key).await;
    }
    let placed = place_own(world, clerk, lines, key).await;
    let mut books = world.books.lock().unwrap();
    let recent = books.recent.entry(clerk.tenant).or_default();
    recent.push_front(record_id(&placed).into());
    recent.truncate(10);
}

pub fn record_id(answer: &Value) -> &str {
    answer["record"]["id"].as_str().unwrap_or_default()
}

/// Places an order that no other caller knows of, and gives the answer.
pub async fn place_own(
    world: &World,
    clerk: &Person,
    lines: Vec<(usize, i64)>,
    key: &str,
) -> Value {
    let given: Value = lines
        .iter()
        .map(|(at, quantity)| json!({ "product": world.products[clerk.tenant][*at], "quantity": quantity }))
        .collect();
    let order = json!({ "buyer": format!("{}-buyer", clerk.tenant), "door_code": "door-1234", "lines": given, "idempotency_key": key });
    let (answer, total) = (
        world.call(clerk, "cmd:order.place", order).await,
        lines
            .iter()
            .map(|(at, quantity)| PRICES[*at] * quantity)
            .sum(),
    );
    world.expect(
        answer["record"]["total"] == money(total),
        Broken::BooksAddUp,
        || format!("{total} cents became {answer}"),
    );
    let (mut books, id) = (
        world.books.lock().unwrap(),
        answer["record"]["id"].as_str().unwrap_or_default(),
    );
    answer["replay_of"]
        .is_string()
        .then(|| books.count("replay"));
    books.orders.insert(
        id.into(),
        Order {
            tenant: clerk.tenant,
            lines,
            total,
            refunded: 0,
            cancellations: 0,
        },
    );
    answer
}

pub async fn refund(world: &World, clerk: &Person, id: &str, cents: i64, key: &str) -> Value {
    let answer = world
        .call(
            clerk,
            "cmd:order.refund",
            json!({ "id": id, "amount": money(cents), "idempotency_key": key }),
        )
        .await;
    let is_done = if answer["approval"].is_object() {
        let own = world
            .call(
                clerk,
                "cmd:aura.approval.approve",
                json!({ "id": answer["approval"]["id"] }),
            )
            .await;
        world.expect(
            own["error"]["code"] == "forbidden",
            Broken::OnlyAPersonApproves,
            || format!("a token got {own}"),
        );
        let is_done = world
            .approve(&world.person(clerk.tenant, "finance"), &answer)
            .await["status"]
            == "executed";
        is_done
            .then(|| world.books.lock().unwrap().count("approval"))
            .is_some()
    } else {
        let refunded: f64 = answer["record"]["refunded"]
            .as_str()
            .map_or(0.0, |digits| digits.parse().unwrap());
        world.expect(refunded <= 500.0, Broken::OnlyAPersonApproves, || {
            format!("nobody approved {answer}")
        });
        answer["error"]
            .is_null()
            .then(|| world.books.lock().unwrap().count("refund"))
            .is_some()
    };
    world
        .books
        .lock()
        .unwrap()
        .orders
        .get_mut(id)
        .unwrap()
        .refunded += if is_done { cents } else { 0 };
    answer
}

/// Takes a role away and gives it back. Each change must hold at once on every instance.
pub async fn revoke(world: Arc<World>, stopped: Receiver<bool>) {
    let (admin, temp) = (world.person("acme", "admin"), world.person("acme", "temp"));
    for turn in (0..).take_while(|turn| *turn < 6 || !*stopped.borrow()) {
        let roles: &[&str] = if turn % 2 == 0 { &["clerk"] } else { &[] };
        world
            .administer(
                &admin,
                "user.set_roles",
                json!({ "email": "temp@example.com", "roles": roles }),
            )
            .await;
        for instance in 0..INSTANCES {
            let answer = world
                .call_on(|| instance, &temp, "list:shop_product", json!({}))
                .await;
            world.expect(
                answer["error"].is_null() != roles.is_empty(),
                Broken::RevocationIsImmediate,
                || format!("{roles:?} got {answer}"),
            );
        }
        world.books.lock().unwrap().count("revocation");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Adds and drops an index on the stock, which every order changes.
pub async fn apply(world: Arc<World>, stopped: Receiver<bool>) {
    for turn in (1..).take_while(|_| !*stopped.borrow()) {
        world
            .administer(
                &world.person("acme", "admin"),
                "definition.apply",
                world.app(turn % 2 == 1),
            )
            .await;
        world.books.lock().unwrap().count("apply");
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
}
