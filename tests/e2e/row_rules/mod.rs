//! Row rules with `any`, paths and `has`, as a firm with teams and shares has them.

mod costs;
mod definitions;
mod reads;
mod writes;

use crate::harness::{Backend, Meter, TestApp, User, column};
use serde_json::{Value, json};
use std::sync::Arc;

const TERRITORIES: &[&str] = &[include_str!("../apps/territories.yaml")];

struct Firm {
    app: TestApp,
    meter: Arc<Meter>,
    /// Both are reps.
    ann: User,
    bob: User,
}

impl Firm {
    async fn start(backend: Backend) -> Self {
        let (store, kept) = backend.store().await;
        let meter = Arc::new(Meter::new(store));
        let app = TestApp::on(meter.clone(), kept, TERRITORIES).await;
        Self {
            ann: app.user("ann", &["rep"]).await,
            bob: app.user("bob", &["rep"]).await,
            app,
            meter,
        }
    }

    /// The admin creates a record.
    async fn add(&self, model: &str, fields: Value) -> String {
        let tool = format!("cmd:{model}.create");
        self.app.admin.rest(&tool, fields).await.id()
    }

    async fn share(&self, customer: &str, with: &User) -> String {
        let share = json!({ "customer": customer, "person": with.email });
        self.add("share", share).await
    }

    /// One customer for each way in which Ann can see one, and one that she does not see.
    async fn add_one_of_each(&self) -> Customers {
        let ann = &self.ann.email;
        let led = self.add("team", json!({ "manager": ann })).await;
        let joined = self.add("team", json!({})).await;
        let foreign = self.add("team", json!({})).await;
        let member = self
            .add("member", json!({ "team": joined, "person": ann }))
            .await;
        let customer = async |name: &str, mut fields: Value| {
            fields["name"] = format!("{name} Trading").into();
            fields["email"] = format!("{}@example.com", name.to_lowercase()).into();
            self.add("customer", fields).await
        };
        let owned = customer("Owned", json!({ "owner": ann })).await;
        let managed = customer("Managed", json!({ "team": led })).await;
        let of_team = customer("Team", json!({ "team": joined })).await;
        let shared = customer("Shared", json!({ "team": foreign })).await;
        let hidden = customer("Hidden", json!({ "team": foreign })).await;
        self.share(&hidden, &self.bob).await;
        Customers {
            share: self.share(&shared, &self.ann).await,
            owned,
            managed,
            of_team,
            shared,
            hidden,
            led,
            member,
            foreign,
        }
    }
}

struct Customers {
    owned: String,
    managed: String,
    of_team: String,
    shared: String,
    hidden: String,
    /// The team that Ann manages, her place in another, and her share.
    led: String,
    member: String,
    share: String,
    /// The team of the shared and the hidden customer.
    foreign: String,
}

impl Customers {
    fn seen(&self) -> [&String; 4] {
        [&self.owned, &self.managed, &self.of_team, &self.shared]
    }
}

async fn customer_ids(user: &User) -> Value {
    column(&user.rows("list:customer", json!({})).await, "id")
}
