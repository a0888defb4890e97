//! Finding and running actions in a large catalog.

use crate::harness::{Backend, CONTACTS, CRM, SHOP, TestApp, column};
use serde_json::{Value, json};

on_every_store!(
    actions_pass_the_same_pipeline,
    the_right_action_is_found_among_two_thousand
);

async fn actions_pass_the_same_pipeline(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let (admin, vic) = (&app.admin, app.user("vic", &["viewer"]).await);
    let create = json!({ "action_id": "cmd:customer.create", "query_params": { "status": "archived" }, "body": "{\"name\": \"A\"}", "arguments": null });
    let id = admin.call("execute_action", create.clone()).await.id();
    admin
        .call(
            "query_action",
            json!({ "action_id": "get_crm_customer", "path_params": { "id": id } }),
        )
        .await
        .ok();
    admin
        .call(
            "execute_action",
            json!({ "action_id": "cmd:customer.delete", "arguments": { "id": id } }),
        )
        .await
        .held();
    let codes = column(&admin.audit(json!({})).await[..3].into(), "command_code");
    assert_eq!(
        codes,
        json!([
            "mcp.cmd:customer.delete",
            "mcp.get:crm_customer",
            "mcp.cmd:customer.create"
        ])
    );

    let run = |action: &str| json!({ "action_id": action });
    let refusals = [
        (
            admin,
            "query_action",
            create.clone(),
            "forbidden",
            "read-only",
        ),
        (
            &vic,
            "execute_action",
            create.clone(),
            "forbidden",
            "crm.customer.write",
        ),
        (
            admin,
            "execute_action",
            run("https://example.com/api"),
            "invalid_arguments",
            "never a URL or SQL",
        ),
        (
            admin,
            "execute_action",
            run("DROP TABLE customer"),
            "invalid_arguments",
            "never a URL or SQL",
        ),
        (
            admin,
            "execute_action",
            run("execute_action"),
            "invalid_arguments",
            "the action itself",
        ),
        (
            admin,
            "execute_action",
            run("cmd:customer.craete"),
            "not_found",
            "did you mean `cmd:customer.create`?",
        ),
        (
            admin,
            "execute_action",
            run("cmd:aura.approval.approve"),
            "forbidden",
            "password",
        ),
        (
            admin,
            "execute_action",
            json!({ "action_id": "nq:pipeline", "body": { "a": 1 }, "arguments": { "a": 2 } }),
            "invalid_arguments",
            "twice",
        ),
        (
            admin,
            "execute_action",
            json!({ "action_id": "nq:pipeline", "limit": 1 }),
            "invalid_arguments",
            "`limit`",
        ),
        (
            admin,
            "describe_capability",
            run("/api/users"),
            "not_found",
            "unknown action",
        ),
        (
            admin,
            "discover_capabilities",
            json!({ "query": "???" }),
            "invalid_arguments",
            "no word",
        ),
        (
            admin,
            "fetch_resource",
            json!({ "uri": "https://example.com/1" }),
            "invalid_arguments",
            "aura://<model>/<id>",
        ),
        (
            admin,
            "fetch_resource",
            json!({ "uri": format!("aura://crm_customer/{id}/../x") }),
            "invalid_arguments",
            "aura://<model>/<id>",
        ),
        (
            admin,
            "fetch_resource",
            json!({ "uri": format!("aura://crm_custmer/{id}") }),
            "not_found",
            "did you mean",
        ),
        (
            &vic,
            "fetch_resource",
            json!({ "uri": format!("aura://crm_deal/{id}") }),
            "forbidden",
            "crm.deal.read",
        ),
    ];
    for (user, tool, arguments, code, words) in refusals {
        let message = app
            .unchanged_by(user.call(tool, arguments))
            .await
            .error(code);
        assert!(message.contains(words), "{message}");
    }
    admin
        .call_at("/mcp?read_only=true", "execute_action", create)
        .await
        .error("forbidden");
    admin
        .call_at(
            "/mcp?model=crm_deal",
            "fetch_resource",
            json!({ "uri": format!("aura://crm_customer/{id}") }),
        )
        .await
        .error("forbidden");

    let discover = async |include_forbidden: bool| {
        vic.call(
            "discover_capabilities",
            json!({ "query": "add a customer", "include_forbidden": include_forbidden }),
        )
        .await
        .ok()["actions"]
            .take()
    };
    assert!(
        discover(false)
            .await
            .as_array()
            .unwrap()
            .iter()
            .all(|action| action["allowed"] == true && action["action_id"] != "cmd:customer.create")
    );
    let best = discover(true).await[0].take();
    assert_eq!(
        [&best["action_id"], &best["allowed"]],
        [&json!("cmd:customer.create"), &json!(false)]
    );
    assert!(
        best["reason"]
            .as_str()
            .unwrap()
            .contains("crm.customer.write")
    );
    let cursor = admin
        .call("discover_capabilities", json!({ "limit": 3 }))
        .await
        .ok()["next_cursor"]
        .take();
    assert_eq!(
        admin
            .call(
                "discover_capabilities",
                json!({ "cursor": cursor, "limit": 1 })
            )
            .await
            .ok()["actions"][0]["action_id"],
        "cmd:customer.set_credit"
    );
    vic.call("discover_capabilities", json!({ "cursor": cursor }))
        .await
        .error("invalid_arguments");

    let described = admin
        .call("describe_capability", run("cmd_customer_delete"))
        .await
        .ok();
    let facts =
        ["method", "path", "risk", "permissions", "destructive"].map(|name| &described[name]);
    assert_eq!(
        json!(facts),
        json!([
            "POST",
            "/api/tools/cmd:customer.delete",
            "L3",
            ["crm.customer.delete"],
            true
        ])
    );
    assert_eq!(described["input_schema"]["required"], json!(["id"]));
}

/// Twenty departments with twenty kinds of record each, many named like those of the example apps.
fn departments() -> String {
    let areas = "billing fleet payroll legal warehouse marketing support facilities travel training security research purchasing recruiting \
        catering insurance shipping manufacturing events compliance";
    let things = "invoice ticket contract report request budget supplier asset schedule policy incident order task note contact project expense \
        document meeting review";
    let (mut models, mut commands) = (Vec::new(), Vec::new());
    for (area, thing) in areas
        .split_whitespace()
        .flat_map(|area| things.split_whitespace().map(move |thing| (area, thing)))
    {
        let (code, fields) = (
            format!("{area}_{thing}"),
            json!([{ "code": "name", "type": "string" }, { "code": "due_on", "type": "date" }]),
        );
        models.push(json!({ "code": code, "description": format!("A {thing} of the {area} team."), "read_permission": format!("{area}.{thing}.read"), "fields": fields }));
        for (verb, hint, inputs) in [
            ("create", "Add", &["name", "due_on"][..]),
            ("update", "Change", &["name", "due_on"]),
            ("delete", "Delete", &[]),
        ] {
            let config = json!({ "type": verb, "permissions": [format!("{area}.{thing}.write")], "input_fields": inputs });
            commands.push(json!({ "code": format!("{code}.{verb}"), "model_code": code, "agent_hint": format!("{hint} a {area} {thing}."), "execution_config": config }));
        }
    }
    json!({ "models": models, "commands": commands }).to_string()
}

async fn the_right_action_is_found_among_two_thousand(backend: Backend) {
    let contacts = CONTACTS[0]
        .replace("code: viewer", "code: guest")
        .replace("code: manager", "code: keeper");
    let app = TestApp::start(
        backend,
        &[CRM[0], CRM[1], SHOP[0], &contacts, &departments()],
    )
    .await;
    app.admin
        .call("cmd:aura.vault.create", json!({ "name": "Own" }))
        .await
        .ok();
    let compact = app.admin.tools("").await;
    assert!(compact.len() == 8 && json!(compact).to_string().len() < 8000);
    assert!(
        app.admin.tools("?tools=all").await.len() > 2000
            && app.admin.tools("?model=fleet_asset").await.len() == 13
    );
    assert_eq!(
        app.admin.tools("?model=fleet_asset&tools=compact").await,
        compact
    );

    let requests: Vec<_> = include_str!("apps/requests.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(" => ").unwrap())
        .collect();
    let mut missed = Vec::new();
    for (request, action) in &requests {
        let found: Value = app
            .admin
            .call(
                "discover_capabilities",
                json!({ "query": request, "limit": 5 }),
            )
            .await
            .ok()["actions"]
            .take();
        if !column(&found, "action_id")
            .as_array()
            .unwrap()
            .contains(&json!(action))
        {
            missed.push(format!("{request}: {}", column(&found, "action_id")));
        }
    }
    println!(
        "{} of {} requests had the right action in the top five",
        requests.len() - missed.len(),
        requests.len()
    );
    assert!(requests.len() == 50 && missed.len() <= 5, "{missed:#?}");
}
