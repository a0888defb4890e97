//! Damages good input at random, and feeds it to each parser of our own. `AURA_FUZZ=ROUNDS:SEED` runs longer.

use crate::harness::upstream::Upstream;
use crate::harness::{Backend, CONTACTS, CRM, LAB, SHOP, TestApp, User};
use crate::hostile_definitions::with_schema;
use aura_core::definition::{self, Source};
use aura_import::records::{Conventions, Format, Reading, Sheet};
use fastrand::Rng;
use serde_json::{Value, json};

const PIECES: [&str; 34] = [
    "",
    " ",
    "\n",
    "\"",
    "'",
    ",",
    ";",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "$",
    "${",
    "/",
    "..",
    "-",
    "*",
    "#",
    "%",
    "é",
    "𝒳",
    "\0",
    "0",
    "1e999",
    "99999999999999999999999999999999",
    "-9223372036854775808",
    "$today+",
    "$record.",
    "{seq:",
    "null",
    "#/",
    "9999-12-31",
];

fn rounds(share: usize) -> impl Iterator<Item = Rng> {
    let size = std::env::var("AURA_FUZZ").unwrap_or("2000:1".into());
    let (rounds, seed) = size.split_once(':').unwrap();
    let mut random = Rng::with_seed(seed.parse().unwrap());
    (0..rounds.parse::<usize>().unwrap() / share).map(move |_| random.fork())
}

fn damaged(text: &str, random: &mut Rng) -> String {
    (0..random.usize(1..4)).fold(text.to_owned(), |mut text, _| {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        text.replace_range(
            start..text.floor_char_boundary(start + random.usize(..4)),
            random.choice(PIECES).unwrap(),
        );
        text
    })
}

/// Damages one value, so that the document still parses and the damage gets deeper.
fn damage(json: &mut Value, random: &mut Rng) {
    match json {
        Value::Array(items) if !items.is_empty() && random.u8(..20) > 0 => {
            damage(random.choice(items).unwrap(), random)
        }
        Value::Object(members) if !members.is_empty() && random.u8(..20) > 0 => {
            damage(random.choice(members.values_mut()).unwrap(), random)
        }
        Value::String(text) if random.u8(..5) > 0 => *text = damaged(text, random),
        _ => {
            *json = random
                .choice([
                    json!(null),
                    json!(-1),
                    json!(u64::MAX),
                    json!([]),
                    json!({}),
                    json!(true),
                    json!([json]),
                    json!({ "$ref": "#" }),
                ])
                .unwrap()
        }
    }
}

fn validate(text: String) -> bool {
    let checked = definition::validate(&[Source {
        path: "app.yaml".into(),
        text,
    }]);
    checked
        .map_err(|problems| {
            assert!(
                problems
                    .iter()
                    .all(|problem| problem.line > 0 && !problem.message.is_empty())
            )
        })
        .is_ok()
}

#[test]
fn definitions() {
    let apps = [
        CRM[0],
        SHOP[0],
        CONTACTS[0],
        LAB[0],
        include_str!("../../examples/billing/billing.yaml"),
    ];
    let parsed = apps.map(|app| serde_saphyr::from_str::<Value>(app).unwrap());
    let valid = rounds(10).filter(|random| {
        let (random, mut json) = (
            &mut random.clone(),
            random.clone().choice(&parsed).unwrap().clone(),
        );
        damage(&mut json, random);
        validate(damaged(random.choice(apps).unwrap(), random)) | validate(json.to_string())
    });
    assert!(
        valid.count() > 0,
        "no damage was light enough to reach the last checks"
    );
}

#[test]
fn what_the_importers_write_is_valid() {
    let (folder, apps) = (
        tempfile::tempdir().unwrap(),
        concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/apps"),
    );
    let api: Value = serde_saphyr::from_str(include_str!("apps/awkward-api.yaml")).unwrap();
    let read = |name| {
        serde_json::from_slice::<Value>(
            &std::fs::read(format!("{apps}/plugin/config/{name}.json")).unwrap(),
        )
        .unwrap()
    };
    let plugin = json!({ "models": read("models"), "fields": read("fields"), "bindings": read("bindings"), "dicts": read("dicts"), "commands": read("commands/jobs") });
    let options = aura_import::openapi::Options {
        base_url: "http://localhost".parse().ok(),
        ..Default::default()
    };
    for mut random in rounds(40) {
        let written = [("api.json", &api), ("plugin.json", &plugin)].map(|(name, json)| {
            let mut json = json.clone();
            (0..3).for_each(|_| damage(&mut json, &mut random));
            std::fs::write(folder.path().join(name), json.to_string()).unwrap();
            folder.path().join(name)
        });
        for conversion in [
            aura_import::openapi::convert(&written[0], &options),
            aura_import::auraboot::convert(&written[1]),
        ]
        .into_iter()
        .flatten()
        {
            definition::validate(&conversion.files).unwrap();
        }
    }
}

#[test]
fn sheets_and_cells() {
    let (file, none) = (
        tempfile::NamedTempFile::new().unwrap(),
        Conventions::default(),
    );
    let kinds = ["string", "decimal", "date", "datetime", "json"];
    let columns = kinds.map(|kind| {
        serde_json::from_value(json!({ "code": kind, "type": kind, "required": false, "is_own": false, "choices": [] }))
            .unwrap()
    });
    let good = "string;decimal;date;datetime;json\r\n\"a\nb\";(1.234,5 €);1st Jan 2027;1/31/2027 2:30 PM +01:00;[1]\n";
    for mut random in rounds(1) {
        std::fs::write(&file, damaged(good, &mut random)).unwrap();
        let Ok(sheet) = Sheet::open(file.path(), Format::Csv, None, &kinds) else {
            continue;
        };
        for (cell, column) in sheet
            .rows()
            .unwrap()
            .flatten()
            .flat_map(|row| row.cells)
            .flat_map(|cells| cells.into_iter().zip(&columns))
        {
            let read = Reading {
                column,
                separator: sheet.separator,
                conventions: [&none; 3],
            }
            .read(&cell);
            if let (Ok(Value::String(date)), "date") = (read, column.kind.as_str()) {
                date.parse::<jiff::civil::Date>().unwrap();
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_and_arguments() {
    let app = TestApp::start(Backend::Sqlite, CRM).await;
    let customer = app
        .admin
        .call("cmd:customer.create", json!({ "name": "Acme" }))
        .await
        .id();
    let conditions = json!([{ "field": "created_at", "op": "between", "values": ["2020-01-01", "2030-01-01T00:00"] }, { "field": "amount", "op": "gt", "value": "1.5e1" }]);
    let calls = [
        (
            "cmd:deal.create",
            json!({ "title": "Big 商事", "customer": customer, "amount": "12.50", "close_on": "2027-01-31" }),
        ),
        (
            "list:crm_deal",
            json!({ "where": conditions, "sort": ["-amount"], "keyword": "big", "limit": "5" }),
        ),
        ("search", json!({ "query": "Acme's 555-123-4567" })),
        (
            "fetch_resource",
            json!({ "uri": format!("aura://crm_customer/{customer}") }),
        ),
        (
            "query_action",
            json!({ "action_id": "cmd:aura.audit.query", "arguments": { "since": "2027-01-01", "until": "2027-01-01T10:00Z" } }),
        ),
    ];
    for mut random in rounds(4) {
        let (name, mut arguments) = random.choice(&calls).unwrap().clone();
        damage(&mut arguments, &mut random);
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments } }).to_string();
        let message = if random.u8(..5) == 0 {
            damaged(&message, &mut random)
        } else {
            message
        };
        let answer = crate::harness::Answer::of(
            app.admin
                .request(reqwest::Method::POST, "/mcp")
                .body(message.clone()),
        )
        .await;
        let code = answer.json["result"]["structuredContent"]["error"]["code"].as_str();
        assert!(
            answer.status < 500 && !matches!(code, Some("unavailable" | "outcome_unknown")),
            "{message}: {answer:?}"
        );
    }
}

/// Arguments of roughly the shape that a listed schema asks for.
fn example(schema: &Value, random: &mut Rng) -> Value {
    if let Some(choice) = schema["enum"]
        .as_array()
        .and_then(|choices| random.choice(choices))
    {
        return choice.clone();
    }
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (Some("object"), Some(properties)) => {
            let is_required = |name: &str| {
                schema["required"]
                    .as_array()
                    .is_some_and(|all| all.contains(&json!(name)))
            };
            let mut members = serde_json::Map::new();
            for (name, property) in properties {
                if is_required(name) || random.u8(..4) == 0 {
                    members.insert(name.clone(), example(property, random));
                }
            }
            members.into()
        }
        (Some("object"), None) => json!({ "id": "1", "x": { "x": [null, 1] } }),
        (Some("array"), _) => (0..random.usize(..3))
            .map(|_| example(&schema["items"], random))
            .collect(),
        (Some("integer" | "number"), _) => random.u8(..).into(),
        (Some("boolean"), _) => random.bool().into(),
        _ => random
            .choice([
                "1",
                "12.50",
                "2027-01-31",
                "a@example.com",
                "9999999999999999",
            ])
            .unwrap()
            .into(),
    }
}

/// Applies `app` in a new tenant and, if that is accepted, lists its tools and calls each. Gives how many it called.
async fn list_and_call(server: &TestApp, tenant: usize, app: &Value, random: &mut Rng) -> usize {
    if !validate(app.to_string()) {
        return 0;
    }
    let tenant = format!("t{tenant}");
    server
        .admin
        .administer("cmd:aura.tenant.create", json!({ "name": tenant }))
        .await
        .ok();
    let admin = User::sign_in(&server.url, &tenant, &server.admin.email).await;
    admin.apply(&[app.to_string()]).await.ok();
    let tools = admin.tools("?names=codes&tools=all").await;
    for tool in &tools {
        let arguments = example(&tool["inputSchema"], random);
        let answer = admin
            .call(tool["name"].as_str().unwrap(), arguments.clone())
            .await;
        let code = answer.json["error"]["code"].as_str();
        assert!(
            answer.status < 500 && code != Some("unavailable"),
            "{app}\n{} {arguments}: {answer:?}",
            tool["name"]
        );
    }
    tools.len()
}

#[tokio::test(flavor = "multi_thread")]
async fn accepted_definitions_are_listed_and_called() {
    let server = TestApp::start(Backend::Sqlite, CRM).await;
    let apps = [CRM[0], SHOP[0], CONTACTS[0], LAB[0]]
        .map(|app| serde_saphyr::from_str::<Value>(app).unwrap());
    let mut called = 0;
    for (round, mut random) in rounds(20).enumerate() {
        let mut app = random.choice(&apps).unwrap().clone();
        damage(&mut app, &mut random);
        called += list_and_call(&server, round, &app, &mut random).await;
    }
    assert!(called > 0, "no damage was light enough to be applied");
}

/// A schema whose references lead anywhere among `d0` to `d3`.
fn tangled_schema(depth: usize, random: &mut Rng) -> Value {
    let inner = |random: &mut Rng| tangled_schema(depth - 1, random);
    match random.u8(..if depth == 0 { 4 } else { 10 }) {
        0 => json!({ "$ref": format!("#/$defs/d{}", random.u8(..4)) }),
        1 => json!({ "type": random.choice(["string", "integer", "object", "array", "null"]) }),
        2 => json!({ "enum": [1, "a", null], "pattern": "^a{1,3}$", "multipleOf": 0.5 }),
        3 => json!(random.bool()),
        4 | 5 => json!({ "properties": { "x": inner(random), "id": inner(random) } }),
        6 | 7 => {
            json!({ random.choice(["allOf", "anyOf", "oneOf", "prefixItems"]).unwrap(): [inner(random), inner(random)] })
        }
        _ => {
            let keywords = [
                "items",
                "not",
                "if",
                "additionalProperties",
                "unevaluatedProperties",
                "propertyNames",
            ];
            json!({ random.choice(keywords).unwrap(): inner(random), "then": inner(random) })
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn accepted_schemas_are_listed_and_called() {
    let server = TestApp::start(Backend::Sqlite, CRM).await;
    let upstream = Upstream::start().await;
    let mut called = 0;
    for (round, mut random) in rounds(50).enumerate() {
        let definitions: Vec<_> = (0..4).map(|_| tangled_schema(3, &mut random)).collect();
        let app = serde_json::from_str(&with_schema(&upstream.url, definitions)).unwrap();
        called += list_and_call(&server, round, &app, &mut random).await;
    }
    assert!(called > 0, "no schema was accepted");
}
