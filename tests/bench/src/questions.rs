//! The reports that both sides are asked, each as arguments of `list:sale` and as SQL.

use crate::sales::{self, Sale};
use serde_json::{Value as Json, json};
use std::collections::HashMap;

pub struct Question {
    pub title: &'static str,
    /// The peer's tool.
    pub name: &'static str,
    pub arguments: Json,
    pub sql: &'static str,
    /// An amount that the right answer has, worked out from the sales themselves.
    pub cents: i64,
}

pub fn all(count: usize) -> [Question; 5] {
    let sales = || (0..count).map(|n| Sale::nth(n, count));
    let revenue = json!({ "revenue": { "sum": "amount" } });
    let is_large_web_sale = |sale: &Sale| sale.channel == "web" && sale.quantity >= 8;
    [
        Question {
            title: "Sums by month",
            name: "by_month",
            arguments: json!({ "group_by": ["day:month"], "aggregates": revenue, "limit": 50 }),
            sql: "SELECT substr(day, 1, 7) AS month, sum(cents) AS revenue FROM sale GROUP BY 1 ORDER BY 1",
            cents: greatest_sum(sales(), |sale| {
                sale.day.chars().take("2025-01".len()).collect()
            }),
        },
        Question {
            title: "Sums by the customer's country",
            name: "by_country",
            arguments: json!({ "group_by": ["customer.country"], "aggregates": revenue, "limit": 50 }),
            sql: "SELECT country, sum(cents) AS revenue FROM sale JOIN customer c ON c.id = customer GROUP BY 1 ORDER BY 1",
            cents: greatest_sum(sales(), |sale| sales::country(sale.customer)),
        },
        Question {
            title: "The top ten customers",
            name: "top_customers",
            arguments: json!({ "group_by": ["customer"], "aggregates": revenue, "sort": ["-revenue"], "limit": 10 }),
            // The plus keeps SQLite from going through its index, which takes several times as long.
            sql: "SELECT customer, sum(cents) AS revenue FROM sale GROUP BY +customer ORDER BY 2 DESC LIMIT 10",
            cents: greatest_sum(sales(), |sale| sale.customer.to_string()),
        },
        Question {
            title: "`ne` on an indexed field",
            name: "not_done",
            arguments: json!({ "where": [{ "field": "status", "op": "ne", "value": "done" }], "limit": 200 }),
            sql: "SELECT * FROM sale WHERE status IS NOT 'done' ORDER BY id LIMIT 200",
            cents: greatest_cents(sales().filter(|sale| sale.status != "done")),
        },
        Question {
            title: "An unindexed filter with a sort",
            name: "largest",
            arguments: json!({
                "where": [
                    { "field": "channel", "op": "eq", "value": "web" },
                    { "field": "quantity", "op": "gte", "value": 8 },
                ],
                "sort": ["-amount"],
            }),
            sql: "SELECT * FROM sale WHERE channel = 'web' AND quantity >= 8 ORDER BY cents DESC LIMIT 20",
            cents: greatest_cents(sales().filter(is_large_web_sale)),
        },
    ]
}

fn greatest_sum(sales: impl Iterator<Item = Sale>, group_of: impl Fn(&Sale) -> String) -> i64 {
    let mut sums = HashMap::new();
    for sale in sales {
        *sums.entry(group_of(&sale)).or_insert(0) += sale.cents;
    }
    sums.into_values().max().unwrap_or(0)
}

fn greatest_cents(sales: impl Iterator<Item = Sale>) -> i64 {
    sales.map(|sale| sale.cents).max().unwrap_or(0)
}
