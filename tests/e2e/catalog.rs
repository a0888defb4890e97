//! Tests that walk the whole catalog, so that no tool can be added without them.

use crate::harness::{Backend, CONTACTS, CRM, LAB, PASSWORD, SHOP, TestApp, User, column};
use aura_core::store::Table;
use serde_json::{Value, json};

on_every_store!(
    every_tool_denies_and_audits,
    roles_see_only_what_they_can_run,
    every_schema_suits_every_client
);

/// Aura's own tools that `tools/list` leaves out, as the core declares them.
fn administration() -> Vec<String> {
    let source = include_str!("../../shared/core/src/catalog/builtin.rs");
    source
        .split('"')
        .filter(|text| text.starts_with("cmd:aura."))
        .map(str::to_owned)
        .collect()
}

/// Arguments with which the admin's call of `tool` succeeds, made from its schema.
async fn arguments(app: &TestApp, tool: &str, schema: &Value) -> Value {
    let admin = &app.admin;
    let customer = admin
        .call(
            "cmd:customer.create",
            json!({ "name": "Secret", "status": "archived" }),
        )
        .await
        .id();
    let target = match tool {
        _ if tool.contains("approval") => admin
            .call("cmd:customer.delete", json!({ "id": customer }))
            .await
            .held(),
        _ if tool.contains("deal") => {
            let deal = json!({ "title": "Secret", "customer": customer, "amount": 5, "close_on": "2027-01-01" });
            admin.call("cmd:deal.create", deal).await.id()
        }
        _ => customer.clone(),
    };
    let value = |name: &str, property: &Value| match (name, property["format"].as_str()) {
        ("id", _) => json!(target),
        ("action_id", _) => json!("list:crm_customer"),
        ("uri", _) => json!(format!("aura://crm_customer/{customer}")),
        ("query", _) => json!("secret"),
        ("customer", _) => json!(customer),
        (_, Some("date")) => json!("2030-01-01"),
        _ => json!("7"),
    };
    let (new, other) = (
        json!({ "email": "new@example.com", "password": PASSWORD }),
        json!({ "email": "other@example.com" }),
    );
    match tool.strip_prefix("cmd:aura.") {
        Some("approval.approve" | "approval.reject") => json!({ "id": target }),
        Some("user.create") => new,
        Some("user.invite") => json!({ "email": "invited@example.com" }),
        Some("client.revoke") => {
            let mut client = crate::oauth::Client::new(app, "Secret").await;
            let tokens = client.connect("read").await;
            json!({ "id": client.agent(&tokens).claims()["jti"] })
        }
        Some("user.set_roles") => json!({ "email": "other@example.com", "roles": [] }),
        Some("user.disable" | "user.enable") => other,
        Some("vault.create") => json!({ "name": "Secret" }),
        Some(action @ ("vault.rename" | "vault.set_member" | "vault.remove_member")) => {
            let vault = admin
                .call("cmd:aura.vault.create", json!({ "name": "Secret" }))
                .await
                .id();
            let member =
                json!({ "vault_id": vault, "email": "other@example.com", "role": "keeper" });
            admin
                .administer("cmd:aura.vault.set_member", member.clone())
                .await
                .ok();
            match action {
                "vault.rename" => json!({ "vault_id": vault, "name": "New" }),
                "vault.set_member" => member,
                _ => json!({ "vault_id": vault, "email": "other@example.com" }),
            }
        }
        Some("undo") => {
            json!({ "call_id": admin.call("cmd:customer.create", json!({ "name": "Secret" })).await.ok()["call_id"] })
        }
        Some("undo.all") => json!({ "token": "none", "since": "2020-01-01T00:00:00Z" }),
        Some("token.create") => json!({ "name": "new", "dry_run": true }),
        Some("token.revoke") => {
            admin.api_token(json!({ "name": "old" })).await;
            json!({ "name": "old" })
        }
        Some("definition.restore") => json!({ "version": 1 }),
        Some("secret.set") => json!({ "service": "far", "credential": "Secret", "dry_run": true }),
        Some("import.describe") => json!({ "model": "crm_customer" }),
        Some("import.check") => {
            json!({ "action_id": "cmd:customer.create", "rows": [{ "name": "New" }] })
        }
        Some("import.history") => json!({ "action_id": "cmd:customer.create", "name": "a.csv" }),
        Some("import.note") => {
            json!({ "action_id": "cmd:customer.create", "name": "a.csv", "digest": "d", "label": "l", "rows": 1, "held": 0 })
        }
        Some("tenant.create") => json!({ "name": "third" }),
        Some("definition.apply") => {
            json!({ "files": [{ "path": "a.yaml", "text": CRM[0] }], "dry_run": true })
        }
        Some(_) => json!({}),
        None => {
            let properties = schema["properties"].as_object().unwrap();
            let first_input = properties
                .keys()
                .next()
                .filter(|_| tool.starts_with("cmd:") && properties.contains_key("clear"));
            let needed = |name: &&String| {
                schema["required"]
                    .as_array()
                    .unwrap()
                    .contains(&json!(name))
                    || Some(*name) == first_input
            };
            properties
                .keys()
                .filter(needed)
                .map(|name| (name.clone(), value(name, &properties[name])))
                .collect()
        }
    }
}

async fn every_tool_denies_and_audits(backend: Backend) {
    let service =
        "services: [{ code: far, base_url: 'https://example.com', auth: { type: bearer } }]";
    let keeper = "roles: [{ code: keeper, scope: vault, given_to_creator: true, permissions: [aura.vault.manage] }]";
    let app = TestApp::start(backend, &[CRM[0], CRM[1], keeper, service]).await;
    let (nobody, stranger) = (app.user("nobody", &[]).await, app.other_tenant(CRM).await);
    app.user("other", &[]).await;
    let listed = app
        .admin
        .tools("?names=codes")
        .await
        .into_iter()
        .map(|tool| {
            (
                tool["name"].as_str().unwrap().to_owned(),
                tool["inputSchema"].clone(),
            )
        });
    let tools: Vec<_> = listed
        .chain(administration().into_iter().map(|code| (code, Value::Null)))
        .collect();
    assert!(tools.len() > 25);

    // Sealing waits for commits to settle, which takes seconds on DynamoDB.
    for (tool, schema) in tools
        .iter()
        .filter(|(tool, _)| backend == Backend::Sqlite || !tool.ends_with("seal"))
    {
        let arguments = arguments(&app, tool, schema).await;
        for (user, over_mcp) in [
            (&nobody, true),
            (&nobody, false),
            (&stranger, true),
            (&stranger, false),
            (&app.admin, true),
        ] {
            let (rows, writes) = (
                app.store.writes(Table::Audit).len(),
                app.store.writes(Table::Data).len(),
            );
            let answer = if over_mcp {
                user.call(tool, arguments.clone()).await
            } else {
                user.rest(tool, arguments.clone()).await
            };
            let added = app.store.writes(Table::Audit).split_off(rows);
            assert_eq!(
                added
                    .iter()
                    .filter(|write| write.key.partition.name.ends_with("/audit"))
                    .count(),
                1,
                "{tool}"
            );
            let written = app.store.writes(Table::Data).split_off(writes);

            let row = user.get("/api/meta/audit?limit=1").await.ok()["rows"][0].take();
            let code = if tool.ends_with("_action") {
                "list:crm_customer"
            } else {
                tool
            };
            let code = if over_mcp {
                format!("mcp.{code}")
            } else {
                code.to_owned()
            };
            let seen = [
                &row["id"],
                &row["command_code"],
                &row["source"],
                &row["user_id"],
                &row["success"],
            ];
            assert_eq!(
                json!(seen),
                json!([
                    answer.json["call_id"],
                    code,
                    "witnessed",
                    user.id(),
                    answer.json["error"].is_null()
                ])
            );
            assert_eq!(row["phase_reached"] == "mcp_tool", over_mcp);

            if user.token == app.admin.token {
                let needs_password = ["approve", "reject", "user.create"]
                    .iter()
                    .any(|end| tool.ends_with(end));
                assert_eq!(
                    answer.json["error"].is_object(),
                    needs_password,
                    "{tool}: {answer:?}"
                );
            } else if user.token == stranger.token {
                assert!(
                    written
                        .iter()
                        .all(|write| write.key.partition.name.starts_with("other/")),
                    "{tool}"
                );
                let text = answer.json.to_string();
                assert!(
                    !text.contains("Secret") && !text.contains(&app.admin.id()),
                    "{tool}: {text}"
                );
                assert!(
                    ["id", "call_id", "vault_id", "uri"]
                        .iter()
                        .all(|name| arguments[name].is_null())
                        || answer.json["error"].is_object(),
                    "{tool}: {text}"
                );
                assert!(!tool.contains("pipeline") || answer.json["rows"] == json!([]));
            } else {
                assert!(written.is_empty(), "{tool}");
                match tool.as_str() {
                    "get_approval"
                    | "cmd:aura.undo"
                    | "cmd:aura.token.revoke"
                    | "cmd:aura.client.revoke" => drop(answer.error("not_found")),
                    "cmd:aura.vault.rename"
                    | "cmd:aura.vault.set_member"
                    | "cmd:aura.vault.remove_member" => drop(answer.error("not_found")),
                    "get_current_context" => assert_eq!(answer.ok()["permissions"], json!([])),
                    "discover_capabilities" => {
                        assert!(!answer.ok().to_string().contains("customer"))
                    }
                    "describe_capability" => assert_eq!(answer.ok()["allowed"], false),
                    "cmd:aura.role.list" => assert_eq!(answer.ok()["rows"][0]["code"], "admin"),
                    "cmd:aura.audit.activity" => assert_eq!(answer.ok()["seals"], Value::Null),
                    "cmd:aura.import.check" => {
                        assert_eq!(answer.ok()["rows"][0]["error"]["code"], "forbidden")
                    }
                    "cmd:aura.undo.all" => assert_eq!(answer.ok()["undone"], json!([])),
                    "search" => assert_eq!(answer.ok()["results"], json!([])),
                    "cmd:aura.token.create" => assert_eq!(answer.ok()["needs_approval"], true),
                    "cmd:aura.approval.list"
                    | "cmd:aura.token.list"
                    | "cmd:aura.vault.list"
                    | "cmd:aura.client.list"
                    | "cmd:aura.role.tools" => {
                        assert_eq!(answer.ok()["rows"], json!([]))
                    }
                    "cmd:aura.audit.query" => assert!(
                        column(&answer.ok()["rows"], "user_id")
                            .as_array()
                            .unwrap()
                            .iter()
                            .all(|id| *id == nobody.id())
                    ),
                    _ => drop(answer.error("forbidden")),
                }
            }
        }
    }
}

async fn roles_see_only_what_they_can_run(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let mut users: Vec<(&str, User)> = Vec::new();
    for role in ["viewer", "sales", "manager"] {
        users.push((role, app.user(role, &[role]).await));
    }
    let mut matrix = String::new();
    for tool in app.admin.tools("").await {
        let (name, hints) = (tool["name"].as_str().unwrap(), &tool["annotations"]);
        let kind = if hints["readOnlyHint"] == true {
            "reads"
        } else if hints["destructiveHint"] == true {
            "destroys"
        } else {
            "writes"
        };
        matrix += &format!("{name:24} {kind:8}");
        for (role, user) in &users {
            let is_listed = user
                .tools("")
                .await
                .iter()
                .any(|listed| listed["name"] == name);
            assert_eq!(
                user.call(name, json!({})).await.json["error"]["code"] != "forbidden",
                is_listed,
                "{role} {name}"
            );
            matrix += &if is_listed {
                format!(" {role}")
            } else {
                String::new()
            };
        }
        matrix.push('\n');
    }
    assert_eq!(matrix, include_str!("apps/crm-roles.txt"), "\n{matrix}");
}

pub fn assert_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    for keyword in ["oneOf", "anyOf", "allOf", "$ref", "const"] {
        assert!(schema.get(keyword).is_none(), "{schema}");
    }
    if schema["type"] == "array" {
        assert_plain(&schema["items"]);
    }
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        assert!(
            key.len() <= 64
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)),
            "{key}"
        );
        assert_plain(property);
    }
}

async fn every_schema_suits_every_client(backend: Backend) {
    let long = "commands: [{ code: a.very.long.command.code.that.goes.on.well.past.the.limit, model_code: sample, cmd_risk_level: L0,
        execution_config: { permissions: [lab.sample.read] } }]";
    let app = TestApp::start(backend, &[CRM[0], CRM[1], LAB[0], SHOP[0], long]).await;
    let contacts = TestApp::start(backend, CONTACTS).await;
    contacts
        .admin
        .call("cmd:aura.vault.create", json!({ "name": "A" }))
        .await
        .ok();
    let in_vaults = contacts.admin.tools("").await;
    assert!(in_vaults.len() > 30);
    in_vaults
        .iter()
        .for_each(|tool| assert_plain(&tool["inputSchema"]));
    let tools = app.admin.tools("").await;
    assert!(
        tools.iter().all(|tool| tool["name"] != "cmd_sample_export"),
        "a draft is no tool"
    );
    for tool in tools {
        let name = tool["name"].as_str().unwrap();
        assert!(
            name.len() <= 48
                && name
                    .chars()
                    .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_')),
            "{name}"
        );
        assert!(
            tool["annotations"]["destructiveHint"].is_boolean()
                && !tool["description"].as_str().unwrap().is_empty()
        );
        assert!(
            tool["inputSchema"]["type"] == "object"
                && jsonschema::meta::is_valid(&tool["inputSchema"]),
            "{tool}"
        );
        assert_plain(&tool["inputSchema"]);
        assert!(
            app.admin.call(name, json!({})).await.json["call_id"].is_string(),
            "{name} must be callable by its name"
        );
    }
}
