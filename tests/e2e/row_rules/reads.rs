//! What a caller reads under a compound row rule.

use super::{Firm, customer_ids};
use crate::harness::{Backend, TestApp, column};
use serde_json::json;

on_every_store!(
    every_read_goes_by_the_rule,
    a_change_holds_on_the_next_call_of_any_instance,
    a_rule_compares_with_the_tested_record,
    a_rule_stays_in_its_vault,
);

async fn every_read_goes_by_the_rule(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let ann = &firm.ann;
    let seen = json!(customers.seen());
    for customer in customers.seen().into_iter().chain([&customers.hidden]) {
        let order = json!({ "customer": customer, "amount": 10, "lines": [{ "quantity": 1 }] });
        firm.app.admin.rest("cmd:order.place", order).await.ok();
    }

    assert_eq!(customer_ids(ann).await, seen);
    assert_eq!(customer_ids(&firm.bob).await, json!([customers.hidden]));
    let newest_first = json!({ "sort": ["-created_at"], "limit": 1 });
    let mut paged = column(&ann.rows("list:customer", newest_first).await, "id");
    paged.as_array_mut().unwrap().reverse();
    assert_eq!(paged, seen);
    for id in customers.seen() {
        ann.call("get:customer", json!({ "id": id })).await.ok();
    }
    for id in [customers.hidden.as_str(), "hidden@example.com"] {
        let answer = ann.call("get:customer", json!({ "id": id })).await;
        answer.error("not_found");
    }

    let found = ann
        .rows("list:customer", json!({ "keyword": "trad" }))
        .await;
    assert_eq!(column(&found, "id"), seen);
    let searched = ann.call("search", json!({ "query": "trading" })).await.ok();
    assert!(searched.to_string().contains("Shared"), "{searched}");
    assert!(!searched.to_string().contains("Hidden"), "{searched}");

    let by_tier = ann.rows("nq:by_tier", json!({})).await;
    assert_eq!(by_tier, json!([{ "tier": "basic", "n": 4 }]));
    let revenue = ann.rows("nq:revenue", json!({})).await;
    assert_eq!(revenue, json!([{ "total": 40 }]));
    let counted = json!({ "with_total": true, "limit": 1 });
    assert_eq!(ann.call("list:customer", counted).await.ok()["total"], 4);

    let lines = json!({ "fields": ["order.customer"] });
    let lines = ann.rows("list:line", lines).await;
    assert_eq!(column(&lines, "order.customer"), seen);
    let shares = ann.rows("list:share", json!({})).await;
    assert_eq!(column(&shares, "id"), json!([customers.share]));
    let included = json!({ "id": customers.foreign, "include": [{ "model": "customer" }] });
    let team = ann.call("get:team", included).await.ok();
    let of_team = &team["record"]["customer"]["rows"];
    assert_eq!(column(of_team, "id"), json!([customers.shared]));
    let is_hidden = json!({ "field": "name", "op": "starts_with", "value": "Hidden" });
    let has_hidden = json!({ "where": [{ "has": { "model": "customer", "where": [is_hidden] } }] });
    assert_eq!(ann.rows("list:team", has_hidden).await, json!([]));

    // The rule reads members, and opens them to nobody.
    ann.call("list:member", json!({})).await.error("forbidden");
}

async fn a_change_holds_on_the_next_call_of_any_instance(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let elsewhere = firm.ann.at(&firm.app.second_instance().await);
    let bob = &firm.bob.email;
    let no_customers = firm.add("team", json!({})).await;
    let changes = [
        (
            "customer.update",
            json!({ "id": customers.owned, "owner": bob }),
        ),
        (
            "team.update",
            json!({ "id": customers.led, "manager": bob }),
        ),
        (
            "member.move",
            json!({ "id": customers.member, "team": no_customers }),
        ),
        ("share.delete", json!({ "id": customers.share })),
    ];
    let mut seen = customers.seen().to_vec();
    for (command, arguments) in changes {
        let lost = json!({ "id": seen.remove(0) });
        elsewhere.call("get:customer", lost.clone()).await.ok();
        let tool = format!("cmd:{command}");
        firm.app.admin.rest(&tool, arguments).await.ok();
        elsewhere
            .call("get:customer", lost)
            .await
            .error("not_found");
        assert_eq!(customer_ids(&elsewhere).await, json!(seen));
    }
    assert_eq!(
        customer_ids(&firm.bob).await,
        json!([customers.owned, customers.managed, customers.hidden])
    );
}

const REGIONS: &str = "
models:
  - code: grant
    read_permission: sales.grant.read
    fields:
      - { code: person, type: user, indexed: true }
      - { code: region, type: enum, values: [north, south] }
      - { code: up_to, type: integer }
  - code: deal
    read_permission: sales.deal.read
    visible:
      where:
        - has:
            model: grant
            by: person
            of: $user
            where:
              - { field: region, op: eq, value: $record.region }
              - { field: up_to, op: gte, value: $record.amount }
    fields:
      - { code: region, type: enum, values: [north, south] }
      - { code: amount, type: integer }
commands:
  - code: grant.create
    model_code: grant
    execution_config: { type: create, permissions: [sales.grant.write], input_fields: [person, region, up_to] }
  - code: deal.create
    model_code: deal
    execution_config: { type: create, permissions: [sales.deal.write], input_fields: [region, amount] }
roles: [{ code: rep, permissions: [sales.deal.read] }]
";

async fn a_rule_compares_with_the_tested_record(backend: Backend) {
    let app = TestApp::start(backend, &[REGIONS]).await;
    let ann = app.user("ann", &["rep"]).await;
    for (region, up_to) in [("north", 100), ("south", 10)] {
        let grant = json!({ "person": ann.email, "region": region, "up_to": up_to });
        app.admin.rest("cmd:grant.create", grant).await.ok();
    }
    for (region, amount) in [
        (Some("north"), 50),
        (Some("north"), 500),
        (Some("south"), 51),
        (Some("south"), 5),
        (None, 1),
    ] {
        let deal = json!({ "region": region, "amount": amount });
        app.admin.rest("cmd:deal.create", deal).await.ok();
    }
    let deals = ann.rows("list:deal", json!({})).await;
    assert_eq!(column(&deals, "amount"), json!([50, 5]));
}

const CLEARANCES: &str = "
models:
  - code: clearance
    scope: vault
    read_permission: files.clearance.read
    fields: [{ code: person, type: user, indexed: true }]
  - code: file
    scope: vault
    read_permission: files.file.read
    visible: { where: [{ has: { model: clearance, by: person, of: $user } }] }
    fields: [{ code: name, type: string }]
commands:
  - code: clearance.create
    model_code: clearance
    execution_config: { type: create, permissions: [files.clearance.write], input_fields: [person] }
  - code: file.create
    model_code: file
    execution_config: { type: create, permissions: [files.file.write], input_fields: [name] }
roles: [{ code: keeper, scope: vault, given_to_creator: true, permissions: ['files.*', aura.vault.manage] }]
";

async fn a_rule_stays_in_its_vault(backend: Backend) {
    let app = TestApp::start(backend, &[CLEARANCES]).await;
    let admin = &app.admin;
    let mut vaults = Vec::new();
    for name in ["Cleared", "Other"] {
        let vault = admin.administer("cmd:aura.vault.create", json!({ "name": name }));
        let vault = vault.await.id();
        let file = json!({ "vault_id": vault, "name": name });
        admin.call("cmd:file.create", file).await.ok();
        vaults.push(vault);
    }
    let clearance = json!({ "vault_id": vaults[0], "person": "me" });
    admin.call("cmd:clearance.create", clearance).await.ok();

    for (vault, names) in vaults.iter().zip([json!(["Cleared"]), json!([])]) {
        let files = admin.rows("list:file", json!({ "vault_id": vault })).await;
        assert_eq!(column(&files, "name"), names);
    }
}
