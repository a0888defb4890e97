//! No definition overflows a stack, panics, or takes time or memory without bound: at apply, in a list or in a call.

use crate::harness::upstream::Upstream;
use crate::harness::{Backend, TestApp};
use aura_core::definition::{self, Source};
use serde_json::{Map, Value, json};

on_every_store!(
    a_long_chain_of_references_is_refused_at_apply,
    references_through_members_are_listed_in_part_and_enforced,
    a_listed_schema_cannot_outgrow_its_source,
    a_call_that_would_multiply_through_a_schema_is_refused,
    a_call_that_would_go_too_deep_into_a_schema_is_refused,
    a_huge_number_in_a_call_is_refused,
    a_long_text_against_a_large_pattern_is_refused,
    totals_within_totals_are_refused_before_they_multiply,
    a_join_cannot_outgrow_memory,
);

/// An app with the command `far`, whose body has the schema `d0`.
pub fn with_schema(url: &str, definitions: impl IntoIterator<Item = Value>) -> String {
    let named: Map<_, _> = definitions
        .into_iter()
        .enumerate()
        .map(|(at, schema)| (format!("d{at}"), schema))
        .collect();
    let config = json!({ "type": "http", "service": "far", "method": "POST", "path": "/", "permissions": ["a.b.c"] });
    let schema = json!({ "type": "object", "properties": { "body": to(0) }, "$defs": named });
    let command = json!({ "code": "far", "cmd_risk_level": "L1", "input_schema": schema, "execution_config": config });
    json!({ "services": [{ "code": "far", "base_url": url }], "commands": [command] }).to_string()
}

fn to(definition: usize) -> Value {
    json!({ "$ref": format!("#/$defs/d{definition}") })
}

/// `count` definitions that each lead to the next, and then `last`.
fn chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Vec<Value> {
    (1..=count)
        .map(|next| link(to(next)))
        .chain([last])
        .collect()
}

/// An app with the model `thing` and the command `make`, whose `execution_config` also has `more`.
fn with_fields(fields: Value, more: Value) -> String {
    let mut config = json!({ "type": "create", "permissions": ["a.b.write"] });
    config
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    let model = json!({ "code": "thing", "read_permission": "a.b.read", "fields": fields });
    json!({ "models": [model], "commands": [{ "code": "make", "model_code": "thing", "execution_config": config }] })
        .to_string()
}

fn nested(depth: usize, innermost: Value) -> Value {
    (0..depth).fold(innermost, |inner, _| json!({ "x": inner }))
}

#[track_caller]
fn assert_refused(app: String, words: &str) {
    let problems = definition::validate(&[Source {
        path: "app.json".into(),
        text: app,
    }])
    .unwrap_err();
    assert!(
        problems
            .iter()
            .any(|problem| problem.message.contains(words)),
        "{:.2000}",
        format!("{problems:?}")
    );
}

#[track_caller]
fn assert_schema_refused(definitions: Vec<Value>, words: &str) {
    assert_refused(with_schema("http://localhost", definitions), words);
}

async fn serving(backend: Backend, definitions: Vec<Value>) -> (TestApp, Upstream) {
    let upstream = Upstream::start().await;
    (
        TestApp::start(backend, &[&with_schema(&upstream.url, definitions)]).await,
        upstream,
    )
}

async fn listed_bytes(app: &TestApp) -> usize {
    let tools = app.admin.tools("?names=codes").await;
    tools
        .iter()
        .find(|tool| tool["name"] == "cmd:far")
        .unwrap()
        .to_string()
        .len()
}

async fn a_long_chain_of_references_is_refused_at_apply(backend: Backend) {
    let (app, upstream) =
        serving(backend, chain(20, |next| next, json!({ "type": "object" }))).await;
    let long = with_schema(
        &upstream.url,
        chain(2000, |next| next, json!({ "type": "object" })),
    );
    assert!(
        app.unchanged_by(app.admin.apply(&[long]))
            .await
            .error("invalid_arguments")
            .contains("more than 32")
    );
    app.admin.call("cmd:far", json!({ "body": {} })).await.ok();
}

#[test]
fn a_cycle_of_references_is_refused() {
    assert_schema_refused(
        vec![to(1), json!({ "anyOf": [to(0), { "type": "string" }] })],
        "cycle",
    );
}

#[test]
fn a_chain_of_anchors_or_ids_is_refused() {
    let by_anchor =
        (0..100).map(|at| json!({ "$anchor": format!("a{at}"), "$ref": format!("#a{}", at + 1) }));
    assert_schema_refused(
        by_anchor.chain([json!({ "$anchor": "a100" })]).collect(),
        "more than 32",
    );
    let by_id = (0..100)
        .map(|at| json!({ "$id": format!("urn:a:{at}"), "$ref": format!("urn:a:{}", at + 1) }));
    assert_schema_refused(
        by_id.chain([json!({ "$id": "urn:a:100" })]).collect(),
        "more than 32",
    );
}

#[test]
fn references_that_multiply_are_refused() {
    assert_schema_refused(
        chain(
            14,
            |next| json!({ "allOf": vec![next; 8] }),
            json!({ "type": "string" }),
        ),
        "multiply",
    );
}

#[test]
fn a_huge_number_in_a_schema_is_refused() {
    let app = with_schema("http://localhost", [json!({ "multipleOf": 7777 })]);
    assert_refused(app.replace("7777", "1e-999999"), "exponent");
}

#[test]
fn huge_patterns_are_refused() {
    let field = |at: usize, pattern: &str| json!({ "code": format!("f{at}"), "type": "string", "pattern": pattern });
    assert_refused(
        with_fields(json!([field(0, &"a".repeat(20_000))]), json!({})),
        "at most 16384 bytes",
    );
    assert_refused(
        with_fields(
            (0..40).map(|at| field(at, r"^\w{1,100}$")).collect(),
            json!({}),
        ),
        "128 MB",
    );
    assert_schema_refused(
        vec![json!({ "pattern": "a".repeat(20_000) })],
        "at most 16384 bytes",
    );
    let many: Vec<_> = (0..20)
        .map(|at| json!({ "pattern": format!(r"\p{{L}}{{100}}{at}") }))
        .collect();
    assert_schema_refused(vec![json!({ "anyOf": many })], "32 MB");
}

#[test]
fn a_very_long_list_is_refused() {
    let values: Vec<_> = (0..5001).map(|at| format!("v{at}")).collect();
    assert_refused(
        with_fields(
            json!([{ "code": "f", "type": "enum", "values": values }]),
            json!({}),
        ),
        "5000 items",
    );
}

#[test]
fn copies_of_a_large_field_are_counted() {
    let field = json!({ "code": "f", "type": "string", "description": "x".repeat(1_000_000) });
    let mut app: Value = serde_json::from_str(&with_fields(
        json!([field]),
        json!({ "input_fields": ["f"] }),
    ))
    .unwrap();
    let copy = |at: usize| {
        let mut command = app["commands"][0].clone();
        command["code"] = format!("make{at}").into();
        command
    };
    app["commands"] = (0..200).map(copy).collect();
    assert_refused(app.to_string(), "128 MB");
}

#[test]
fn a_default_below_a_huge_minimum_is_an_error() {
    let field = json!({ "code": "f", "type": "decimal", "scale": 10, "min": "1e25", "default": 1 });
    assert_refused(
        with_fields(json!([field]), json!({})),
        "at least 10000000000000000000000000.0000000000",
    );
}

#[test]
fn a_list_with_a_huge_maximum_does_not_fit_a_commit() {
    let more = json!({
        "parameters": [{ "code": "names", "type": "list", "items": { "type": "string" }, "max": u64::MAX }],
        "effects": [{ "for_each": "$input.names", "create": "thing", "set": { "f": "$item" } }],
    });
    assert_refused(
        with_fields(json!([{ "code": "f", "type": "string" }]), more),
        "a commit holds",
    );
}

async fn references_through_members_are_listed_in_part_and_enforced(backend: Backend) {
    // Each link nests as deeply as a file may.
    let deep = |next| {
        (0..25).fold(
            next,
            |inner, _| json!({ "type": "object", "properties": { "x": inner } }),
        )
    };
    let (app, _upstream) = serving(backend, chain(500, deep, json!({}))).await;
    assert!(listed_bytes(&app).await < 10_000);
    app.admin
        .call("cmd:far", json!({ "body": nested(30, json!({})) }))
        .await
        .ok();
    app.admin
        .call("cmd:far", json!({ "body": nested(30, json!(1)) }))
        .await
        .error("invalid_arguments");
}

async fn a_listed_schema_cannot_outgrow_its_source(backend: Backend) {
    let wide = |next| json!({ "properties": { "a": next, "b": next, "c": next, "d": next } });
    let (app, _upstream) = serving(
        backend,
        chain(5, wide, json!({ "description": "x".repeat(20_000) })),
    )
    .await;
    assert!(listed_bytes(&app).await < 200_000);
}

async fn a_call_that_would_multiply_through_a_schema_is_refused(backend: Backend) {
    let member = json!({ "type": "object", "properties": { "x": to(0) } });
    let (app, _upstream) = serving(backend, vec![json!({ "allOf": [member, member] })]).await;
    app.admin
        .call("cmd:far", json!({ "body": nested(5, json!({})) }))
        .await
        .ok();
    let answer = app
        .admin
        .call("cmd:far", json!({ "body": nested(30, json!(1)) }))
        .await;
    assert!(answer.error("invalid_arguments").contains("2000000 steps"));
}

async fn a_call_that_would_go_too_deep_into_a_schema_is_refused(backend: Backend) {
    let last = json!({ "type": "object", "properties": { "x": to(0) } });
    let (app, _upstream) =
        serving(backend, chain(14, |next| json!({ "anyOf": [next] }), last)).await;
    app.admin
        .call("cmd:far", json!({ "body": nested(5, json!({})) }))
        .await
        .ok();
    let wrong = app
        .admin
        .call("cmd:far", json!({ "body": nested(5, json!(1)) }))
        .await;
    assert!(wrong.error("invalid_arguments").contains("`body`"));
    let deep = app
        .admin
        .call("cmd:far", json!({ "body": nested(30, json!({})) }))
        .await;
    assert!(deep.error("invalid_arguments").contains("200 parts deep"));
}

async fn a_huge_number_in_a_call_is_refused(backend: Backend) {
    let (app, _upstream) = serving(backend, vec![json!({ "items": { "multipleOf": 0.7 } })]).await;
    let body: Value = serde_json::from_str("[7e999999]").unwrap();
    assert!(
        app.admin
            .call("cmd:far", json!({ "body": body }))
            .await
            .error("invalid_arguments")
            .contains("exponent")
    );
}

async fn a_long_text_against_a_large_pattern_is_refused(backend: Backend) {
    let more =
        json!({ "parameters": [{ "code": "text", "type": "text", "pattern": "a[ab]{20000}c" }] });
    let app = TestApp::start(
        backend,
        &[&with_fields(
            json!([{ "code": "f", "type": "string" }]),
            more,
        )],
    )
    .await;
    let answer = app
        .admin
        .call("cmd:make", json!({ "text": "a".repeat(500_000) }))
        .await;
    assert!(
        answer
            .error("invalid_arguments")
            .contains("so large a pattern")
    );
}

async fn totals_within_totals_are_refused_before_they_multiply(backend: Backend) {
    let total = (0..8).fold(
        json!(1),
        |inner, _| json!({ "sum": inner, "over": "$input.list" }),
    );
    let list = json!({ "code": "list", "type": "list", "items": { "type": "integer" } });
    let more = json!({ "parameters": [list], "set": { "f": total } });
    let app = TestApp::start(
        backend,
        &[&with_fields(
            json!([{ "code": "f", "type": "integer" }]),
            more,
        )],
    )
    .await;
    assert_eq!(
        app.admin
            .call("cmd:make", json!({ "list": [1, 2] }))
            .await
            .ok()["record"]["f"],
        256
    );
    assert!(
        app.admin
            .call("cmd:make", json!({ "list": vec![1; 100] }))
            .await
            .error("too_large")
            .contains("steps")
    );
}

async fn a_join_cannot_outgrow_memory(backend: Backend) {
    let joined = json!({ "join": vec!["$input.text"; 200] });
    let more =
        json!({ "parameters": [{ "code": "text", "type": "text" }], "set": { "f": joined } });
    let app = TestApp::start(
        backend,
        &[&with_fields(json!([{ "code": "f", "type": "text" }]), more)],
    )
    .await;
    let answer = app
        .admin
        .call("cmd:make", json!({ "text": "a".repeat(500_000) }))
        .await;
    assert!(answer.error("too_large").contains("steps"));
}
