//! A wrong query is refused with its place, and with the right form.

use super::{equals, only};
use crate::harness::{BOOKS, Backend, TestApp};
use serde_json::{Value, json};

/// Each query on `list:invoice`, with its refusal.
async fn refusals(queries: &[Value]) -> String {
    const SHOWN_CHARACTERS: usize = 140;
    let app = TestApp::start(Backend::Sqlite, BOOKS).await;
    let mut text = String::new();
    for query in queries {
        let answer = app.admin.call("list:invoice", query.clone()).await;
        let start: String = query.to_string().chars().take(SHOWN_CHARACTERS).collect();
        text += &format!("> {start}\n{}\n\n", answer.error("invalid_arguments"));
    }
    text
}

#[tokio::test]
async fn wrong_conditions() {
    let is_a = equals("number", "A");
    let conditions = [
        equals("customer.contry", "Brazil"),
        equals("number.length", 1),
        equals("lines.item", "tea"),
        equals("day", "January"),
        json!({ "number": "A" }),
        json!({ "$or": [is_a] }),
        json!({ "any": [is_a], "not": [is_a] }),
        json!({ "field": "total", "op": ">", "value": 5 }),
        json!({ "field": "total", "op": "between", "value": 5 }),
        json!({ "field": "total", "op": "eq", "other_field": "day" }),
        json!({ "not": [{ "has": { "model": "line", "where": [equals("itme", "tea")] } }] }),
        json!({ "has": "line" }),
        json!({ "any": [] }),
        equals("customer", Value::Null),
        equals("customer.rep.email", "ann@example.com"),
        equals("day:year", "2027"),
        json!({ "has": { "model": "customer" } }),
        json!({ "has": { "model": "line", "of": "$record.id" } }),
    ];
    insta::assert_snapshot!(refusals(&conditions.map(only)).await);
}

#[tokio::test]
async fn wrong_groups_and_columns() {
    let queries = [
        json!({ "group_by": ["number:month"] }),
        json!({ "group_by": ["day:monthly"] }),
        json!({ "group_by": ["month(day)"] }),
        json!({ "group_by": ["customer"], "fields": ["number"] }),
        json!({ "group_by": ["customer"], "sort": ["-total"] }),
        json!({ "aggregates": { "revenue": "sum(total)" } }),
        json!({ "aggregates": [{ "sum": "total" }] }),
        json!({ "aggregates": { "revenue": { "sum": "number" } } }),
        json!({ "aggregates": { "share": { "sum": { "divide": ["paid", "total"] } } } }),
        json!({ "aggregates": { "n": "count" }, "having": [equals("total", 5)] }),
        json!({ "aggregates": { "n": "count" }, "where": [equals("n", 5)] }),
        json!({ "having": [equals("total", 5)] }),
        json!({ "sort": ["total desc"] }),
        json!({ "sort": [{ "field": "total", "direction": "desc" }] }),
        json!({ "order_by": ["total"] }),
        json!({ "where": { "number": "A" } }),
        json!({ "aggregates": { "owed": { "sum": "total*paid" } } }),
        json!({ "fields": ["customer.nam"] }),
        json!({ "include": ["line"] }),
        json!({ "include": [{ "model": "lines" }] }),
        json!({ "include": [{ "model": "line", "as": "total" }] }),
        json!({ "include": [{ "model": "line", "limit": 500 }] }),
    ];
    insta::assert_snapshot!(refusals(&queries).await);
}

#[tokio::test]
async fn too_deep_and_too_wide() {
    let is_a = equals("number", "A");
    let nested = |levels| (0..levels).fold(is_a.clone(), |inner, _| json!({ "not": [inner] }));
    let aggregates: Value = (0..33).map(|n| (format!("n{n}"), "count")).collect();
    let queries = [
        only(nested(8)),
        only(nested(40)),
        json!({ "where": vec![&is_a; 33] }),
        only(json!({ "any": vec![&is_a; 100] })),
        only(json!({ "any": vec![json!({ "has": { "model": "line" } }); 9] })),
        only(json!({ "field": "total", "op": "in", "values": vec![1; 201] })),
        json!({ "sort": vec!["total"; 9] }),
        json!({ "aggregates": aggregates }),
        json!({ "aggregates": { "n": { "sum": { "add": vec!["total"; 17] } } } }),
        json!({ "include": vec![json!({ "model": "line" }); 9] }),
    ];
    insta::assert_snapshot!(refusals(&queries).await);
}

#[tokio::test]
async fn a_text_to_search_for_is_bounded() {
    let app = TestApp::start(Backend::Sqlite, BOOKS).await;
    let contains =
        |length| only(json!({ "field": "number", "op": "contains", "value": "é".repeat(length) }));
    app.admin.call("list:invoice", contains(1000)).await.ok();
    assert_eq!(
        app.admin
            .call("list:invoice", contains(1001))
            .await
            .error("too_large"),
        "A text for `contains` can have at most 1000 characters."
    );
}
