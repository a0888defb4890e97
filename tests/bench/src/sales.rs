//! The sales that both sides hold for the reports, and the app that Aura keeps them in.

use fastrand::Rng;
use serde_json::{Value as Json, json};

/// There is one customer for this many sales.
pub const SALES_PER_CUSTOMER: usize = 50;
pub const COUNTRIES: usize = 24;
const CHANNELS: [&str; 4] = ["shop", "web", "phone", "fair"];
/// One sale in this many is not done.
const RARELY: usize = 10_000;
const MONTHS: usize = 24;
const DAYS_IN_MONTH: usize = 28;

pub struct Sale {
    pub number: String,
    pub customer: usize,
    pub day: String,
    pub status: &'static str,
    pub channel: &'static str,
    pub quantity: u32,
    pub cents: i64,
}

impl Sale {
    /// Sales come in the order of their days, and their customers at random.
    pub fn nth(n: usize, count: usize) -> Self {
        let mut random = Rng::with_seed(n as u64);
        let day = n * MONTHS * DAYS_IN_MONTH / count;
        let month = day / DAYS_IN_MONTH;
        Self {
            number: format!("S-{n:07}"),
            customer: random.usize(..customers(count)),
            day: format!(
                "{}-{:02}-{:02}",
                2025 + month / 12,
                month % 12 + 1,
                day % DAYS_IN_MONTH + 1
            ),
            status: if n.is_multiple_of(RARELY) {
                "open"
            } else {
                "done"
            },
            channel: random.choice(CHANNELS).unwrap_or_default(),
            quantity: random.u32(1..10),
            cents: random.i64(100..10_000_000),
        }
    }

    pub fn arguments(&self, customer: &str) -> Json {
        json!({
            "number": self.number,
            "customer": customer,
            "day": self.day,
            "status": self.status,
            "channel": self.channel,
            "quantity": self.quantity,
            "amount": decimal(self.cents),
        })
    }
}

pub fn customers(sales: usize) -> usize {
    sales.div_ceil(SALES_PER_CUSTOMER)
}

pub fn country(customer: usize) -> String {
    format!("Country {:02}", customer % COUNTRIES)
}

pub fn decimal(cents: i64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

pub const APP: &str = "tests/bench/sales.yaml";

/// The same tables and indexes for the peer. Its amounts are whole cents, which it adds up fastest.
pub const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
    CREATE TABLE sale (id INTEGER PRIMARY KEY, number TEXT, customer INTEGER, day TEXT, status TEXT, channel TEXT,
        quantity INTEGER, cents INTEGER);
    CREATE INDEX sale_customer ON sale (customer);
    CREATE INDEX sale_day ON sale (day);
    CREATE INDEX sale_status ON sale (status)";
