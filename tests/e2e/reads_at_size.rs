//! What a query costs goes by its answer wherever an index can serve it. Costs are counted in stored items, not in time.
//!
//! `AURA_SALES=COUNT` runs with more sales.

use crate::harness::{Backend, Meter, TestApp, column};
use jiff::Span;
use jiff::civil::date;
use serde_json::{Value, json};
use std::sync::Arc;

on_every_store!(
    a_query_reads_little_where_an_index_serves_it,
    a_record_is_read_once_for_all_its_words,
    a_query_past_its_time_is_told_what_to_narrow_by,
);

const SALES: &str = "
models:
  - code: shop
    title_field: city
    read_permission: till.sale.read
    fields:
      - { code: city, type: string }
      - { code: opened_on, type: date, indexed: true }
      - { code: notes, type: text, searchable: true }
  - code: sale
    read_permission: till.sale.read
    fields:
      - { code: shop, type: reference, model: shop }
      - { code: day, type: date, indexed: true }
      - { code: ref, type: integer, indexed: true }
      - { code: status, type: enum, values: [open, done], indexed: true }
      - { code: amount, type: integer }
      - { code: label, type: string }
queries:
  - { code: by_status, model_code: sale, group_by: [status], aggregates: { total: { sum: amount } } }
  - code: of_shops_since
    model_code: sale
    parameters: [{ code: since, type: date }]
    where: [{ field: shop.opened_on, op: gte, value: $input.since }]
commands:
  - code: sale.create
    model_code: sale
    execution_config: { type: create, permissions: [till.sale.write], input_fields: [label] }
  - code: shop.create
    model_code: shop
    execution_config:
      type: create
      permissions: [till.sale.write]
      input_fields: [city, opened_on, notes]
      parameters:
        - code: sales
          type: list
          max: 8
          fields: [{ code: ref, type: integer }, { code: status, type: enum, values: [open, done] }]
      effects:
        - for_each: $input.sales
          create: sale
          set: { shop: $record.id, day: $record.opened_on, ref: $item.ref, status: $item.status, amount: 2 }
";
const SALES_OF_A_SHOP: usize = 8;
const OPEN_SALES: usize = 5;
/// An index's first turn, a page of records with their titles, and the caller's account.
const FEW_ITEMS: usize = 200;

struct Till {
    app: TestApp,
    meter: Arc<Meter>,
}

impl Till {
    async fn start(backend: Backend) -> Self {
        let (store, kept) = backend.store().await;
        let meter = Arc::new(Meter::new(store));
        let app = TestApp::on(meter.clone(), kept, &[SALES]).await;
        Self { app, meter }
    }

    async fn add(&self, tool: &str, records: impl Iterator<Item = Value>) {
        for record in records {
            self.app.admin.rest(tool, record).await.ok();
        }
    }

    /// They are spread over 2026, in order. Only the last few are open.
    async fn add_sales(&self, count: usize) {
        let shops = (0..count).step_by(SALES_OF_A_SHOP).map(|first| {
            let mut sales = Vec::new();
            for n in first..count.min(first + SALES_OF_A_SHOP) {
                let status = if n < count - OPEN_SALES {
                    "done"
                } else {
                    "open"
                };
                sales.push(json!({ "ref": n, "status": status }));
            }
            let day = date(2026, 1, 1) + Span::new().days((first * 365 / count) as i64);
            json!({ "opened_on": day, "sales": sales })
        });
        self.add("cmd:shop.create", shops).await;
    }

    /// The first page, and how many items were read for it.
    async fn ask(&self, tool: &str, query: Value) -> (Value, usize) {
        let (answer, reads) = self.meter.reads_of(self.app.admin.call(tool, query)).await;
        (answer.ok(), reads)
    }

    async fn rows_from_few_items(&self, tool: &str, query: Value) -> Value {
        let (mut page, reads) = self.ask(tool, query.clone()).await;
        assert!(reads < FEW_ITEMS, "{query} read {reads} items");
        page["rows"].take()
    }
}

fn condition(field: &str, op: &str, value: impl Into<Value>) -> Value {
    json!({ "field": field, "op": op, "value": value.into() })
}

async fn a_query_reads_little_where_an_index_serves_it(backend: Backend) {
    // The emulator is slow.
    let usual = if backend == Backend::Sqlite {
        3000
    } else {
        400
    };
    let count = std::env::var("AURA_SALES").map_or(usual, |count| count.parse().unwrap());
    let till = Till::start(backend).await;
    till.add_sales(count).await;
    check_filters(&till, count).await;
    check_sorts(&till, count).await;
    check_other_models(&till).await;
    check_running_totals(&till, count).await;
    check_scans(&till, count).await;
}

async fn check_filters(till: &Till, count: usize) {
    let some: Vec<_> = (0..33).map(|n| n * 11).collect();
    let is_open = condition("status", "ne", "done");
    let open: Vec<_> = (count - OPEN_SALES..count).collect();
    let first_and_open = [&[0], open.as_slice()].concat();
    for (filter, expected) in [
        (condition("ref", "in", some.clone()), some),
        (
            json!({ "any": [is_open, condition("ref", "eq", 0)] }),
            first_and_open,
        ),
        (
            json!({ "not": [condition("status", "eq", "done")] }),
            open.clone(),
        ),
        (is_open, open),
        (
            condition("created_at", "gte", "2999-01-01T00:00:00Z"),
            Vec::new(),
        ),
    ] {
        let query = json!({ "where": [filter], "limit": 33 });
        let rows = till.rows_from_few_items("list:sale", query).await;
        assert_eq!(column(&rows, "ref"), json!(expected));
    }
}

async fn check_sorts(till: &Till, count: usize) {
    let since_april = json!([condition("day", "gte", "2026-04-01")]);
    for (query, first) in [
        (json!({ "sort": ["-ref"] }), count - 1),
        (json!({ "sort": ["-created_at"] }), count - 1),
        (json!({ "sort": ["-updated_at"] }), count - 1),
        (json!({ "sort": ["-ref"], "where": since_april }), count - 1),
    ] {
        let rows = till.rows_from_few_items("list:sale", query).await;
        assert_eq!(rows[0]["ref"], first);
    }
    // All sales of the days that a page reaches have to be sorted.
    let (page, reads) = till
        .ask("list:sale", json!({ "sort": ["day", "ref"] }))
        .await;
    assert_eq!(column(&page["rows"], "ref"), json!(Vec::from_iter(0..20)));
    assert!(reads < FEW_ITEMS + count / 20, "{reads}");
}

/// A path or a `has` starts from whichever side is small.
async fn check_other_models(till: &Till) {
    let future = json!({ "since": "2030-01-01" });
    assert_eq!(
        till.rows_from_few_items("nq:of_shops_since", future).await,
        json!([])
    );

    let has = |test: Value| json!({ "has": { "model": "sale", "where": [test] } });
    let few_sales = json!({ "where": [has(condition("status", "eq", "open"))], "limit": 2 });
    let rows = till.rows_from_few_items("list:shop", few_sales).await;
    assert_eq!(rows.as_array().unwrap().len(), 1);

    let first = till
        .rows_from_few_items("list:shop", json!({ "limit": 1 }))
        .await;
    let few_shops = json!({
        "where": [condition("id", "eq", first[0]["id"].clone()), has(condition("amount", "eq", 2))],
        "include": [{ "model": "sale" }],
    });
    let rows = till.rows_from_few_items("list:shop", few_shops).await;
    assert_eq!(rows[0]["sale"]["total"], SALES_OF_A_SHOP);
}

/// The app declares only `by_status`, and a caller's own queries use its running total too.
async fn check_running_totals(till: &Till, count: usize) {
    let query = json!({ "group_by": ["status"], "aggregates": { "n": "count", "mean": { "avg": "amount" } } });
    assert_eq!(
        till.rows_from_few_items("list:sale", query).await,
        json!([
            { "status": "done", "n": count - OPEN_SALES, "mean": "2.000000" },
            { "status": "open", "n": OPEN_SALES, "mean": "2.000000" },
        ])
    );
    let query = json!({
        "where": [{ "not": [condition("status", "eq", "open")] }],
        "aggregates": { "total": { "sum": "amount" } },
    });
    assert_eq!(
        till.rows_from_few_items("list:sale", query).await,
        json!([{ "total": 2 * (count - OPEN_SALES) }])
    );
    let (page, reads) = till.ask("list:sale", json!({ "with_total": true })).await;
    assert_eq!(page["total"], count);
    assert!(reads < FEW_ITEMS, "{reads}");
}

/// No index gives these in the order of their answers, and they cost a few passes at most.
async fn check_scans(till: &Till, count: usize) {
    for since in ["2026-03-01", "2026-04-01", "2026-06-01"] {
        let query = json!({ "where": [condition("day", "gte", since)] });
        let (page, reads) = till.ask("list:sale", query).await;
        assert!(
            page["rows"][0]["day"]
                .as_str()
                .unwrap()
                .starts_with(&since[..7])
        );
        assert!(reads < 3 * count, "{reads}");
    }
    let query = json!({ "where": [condition("amount", "eq", 2)], "sort": ["-updated_at"], "with_total": true });
    let (page, reads) = till.ask("list:sale", query).await;
    assert_eq!(page["total"], count);
    assert!(reads < count + FEW_ITEMS, "{reads}");
}

async fn a_record_is_read_once_for_all_its_words(backend: Backend) {
    const SHOPS: usize = 40;
    const WORDS: usize = 50;
    let till = Till::start(backend).await;
    let words: Vec<_> = (0..WORDS).map(|n| format!("re{n}")).collect();
    let shops = (0..SHOPS).map(|n| {
        let city = if n == SHOPS - 1 { "Paris" } else { "Lyon" };
        json!({ "city": city, "notes": words.join(" ") })
    });
    till.add("cmd:shop.create", shops).await;
    let query = json!({ "keyword": "re", "where": [condition("city", "eq", "Paris")] });
    let (page, reads) = till.ask("list:shop", query).await;
    assert_eq!(column(&page["rows"], "city"), json!(["Paris"]));
    // The word list has an entry for each word of each shop. To read a record for each would double that.
    assert!(reads < 2 * SHOPS * WORDS, "{reads}");
}

async fn a_query_past_its_time_is_told_what_to_narrow_by(backend: Backend) {
    let till = Till::start(backend).await;
    till.add_sales(SALES_OF_A_SHOP).await;
    let clock = till.app.clock.clone();
    *till.meter.after_range.lock().unwrap() = Some(Box::new(move || clock.advance("9s")));
    let query = json!({ "where": [condition("amount", "gt", 5)] });
    assert_eq!(
        till.app
            .admin
            .call("list:sale", query)
            .await
            .error("too_large"),
        "Reading the sale records would take more than 8 seconds. Ask for one part at a time, with a condition on an \
         indexed field: `created_at`, `shop`, `day`, `ref`, `status`. Or have `indexed: true` added to `amount`."
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn groups_past_their_memory_are_refused() {
    const RECORDS: usize = 12;
    const LABEL_BYTES: usize = 95_000;
    let till = Till::start(Backend::Sqlite).await;
    let sales = (0..RECORDS).map(|n| json!({ "label": format!("{n}{}", "x".repeat(LABEL_BYTES)) }));
    till.add("cmd:sale.create", sales).await;
    // Each aggregate keeps every label, which makes 35 MB.
    let distinct = json!({ "count_distinct": "label" });
    let aggregates: Value = (0..32)
        .map(|n| (format!("n{n}"), distinct.clone()))
        .collect();
    let mut query = json!({ "aggregates": aggregates });
    let refusal = till.app.admin.call("list:sale", query.clone()).await;
    assert!(
        refusal
            .error("too_large")
            .contains("one part of the records at a time with `where`")
    );

    query["where"] = json!([condition("label", "starts_with", "1")]);
    let (page, _) = till.ask("list:sale", query).await;
    assert_eq!(page["rows"][0]["n0"], 3);
}
