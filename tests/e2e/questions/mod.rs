//! The query language, asked of one small set of books.

mod examples;
mod mistakes;
mod permissions;
mod trail;

use crate::harness::{BOOKS, Backend, TestApp, User, column};
use serde_json::{Value, json};

/// | Customer | Invoice | Day | Total | Paid | Lines |
/// |---|---|---|---|---|---|
/// | Ana Lima, Brazil | A | 2026-12-31 | 30 | 30 | 2 tea at 5, 1 pot at 20 |
/// | | B | 2027-01-03 | 15 | 5 | 3 tea at 5 |
/// | Bo Lima, Norway | C | 2027-01-04 | 8.50 | 8.50 | 1 cup at 8.50 |
/// | Cy Reis, Brazil | | | | | |
/// | | D | 2027-04-01 | 100 | | |
struct Books {
    app: TestApp,
    ana: String,
}

impl Books {
    async fn open(backend: Backend) -> Self {
        let app = TestApp::start(backend, BOOKS).await;
        let add = async |model: &str, fields: Value| {
            let tool = format!("cmd:{model}.create");
            app.admin.call(&tool, fields).await.id()
        };
        let ana = json!({ "name": "Ana Lima", "country": "Brazil", "tier": "gold", "rep": app.admin.id() });
        let ana = add("customer", ana).await;
        let bo = json!({ "name": "Bo Lima", "country": "Norway" });
        let bo = add("customer", bo).await;
        let cy = json!({ "name": "Cy Reis", "country": "Brazil" });
        add("customer", cy).await;
        let mut invoices = Vec::new();
        for invoice in [
            json!({ "number": "A", "customer": ana, "day": "2026-12-31", "total": 30, "paid": 30 }),
            json!({ "number": "B", "customer": ana, "day": "2027-01-03", "total": 15, "paid": 5 }),
            json!({ "number": "C", "customer": bo, "day": "2027-01-04", "total": 8.5, "paid": 8.5 }),
            json!({ "number": "D", "day": "2027-04-01", "total": 100 }),
        ] {
            invoices.push(add("invoice", invoice).await);
        }
        for line in [
            json!({ "invoice": invoices[0], "item": "tea", "price": 5, "quantity": 2 }),
            json!({ "invoice": invoices[0], "item": "pot", "price": 20, "quantity": 1 }),
            json!({ "invoice": invoices[1], "item": "tea", "price": 5, "quantity": 3 }),
            json!({ "invoice": invoices[2], "item": "cup", "price": 8.5, "quantity": 1 }),
        ] {
            add("line", line).await;
        }
        Self { app, ana }
    }

    /// The admin's rows, without their ids.
    async fn rows(&self, tool: &str, arguments: Value) -> Value {
        without_ids(self.app.admin.rows(tool, arguments).await)
    }

    /// The numbers of the invoices that meet a condition.
    async fn invoices(&self, condition: Value) -> Value {
        numbers(&self.app.admin, "list:invoice", only(condition)).await
    }

    /// The names of the customers who meet a condition.
    async fn customers(&self, condition: Value) -> Value {
        column(&self.rows("list:customer", only(condition)).await, "name")
    }
}

async fn numbers(user: &User, tool: &str, arguments: Value) -> Value {
    column(&user.rows(tool, arguments).await, "number")
}

fn only(condition: Value) -> Value {
    json!({ "where": [condition] })
}

fn equals(field: &str, value: impl Into<Value>) -> Value {
    json!({ "field": field, "op": "eq", "value": value.into() })
}

fn without_ids(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(without_ids).collect(),
        Value::Object(members) => {
            let others = members.into_iter().filter(|(name, _)| name != "id");
            others
                .map(|(name, member)| (name, without_ids(member)))
                .collect()
        }
        plain => plain,
    }
}
