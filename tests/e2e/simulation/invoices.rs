//! Invoices with gapless numbers, of a few charges or of many, which each biller sees only for their own payers.

use super::books::{Broken, Invoice};
use super::world::{Person, TENANTS, World, record_id};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::HashMap;

pub const APP: &str = include_str!("../apps/invoices.yaml");
/// The people who have the role `biller`.
pub const BILLERS: [&str; 2] = ["clerk", "host"];
/// Each biller has this many payers, so callers often save or bill the same one.
const PAYERS: u8 = 3;
const FEW_CHARGES: usize = 2;
const MANY_CHARGES: usize = 60;
/// Too many for one of DynamoDB's transactions, and too few to need an approval.
const BATCHED_INVOICES: usize = 18;

pub async fn issue(world: &World, tenant: &str, random: &mut Rng, key: &str) {
    let biller = &world.person(tenant, BILLERS[random.usize(..BILLERS.len())]);
    let payer = save_payer(world, biller, random).await;
    let count = if random.u8(..5) == 0 {
        MANY_CHARGES
    } else {
        FEW_CHARGES
    };
    let charges: Vec<i64> = (0..count).map(|_| random.i64(1..10_000)).collect();
    let mut arguments = arguments(&payer, &charges);
    arguments["idempotency_key"] = key.into();
    let issued = world.call(biller, "cmd:invoice.issue", arguments).await;
    note(world, biller, &issued, &charges);

    if random.bool() {
        let id = record_id(&issued);
        let arguments = json!({ "id": id, "idempotency_key": format!("{key}-drop") });
        let dropped = world
            .call(biller, "cmd:invoice.drop_charges", arguments)
            .await;
        if dropped["error"].is_null() {
            world.books().invoices.get_mut(id).unwrap().has_charges = false;
            world.count("dropped charges");
        }
    }
}

/// Issues several invoices in one batch, which must give them numbers in a row.
pub async fn issue_batch(world: &World, tenant: &str, random: &mut Rng, key: &str) {
    let biller = &world.person(tenant, BILLERS[random.usize(..BILLERS.len())]);
    let payer = save_payer(world, biller, random).await;
    let charges: Vec<[i64; FEW_CHARGES]> = (0..BATCHED_INVOICES)
        .map(|_| [(); FEW_CHARGES].map(|()| random.i64(1..10_000)))
        .collect();
    let call = |charges: &[i64; FEW_CHARGES]| json!({ "action_id": "cmd:invoice.issue", "arguments": arguments(&payer, charges) });
    let calls: Vec<Value> = charges.iter().map(call).collect();
    let batch = json!({ "calls": calls, "idempotency_key": key });
    let answer = world.call(biller, "execute_batch", batch).await;
    let mut numbers = Vec::new();
    for (position, charges) in charges.iter().enumerate() {
        let issued = &answer["results"][position];
        note(world, biller, issued, charges);
        numbers.extend(number_of(&issued["record"]));
    }
    let are_in_a_row = numbers.is_sorted_by(|one, next| one + 1 == *next);
    world.expect(are_in_a_row, Broken::NumbersHaveNoGaps, || {
        format!("a batch took {numbers:?}")
    });
    world.count("batch");
}

fn number_of(invoice: &Value) -> Option<usize> {
    invoice["number"].as_str()?.parse().ok()
}

async fn save_payer(world: &World, biller: &Person, random: &mut Rng) -> String {
    let name = format!("{} {}", biller.name, random.u8(..PAYERS));
    let saved = world
        .call(biller, "cmd:payer.save", json!({ "name": name }))
        .await;
    record_id(&saved).into()
}

fn arguments(payer: &str, charges: &[i64]) -> Value {
    let charges: Vec<Value> = charges.iter().map(|n| json!({ "cents": n })).collect();
    json!({ "payer": payer, "charges": charges })
}

fn note(world: &World, biller: &Person, issued: &Value, charges: &[i64]) {
    let Some(number) = issued["record"]["number"].as_str() else {
        world.expect(false, Broken::BooksAddUp, || {
            format!("an invoice became {issued}")
        });
        return;
    };
    let invoice = Invoice {
        biller: biller.name,
        number: number.into(),
        cents: charges.iter().sum(),
        has_charges: true,
    };
    let id = record_id(issued).into();
    world.books().invoices.insert(id, invoice);
    world.count("invoice");
}

pub async fn audit(world: &World) {
    let mut told = world.books().invoices.clone();
    for tenant in TENANTS {
        let admin = world.person(tenant, "admin");
        let invoices = world.rows(&admin, "list:invoice", json!({})).await;
        check_numbers(world, &invoices);
        check_payers(world, &admin, &invoices).await;
        check_sight(world, tenant, &invoices, &told).await;

        let charges = world.rows(&admin, "list:charge", json!({})).await;
        let mut charged = cents_by("invoice", &charges);
        for stored in &invoices {
            let id = stored["id"].as_str().unwrap();
            let is_as_told = told.remove(id).is_some_and(|told| {
                stored["number"] == told.number
                    && stored["cents"] == told.cents
                    && charged.remove(id) == told.has_charges.then_some(told.cents)
            });
            world.expect(is_as_told, Broken::BooksAddUp, || {
                format!("callers were not told of {stored}")
            });
        }
        world.expect(charged.is_empty(), Broken::BooksAddUp, || {
            format!("charges with no invoice: {charged:?}")
        });
    }
    world.expect(told.is_empty(), Broken::BooksAddUp, || {
        format!("{} invoices are lost", told.len())
    });
}

fn check_numbers(world: &World, invoices: &[Value]) {
    let mut numbers: Vec<usize> = invoices.iter().map(|row| number_of(row).unwrap()).collect();
    numbers.sort_unstable();
    for (expected, number) in (1..).zip(numbers) {
        world.expect(number == expected, Broken::NumbersHaveNoGaps, || {
            format!("{number} is in the place of {expected}")
        });
    }
}

async fn check_payers(world: &World, admin: &Person, invoices: &[Value]) {
    let billed = cents_by("payer", invoices);
    let mut names = Vec::new();
    for payer in world.rows(admin, "list:payer", json!({})).await {
        let cents = billed.get(payer["id"].as_str().unwrap()).unwrap_or(&0);
        let is_right = payer["billed"] == *cents && !names.contains(&payer["name"]);
        world.expect(is_right, Broken::BooksAddUp, || {
            format!("{payer} should be stored once, and billed {cents}")
        });
        names.push(payer["name"].clone());
    }
}

async fn check_sight(
    world: &World,
    tenant: &str,
    invoices: &[Value],
    told: &HashMap<String, Invoice>,
) {
    for name in BILLERS {
        let is_own = |stored: &&Value| {
            let told = told.get(stored["id"].as_str().unwrap());
            told.is_some_and(|told| told.biller == name)
        };
        let biller = world.person(tenant, name);
        let seen = world.rows(&biller, "list:invoice", json!({})).await;
        let is_right = seen.iter().eq(invoices.iter().filter(is_own));
        world.expect(is_right, Broken::HiddenStaysHidden, || {
            format!("{name} sees {seen:?}")
        });
    }
}

/// The sum of `cents` for each id in the field `reference`.
fn cents_by<'a>(reference: &str, rows: &'a [Value]) -> HashMap<&'a str, i64> {
    let mut sums = HashMap::new();
    for row in rows {
        let id = row[reference].as_str().unwrap();
        *sums.entry(id).or_default() += row["cents"].as_i64().unwrap();
    }
    sums
}
