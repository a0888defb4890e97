//! Filters, sorts, keywords, pages and aggregates, compared with a naive model of the same records.

use crate::harness::{Backend, CRM, LAB, TestApp, column};
use fastrand::Rng;
use serde_json::{Value, json};
use std::cmp::Ordering;

on_every_store!(
    lists_and_aggregates_agree_with_a_naive_model,
    a_page_is_bounded_by_size,
    named_queries_follow_references,
    a_date_is_a_whole_day_and_half_a_range_still_filters
);

const WORDS: [&str; 6] = ["red", "redwood", "reed", "blue", "bluer", "green"];
const FIELDS: [&str; 7] = [
    "label", "count", "mass", "taken_on", "state", "sealed", "contact",
];

fn value(random: &mut Rng, field: &str) -> Value {
    match field {
        "label" => json!(format!(
            "{} {}",
            WORDS[random.usize(..6)],
            WORDS[random.usize(..6)]
        )),
        "count" => json!(random.i32(-4..5)),
        "mass" => json!(format!("{:.3}", f64::from(random.i32(-20..20)) / 8.0)),
        "taken_on" => json!(format!(
            "202{}-0{}-1{}",
            random.u8(6..8),
            random.u8(1..4),
            random.u8(..3)
        )),
        "state" => json!(["fresh", "stored", "spent"][random.usize(..3)]),
        "sealed" => json!(random.bool()),
        _ => json!(format!("c{}@example.com", random.u8(..200))),
    }
}

/// Eighths are exact as floats.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn compare(a: &Value, b: &Value) -> Ordering {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    number(a)
        .zip(number(b))
        .map_or_else(|| text(a).cmp(&text(b)), |(a, b)| a.total_cmp(&b))
}

fn condition(random: &mut Rng) -> Value {
    let field = FIELDS[random.usize(..7)];
    let mut ops = vec![
        "eq", "eq", "ne", "lt", "lte", "gt", "gte", "in", "not_in", "between", "is_null",
        "not_null",
    ];
    ops.extend(match field {
        "label" => ["contains", "starts_with"].as_slice(),
        "taken_on" => &["same_month"],
        _ => &[],
    });
    let op = ops[random.usize(..ops.len())];
    let operands = match op {
        "is_null" | "not_null" => vec![],
        "contains" | "starts_with" => vec![json!(WORDS[random.usize(..6)][..3].to_uppercase())],
        "in" | "not_in" | "between" => vec![value(random, field), value(random, field)],
        _ => vec![value(random, field)],
    };
    json!({ "field": field, "op": op, "values": operands })
}

fn holds(condition: &Value, record: &Value) -> bool {
    let (own, operands) = (
        &record[condition["field"].as_str().unwrap()],
        condition["values"].as_array().unwrap(),
    );
    let versus = |at: usize| compare(own, &operands[at]);
    let texts = || {
        (
            own.as_str().unwrap(),
            operands[0].as_str().unwrap().to_lowercase(),
        )
    };
    match condition["op"].as_str().unwrap() {
        "ne" | "not_in" => !operands.contains(own),
        op if own.is_null() => op == "is_null",
        "eq" | "in" => operands.contains(own),
        "lt" => versus(0).is_lt(),
        "lte" => versus(0).is_le(),
        "gt" => versus(0).is_gt(),
        "gte" => versus(0).is_ge(),
        "between" => versus(0).is_ge() && versus(1).is_le(),
        "contains" => texts().0.contains(&texts().1),
        "starts_with" => texts().0.starts_with(&texts().1),
        "same_month" => texts().0[5..7] == texts().1[5..7],
        op => op == "not_null",
    }
}

fn expected(records: &[Value], conditions: &[Value], keyword: &[&str], sort: &[String]) -> Value {
    let closest = |record: &Value, prefix: &str| {
        record["label"]
            .as_str()?
            .split(' ')
            .filter(|word| word.starts_with(prefix))
            .min()
            .map(str::to_owned)
    };
    let matches = |record: &&Value| {
        conditions.iter().all(|c| holds(c, record))
            && keyword.iter().all(|word| closest(record, word).is_some())
    };
    let mut rows: Vec<_> = records.iter().filter(matches).collect();
    if let (Some(longest), true) = (
        keyword.iter().rev().max_by_key(|word| word.len()),
        sort.is_empty(),
    ) {
        rows.sort_by_key(|record| closest(record, longest));
    }
    if sort.last().is_some_and(|key| key.starts_with('-')) {
        rows.reverse();
    }
    for key in sort.iter().rev() {
        let field = key.trim_start_matches('-');
        rows.sort_by(|a, b| {
            let order = compare(&a[field], &b[field]);
            a[field]
                .is_null()
                .cmp(&b[field].is_null())
                .then(if key.starts_with('-') {
                    order.reverse()
                } else {
                    order
                })
        });
    }
    rows.into_iter()
        .map(|record| record["id"].clone())
        .collect()
}

async fn lists_and_aggregates_agree_with_a_naive_model(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let (admin, mut random, mut records) = (&app.admin, Rng::with_seed(7), Vec::<Value>::new());
    for _ in 0..130 {
        let (given, cleared): (Vec<_>, Vec<_>) = FIELDS.iter().partition(|_| random.usize(..5) > 0);
        let mut arguments: Value = given
            .into_iter()
            .map(|field: &&str| (*field, value(&mut random, field)))
            .collect();
        let (at, action) = (
            random.usize(..records.len().max(1)),
            if records.is_empty() {
                9
            } else {
                random.usize(..10)
            },
        );
        if action == 0 {
            admin
                .call(
                    "cmd:sample.delete",
                    json!({ "id": records.remove(at)["id"] }),
                )
                .await
                .ok();
            continue;
        }
        if action < 4 {
            (arguments["id"], arguments["clear"]) = (records[at]["id"].clone(), json!(cleared));
        }
        let mut answer = admin
            .call(
                if action < 4 {
                    "cmd:sample.update"
                } else {
                    "cmd:sample.create"
                },
                arguments,
            )
            .await;
        match answer.json["record"].take() {
            Value::Null => drop(answer.error("conflict")),
            record if action < 4 => records[at] = record,
            record => records.push(record),
        }
    }

    let mut found = 0;
    for _ in 0..if backend == Backend::Sqlite { 400 } else { 60 } {
        let conditions: Vec<_> = (0..random.usize(..3))
            .map(|_| condition(&mut random))
            .collect();
        let keyword: Vec<_> = (0..random.usize(..6).saturating_sub(3))
            .map(|_| &WORDS[random.usize(..6)][..random.usize(2..4)])
            .collect();
        let key = |random: &mut Rng| {
            format!(
                "{}{}",
                ["", "-"][random.usize(..2)],
                FIELDS[random.usize(..7)]
            )
        };
        let sort = if random.usize(..8) == 0 {
            vec!["-id".into()]
        } else {
            (0..random.usize(..3)).map(|_| key(&mut random)).collect()
        };
        let mut arguments = json!({ "where": conditions, "keyword": keyword.join(" "), "sort": sort, "limit": random.usize(2..25), "fields": ["id"] });
        let expected = expected(&records, &conditions, &keyword, &sort);
        assert_eq!(
            column(&admin.rows("list:sample", arguments.clone()).await, "id"),
            expected,
            "{arguments}"
        );
        arguments["with_total"] = true.into();
        assert_eq!(
            admin.call("list:sample", arguments.clone()).await.ok()["total"],
            expected.as_array().unwrap().len(),
            "{arguments}"
        );
        found += expected.as_array().unwrap().len();
    }
    assert!(found > 1000);

    let groups = admin.rows("nq:by_state", json!({ "limit": 3 })).await;
    assert_eq!(
        column(&groups, "state"),
        json!(["fresh", "spent", "stored", null])
    );
    for group in groups.as_array().unwrap() {
        let members: Vec<_> = records
            .iter()
            .filter(|record| record["state"] == group["state"])
            .collect();
        let masses: Vec<_> = members
            .iter()
            .filter_map(|record| number(&record["mass"]))
            .collect();
        let total: f64 = masses.iter().sum();
        assert_eq!(
            [&group["samples"], &group["weighed"]],
            [members.len(), masses.len()]
        );
        assert_eq!(number(&group["total"]), Some(total));
        assert_eq!(group["mean"], format!("{:.6}", total / masses.len() as f64));

        let members = records
            .iter()
            .filter(|record| group["state"].is_null() || record["state"] == group["state"]);
        let counts = || {
            members
                .clone()
                .filter_map(|record| record["count"].as_i64())
        };
        let extremes = json!([{ "samples": members.clone().count(), "least": counts().min(), "most": counts().max(), "total": counts().sum::<i64>() }]);
        assert_eq!(
            admin
                .rows("nq:extremes", json!({ "state": group["state"] }))
                .await,
            extremes
        );
    }
}

async fn a_page_is_bounded_by_size(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    for size in [20_000, 20_000, 20_000, 90_000, 10] {
        app.admin
            .call(
                "cmd:customer.create",
                json!({ "name": "A", "notes": "x".repeat(size) }),
            )
            .await
            .ok();
    }
    let page = app.admin.call("list:crm_customer", json!({})).await.ok();
    assert_eq!(
        (page["rows"].as_array().unwrap().len(), page.get("total")),
        (2, None)
    );
    assert_eq!(
        app.admin
            .rows("list:crm_customer", json!({}))
            .await
            .as_array()
            .unwrap()
            .len(),
        5
    );
}

async fn named_queries_follow_references(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_eq!(app.admin.rows("nq:pipeline", json!({})).await, json!([]));
    for (name, close_on) in [
        ("Late", json!("2027-09-01")),
        ("Second", json!("2027-02-01")),
        ("Never", Value::Null),
        ("First", json!("2027-01-05")),
    ] {
        let customer = app
            .admin
            .call("cmd:customer.create", json!({ "name": name }))
            .await
            .id();
        app.admin
            .call(
                "cmd:deal.create",
                json!({ "title": "T", "customer": customer, "amount": 0.1, "close_on": close_on }),
            )
            .await
            .ok();
    }
    let due = app
        .admin
        .rows("nq:closing_by", json!({ "date": "2027-02-01", "limit": 1 }))
        .await;
    assert_eq!(column(&due, "customer.name"), json!(["First", "Second"]));
    assert_eq!(
        due[0].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["number", "title", "amount", "close_on", "customer.name"]
    );
    assert_eq!(
        app.admin.rows("nq:pipeline", json!({})).await,
        json!([{ "stage": "open", "deals": 4, "value": "0.40" }])
    );
    assert_eq!(
        app.admin
            .call("nq:closing_by", json!({}))
            .await
            .error("invalid_arguments"),
        "`date` is required"
    );
}

async fn a_date_is_a_whole_day_and_half_a_range_still_filters(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    // In July, Lisbon is an hour ahead.
    for (count, time) in [
        (1, "2027-06-30T22:59:59Z"),
        (2, "2027-06-30T23:00:00Z"),
        (3, "2027-07-01T22:59:59Z"),
        (4, "2027-07-01T23:00:00Z"),
    ] {
        app.admin
            .call(
                "cmd:sample.create",
                json!({ "count": count, "taken_at": time }),
            )
            .await
            .ok();
    }
    let cases = [
        ("eq", vec![2, 3]),
        ("in", vec![2, 3]),
        ("ne", vec![1, 4]),
        ("lt", vec![1]),
        ("lte", vec![1, 2, 3]),
        ("gt", vec![4]),
        ("gte", vec![2, 3, 4]),
    ];
    for (op, counts) in cases {
        let filter = json!({ "where": [{ "field": "taken_at", "op": op, "value": "2027-07-01" }], "sort": ["taken_at"] });
        assert_eq!(
            column(&app.admin.rows("list:sample", filter).await, "count"),
            json!(counts),
            "{op}"
        );
    }
    for (range, counts) in [
        (json!({ "low": 3 }), json!([3, 4])),
        (json!({ "high": 2 }), json!([1, 2])),
        (json!({}), json!([1, 2, 3, 4])),
    ] {
        assert_eq!(
            column(&app.admin.rows("nq:counted", range).await, "count"),
            counts
        );
    }
}
