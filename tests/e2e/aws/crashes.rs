//! Cuts a staged commit short, as the crash of its function would, and finds what that leaves in the table.

use super::proxy::{Fault, Proxy};
use super::{Emulator, store};
use aura_core::store::{Store, StoreError, Write};
use aura_dynamodb::{DynamoStore, Tables};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;

/// A transaction of a staged commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Lock,
    Decide,
    Release,
}

impl Step {
    pub fn of(request: &Value) -> Option<Self> {
        let items = request["TransactItems"].as_array()?;
        let starts_with = |key: &Value, prefix: &str| {
            key["pk"]["S"]
                .as_str()
                .is_some_and(|name| name.starts_with(prefix))
        };
        let put = &items.last()?["Put"]["Item"];
        if starts_with(put, "/staged/parts") {
            Some(Self::Lock)
        } else if starts_with(put, "/staged/verdicts") {
            Some(Self::Decide)
        } else if starts_with(&items[0]["Delete"]["Key"], "/staged/parts") {
            Some(Self::Release)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    WhileLocking,
    BeforeTheVerdict,
    AfterTheVerdict,
    WhileReleasing,
}

impl Crash {
    pub const ALL: [Self; 4] = [
        Self::WhileLocking,
        Self::BeforeTheVerdict,
        Self::AfterTheVerdict,
        Self::WhileReleasing,
    ];

    /// The step that is cut short, and how many of its transactions are carried out.
    fn point(self) -> (Step, usize) {
        match self {
            Self::WhileLocking => (Step::Lock, 1),
            Self::BeforeTheVerdict => (Step::Decide, 0),
            Self::AfterTheVerdict => (Step::Release, 0),
            Self::WhileReleasing => (Step::Release, 1),
        }
    }
}

/// An instance that crashes in its commits, one at a time.
pub struct Crasher {
    proxy: Proxy,
    store: DynamoStore,
}

impl Crasher {
    pub async fn new(emulator: &Emulator, tables: Tables, lock_time: Duration) -> Self {
        let proxy = Proxy::to(&emulator.url).await;
        let store = store(&proxy.url, tables).await;
        Self {
            proxy,
            store: store.with_least_lock_time(lock_time),
        }
    }

    /// Gives the commit's outcome if it ends before it gets to the crash.
    pub async fn commit(
        &mut self,
        writes: Arc<[Write]>,
        crash: Crash,
    ) -> Option<Result<(), StoreError>> {
        let (step, carried_out) = crash.point();
        let reached = Arc::new(Notify::new());
        let reach = reached.clone();
        let mut sent = 0;
        self.proxy.take();
        self.proxy.inject_by_request(move |_, request| {
            if Step::of(request) != Some(step) {
                return None;
            }
            sent += 1;
            if sent <= carried_out {
                return None;
            }
            reach.notify_one();
            Some(Fault::Hung)
        });
        let crashed = async {
            reached.notified().await;
            self.wait_for_answers(step, carried_out).await;
        };
        tokio::select! {
            outcome = self.store.commit(writes) => Some(outcome),
            () = crashed => None,
        }
    }

    async fn wait_for_answers(&self, step: Step, count: usize) {
        let mut answered = 0;
        while answered < count {
            tokio::time::sleep(Duration::from_millis(1)).await;
            let exchanges = self.proxy.take();
            let steps = exchanges.iter().map(|exchange| Step::of(&exchange.request));
            answered += steps.filter(|other| *other == Some(step)).count();
        }
    }
}

/// How many locks, parts and items with no content a table has.
pub async fn remains(emulator: &Emulator, table: &str) -> u64 {
    let mut scan = json!({
        "TableName": table,
        "Select": "COUNT",
        "FilterExpression": "attribute_exists(staged) OR begins_with(pk, :parts) \
            OR (attribute_not_exists(stamp) AND attribute_not_exists(c0))",
        "ExpressionAttributeValues": { ":parts": { "S": "/staged/parts" } },
    });
    let mut count = 0;
    loop {
        let mut page = emulator.request("Scan", &scan).await;
        count += page["Count"].as_u64().unwrap();
        scan["ExclusiveStartKey"] = page["LastEvaluatedKey"].take();
        if scan["ExclusiveStartKey"].is_null() {
            return count;
        }
    }
}
