//! The promises under DynamoDB's faults, and what calls cost there.

use super::proxy::{Exchange, Fault, Proxy};
use super::{Emulator, environment, store, usage};
use crate::harness::{CRM, Cli, TestApp};
use aura_dynamodb::Tables;
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

const GATEWAY_TIMEOUT: Duration = Duration::from_secs(29);
const DOLLARS_PER_MILLION_READ_UNITS: f64 = 0.125;
const DOLLARS_PER_MILLION_WRITE_UNITS: f64 = 0.625;

const PASSING_FAULTS: [Fault; 6] = [
    Fault::Throttled,
    Fault::Conflict,
    Fault::Unprocessed,
    Fault::EmptyPage,
    Fault::Failed,
    Fault::LostReply,
];

async fn start() -> (TestApp, Proxy) {
    start_with(CRM).await
}

pub async fn start_with(files: &[&str]) -> (TestApp, Proxy) {
    let emulator = Emulator::dynamodb().await;
    let proxy = Proxy::to(&emulator.url).await;
    let store = store(&proxy.url, Tables::named("aura")).await;
    let app = TestApp::on(Arc::new(store), Box::new(emulator), files).await;
    (app, proxy)
}

fn succeeded(answer: &Value) -> bool {
    answer["error"].is_null()
}

#[tokio::test(flavor = "multi_thread")]
async fn passing_faults_change_no_answer() {
    let (app, proxy) = start().await;
    let mut random = fastrand::Rng::with_seed(5);
    proxy.inject(move |operation| {
        if operation == "Query" && random.bool() {
            return Some(Fault::EmptyPage);
        }
        // One request in four draws a fault.
        let drawn = random.usize(..4 * PASSING_FAULTS.len());
        PASSING_FAULTS.get(drawn).copied()
    });

    let answers = create_customers_four_at_a_time(&app, 120).await;
    let mut ids = BTreeSet::new();
    for answer in &answers {
        if succeeded(answer) {
            ids.insert(answer["record"]["id"].to_string());
        } else {
            assert_eq!(answer["error"]["code"], "unavailable", "{answer}");
        }
    }
    assert!(ids.len() > 100, "{} were created", ids.len());
    assert_every_query_finds(&app, &ids).await;

    proxy.inject(|_| None);
    assert_the_trail_agrees_with(&app, &answers).await;

    let exchanges = proxy.take();
    for fault in PASSING_FAULTS {
        let happened = exchanges
            .iter()
            .any(|exchange| exchange.fault == Some(fault));
        assert!(happened, "{fault:?}");
    }
    assert_reads_are_consistent(&exchanges);
}

/// Gives the answer to each call.
async fn create_customers_four_at_a_time(app: &TestApp, count: usize) -> Vec<Value> {
    let create = async |n| {
        let customer = json!({ "name": format!("Acme {n}"), "email": format!("c{n}@example.com") });
        app.admin.call("cmd:customer.create", customer).await.json
    };
    let mut answers = Vec::new();
    for first in (0..count).step_by(4) {
        answers.extend(join_all((first..first + 4).map(create)).await);
    }
    answers
}

async fn assert_every_query_finds(app: &TestApp, ids: &BTreeSet<String>) {
    let filters = [
        json!({}),
        json!({ "keyword": "acme" }),
        json!({ "where": [{ "field": "status", "op": "eq", "value": "active" }] }),
    ];
    for mut arguments in filters {
        arguments["limit"] = 200.into();
        arguments["fields"] = json!(["id"]);
        let rows = rows_once_available(app, "list:crm_customer", arguments).await;
        let found: BTreeSet<String> = rows.iter().map(|row| row["id"].to_string()).collect();
        assert_eq!(&found, ids);
    }
    let totals = rows_once_available(app, "nq:customers_by_status", json!({})).await;
    assert_eq!(
        totals[0]["customers"],
        ids.len(),
        "no addition was made twice"
    );
}

/// A read's audit row may meet a lost reply and then a conflict, and the caller is told to try again.
async fn rows_once_available(app: &TestApp, tool: &str, arguments: Value) -> Vec<Value> {
    loop {
        let answer = app.admin.call(tool, arguments.clone()).await;
        if answer.json["error"]["code"] != "unavailable" {
            return answer.ok()["rows"].as_array().unwrap().clone();
        }
    }
}

async fn assert_the_trail_agrees_with(app: &TestApp, answers: &[Value]) {
    let rows = app
        .admin
        .audit(json!({ "command_code": "mcp.cmd:customer.create" }))
        .await;
    let recorded: BTreeSet<_> = rows
        .iter()
        .map(|row| (row["id"].to_string(), row["success"] == true))
        .collect();
    let told: BTreeSet<_> = answers
        .iter()
        .map(|answer| (answer["call_id"].to_string(), succeeded(answer)))
        .collect();
    assert_eq!(recorded, told);
}

fn assert_reads_are_consistent(exchanges: &[Exchange]) {
    for exchange in exchanges {
        if matches!(exchange.operation.as_str(), "Query" | "BatchGetItem") {
            let request = exchange.request.to_string();
            assert!(request.contains(r#""ConsistentRead":true"#), "{request}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn lasting_faults_give_no_false_success_and_no_half_write() {
    const READS: &[&str] = &["BatchGetItem"];
    const TRANSACTIONS: &[&str] = &["TransactWriteItems"];
    const WRITES: &[&str] = &["TransactWriteItems", "PutItem"];

    join_all([
        create_under(Fault::Throttled, READS, Some("unavailable")),
        create_under(Fault::Hung, READS, Some("unavailable")),
        create_under(Fault::Throttled, WRITES, Some("unavailable")),
        create_under(Fault::Conflict, TRANSACTIONS, Some("unavailable")),
        create_under(Fault::Hung, TRANSACTIONS, Some("unavailable")),
        create_under(Fault::Failed, WRITES, Some("outcome_unknown")),
        create_under(Fault::Hung, WRITES, Some("outcome_unknown")),
        create_under(Fault::LostReply, TRANSACTIONS, None),
    ])
    .await;
}

/// Creates a customer while each of `operations` meets the fault. It must be stored whole, or after `error` not at all.
async fn create_under(fault: Fault, operations: &'static [&str], error: Option<&str>) {
    let (app, proxy) = start().await;
    proxy.inject(move |operation| {
        if operations.contains(&operation) {
            Some(fault)
        } else {
            None
        }
    });
    let call = app
        .admin
        .rest("cmd:customer.create", json!({ "name": "Acme" }));
    let answer = tokio::time::timeout(GATEWAY_TIMEOUT, call).await;
    let answer = answer.expect("API Gateway would have given up");
    assert_eq!(
        answer.json["error"]["code"].as_str(),
        error,
        "{fault:?} {operations:?}"
    );

    proxy.inject(|_| None);
    let stored = if error.is_some() { 0 } else { 1 };
    for (tool, arguments) in [
        ("list:crm_customer", json!({})),
        ("cmd:customer.query", json!({ "keyword": "acme" })),
        ("nq:customers_by_status", json!({})),
    ] {
        let page = app.admin.call(tool, arguments).await.ok();
        assert_eq!(page["total"], stored, "{fault:?}");
    }
    let successes = json!({ "command_code": "cmd:customer.create", "success": true });
    assert_eq!(app.admin.audit(successes).await.len(), stored);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_died_is_tried_again() {
    let (app, proxy) = start().await;
    let mut first_fault = Some(Fault::Hung);
    proxy.inject(move |_| first_fault.take());
    app.admin.call("list:crm_customer", json!({})).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_batch_stops_in_time() {
    const MESSAGES: usize = 20;

    let (app, proxy) = start().await;
    proxy.inject(|_| Some(Fault::Slow));
    let params = json!({ "name": "cmd_customer_create", "arguments": { "name": "A" } });
    let batch = (0..MESSAGES)
        .map(|id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }))
        .collect();
    let answers = app.admin.post("/mcp", batch).await.json;
    let answers = answers.as_array().unwrap();
    assert_eq!(answers.len(), MESSAGES);
    let ran = answers.iter().filter(|answer| succeeded(answer)).count();
    assert!(ran < MESSAGES / 2, "{ran} ran");

    proxy.inject(|_| None);
    let page = app.admin.call("list:crm_customer", json!({})).await.ok();
    assert_eq!(page["total"], ran);
}

fn typical_customer(n: usize) -> Value {
    json!({
        "name": format!("Acme w{} Ltd", n % 4),
        "email": format!("c{n}@example.com"),
        "city": "Lisbon",
        "notes": "Renewal due in spring",
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn round_trips_and_capacity_units_are_as_documented() {
    let (app, proxy) = start().await;
    let creates = (0..40).map(|n| app.admin.call("cmd:customer.create", typical_customer(n)));
    let id = join_all(creates).await.remove(0).id();
    let calls = [
        ("get", "get:crm_customer", json!({ "id": id }), 2),
        ("create", "cmd:customer.create", typical_customer(40), 2),
        (
            "update one field",
            "cmd:customer.update",
            json!({ "id": id, "city": "Oslo" }),
            2,
        ),
        (
            "list 20",
            "cmd:customer.query",
            json!({ "status": "active" }),
            3,
        ),
        (
            "search, 10 found",
            "cmd:customer.query",
            json!({ "keyword": "w1" }),
            3,
        ),
        ("count by status", "nq:customers_by_status", json!({}), 2),
    ];
    proxy.inject(|_| Some(Fault::Slow));
    let mut table = Vec::new();
    for (label, tool, arguments, round_trips) in calls {
        proxy.take();
        app.admin.call(tool, arguments).await.ok();
        let exchanges = proxy.take();
        assert_eq!(usage::round_trips(&exchanges), round_trips, "{label}");
        let reads: usize = exchanges.iter().map(usage::read_units).sum();
        let writes: usize = exchanges.iter().map(usage::write_units).sum();
        let dollars = reads as f64 * DOLLARS_PER_MILLION_READ_UNITS
            + writes as f64 * DOLLARS_PER_MILLION_WRITE_UNITS;
        table.push(format!(
            "| {label} | {round_trips} | {reads} | {writes} | ${dollars:.2} |"
        ));
    }
    let manual = include_str!("../../../docs/deploy.md");
    assert!(
        table.iter().all(|row| manual.contains(row)),
        "docs/deploy.md should have:\n{}",
        table.join("\n")
    );
}

#[tokio::test]
async fn dev_uses_only_tables_that_it_made() {
    let emulator = Emulator::dynamodb().await;
    let mut cli = Cli::new();
    cli.env = environment(&emulator.url, "test");
    let mut dev = cli.start(&["dev", "--dynamodb", "trial"]).await;
    assert_eq!(dev.ready["lambda_env"]["AURA_DATA_TABLE"], "trial-data");
    dev.child.kill().await.unwrap();

    let again = cli.start(&["dev", "--dynamodb", "trial"]).await;
    assert_eq!(again.text("token"), dev.text("token"));
    let samples = again
        .admin()
        .call("list:crm_customer", json!({}))
        .await
        .ok();
    assert_eq!(samples["total"], 5);

    create_foreign_table(&emulator, "live-audit").await;
    let refusal = cli
        .fails(1, &["dev", "--port", "0", "--dynamodb", "live"], "")
        .await;
    assert!(refusal.contains("live-audit: it exists"), "{refusal}");
}

/// A table that Aura did not make.
async fn create_foreign_table(emulator: &Emulator, name: &str) {
    let table = json!({
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{ "AttributeName": "pk", "AttributeType": "S" }],
        "KeySchema": [{ "AttributeName": "pk", "KeyType": "HASH" }],
    });
    emulator.request("CreateTable", &table).await;
}
