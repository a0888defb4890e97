//! What an admin changes while the callers work.

use super::books::Broken;
use super::world::{INSTANCES, World};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch::Receiver;

/// Even the shortest run changes the role this many times.
const MIN_ROLE_CHANGES: usize = 6;

/// Takes a role away and gives it back. Each change must hold at once on every instance.
pub async fn revoke(world: Arc<World>, stopped: Receiver<bool>) {
    let admin = world.person("acme", "admin");
    let temp = world.person("acme", "temp");
    let mut changes = 0;
    while changes < MIN_ROLE_CHANGES || !*stopped.borrow() {
        let is_clerk = changes % 2 == 0;
        let roles: &[&str] = if is_clerk { &["clerk"] } else { &[] };
        let arguments = json!({ "email": "temp@example.com", "roles": roles });
        world.administer(&admin, "user.set_roles", arguments).await;
        for instance in 0..INSTANCES {
            let answer = world
                .call_on(|| instance, &temp, "list:shop_product", json!({}))
                .await;
            let is_allowed = answer["error"].is_null();
            world.expect(
                is_allowed == is_clerk,
                Broken::RevocationIsImmediate,
                || format!("{roles:?} got {answer}"),
            );
        }
        world.count("revocation");
        changes += 1;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Adds and drops an index on the stock, which every order changes.
pub async fn apply(world: Arc<World>, stopped: Receiver<bool>) {
    let admin = world.person("acme", "admin");
    let mut is_indexed = false;
    while !*stopped.borrow() {
        is_indexed = !is_indexed;
        world
            .administer(&admin, "definition.apply", world.app(is_indexed))
            .await;
        world.count("apply");
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
}
