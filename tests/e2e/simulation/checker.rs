//! Keeps books of what callers were told, and holds the stored data and the trail against them.

use super::world::{PRICES, Person, STOCK, TENANTS, World, money};
use aura_core::Id;
use aura_core::store::Store;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::atomic::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broken {
    DenyByDefault,
    HiddenStaysHidden,
    NoAuditRowNoAnswer,
    RevocationIsImmediate,
    OnlyAPersonApproves,
    NothingIsSilent,
    BooksAddUp,
    CountedRulesHold,
    ReferencesAreWhole,
    AHeldCallRunsOnce,
    AHeldCallOutlastsOtherChanges,
    UndoOutlastsOtherChanges,
    UndoRespectsApprovals,
}

#[derive(Clone)]
pub struct Order {
    pub tenant: &'static str,
    /// A product's place, and how many.
    pub lines: Vec<(usize, i64)>,
    pub total: i64,
    pub refunded: i64,
    pub cancellations: u32,
}

#[derive(Default)]
pub struct Books {
    pub orders: HashMap<String, Order>,
    pub recent: HashMap<&'static str, VecDeque<String>>,
    /// The status of each booking that callers were told of.
    pub bookings: HashMap<String, &'static str>,
    /// Whether each call succeeded, by its id.
    pub answers: HashMap<Id, bool>,
    pub events: BTreeMap<&'static str, u64>,
    /// The first case of each.
    pub broken: BTreeMap<Broken, String>,
}

impl Books {
    pub fn count(&mut self, event: &'static str) {
        *self.events.entry(event).or_default() += 1;
    }

    pub fn expect(&mut self, holds: bool, promise: Broken, what: impl FnOnce() -> String) {
        if !holds {
            self.broken.entry(promise).or_insert_with(what);
        }
    }

    /// What must hold of every answer.
    pub fn note(&mut self, who: &Person, text: &str, answer: &Value) {
        let foreign = if who.tenant == "acme" {
            "other-"
        } else {
            "acme-"
        };
        let leaks = text.contains(foreign) || (who.name != "admin" && text.contains("hidden-"));
        self.expect(!leaks, Broken::HiddenStaysHidden, || {
            format!("{} of {} saw {text}", who.name, who.tenant)
        });
        match (answer["call_id"].as_str(), answer["error"]["code"].as_str()) {
            (_, Some("outcome_unknown")) | (None, Some("unavailable")) => {}
            (Some(call), error) => {
                self.answers.insert(
                    call.parse().unwrap(),
                    error.is_none() || answer["status"].is_string(),
                );
            }
            (None, _) => self.expect(false, Broken::NoAuditRowNoAnswer, || {
                format!("no call_id in {text}")
            }),
        }
    }
}

pub async fn each_row(
    world: &World,
    who: &Person,
    tool: &str,
    mut arguments: Value,
    mut visit: impl FnMut(&Value),
) {
    arguments["limit"] = 200.into();
    loop {
        let mut page = world.call(who, tool, arguments.clone()).await;
        page["rows"]
            .as_array()
            .unwrap_or_else(|| panic!("{page}"))
            .iter()
            .for_each(&mut visit);
        arguments["cursor"] = page["next_cursor"].take();
        if arguments["cursor"].is_null() {
            return;
        }
    }
}

pub async fn audit_the_books(world: &World) {
    // Commits whose replies were lost may still be on their way.
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    world.store.settle().await.unwrap();
    let (mut unaudited, mut orders) = {
        let books = world.books.lock().unwrap();
        (books.answers.clone(), books.orders.clone())
    };
    for tenant in TENANTS {
        let (admin, mut stock) = (world.person(tenant, "admin"), [STOCK; PRICES.len()]);
        let mut line_totals = HashMap::<String, i64>::new();
        each_row(world, &admin, "list:shop_line", json!({}), |line| {
            let cents: i64 = line["price"]
                .as_str()
                .unwrap()
                .replace('.', "")
                .parse()
                .unwrap();
            *line_totals
                .entry(line["order"].as_str().unwrap().into())
                .or_default() += cents * line["quantity"].as_i64().unwrap();
        })
        .await;
        let (mut numbers, mut changed) = (HashSet::new(), HashMap::new());
        each_row(world, &admin, "list:shop_order", json!({}), |stored| {
            let (id, told) = (
                stored["id"].as_str().unwrap(),
                orders.remove(stored["id"].as_str().unwrap()),
            );
            let is_right = told.as_ref().is_some_and(|told| {
                let status = ["placed", "cancelled"].get(told.cancellations as usize);
                json!([stored["total"], stored["refunded"], stored["status"]])
                    == json!([money(told.total), money(told.refunded), status])
                    && (told.tenant, Some(told.total)) == (tenant, line_totals.remove(id))
                    && told.refunded <= told.total
            });
            world.expect(
                is_right && numbers.insert(stored["number"].to_string()),
                Broken::BooksAddUp,
                || format!("callers were not told of {stored}"),
            );
            told.iter()
                .filter(|told| told.cancellations == 0)
                .flat_map(|told| &told.lines)
                .for_each(|(at, quantity)| stock[*at] -= quantity);
            changed.insert(id.to_owned(), stored["version"].as_i64().unwrap());
        })
        .await;
        world.expect(line_totals.is_empty(), Broken::BooksAddUp, || {
            format!("lines with no order: {line_totals:?}")
        });
        let mut stored = Vec::new();
        each_row(
            world,
            &admin,
            "list:shop_product",
            json!({ "sort": ["stock"] }),
            |product| {
                stored.push(product["stock"].as_i64().unwrap());
                let told = stock[product["sku"].as_str().unwrap().parse::<usize>().unwrap()];
                world.expect(product["stock"] == told, Broken::BooksAddUp, || {
                    format!("{told} should be left of {product}")
                });
            },
        )
        .await;
        world.expect(
            stored.len() == PRICES.len() && stored.is_sorted(),
            Broken::BooksAddUp,
            || format!("the index gives {stored:?}"),
        );

        let mut spent_approvals = HashSet::new();
        each_row(world, &admin, "cmd:aura.audit.query", json!({}), |row| {
            let is_refund = row["command_code"]
                .as_str()
                .is_some_and(|code| code.ends_with("order.refund"));
            if is_refund && row["status"] == "executed" && row["approval_id"].is_string() {
                let is_first = spent_approvals.insert(row["approval_id"].to_string());
                world.expect(is_first, Broken::AHeldCallRunsOnce, || {
                    format!("it ran again in {row}")
                });
            }
            let told = unaudited.remove(&row["id"].as_str().unwrap().parse().unwrap());
            world.expect(
                told.is_none_or(|success| row["success"] == success),
                Broken::NoAuditRowNoAnswer,
                || format!("the answer was not {row}"),
            );
            for change in row["changes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|_| row["status"] == "executed")
            {
                changed
                    .entry(change["id"].as_str().unwrap().into())
                    .and_modify(|versions| *versions -= 1);
            }
        })
        .await;
        let unexplained = changed.iter().find(|(_, versions)| **versions != 0);
        world.expect(unexplained.is_none(), Broken::NoAuditRowNoAnswer, || {
            format!("versions and rows differ: {unexplained:?}")
        });
    }
    world.expect(orders.is_empty(), Broken::BooksAddUp, || {
        format!("{} orders are lost", orders.len())
    });
    world.expect(unaudited.is_empty(), Broken::NoAuditRowNoAnswer, || {
        format!("{} answers have no row", unaudited.len())
    });
    world.expect(
        !world.store.has_stored_a_door_code.load(Ordering::Relaxed),
        Broken::HiddenStaysHidden,
        || "the trail holds a door code".into(),
    );
}
