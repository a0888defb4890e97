//! `POST /mcp` with the inputs that real clients send.

use crate::harness::{Answer, Backend, CRM, LAB, TestApp, User, column, http};
use reqwest::Method;
use serde_json::{Value, json};

on_every_store!(
    older_versions_shake_hands,
    the_newest_version_checks_its_envelope,
    odd_messages_get_the_right_answer,
    batches_are_for_2025_03_26,
    foreign_sites_and_bad_tokens_are_refused,
    loosely_typed_arguments_are_coerced,
    url_options_only_narrow,
    rest_gives_each_code_one_status,
);

async fn send(user: &User, headers: &[(&str, &str)], body: impl ToString) -> Answer {
    let request = headers.iter().fold(
        user.request(Method::POST, "/mcp"),
        |request, (name, value)| request.header(*name, *value),
    );
    Answer::of(request.body(body.to_string())).await
}

fn fault(answer: Answer) -> (u16, i64) {
    (
        answer.status,
        answer.json["error"]["code"]
            .as_i64()
            .unwrap_or_else(|| panic!("{answer:?}")),
    )
}

async fn older_versions_shake_hands(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let offers = ["2025-11-25", "2025-06-18", "2025-03-26"].map(|version| (version, version));
    for (offered, agreed) in offers
        .into_iter()
        .chain([("2024-11-05", "2025-11-25"), ("2026-07-28", "2025-11-25")])
    {
        let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": { "protocolVersion": offered } });
        let response = app
            .admin
            .request(Method::POST, "/mcp")
            .json(&hello)
            .send()
            .await
            .unwrap();
        assert!(response.headers().get("mcp-session-id").is_none());
        let result = response.json::<Value>().await.unwrap()["result"].take();
        assert_eq!(
            (&result["protocolVersion"], &result["capabilities"]["tools"]),
            (&json!(agreed), &json!({}))
        );

        let header = [("mcp-protocol-version", agreed)];
        let message = |method: &str| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "name": "nope" } });
        assert_eq!(
            send(&app.admin, &header, message("ping")).await.ok()["result"],
            json!({})
        );
        assert_eq!(
            fault(send(&app.admin, &header, message("prompts/list")).await),
            (200, -32601)
        );
        assert_eq!(
            fault(send(&app.admin, &header, message("tools/call")).await),
            (200, -32602)
        );
        assert_eq!(
            send(&app.admin, &header, message("tools/list")).await.ok()["result"]
                .as_object()
                .unwrap()
                .len(),
            1
        );
    }
}

async fn the_newest_version_checks_its_envelope(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let meta = |version: &str| json!({ "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} });
    let message = |method: &str, name: &str, meta: Value| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "name": name, "_meta": meta } });
    let (new, list) = ("2026-07-28", "list:crm_deal");
    let ask = async |headers: [&str; 3], body: Value| {
        let headers: Vec<_> = ["mcp-protocol-version", "mcp-method", "mcp-name"]
            .into_iter()
            .zip(headers)
            .filter(|(_, v)| !v.is_empty())
            .collect();
        send(&app.admin, &headers, body).await
    };

    for method in ["server/discover", "tools/list"] {
        let result = ask([new, method, ""], message(method, "", meta(new)))
            .await
            .ok()["result"]
            .take();
        assert_eq!(
            [
                &result["resultType"],
                &result["ttlMs"],
                &result["cacheScope"]
            ],
            [&json!("complete"), &json!(0), &json!("private")]
        );
    }
    let discovered = ask(
        [new, "server/discover", ""],
        message("server/discover", "", meta(new)),
    )
    .await
    .ok();
    assert_eq!(
        discovered["result"]["supportedVersions"],
        json!([new, "2025-11-25", "2025-06-18", "2025-03-26"])
    );
    for name in [list, "=?base64?bGlzdDpjcm1fZGVhbA==?="] {
        assert_eq!(
            ask(
                [new, "tools/call", name],
                message("tools/call", list, meta(new))
            )
            .await
            .ok()["result"]["resultType"],
            "complete"
        );
    }

    for headers in [
        ["", "tools/call", list],
        ["2025-11-25", "tools/call", list],
        [new, "", list],
        [new, "ping", list],
        [new, "tools/call", ""],
        [new, "tools/call", "x"],
    ] {
        assert_eq!(
            fault(ask(headers, message("tools/call", list, meta(new))).await),
            (400, -32020),
            "{headers:?}"
        );
    }
    let unsupported = ask(
        ["2030-01-01", "tools/list", ""],
        message("tools/list", "", meta("2030-01-01")),
    )
    .await;
    assert_eq!(unsupported.json["error"]["data"]["supported"][0], new);
    assert_eq!(fault(unsupported), (400, -32022));
    for lacking in [
        Value::Null,
        json!({ "io.modelcontextprotocol/protocolVersion": new }),
    ] {
        assert_eq!(
            fault(ask([new, "tools/list", ""], message("tools/list", "", lacking)).await),
            (400, -32602)
        );
    }
    for method in ["initialize", "ping", "nope"] {
        assert_eq!(
            fault(ask([new, method, ""], message(method, "", meta(new))).await),
            (404, -32601)
        );
    }
    assert_eq!(
        fault(
            ask(
                [new, "tools/call", "nope"],
                message("tools/call", "nope", meta(new))
            )
            .await
        )
        .1,
        -32602
    );
}

async fn odd_messages_get_the_right_answer(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create =
        r#""method":"tools/call","params":{"name":"cmd:customer.create","arguments":{"name":"A"}}"#;
    let odd = async {
        for silent in [
            r#""method":"notifications/initialized""#,
            create,
            r#""id":5,"result":{}"#,
        ] {
            let answer = send(&app.admin, &[], format!(r#"{{"jsonrpc":"2.0",{silent}}}"#)).await;
            assert_eq!((answer.status, answer.json), (202, json!("")));
        }
        for id in ["null", "true", "{}"] {
            assert_eq!(
                fault(
                    send(
                        &app.admin,
                        &[],
                        format!(r#"{{"jsonrpc":"2.0","id":{id},{create}}}"#)
                    )
                    .await
                ),
                (400, -32600)
            );
        }
        let deep = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"x","arguments":{}{}}}}}"#,
            "[".repeat(50_000),
            "]".repeat(50_000)
        );
        for (body, code) in [
            ("{", -32700),
            ("", -32700),
            ("7", -32600),
            (r#"{"id":1,"method":"ping"}"#, -32600),
            ("[]", -32600),
            (&deep, -32602),
        ] {
            assert_eq!(fault(send(&app.admin, &[], body).await).1, code);
        }
        let huge = app
            .admin
            .call(
                "cmd:customer.create",
                json!({ "name": "A", "notes": "x".repeat(1024 * 1024) }),
            )
            .await;
        assert_eq!(huge.status, 413);
        assert!(huge.error("too_large").contains("1 MB"));
        app.admin
            .call("cmd:customer.create", json!([1]))
            .await
            .error("invalid_arguments");
    };
    app.unchanged_by(odd).await;

    for id in [
        "0",
        r#""a""#,
        "9007199254740993",
        "123456789012345678901234567890",
        "-1",
    ] {
        let request = app
            .admin
            .request(Method::POST, "/mcp")
            .body(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#));
        assert_eq!(
            request.send().await.unwrap().text().await.unwrap(),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#)
        );
    }
    for header in [
        ("accept", ""),
        ("accept", "*/*"),
        ("accept", "application/json"),
        ("content-type", "application/json; charset=utf-8"),
    ] {
        send(
            &app.admin,
            &[header],
            json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }),
        )
        .await
        .ok();
    }
    for method in [Method::GET, Method::DELETE] {
        let response = app.admin.request(method, "/mcp").send().await.unwrap();
        assert_eq!(
            (
                response.status().as_u16(),
                response.headers()["allow"].to_str().unwrap()
            ),
            (405, "POST")
        );
    }
}

async fn batches_are_for_2025_03_26(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let batch = json!([{ "jsonrpc": "2.0", "id": "a", "method": "ping" }, notice, { "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "nq_pipeline" } }]);
    assert_eq!(
        column(&send(&app.admin, &[], &batch).await.json, "id"),
        json!(["a", 2])
    );
    assert_eq!(send(&app.admin, &[], json!([notice])).await.status, 202);
    assert_eq!(
        fault(
            send(
                &app.admin,
                &[("mcp-protocol-version", "2025-06-18")],
                &batch
            )
            .await
        ),
        (400, -32600)
    );
    assert_eq!(
        fault(send(&app.admin, &[], json!(vec![notice; 51])).await),
        (400, -32600)
    );
}

async fn foreign_sites_and_bad_tokens_are_refused(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    for header in [
        ("origin", "https://evil.example"),
        ("origin", "null"),
        ("origin", "http://localhost:1"),
        ("host", "evil.example"),
    ] {
        assert_eq!(
            send(&app.admin, &[header], &ping).await.status,
            403,
            "{header:?}"
        );
    }
    send(&app.admin, &[("origin", &app.url)], &ping).await.ok();

    let forged = jsonwebtoken::encode(
        &Default::default(),
        &app.admin.claims(),
        &jsonwebtoken::EncodingKey::from_secret(b"guess").unwrap(),
    );
    let unsigned = format!(
        "eyJhbGciOiJub25lIn0.{}.",
        app.admin.token.split('.').nth(1).unwrap()
    );
    app.clock.advance("169h");
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "nq_pipeline" } });
    for token in [
        None,
        Some("junk"),
        Some(&forged.unwrap()),
        Some(&unsigned),
        Some(&app.admin.token),
    ] {
        for (path, body) in [
            ("/mcp", &ping),
            ("/mcp", &call),
            ("/api/tools/nq:pipeline", &json!({})),
        ] {
            let request = token.into_iter().fold(
                http().post(format!("{}{path}", app.url)),
                |request, token| request.bearer_auth(token),
            );
            let response = request.json(body).send().await.unwrap();
            assert_eq!(response.status(), 401);
            let metadata = response.headers()["www-authenticate"]
                .to_str()
                .unwrap()
                .split('"')
                .nth(1)
                .unwrap()
                .to_owned();
            assert_eq!(
                Answer::of(http().get(metadata)).await.ok()["resource"],
                format!("{}/mcp", app.url)
            );
        }
    }
    assert!(
        app.admin
            .call("nq:pipeline", json!({}))
            .await
            .error("unauthenticated")
            .contains("expired")
    );
}

async fn loosely_typed_arguments_are_coerced(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let loose = json!({ "label": "007", "count": "20", "sealed": "true", "extra": "{\"a\":[1]}", "notes": null, "taken_on": "", "mass": "", "state": "" });
    let record = app.admin.call("cmd_sample_create", loose).await.ok()["record"].take();
    let stored = [
        "label", "count", "sealed", "extra", "notes", "taken_on", "mass", "state",
    ]
    .map(|name| record[name].clone());
    assert_eq!(
        json!(stored),
        json!(["007", 20, true, { "a": [1] }, null, null, null, null])
    );

    let filter = r#"[{"field":"count","op":"in","values":"[20]"},{"field":"sealed","op":"eq","value":"true"}]"#;
    let loose = json!({ "limit": "20", "with_total": "true", "where": filter, "sort": "[\"-count\"]", "cursor": "", "keyword": "", "fields": null });
    assert_eq!(app.admin.call("list_sample", loose).await.ok()["total"], 1);
    assert_eq!(
        app.admin
            .call("list_sample", json!("{\"limit\":1}"))
            .await
            .ok()["total"],
        1
    );

    let kept = app
        .admin
        .call(
            "cmd_sample_update",
            json!({ "id": record["id"], "label": "", "sealed": null, "count": 3 }),
        )
        .await
        .ok();
    assert_eq!(kept["record"]["label"], "007");
    let cleared = app
        .admin
        .call(
            "cmd_sample_update",
            json!({ "id": record["id"], "clear": ["label"] }),
        )
        .await
        .ok();
    assert_eq!(cleared["record"]["label"], Value::Null);
}

async fn url_options_only_narrow(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let viewer = app.user("vic", &["viewer"]).await;
    let is_declared = |tool: &Value| tool["title"].as_str().unwrap().contains(':');
    let names = async |user: &User, options| {
        column(
            &user
                .tools(options)
                .await
                .into_iter()
                .filter(is_declared)
                .collect(),
            "name",
        )
    };
    let deals = json!([
        "get:crm_deal",
        "list:crm_deal",
        "nq:closing_by",
        "nq:pipeline"
    ]);
    assert_eq!(
        names(&app.admin, "?model=crm_deal&read_only=true&names=codes").await,
        deals
    );
    assert_eq!(names(&viewer, "?model=crm_deal&tools=all").await, json!([]));
    for path in ["/mcp?read_only=true", "/mcp?model=crm_deal"] {
        app.unchanged_by(
            app.admin
                .call_at(path, "cmd:customer.create", json!({ "name": "A" })),
        )
        .await
        .error("forbidden");
    }
    for (path, hint) in [
        ("/mcp?readonly=true", "read_only=true"),
        ("/mcp?model=crm_dael", "crm_deal"),
    ] {
        let refused = app.admin.rpc(path, "tools/list", json!({})).await;
        assert!(
            refused.json["error"]["message"]
                .as_str()
                .unwrap()
                .contains(hint),
            "{refused:?}"
        );
    }
}

async fn rest_gives_each_code_one_status(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let viewer = app.user("vic", &["viewer"]).await;
    let id = app
        .admin
        .rest(
            "cmd:customer.create",
            json!({ "name": "A", "email": "a@example.com" }),
        )
        .await
        .id();
    let calls = [
        (&app.admin, "get_crm_customer", json!({ "id": id }), 200),
        (
            &app.admin,
            "cmd:customer.set_credit",
            json!({ "id": id, "credit_limit": 1 }),
            202,
        ),
        (&app.admin, "cmd:customer.create", json!({}), 400),
        (&viewer, "cmd:customer.create", json!({ "name": "B" }), 403),
        (&app.admin, "get:crm_customer", json!({ "id": "nope" }), 404),
        (&app.admin, "nope", json!({}), 404),
        (
            &app.admin,
            "cmd:customer.create",
            json!({ "name": "B", "email": "A@example.com" }),
            409,
        ),
        (&app.admin, "cmd:customer.delete", json!({ "id": id }), 412),
        (
            &app.admin,
            "cmd:customer.create",
            json!({ "name": "B", "notes": "x".repeat(110_000) }),
            413,
        ),
    ];
    for (user, tool, arguments, status) in calls {
        let answer = user.rest(tool, arguments).await;
        assert_eq!(
            (answer.status, answer.json["call_id"].is_string()),
            (status, true),
            "{tool}: {answer:?}"
        );
    }
    Answer::of(
        app.admin
            .request(Method::POST, "/api/tools/cmd:customer.create")
            .body("{"),
    )
    .await
    .error("invalid_arguments");
    let paths: Vec<_> = viewer.get("/api/openapi.json").await.ok()["paths"]
        .as_object()
        .unwrap()
        .keys()
        .map(|path| path.replace("/api/tools/", ""))
        .collect();
    assert_eq!(
        json!(paths),
        column(&viewer.tools("?names=codes").await.into(), "name")
    );
}
