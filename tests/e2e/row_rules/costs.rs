//! What a compound row rule costs, in items and in round trips.

use super::Firm;
use crate::harness::{Backend, User};
use serde_json::{Value, json};

on_every_store!(a_list_starts_from_the_callers_own_records);

const CUSTOMERS_OF_A_TEAM: usize = 10;

impl Firm {
    /// Adds teams with customers that no rep sees, and an order for the first customer of each.
    async fn add_foreign_teams(&self, count: usize) {
        let admin = &self.app.admin;
        let customers = vec![json!({ "name": "Foreign" }); CUSTOMERS_OF_A_TEAM];
        for _ in 0..count {
            self.add("team", json!({ "customers": customers })).await;
            let customer = self.add("customer", json!({})).await;
            self.share(&customer, &self.bob).await;
            let order = json!({ "customer": customer, "amount": 1 });
            admin.rest("cmd:order.place", order).await.ok();
        }
    }

    async fn items_read_by_lists(&self) -> Vec<usize> {
        let mut counts = Vec::new();
        for (tool, query) in [
            ("list:customer", json!({ "limit": 2 })),
            ("list:customer", json!({ "sort": ["-updated_at"] })),
            (
                "list:customer",
                json!({ "sort": ["name"], "with_total": true }),
            ),
            ("nq:by_tier", json!({})),
            ("list:order", json!({})),
            ("nq:revenue", json!({})),
        ] {
            let (answer, items) = self.meter.reads_of(self.ann.call(tool, query)).await;
            assert_ne!(answer.ok()["rows"], json!([]));
            counts.push(items);
        }
        counts
    }

    async fn rounds(&self, caller: &User, tool: &str, arguments: &Value) -> usize {
        let call = caller.call(tool, arguments.clone());
        let (answer, rounds) = self.meter.rounds_of(call).await;
        answer.ok();
        rounds
    }
}

async fn a_list_starts_from_the_callers_own_records(backend: Backend) {
    let firm = Firm::start(backend).await;
    // Some are older than hers, so that no page finds hers first by luck.
    firm.add_foreign_teams(1).await;
    let customers = firm.add_one_of_each().await;
    for customer in customers.seen() {
        let order = json!({ "customer": customer, "amount": 1 });
        firm.ann.call("cmd:order.place", order).await.ok();
    }
    // The first list also reads the emails that it shows.
    firm.ann.call("list:customer", json!({})).await.ok();
    let among_few = firm.items_read_by_lists().await;
    // The emulator is slow.
    let more = if backend == Backend::Sqlite { 30 } else { 3 };
    firm.add_foreign_teams(more).await;
    assert_eq!(firm.items_read_by_lists().await, among_few);
    assert!(among_few.iter().all(|items| *items < 50), "{among_few:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_rule_adds_one_round_trip_at_most_to_a_call_on_one_record() {
    let firm = Firm::start(Backend::Sqlite).await;
    let customers = firm.add_one_of_each().await;
    let admin = &firm.app.admin;
    // The first calls also read the emails that they show.
    admin.call("list:customer", json!({})).await.ok();
    firm.ann.call("list:customer", json!({})).await.ok();

    for id in customers.seen() {
        let extra = usize::from(*id != customers.owned);
        for (tool, arguments) in [
            ("get:customer", json!({ "id": id })),
            ("cmd:customer.update", json!({ "id": id, "name": "New" })),
        ] {
            let exempt = firm.rounds(admin, tool, &arguments).await;
            let ruled = firm.rounds(&firm.ann, tool, &arguments).await;
            assert!(ruled <= exempt + extra, "{tool}: {ruled} against {exempt}");
        }
    }

    let order = |lines| json!({ "customer": customers.shared, "lines": vec![json!({ "quantity": 1 }); lines] });
    let short = firm.rounds(&firm.ann, "cmd:order.place", &order(1)).await;
    let long = firm.rounds(&firm.ann, "cmd:order.place", &order(5)).await;
    assert_eq!(long, short);
    let page = firm.rounds(&firm.ann, "list:customer", &json!({})).await;
    assert!(page <= 6, "{page}");
}
