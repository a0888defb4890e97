//! The official Rust SDK's client, over HTTP and through the bridge.

use crate::harness::{Answer, Cli, User, http};
use rmcp::model::{CallToolRequestParams, ClientConfig, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};

const VERSIONS: [ProtocolVersion; 4] = [
    ProtocolVersion::V_2026_07_28,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_03_26,
];

/// Lists the tools, creates a customer, finds it, and reads it back.
async fn work<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    version: ProtocolVersion,
) {
    let lifecycle = match version == ProtocolVersion::V_2026_07_28 {
        true => ClientLifecycleMode::Discover {
            preferred_versions: vec![version.clone()],
        },
        false => ClientLifecycleMode::Initialize,
    };
    let client = ClientConfig::default()
        .with_protocol_version(version.clone())
        .serve_with_lifecycle(transport, lifecycle)
        .await
        .unwrap();
    assert_eq!(client.peer_info().unwrap().protocol_version, version);
    assert!(
        client
            .list_all_tools()
            .await
            .unwrap()
            .iter()
            .any(|tool| tool.name == "cmd_customer_query")
    );
    let call = async |name: &'static str, arguments: Value| {
        let request =
            CallToolRequestParams::new(name).with_arguments(arguments.as_object().unwrap().clone());
        client
            .call_tool(request)
            .await
            .map(|result| result.structured_content.unwrap())
    };
    let created = call(
        "cmd_customer_create",
        json!({ "name": format!("Acme {version}") }),
    )
    .await
    .unwrap()["record"]
        .take();
    let found = call(
        "cmd:customer.query",
        json!({ "keyword": "acme", "status": "active" }),
    )
    .await
    .unwrap();
    assert!(found["rows"].as_array().unwrap().contains(&created));
    assert_eq!(
        call("get_crm_customer", json!({ "id": created["id"] }))
            .await
            .unwrap()["record"],
        created
    );
    assert_eq!(
        call("cmd_customer_create", json!({})).await.unwrap()["error"]["code"],
        "invalid_arguments"
    );
    assert!(
        call("cmd_custmer_create", json!({}))
            .await
            .unwrap_err()
            .to_string()
            .contains("did you mean `cmd_customer_create`")
    );
    client.cancel().await.unwrap();
}

async fn work_over_http(url: &str, token: &str) {
    for version in VERSIONS {
        let config =
            StreamableHttpClientTransportConfig::with_uri(format!("{url}/mcp")).auth_header(token);
        work(
            StreamableHttpClientTransport::with_client(http(), config),
            version,
        )
        .await;
    }
}

#[tokio::test]
async fn over_http() {
    let cli = Cli::new();
    let dev = cli.start(&["dev"]).await;
    work_over_http(dev.text("url"), dev.text("token")).await;
    assert_eq!(
        cli.run(&["audit"], "")
            .await
            .matches("mcp.cmd:customer.query")
            .count(),
        4
    );
}

#[tokio::test]
async fn through_the_stdio_bridge() {
    let cli = Cli::new();
    assert!(
        cli.fails(3, &["mcp", "serve"], "")
            .await
            .contains("No tenant is pinned")
    );
    let mut dev = cli.start(&["dev"]).await;
    for version in VERSIONS {
        work(
            TokioChildProcess::new(cli.command(&["mcp", "serve"])).unwrap(),
            version,
        )
        .await;
    }
    let witnessed = cli
        .json(&["audit", "--command", "mcp.cmd:customer.query"])
        .await;
    let log = std::fs::read_to_string(cli.path("home/mcp-audit.log")).unwrap();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines.len(), 20);
    assert_eq!(
        [
            &lines[16]["call_id"],
            &lines[16]["success"],
            &lines[18]["error"]
        ],
        [
            &witnessed["rows"][0]["id"],
            &json!(true),
            &json!("invalid_arguments")
        ]
    );

    let call = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": { "name": "cmd_customer_create" } });
    let answers = cli
        .run(
            &["mcp", "serve", "--read-only"],
            &format!("{}\nnot json\n\n{call}", "x".repeat(1_100_000)),
        )
        .await;
    assert!(
        answers.lines().count() == 3
            && ["1 MB", "-32700", "read-only"]
                .iter()
                .all(|text| answers.contains(text)),
        "{answers}"
    );
    dev.child.kill().await.unwrap();
    let answer: Value =
        serde_json::from_str(&cli.run(&["mcp", "serve"], &call.to_string()).await).unwrap();
    assert!(
        answer["id"] == 7
            && answer["error"]["message"]
                .as_str()
                .unwrap()
                .contains("Is it running?")
    );
}

#[tokio::test]
async fn through_the_loopback_bridge() {
    let cli = Cli::new();
    let dev = cli.start(&["dev"]).await;
    let bridge = cli.start(&["mcp", "serve", "--http"]).await;
    work_over_http(bridge.text("url"), bridge.text("token")).await;

    assert_eq!(
        dev.admin()
            .at(bridge.text("url"))
            .call("nq:pipeline", json!({}))
            .await
            .status,
        401
    );
    let local = User::with_token(bridge.text("url"), "", bridge.text("token"));
    for (name, value) in [("origin", "https://evil.example"), ("host", "evil.example")] {
        assert_eq!(
            Answer::of(
                local
                    .request(reqwest::Method::POST, "/mcp")
                    .header(name, value)
            )
            .await
            .status,
            403
        );
    }
}

#[tokio::test]
async fn an_agent_finds_its_way_in_a_vault() {
    let cli = Cli::new();
    let dev = cli
        .start(&[
            "dev",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/contacts"),
        ])
        .await;
    let config = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", dev.text("url")))
        .auth_header(dev.text("token"));
    let client = ClientConfig::default().with_protocol_version(ProtocolVersion::V_2025_06_18);
    let client = client
        .serve_with_lifecycle(
            StreamableHttpClientTransport::with_client(http(), config),
            ClientLifecycleMode::Initialize,
        )
        .await
        .unwrap();
    assert!(
        client
            .peer_info()
            .unwrap()
            .instructions
            .as_ref()
            .unwrap()
            .contains("get_current_context")
    );
    assert!(
        client
            .list_all_tools()
            .await
            .unwrap()
            .iter()
            .any(|tool| tool.name == "execute_action")
    );
    let call = async |name: &'static str, arguments: Value| {
        let request =
            CallToolRequestParams::new(name).with_arguments(arguments.as_object().unwrap().clone());
        client
            .call_tool(request)
            .await
            .unwrap()
            .structured_content
            .unwrap()
    };
    let vault = call(
        "execute_action",
        json!({ "action_id": "cmd:aura.vault.create", "body": { "name": "Family" } }),
    )
    .await["record"]["id"]
        .take();
    let create = json!({ "action_id": "cmd:contact.create", "path_params": { "vault_id": vault }, "body": { "first_name": "Ana" } });
    let contact = call("execute_action", create).await["record"].take();
    let found = call("search", json!({ "vault_id": vault, "query": "ana" })).await;
    assert_eq!(found["semantic_vector_search"], false);
    let uri = found["results"][0]["uri"].as_str().unwrap();
    assert_eq!(
        call("fetch_resource", json!({ "uri": uri })).await["record"],
        contact
    );

    assert_eq!(client.list_all_resources().await.unwrap()[0].name, "Family");
    assert_eq!(client.list_all_resource_templates().await.unwrap().len(), 6);
    let read = client
        .read_resource(rmcp::model::ReadResourceRequestParams::new(uri))
        .await
        .unwrap();
    assert_eq!(json!(read.contents)[0]["text"], contact.to_string());
    cli.run(&["vaults", "rename", "Family", "Kin"], "").await;
    assert!(
        cli.run(&["vaults", "members", "Kin"], "")
            .await
            .contains("admin@example.com  manager")
    );
}
