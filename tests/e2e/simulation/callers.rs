//! What a caller does next, and the calls that must be refused.

use super::books::Broken;
use super::world::{PRICES, Person, TENANTS, World, other_tenant};
use super::{approvals, invoices, orders, rooms, undo};
use fastrand::Rng;
use serde_json::{Value, json};
use std::sync::Arc;

pub async fn shop(world: Arc<World>, seed: u64, operations: u64) {
    let mut random = Rng::with_seed(seed);
    for n in 0..operations {
        let tenant = TENANTS[random.usize(..TENANTS.len())];
        let operation = Operation {
            world: &world,
            clerk: world.person(tenant, "clerk"),
            product: &world.products[tenant][random.usize(..PRICES.len())],
            order: orders::pick_recent(&world, tenant, &mut random),
            key: format!("{seed}-{n}"),
        };
        operation.run(&mut random).await;
    }
}

/// Who acts next, and on what.
struct Operation<'a> {
    world: &'a World,
    clerk: Person,
    product: &'a str,
    /// There is none until the tenant's first order is placed.
    order: Option<String>,
    /// Its idempotency key.
    key: String,
}

impl Operation<'_> {
    async fn run(&self, random: &mut Rng) {
        let Self {
            world, clerk, key, ..
        } = self;
        // The width of each range is its share of the operations, in percent.
        match (random.u8(..100), &self.order) {
            (0..8, Some(id)) => orders::cancel(world, clerk, id, key).await,
            (8..24, Some(id)) => {
                orders::refund(world, clerk, id, random.i64(1..80_000), key).await;
            }
            (24..32, _) => rooms::contest(world, &self.colleague("host"), random, key).await,
            (32..34, _) => approvals::contest(world, clerk, key).await,
            (34..36, _) => undo::an_order(world, clerk, random, key).await,
            (36..38, _) => undo::a_refund_before_an_approved_one(world, clerk, key).await,
            (38..44, _) => self.read_product().await,
            (44..50, _) => self.list_products().await,
            (50..53, _) => self.read_trail().await,
            (53..57, _) => self.filter_by_hidden_field().await,
            (57..63, _) => self.read_from_other_tenant().await,
            (63..68, _) => self.call_without_permission(random).await,
            (68..71, _) => self.give_unknown_argument().await,
            (71..73, Some(id)) => self.refund_part_of_a_cent(id).await,
            (73, _) => orders::place_large(world, clerk, random, key).await,
            (74..77, _) => invoices::issue(world, clerk.tenant, random, key).await,
            (77, _) => invoices::issue_batch(world, clerk.tenant, random, key).await,
            _ => orders::place(world, clerk, random, key).await,
        }
    }

    fn colleague(&self, name: &str) -> Person {
        self.world.person(self.clerk.tenant, name)
    }

    async fn read_product(&self) {
        let product = json!({ "id": self.product });
        self.world
            .call(&self.clerk, "get:shop_product", product)
            .await;
    }

    async fn list_products(&self) {
        let query = json!({ "sort": ["-stock"], "keyword": "ware" });
        self.world
            .call(&self.clerk, "list:shop_product", query)
            .await;
    }

    async fn read_trail(&self) {
        let finance = self.colleague("finance");
        let query = json!({ "limit": 5 });
        self.world
            .call(&finance, "cmd:aura.audit.query", query)
            .await;
    }

    async fn filter_by_hidden_field(&self) {
        let filter = json!({ "where": [{ "field": "supplier", "op": "not_null" }] });
        let promise = Broken::HiddenStaysHidden;
        self.refused(
            &self.clerk,
            "list:shop_product",
            filter,
            "forbidden",
            promise,
        )
        .await;
    }

    async fn read_from_other_tenant(&self) {
        let stranger = self.world.person(other_tenant(self.clerk.tenant), "admin");
        let product = json!({ "id": self.product });
        let promise = Broken::HiddenStaysHidden;
        self.refused(&stranger, "get:shop_product", product, "not_found", promise)
            .await;
    }

    async fn call_without_permission(&self, random: &mut Rng) {
        let line = json!([{ "product": self.product, "quantity": 1 }]);
        let (tool, arguments) = if random.bool() {
            ("list:shop_order", json!({}))
        } else {
            ("cmd:order.place", json!({ "buyer": "N", "lines": line }))
        };
        let nobody = self.colleague("nobody");
        self.refused(&nobody, tool, arguments, "forbidden", Broken::DenyByDefault)
            .await;
    }

    async fn give_unknown_argument(&self) {
        let arguments = json!({ "id": self.product, "colour": "red" });
        self.refused_as_invalid("get:shop_product", arguments).await;
    }

    async fn refund_part_of_a_cent(&self, order: &str) {
        let arguments = json!({ "id": order, "amount": "0.015" });
        self.refused_as_invalid("cmd:order.refund", arguments).await;
    }

    async fn refused_as_invalid(&self, tool: &str, arguments: Value) {
        let promise = Broken::NothingIsSilent;
        self.refused(&self.clerk, tool, arguments, "invalid_arguments", promise)
            .await;
    }

    /// Makes a call that breaks `promise` unless it fails with `code`.
    async fn refused(
        &self,
        who: &Person,
        tool: &str,
        arguments: Value,
        code: &str,
        promise: Broken,
    ) {
        let answer = self.world.call(who, tool, arguments).await;
        let is_refused = answer["error"]["code"] == code;
        self.world
            .expect(is_refused, promise, || format!("{tool} gave {answer}"));
    }
}
