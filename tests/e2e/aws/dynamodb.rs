//! The promises under DynamoDB's faults, and what calls cost there.

use super::proxy::{Exchange, Fault, Proxy};
use super::{Emulator, environment, store};
use crate::harness::{CRM, Cli, TestApp, column};
use aura_dynamodb::Tables;
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

async fn start() -> (TestApp, Proxy) {
    let emulator = Emulator::dynamodb().await;
    let proxy = Proxy::to(&emulator.url).await;
    (
        TestApp::on(
            Arc::new(store(&proxy.url, Tables::named("aura")).await),
            Box::new(emulator),
            CRM,
        )
        .await,
        proxy,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn passing_faults_change_no_answer() {
    let (app, proxy) = start().await;
    let faults = [
        Fault::Throttled,
        Fault::Conflict,
        Fault::Unprocessed,
        Fault::EmptyPage,
        Fault::Failed,
        Fault::LostReply,
    ];
    let mut random = fastrand::Rng::with_seed(5);
    proxy.inject(move |operation| match operation {
        "Query" if random.bool() => Some(Fault::EmptyPage),
        _ => faults.get(random.usize(..24)).copied(),
    });

    let create = async |n| {
        app.admin
            .call(
                "cmd:customer.create",
                json!({ "name": format!("Acme {n}"), "email": format!("c{n}@example.com") }),
            )
            .await
            .json
    };
    let mut answers = Vec::new();
    for round in 0..30 {
        answers.extend(join_all((round * 4..round * 4 + 4).map(create)).await);
    }
    let (done, failed): (Vec<_>, Vec<_>) =
        answers.iter().partition(|answer| answer["error"].is_null());
    assert!(
        done.len() > 100
            && failed
                .iter()
                .all(|answer| answer["error"]["code"] == "unavailable"),
        "{failed:?}"
    );
    let ids: BTreeSet<_> = done
        .iter()
        .map(|answer| answer["record"]["id"].to_string())
        .collect();

    // A read's audit row may meet a lost reply and then a conflict, and the caller is told to try again.
    let read = async |tool: &str, arguments: Value| loop {
        match app.admin.call(tool, arguments.clone()).await {
            answer if answer.json["error"]["code"] == "unavailable" => {}
            answer => break answer.ok()["rows"].take(),
        }
    };
    for filter in [
        json!({}),
        json!({ "keyword": "acme" }),
        json!({ "where": [{ "field": "status", "op": "eq", "value": "active" }] }),
    ] {
        let mut arguments = json!({ "limit": 200, "fields": ["id"] });
        arguments
            .as_object_mut()
            .unwrap()
            .extend(filter.as_object().unwrap().clone());
        let rows = column(&read("list:crm_customer", arguments).await, "id");
        assert_eq!(
            rows.as_array()
                .unwrap()
                .iter()
                .map(Value::to_string)
                .collect::<BTreeSet<_>>(),
            ids
        );
    }
    assert_eq!(
        read("nq:customers_by_status", json!({})).await[0]["customers"],
        ids.len(),
        "no addition was made twice"
    );

    proxy.inject(|_| None);
    let rows = app
        .admin
        .audit(json!({ "command_code": "mcp.cmd:customer.create" }))
        .await;
    let told: BTreeSet<_> = answers
        .iter()
        .map(|answer| (answer["call_id"].to_string(), answer["error"].is_null()))
        .collect();
    assert_eq!(
        rows.iter()
            .map(|row| (row["id"].to_string(), row["success"] == true))
            .collect::<BTreeSet<_>>(),
        told
    );
    let exchanges = proxy.take();
    assert!(faults.iter().all(|fault| {
        exchanges
            .iter()
            .any(|exchange| exchange.fault == Some(*fault))
    }));
    let is_consistent = |exchange: &Exchange| {
        exchange
            .request
            .to_string()
            .contains(r#""ConsistentRead":true"#)
    };
    assert!(
        exchanges
            .iter()
            .filter(|exchange| ["Query", "BatchGetItem"].contains(&&*exchange.operation))
            .all(is_consistent)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn lasting_faults_give_no_false_success_and_no_half_write() {
    let writes: &[&str] = &["TransactWriteItems", "PutItem"];
    let cases = [
        (Fault::Throttled, &["BatchGetItem"][..], "unavailable", 0),
        (Fault::Hung, &["BatchGetItem"], "unavailable", 0),
        (Fault::Throttled, writes, "unavailable", 0),
        (Fault::Conflict, &["TransactWriteItems"], "unavailable", 0),
        (Fault::Hung, &["TransactWriteItems"], "unavailable", 0),
        (Fault::Failed, writes, "outcome_unknown", 0),
        (Fault::Hung, writes, "outcome_unknown", 0),
        (Fault::LostReply, &["TransactWriteItems"], "", 1),
    ];
    let check = async |(fault, operations, code, stored): (Fault, &'static [&str], &str, usize)| {
        let (app, proxy) = start().await;
        proxy.inject(move |operation| operations.contains(&operation).then_some(fault));
        let call = app
            .admin
            .rest("cmd:customer.create", json!({ "name": "Acme" }));
        let answer = tokio::time::timeout(std::time::Duration::from_secs(29), call)
            .await
            .expect("API Gateway would have given up");
        assert_eq!(
            answer.json["error"]["code"].as_str().unwrap_or_default(),
            code,
            "{fault:?} {operations:?}"
        );
        proxy.inject(|_| None);
        for (tool, arguments) in [
            ("list:crm_customer", json!({})),
            ("cmd:customer.query", json!({ "keyword": "acme" })),
            ("nq:customers_by_status", json!({})),
        ] {
            assert_eq!(
                app.admin.call(tool, arguments).await.ok()["total"],
                stored,
                "{fault:?}"
            );
        }
        assert_eq!(
            app.admin
                .audit(json!({ "command_code": "cmd:customer.create", "success": true }))
                .await
                .len(),
            stored
        );
    };
    join_all(cases.map(check)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_died_is_tried_again_and_a_slow_batch_stops_in_time() {
    let (app, proxy) = start().await;
    let mut dead = Some(Fault::Hung);
    proxy.inject(move |_| dead.take());
    app.admin.call("list:crm_customer", json!({})).await.ok();

    proxy.inject(|_| Some(Fault::Slow));
    let create = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "cmd_customer_create", "arguments": { "name": "A" } } });
    let answers = app
        .admin
        .post("/mcp", (0..20).map(create).collect())
        .await
        .json;
    let (ran, left): (Vec<_>, Vec<_>) = answers
        .as_array()
        .unwrap()
        .iter()
        .partition(|answer| answer["error"].is_null());
    assert!(left.len() > 10 && ran.len() + left.len() == 20);
    proxy.inject(|_| None);
    assert_eq!(
        app.admin.call("list:crm_customer", json!({})).await.ok()["total"],
        ran.len()
    );
}

/// The longest chain of requests in which each began after the one before it had ended.
fn round_trips(exchanges: &[Exchange]) -> usize {
    let mut chains: Vec<(&Exchange, usize)> = Vec::new();
    for exchange in exchanges {
        let before = chains
            .iter()
            .filter(|(earlier, _)| earlier.during.end <= exchange.during.start)
            .map(|(_, length)| *length);
        chains.push((exchange, before.max().unwrap_or(0) + 1));
    }
    chains.iter().map(|(_, length)| *length).max().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn round_trips_and_capacity_units_are_as_documented() {
    let (app, proxy) = start().await;
    let customer = |n: usize| json!({ "name": format!("Acme w{} Ltd", n % 4), "email": format!("c{n}@example.com"), "city": "Lisbon", "notes": "Renewal due in spring" });
    let id = join_all((0..40).map(|n| app.admin.call("cmd:customer.create", customer(n))))
        .await
        .remove(0)
        .id();
    let calls = [
        ("get", "get:crm_customer", json!({ "id": id }), 2),
        ("create", "cmd:customer.create", customer(40), 2),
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
    let manual = include_str!("../../../docs/deploy.md");
    proxy.inject(|_| Some(Fault::Slow));
    let mut table = Vec::new();
    for (label, tool, arguments, expected) in calls {
        proxy.take();
        app.admin.call(tool, arguments).await.ok();
        let exchanges = proxy.take();
        assert_eq!(round_trips(&exchanges), expected, "{label}");
        let (reads, writes) = exchanges
            .iter()
            .map(Exchange::units)
            .fold((0, 0), |sum, units| (sum.0 + units.0, sum.1 + units.1));
        let dollars = reads as f64 * 0.125 + writes as f64 * 0.625;
        table.push(format!(
            "| {label} | {expected} | {reads} | {writes} | ${dollars:.2} |"
        ));
    }
    assert!(
        table.iter().all(|row| manual.contains(row)),
        "docs/deploy.md should have:\n{}",
        table.join("\n")
    );
}

#[tokio::test]
async fn dev_uses_only_tables_that_it_made() {
    let (emulator, mut cli) = (Emulator::dynamodb().await, Cli::new());
    cli.env = environment(&emulator.url, "test");
    let mut dev = cli.start(&["dev", "--dynamodb", "trial"]).await;
    assert_eq!(dev.ready["lambda_env"]["AURA_DATA_TABLE"], "trial-data");
    dev.child.kill().await.unwrap();
    let again = cli.start(&["dev", "--dynamodb", "trial"]).await;
    assert_eq!(again.text("token"), dev.text("token"));
    assert_eq!(
        again
            .admin()
            .call("list:crm_customer", json!({}))
            .await
            .ok()["total"],
        5
    );

    let foreign = json!({
        "TableName": "live-audit", "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{ "AttributeName": "pk", "AttributeType": "S" }], "KeySchema": [{ "AttributeName": "pk", "KeyType": "HASH" }],
    });
    let signed = "AWS4-HMAC-SHA256 Credential=test/20270101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0";
    let headers = [
        ("x-amz-target", "DynamoDB_20120810.CreateTable"),
        ("authorization", signed),
        ("x-amz-date", "20270101T000000Z"),
        ("content-type", "application/x-amz-json-1.0"),
    ];
    let request = headers.iter().fold(
        crate::harness::http().post(&emulator.url),
        |request, (name, value)| request.header(*name, *value),
    );
    request
        .body(foreign.to_string())
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    assert!(
        cli.fails(1, &["dev", "--port", "0", "--dynamodb", "live"], "")
            .await
            .contains("live-audit: it exists")
    );
}
