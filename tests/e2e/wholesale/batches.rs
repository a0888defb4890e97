//! `execute_batch`, as far as it needs no person.

use super::{ACME, Firm, batch, call, count, lines};
use crate::harness::{Backend, Cli, TestApp, column};
use crate::undo_rules::undo;
use futures_util::future::join_all;
use serde_json::{Value, json};

on_every_store!(
    calls_build_on_each_other_and_are_undone_as_one,
    a_failure_names_its_call_and_changes_nothing,
    for_each_runs_on_what_the_caller_sees,
    batches_at_once_lose_no_change,
    each_call_counts_against_a_token,
    a_batch_stays_in_one_vault,
);

pub fn reprice(factor: &str, for_each: Value) -> Value {
    json!({ "action_id": "cmd:product.reprice", "arguments": { "factor": factor }, "for_each": for_each })
}

async fn calls_build_on_each_other_and_are_undone_as_one(backend: Backend) {
    let firm = Firm::open(backend).await;
    let ann = &firm.ann;
    let calls = json!([
        call(
            "customer.save",
            json!({ "email": "b@example.com", "name": "Bee" })
        ),
        call(
            "customer.save",
            json!({ "email": "b@example.com", "terms_days": 5 })
        ),
        call(
            "agreed_price.create",
            json!({ "customer": { "$call": 1 }, "product": "P-0", "amount": 1 })
        ),
        call(
            "order.place",
            json!({ "customer": { "$call": 0 }, "lines": lines(&[("P-0", 4), ("P-1", 1)]) })
        ),
        call(
            "order.drop_product",
            json!({ "id": { "$call": 3 }, "product": "P-1" })
        ),
        call("order.ship", json!({ "id": { "$call": 3 } })),
    ]);
    let preview = ann
        .call("execute_batch", json!({ "calls": calls, "dry_run": true }))
        .await
        .ok();
    assert_eq!(preview["summary"][1], "Creates 1 customer record.");
    assert_eq!(count(ann, "customer").await, 1);

    let keyed = json!({ "calls": calls, "idempotency_key": "first" });
    let ran = ann.rest("execute_batch", keyed.clone()).await.ok();
    let results = &ran["results"];
    assert_eq!(
        [&results[0]["created"], &results[1]["created"]],
        [true, false]
    );
    let order = &results[5]["record"];
    assert_eq!(
        [&order["total"], &order["status"], &order["customer_title"]],
        ["4.00", "shipped", "Bee"]
    );
    let repeat = ann.call("execute_batch", keyed).await.ok();
    assert_eq!(
        [&repeat["replay_of"], &repeat["results"]],
        [&ran["call_id"], results]
    );

    for filter in [
        json!({ "command_code": "cmd:order.ship" }),
        json!({ "record": order["id"] }),
    ] {
        let rows = ann.audit(filter).await;
        let row = rows.iter().find(|row| row["status"] == "executed").unwrap();
        assert_eq!(row["id"], ran["call_id"]);
        assert_eq!(row["arguments"]["calls"], calls);
    }

    let state = async || {
        json!([
            count(ann, "customer").await,
            count(ann, "order_line").await,
            firm.product("P-0").await["stock"]
        ])
    };
    assert_eq!(state().await, json!([2, 1, 6]));
    let undone = undo(ann, &ran).await.ok();
    assert_eq!(state().await, json!([1, 0, 10]));
    let mut redone = undo(ann, &undone).await;
    // The order's deadline is the one that it first had, as its command is tried at that time.
    assert!(!redone.is_held(), "{redone:?}");
    assert_eq!(state().await, json!([2, 1, 6]));
    redone = undo(ann, &redone.ok()).await;
    redone.ok();
    assert_eq!(state().await, json!([1, 0, 10]));
}

async fn a_failure_names_its_call_and_changes_nothing(backend: Backend) {
    let firm = Firm::open(backend).await;
    let (ann, admin) = (&firm.ann, &firm.app.admin);
    let acme = ann.call("get:customer", json!({ "id": ACME })).await.id();
    let order = |quantity| {
        call(
            "order.place",
            json!({ "customer": ACME, "lines": lines(&[("P-0", quantity)]) }),
        )
    };
    let product = call(
        "product.create",
        json!({ "sku": "P-1", "name": "Twin", "price": 1 }),
    );
    let hand_over = call(
        "customer.assign",
        json!({ "id": ACME, "owner": firm.bob.email }),
    );
    let refusals = [
        (
            ann,
            product.clone(),
            "forbidden",
            "calls[1] (cmd:product.create): cmd:product.create needs a permission".to_owned(),
        ),
        (
            admin,
            product,
            "conflict",
            "calls[1] (cmd:product.create): Another product already has this `sku`.".into(),
        ),
        (
            ann,
            call("order.shop", json!({})),
            "not_found",
            "calls[1]: unknown command `cmd:order.shop`".into(),
        ),
        (
            ann,
            json!({ "action_id": "list:order" }),
            "invalid_arguments",
            "calls[1]: A batch takes only commands".into(),
        ),
        (
            ann,
            call("order.ship", json!({ "id": { "$call": 1 } })),
            "invalid_arguments",
            "calls[1] (cmd:order.ship): Write {".into(),
        ),
        (
            ann,
            call("order.ship", json!({ "id": { "$call": 0 } })),
            "not_found",
            "calls[1] (cmd:order.ship), on the order".into(),
        ),
        (
            ann,
            call("order.ship", json!({ "id": acme, "dry_run": true })),
            "invalid_arguments",
            "calls[1] (cmd:order.ship): `dry_run`".into(),
        ),
        (
            ann,
            call(
                "customer.save",
                json!({ "email": "c@example.com", "name": { "$call": 0 } }),
            ),
            "invalid_arguments",
            "calls[1] (cmd:customer.save): `name`".into(),
        ),
    ];
    let first = call(
        "customer.save",
        json!({ "email": "b@example.com", "name": "Bee" }),
    );
    for (user, second, code, start) in refusals {
        let message = batch(user, [first.clone(), second]).await.error(code);
        assert!(message.starts_with(&start), "{message}");
    }
    assert_eq!(count(admin, "customer").await, 1);

    // Each call meets the records, and the row rules, as the earlier ones leave them.
    let message = batch(ann, [order(6), order(5)])
        .await
        .error("precondition_failed");
    assert_eq!(
        message,
        "calls[1] (cmd:order.place): Item 1 (`lines[0]`): There is not enough in stock. \
         Here `$item.product.stock` is 4, and `$item.quantity` is 5."
    );
    batch(ann, [hand_over.clone(), order(1)])
        .await
        .error("not_found");
    assert_eq!(firm.product("P-0").await["stock"], 10);
    let ran = batch(ann, [order(1), hand_over]).await.ok();
    assert_eq!(
        ran["results"][1]["record"],
        json!({ "id": acme, "version": 2 })
    );
}

async fn for_each_runs_on_what_the_caller_sees(backend: Backend) {
    let firm = Firm::open(backend).await;
    let (ann, admin) = (&firm.ann, &firm.app.admin);
    for (user, name) in [
        (ann, "Acme North"),
        (&firm.bob, "Acme South"),
        (ann, "Other"),
    ] {
        let email = format!("{}@example.com", name.replace(' ', "."));
        user.call("cmd:customer.save", json!({ "email": email, "name": name }))
            .await
            .ok();
    }
    let assign = |for_each: Value, expected: Value| json!({ "action_id": "cmd:customer.assign", "arguments": { "owner": firm.mia.email }, "for_each": for_each, "expected_count": expected });
    let miscounted = batch(ann, [assign(json!({ "keyword": "acme" }), json!(3))]).await;
    assert_eq!(
        miscounted.error("precondition_failed"),
        "calls[0] (cmd:customer.assign): `for_each` matches 2 customer records, and `expected_count` is 3."
    );
    let misspelt = batch(ann, [assign(json!({ "keyword": "acmee" }), Value::Null)])
        .await
        .ok();
    assert_eq!(misspelt["results"], json!([{ "count": 0 }]));
    batch(ann, [assign(json!({ "keyword": " " }), Value::Null)])
        .await
        .error("invalid_arguments");
    let unknown = json!({ "where": [{ "field": "team", "op": "ne", "value": "Nroth" }] });
    batch(ann, [assign(unknown, Value::Null)])
        .await
        .error("not_found");
    let ran = batch(ann, [assign(json!({ "keyword": "acme" }), json!(2))])
        .await
        .ok();
    assert_eq!(ran["results"], json!([{ "count": 2 }]));
    let names = firm
        .mia
        .rows("list:customer", json!({ "sort": ["name"] }))
        .await;
    assert_eq!(column(&names, "name"), json!(["Acme", "Acme North"]));

    let by_keys = batch(admin, [reprice("2", json!({ "ids": ["P-0", "P-2"] }))])
        .await
        .ok();
    assert_eq!(by_keys["results"], json!([{ "count": 2 }]));
    let message = undo(ann, &ran).await.error("not_found");
    assert!(message.contains("hidden from you now"), "{message}");

    let huge = call(
        "product.create",
        json!({ "sku": "BIG", "name": "Big", "price": "999999999999999999" }),
    );
    let id = batch(admin, [huge]).await.ok()["results"][0]["record"]["id"].clone();
    let message = firm
        .app
        .unchanged_by(batch(admin, [reprice("2", json!({}))]))
        .await
        .error("invalid_arguments");
    let start = format!(
        r#"calls[0] (cmd:product.reprice), on the product "BIG" ({}): `price`"#,
        id.as_str().unwrap()
    );
    assert!(message.starts_with(&start), "{message}");
}

async fn batches_at_once_lose_no_change(backend: Backend) {
    let firm = Firm::open(backend).await;
    let admin = &firm.app.admin;
    let elsewhere = admin.at(&firm.app.second_instance().await);
    // Only the first to commit finds any that are this cheap.
    let cheap = json!({ "where": [{ "field": "price", "op": "lt", "value": 3 }] });
    let callers = [admin, &elsewhere].into_iter().cycle().take(4);
    let batches = join_all(callers.map(|user| batch(user, [reprice("2", cheap.clone())])));
    let orders = join_all((0..3).map(|_| firm.order(&[("P-0", 1)])));
    let (batches, _) = tokio::join!(batches, orders);
    let counts = batches
        .into_iter()
        .map(|answer| answer.ok()["results"][0]["count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 3);
    let product = firm.product("P-0").await;
    assert_eq!(
        [&product["price"], &product["stock"]],
        [&json!("5.00"), &json!(7)]
    );
}

async fn each_call_counts_against_a_token(backend: Backend) {
    let firm = Firm::open(backend).await;
    let admin = &firm.app.admin;
    let agent = admin
        .api_token(json!({ "name": "agent", "max_writes": 5 }))
        .await;
    let all = reprice("1.1", json!({}));
    let message = batch(&agent, [all.clone(), all.clone()])
        .await
        .error("too_large");
    assert_eq!(
        message,
        "This token may write 5 times an hour, and the batch would write 6 times. Split it."
    );
    let ran = batch(&agent, [all.clone()]).await.ok();
    undo(&agent, &ran).await.error("rate_limited");
    batch(&agent, [all.clone()]).await.error("rate_limited");
    batch(&agent, [reprice("1", json!({ "keyword": "part 1" }))])
        .await
        .ok();

    let reader = admin
        .api_token(json!({ "name": "reader", "read_only": true }))
        .await;
    batch(&reader, [all.clone()]).await.error("forbidden");
    let narrowed = admin.call_at(
        "/mcp?model=order",
        "execute_batch",
        json!({ "calls": [all] }),
    );
    narrowed.await.error("forbidden");
}

async fn a_batch_stays_in_one_vault(backend: Backend) {
    let notes = "
        models:
          - code: note
            scope: vault
            read_permission: notes.note.read
            fields: [{ code: name, type: string, unique: true }, { code: pin, type: string, sensitive: true }, { code: number, type: string }]
          - { code: tag, read_permission: notes.tag.read, fields: [{ code: name, type: string }] }
        commands:
          - { code: note.save, model_code: note, execution_config: { type: upsert, match: [name], permissions: [notes.note.write], input_fields: [name, pin] } }
          - { code: note.file, model_code: note, execution_config: { type: create, permissions: [notes.note.write], set: { number: { sequence: 'N{seq}', gapless: true } } } }
          - { code: note.set, model_code: note, execution_config: { type: update, permissions: [notes.note.write], input_fields: [pin] } }
          - { code: tag.add, model_code: tag, execution_config: { type: create, permissions: [notes.tag.write], input_fields: [name] } }
        roles: [{ code: keeper, scope: vault, given_to_creator: true, permissions: ['notes.note.*', aura.vault.manage] }]";
    let app = TestApp::start(backend, &[notes]).await;
    let admin = &app.admin;
    let mut vaults = Vec::new();
    for name in ["One", "Two"] {
        vaults.push(
            admin
                .call("cmd:aura.vault.create", json!({ "name": name }))
                .await
                .id(),
        );
    }
    let save = |vault: usize, name| {
        call(
            "note.save",
            json!({ "vault_id": vaults[vault], "name": name }),
        )
    };
    let tag = call("tag.add", json!({ "name": "x" }));
    let outside = batch(admin, [save(1, "a")]).await.ok()["results"][0]["record"]["id"].clone();
    for calls in [
        [save(0, "a"), save(1, "b")],
        [save(0, "a"), tag.clone()],
        [tag, save(0, "a")],
    ] {
        assert!(
            batch(admin, calls)
                .await
                .error("invalid_arguments")
                .contains("one vault")
        );
    }
    let set = |id: &Value| call("note.set", json!({ "id": id, "pin": "4711" }));
    batch(admin, [save(0, "a"), set(&outside)])
        .await
        .error("not_found");
    let ran = batch(
        admin,
        [save(0, "a"), save(0, "b"), set(&json!({ "$call": 0 }))],
    )
    .await
    .ok();
    assert_eq!(ran["results"][0]["created"], true);

    let by_pin = json!({ "where": [{ "field": "pin", "op": "eq", "value": "4711" }] });
    let each = json!({ "action_id": "cmd:note.set", "arguments": { "vault_id": vaults[0], "pin": "0815" }, "for_each": by_pin });
    let changed = batch(admin, [each]).await.ok();
    assert_eq!(changed["results"], json!([{ "count": 1 }]));
    let trail = json!(
        admin
            .audit(json!({ "command_code": "execute_batch" }))
            .await
    )
    .to_string();
    assert!(
        !trail.contains("\"4711\"") && !trail.contains("\"0815\""),
        "{trail}"
    );
    undo(admin, &changed).await.ok();
    undo(admin, &ran).await.ok();
    assert_eq!(
        admin
            .rows("list:note", json!({ "vault_id": vaults[0] }))
            .await,
        json!([])
    );

    for vault in &vaults {
        let file = call("note.file", json!({ "vault_id": vault }));
        let filed = batch(admin, [file.clone(), file]).await.ok();
        assert_eq!(filed["results"][1]["record"]["number"], "N2");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_command_line_sends_a_file_of_calls() {
    let firm = Firm::open(Backend::Sqlite).await;
    let cli = Cli::of(&firm.app.admin);
    let calls = json!([reprice("2", json!({}))]).to_string();
    cli.write("calls.json", format!("\u{feff}{calls}"));
    let preview = cli.run(&["batch", "calls.json", "--dry-run"], "").await;
    let summary = "  Runs `cmd:product.reprice` 3 times.\n  Updates 3 product records: `price` becomes \"5.00\".\n";
    assert!(preview.contains(summary), "{preview}");
    for _ in 0..2 {
        let ran = cli
            .run(&["batch", "-", "--idempotency-key", "once"], &calls)
            .await;
        assert!(ran.contains("cmd:product.reprice"), "{ran}");
    }
    assert_eq!(firm.product("P-2").await["price"], "5.00");
    let message = cli.fails(2, &["batch", "-"], "[").await;
    assert!(message.contains("The calls are not JSON"), "{message}");
}
