//! Steps on the CRM example that the tests of several features share.

use crate::harness::{Answer, User};
use serde_json::{Value, json};

pub async fn create_customer(user: &User, fields: Value) -> Answer {
    user.call("cmd:customer.create", fields).await
}

/// Creates a customer named "Old", which may be deleted because it is archived, and gives its id.
pub async fn archived_customer(user: &User) -> String {
    let fields = json!({ "name": "Old", "status": "archived" });
    create_customer(user, fields).await.id()
}

pub async fn get_customer(user: &User, id: &str) -> Answer {
    user.call("get:crm_customer", json!({ "id": id })).await
}

pub async fn list_customers(user: &User) -> Answer {
    user.call("list:crm_customer", json!({})).await
}

/// The deletion of a customer, which waits for an approval.
pub struct HeldDelete {
    pub approval: String,
    pub customer: String,
}

impl HeldDelete {
    pub async fn request(requester: &User, customer: String) -> Self {
        let answer = requester
            .call("cmd:customer.delete", json!({ "id": customer }))
            .await;
        Self {
            approval: answer.held(),
            customer,
        }
    }
}
