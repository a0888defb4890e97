//! The instances, the two shops on them and the people in each, and a way to call that outlasts faults.

use super::Sabotage;
use super::chaos::Chaos;
use super::checker::{Books, Broken};
use crate::harness::{Backend, Outside, PASSWORD, ROOMS, SHOP, Tearing, TestClock};
use aura_core::account::Login;
use aura_core::keyring::{Secret, Seeds};
use aura_core::pipeline::{Call, Door, Narrowing};
use aura_core::store::Store;
use aura_core::{Aura, limits};
use serde_json::{Value, json};
use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const TENANTS: [&str; 2] = ["acme", "other"];
pub const INSTANCES: usize = 3;
pub const STOCK: i64 = 10_000_000;
/// In cents.
pub const PRICES: [i64; 8] = [1, 99, 1050, 4999, 12_345, 33_333, 70_001, 250_000];
const SKEWS: [&str; INSTANCES] = ["0s", "4s", "-3s"];
/// Only a sabotage calls `booking.revive`.
const HOST: &str = "roles: [{ code: host, permissions: [rooms.*] }]
commands:
  - code: booking.revive
    model_code: booking
    execution_config: { type: update, permissions: [rooms.room.write], set: { status: live } }";
const URL: &str = "http://aura";

/// The store that the faults are put in front of.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    Sqlite,
    /// SQLite behind a model of DynamoDB's transactions.
    Tearing,
    #[cfg(feature = "aws")]
    DynamoDb,
}

impl Ground {
    async fn store(self, seed: u64) -> (Arc<dyn Store>, Box<dyn Any + Send + Sync>) {
        match self {
            Self::Sqlite => Backend::Sqlite.store().await,
            Self::Tearing => {
                let (store, kept) = Backend::Sqlite.store().await;
                let store = Tearing::new(store);
                store.tear_at_random(seed);
                (Arc::new(store), kept)
            }
            #[cfg(feature = "aws")]
            Self::DynamoDb => Backend::DynamoDb.store().await,
        }
    }
}

#[derive(Clone)]
pub struct Person {
    pub tenant: &'static str,
    pub name: &'static str,
    token: Secret,
    door: Door,
}

pub struct World {
    pub store: Arc<Chaos>,
    pub books: Mutex<Books>,
    /// By tenant.
    pub products: HashMap<&'static str, Vec<String>>,
    people: Vec<Person>,
    instances: Mutex<Vec<Arc<Aura>>>,
    seeds: Seeds,
    ground: Ground,
    sabotage: Option<Sabotage>,
    _kept: Box<dyn Any + Send + Sync>,
}

pub fn money(cents: i64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

impl World {
    pub async fn new(ground: Ground, seed: u64, sabotage: Option<Sabotage>) -> Self {
        let ((store, _kept), seeds) = (ground.store(seed).await, Seeds::random().unwrap());
        let (books, products, people, instances) = Default::default();
        let mut world = Self {
            store: Arc::new(Chaos::new(store, seed, sabotage)),
            books,
            products,
            people,
            instances,
            seeds,
            ground,
            sabotage,
            _kept,
        };
        world.instances = Mutex::new((0..INSTANCES).map(|at| world.instance(at)).collect());
        world
            .instance(0)
            .found(&login("acme", "admin"))
            .await
            .unwrap();
        for tenant in TENANTS {
            world.sign_in(tenant, "admin", Door::Console).await;
            let admin = world.person(tenant, "admin");
            if tenant == "acme" {
                world
                    .administer(&admin, "tenant.create", json!({ "name": "other" }))
                    .await;
            }
            world
                .administer(&admin, "definition.apply", world.app(false))
                .await;
            for (name, role, door) in [
                ("clerk", "clerk", Door::Mcp),
                ("host", "host", Door::Mcp),
                ("temp", "clerk", Door::Rest),
                ("nobody", "none", Door::Mcp),
                ("finance", "finance", Door::Console),
            ] {
                world
                    .administer(
                        &admin,
                        "user.create",
                        json!({ "email": format!("{name}@example.com"), "password": PASSWORD, "roles": [role] }),
                    )
                    .await;
                world.sign_in(tenant, name, door).await;
            }
            for (n, price) in PRICES.into_iter().enumerate() {
                let product = json!({ "sku": n.to_string(), "name": format!("{tenant}-ware"), "price": money(price), "stock": STOCK, "supplier": "hidden-mill" });
                let created = world.call(&admin, "cmd:product.create", product).await;
                world
                    .products
                    .entry(tenant)
                    .or_default()
                    .push(created["record"]["id"].as_str().unwrap().into());
            }
        }
        world
    }

    fn instance(&self, at: usize) -> Arc<Aura> {
        let clock = Arc::<TestClock>::default();
        clock.advance(SKEWS[at]);
        Arc::new(
            Aura::new(
                self.store.clone(),
                clock,
                Outside::default().outbound(),
                &self.seeds,
            )
            .unwrap(),
        )
    }

    async fn sign_in(&mut self, tenant: &'static str, name: &'static str, door: Door) {
        let (aura, login) = (self.instance(0), login(tenant, name));
        let token = if door == Door::Console {
            aura.enter_console(&login, URL, None).await
        } else {
            aura.login(&login, limits::LOGIN_LIFE, None).await
        };
        self.people.push(Person {
            tenant,
            name,
            token: token.unwrap().token,
            door,
        });
    }

    pub fn person(&self, tenant: &str, name: &str) -> Person {
        self.people
            .iter()
            .find(|person| (person.tenant, person.name) == (tenant, name))
            .unwrap()
            .clone()
    }

    /// The shop, with a hidden field, and with or without an index that an apply must fill.
    pub fn app(&self, is_indexed: bool) -> Value {
        let unless = |sabotage, right, wrong| {
            if self.sabotage == Some(sabotage) {
                wrong
            } else {
                right
            }
        };
        let hidden = unless(
            Sabotage::ShowsTheHiddenField,
            ", read_permission: shop.supplier.read",
            "",
        );
        let shop = SHOP[0]
            .replace("min: 0, default: 0 }\n\n  - code: shop_order", &format!("min: 0, default: 0, indexed: {is_indexed} }}\n      - {{ code: supplier, type: string{hidden} }}\n  - code: shop_order"))
            .replace("[sku, name, price, stock]", "[sku, name, price, stock, supplier]")
            .replace("level: L4", unless(Sabotage::HoldsNoRefund, "level: L4", "level: L1"))
            .replace(
                "        - field: total\n",
                unless(
                    Sabotage::RefundsNeedAPlacedOrder,
                    "        - field: total\n",
                    "        - { field: status, op: eq, value: placed }\n        - field: total\n",
                ),
            );
        let none = format!(
            "roles: [{{ code: none, permissions: [{}] }}]",
            unless(Sabotage::GrantsToNobody, "no.such.thing", "shop.*")
        );
        let files = [
            ("shop", shop.as_str()),
            ("none", &none),
            ("rooms", ROOMS[0]),
            ("host", HOST),
        ];
        json!({ "files": files.map(|(name, text)| json!({ "path": format!("{name}.yaml"), "text": text })) })
    }

    /// One try on one instance, which may crash in the middle of it.
    async fn attempt(
        &self,
        at: usize,
        who: &Person,
        tool: &str,
        mut arguments: Value,
    ) -> Option<Value> {
        if self.sabotage == Some(Sabotage::DropsUnknownArguments) {
            arguments.as_object_mut().unwrap().remove("colour");
        }
        let Person { token, door, .. } = who.clone();
        let (base_url, narrowing) = (URL.into(), Narrowing::default());
        let call = Call {
            token,
            password: None,
            door,
            client: None,
            base_url,
            narrowing,
            is_batched: false,
            tool: tool.into(),
            arguments,
        };
        let aura = self.instances.lock().unwrap()[at].clone();
        let life = if self.store.roll() < 10 {
            Duration::from_micros(self.store.roll() * 3)
        } else {
            Duration::MAX
        };
        let Ok(reply) = tokio::time::timeout(life, aura.call(call)).await else {
            self.instances.lock().unwrap()[at] = self.instance(at);
            self.books.lock().unwrap().count("crash");
            return None;
        };
        let text = reply.into_texts().1;
        let (answer, mut books) = (
            serde_json::from_str::<Value>(&text).unwrap(),
            self.books.lock().unwrap(),
        );
        books.note(who, &text, &answer);
        let is_transient = matches!(
            answer["error"]["code"].as_str(),
            Some("unavailable" | "outcome_unknown")
        );
        is_transient.then(|| books.count("fault"));
        (!is_transient).then_some(answer)
    }

    /// Tries until the answer is definite, as a careful client does.
    pub async fn call_on(
        &self,
        mut instance: impl FnMut() -> usize,
        who: &Person,
        tool: &str,
        arguments: Value,
    ) -> Value {
        for _ in 0..100 {
            if let Some(answer) = self
                .attempt(instance() % INSTANCES, who, tool, arguments.clone())
                .await
            {
                return answer;
            }
        }
        self.expect(false, Broken::BooksAddUp, || {
            format!("{tool} never got an answer")
        });
        Value::Null
    }

    pub async fn call(&self, who: &Person, tool: &str, arguments: Value) -> Value {
        self.call_on(|| self.store.roll() as usize, who, tool, arguments)
            .await
    }

    /// Approves, and gives the approval as it ends. An earlier try may have decided it.
    pub async fn approve(&self, who: &Person, held: &Value) -> Value {
        let answer = self
            .call(
                who,
                "cmd:aura.approval.approve",
                json!({ "id": held["approval"]["id"] }),
            )
            .await;
        if answer["status"] != "executed" && self.ground == Ground::Tearing {
            // Nobody has acknowledged the earlier try, and the store may not show all of it yet.
            self.store.settle().await.unwrap();
        }
        self.call(who, "get_approval", json!({ "id": held["approval"]["id"] }))
            .await
    }

    pub async fn administer(&self, admin: &Person, action: &str, arguments: Value) {
        for _ in 0..100 {
            let answer = self
                .call(admin, &format!("cmd:aura.{action}"), arguments.clone())
                .await;
            assert!(answer["error"].is_null(), "{answer}");
            if answer["approval"].is_null()
                || self.approve(admin, &answer).await["status"] == "executed"
            {
                return;
            }
        }
        panic!("{action} never ran");
    }

    pub fn count(&self, event: &'static str) {
        self.books.lock().unwrap().count(event);
    }

    pub fn expect(&self, holds: bool, promise: Broken, what: impl FnOnce() -> String) {
        self.books.lock().unwrap().expect(holds, promise, what);
    }
}

fn login(tenant: &str, name: &str) -> Login {
    Login {
        tenant: tenant.parse().unwrap(),
        email: format!("{name}@example.com"),
        password: PASSWORD.into(),
    }
}
