//! The official Rust SDK's client, over HTTP and through the bridge.

use crate::cli::{CONTACTS_FOLDER, exit};
use crate::harness::{Answer, Cli, User, http};
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};

const VERSIONS: [ProtocolVersion; 4] = [
    ProtocolVersion::V_2026_07_28,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_03_26,
];

type Client = RunningService<RoleClient, ClientConfig>;

async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    version: ProtocolVersion,
) -> Client {
    let lifecycle = if version == ProtocolVersion::V_2026_07_28 {
        ClientLifecycleMode::Discover {
            preferred_versions: vec![version.clone()],
        }
    } else {
        ClientLifecycleMode::Initialize
    };
    let config = ClientConfig::default().with_protocol_version(version.clone());
    let client = config
        .serve_with_lifecycle(transport, lifecycle)
        .await
        .unwrap();
    assert_eq!(client.peer_info().unwrap().protocol_version, version);
    client
}

async fn connect_over_http(url: &str, token: &str, version: ProtocolVersion) -> Client {
    let config =
        StreamableHttpClientTransportConfig::with_uri(format!("{url}/mcp")).auth_header(token);
    let transport = StreamableHttpClientTransport::with_client(http(), config);
    connect(transport, version).await
}

async fn try_call(
    client: &Client,
    tool: &'static str,
    arguments: Value,
) -> Result<Value, ServiceError> {
    let arguments = arguments.as_object().unwrap().clone();
    let request = CallToolRequestParams::new(tool).with_arguments(arguments);
    let result = client.call_tool(request).await?;
    Ok(result.structured_content.unwrap())
}

async fn call(client: &Client, tool: &'static str, arguments: Value) -> Value {
    try_call(client, tool, arguments).await.unwrap()
}

async fn lists_tool(client: &Client, name: &str) -> bool {
    let tools = client.list_all_tools().await.unwrap();
    tools.iter().any(|tool| tool.name == name)
}

/// How many tools `work` calls, and where two of those calls are among them.
const CALLS: usize = 5;
const QUERY_CALL: usize = 1;
const INVALID_CALL: usize = 3;

/// Creates a customer, finds it, reads it back, makes two wrong calls, and disconnects.
async fn work(client: Client) {
    assert!(lists_tool(&client, "cmd_customer_query").await);
    let name = format!("Acme {}", client.peer_info().unwrap().protocol_version);
    let created = call(&client, "cmd_customer_create", json!({ "name": name })).await;
    let customer = &created["record"];

    let query = json!({ "keyword": "acme", "status": "active" });
    let found = call(&client, "cmd:customer.query", query).await;
    assert!(found["rows"].as_array().unwrap().contains(customer));
    let read = call(&client, "get_crm_customer", json!({ "id": customer["id"] })).await;
    assert_eq!(read["record"], *customer);

    let invalid = call(&client, "cmd_customer_create", json!({})).await;
    assert_eq!(invalid["error"]["code"], "invalid_arguments");
    let misspelt = try_call(&client, "cmd_custmer_create", json!({})).await;
    let message = misspelt.unwrap_err().to_string();
    assert!(
        message.contains("did you mean `cmd_customer_create`"),
        "{message}"
    );
    client.cancel().await.unwrap();
}

async fn work_over_http(url: &str, token: &str) {
    for version in VERSIONS {
        work(connect_over_http(url, token, version).await).await;
    }
}

#[tokio::test]
async fn over_http() {
    let cli = Cli::new();
    let dev = cli.start(&["dev"]).await;
    work_over_http(dev.text("url"), dev.text("token")).await;
    let trail = cli.run(&["audit"], "").await;
    assert_eq!(
        trail.matches("mcp.cmd:customer.query").count(),
        VERSIONS.len()
    );
}

#[tokio::test]
async fn through_the_stdio_bridge() {
    let cli = Cli::new();
    let _dev = cli.start(&["dev"]).await;
    for version in VERSIONS {
        let bridge = TokioChildProcess::new(cli.command(&["mcp", "serve"])).unwrap();
        work(connect(bridge, version).await).await;
    }

    let log = std::fs::read_to_string(cli.path("home/mcp-audit.log")).unwrap();
    let entries: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(entries.len(), VERSIONS.len() * CALLS);
    let last_session = &entries[entries.len() - CALLS..];
    let witnessed = cli
        .json(&["audit", "--command", "mcp.cmd:customer.query"])
        .await;
    assert_eq!(
        last_session[QUERY_CALL]["call_id"],
        witnessed["rows"][0]["id"]
    );
    assert_eq!(last_session[QUERY_CALL]["success"], true);
    assert_eq!(last_session[INVALID_CALL]["error"], "invalid_arguments");
}

#[tokio::test]
async fn the_stdio_bridge_needs_a_tenant() {
    let said = Cli::new().fails(exit::DENIED, &["mcp", "serve"], "").await;
    assert!(said.contains("No tenant is pinned"), "{said}");
}

/// A message with the id 7, which calls a tool that writes.
fn write_message() -> String {
    let params = json!({ "name": "cmd_customer_create" });
    json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params }).to_string()
}

#[tokio::test]
async fn the_stdio_bridge_answers_each_line_that_it_refuses() {
    let cli = Cli::new();
    let _dev = cli.start(&["dev"]).await;
    let too_long = "x".repeat(1_100_000);
    let input = format!("{too_long}\nnot json\n\n{}", write_message());
    let answers = cli.run(&["mcp", "serve", "--read-only"], &input).await;
    assert_eq!(answers.lines().count(), 3, "{answers}");
    for refusal in ["1 MB", "-32700", "read-only"] {
        assert!(answers.contains(refusal), "{answers}");
    }
}

#[tokio::test]
async fn the_stdio_bridge_says_when_the_server_is_down() {
    let cli = Cli::new();
    let mut dev = cli.start(&["dev"]).await;
    dev.child.kill().await.unwrap();
    let line = cli.run(&["mcp", "serve"], &write_message()).await;
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(answer["id"], 7);
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.contains("Is it running?"), "{message}");
}

#[tokio::test]
async fn through_the_loopback_bridge() {
    let cli = Cli::new();
    let _dev = cli.start(&["dev"]).await;
    let bridge = cli.start(&["mcp", "serve", "--http"]).await;
    work_over_http(bridge.text("url"), bridge.text("token")).await;
}

#[tokio::test]
async fn the_loopback_bridge_takes_only_its_own_token_from_this_machine() {
    let cli = Cli::new();
    let dev = cli.start(&["dev"]).await;
    let bridge = cli.start(&["mcp", "serve", "--http"]).await;
    let with_server_token = dev.admin().at(bridge.text("url"));
    let answer = with_server_token.call("nq:pipeline", json!({})).await;
    assert_eq!(answer.status, 401);

    let local = User::with_token(bridge.text("url"), "", bridge.text("token"));
    for (header, value) in [("origin", "https://evil.example"), ("host", "evil.example")] {
        let request = local.request(reqwest::Method::POST, "/mcp");
        let answer = Answer::of(request.header(header, value)).await;
        assert_eq!(answer.status, 403, "{header}");
    }
}

#[tokio::test]
async fn an_agent_finds_its_way_in_a_vault() {
    let cli = Cli::new();
    let dev = cli.start(&["dev", CONTACTS_FOLDER]).await;
    let version = ProtocolVersion::V_2025_06_18;
    let client = connect_over_http(dev.text("url"), dev.text("token"), version).await;
    let instructions = client.peer_info().unwrap().instructions.clone().unwrap();
    assert!(instructions.contains("get_current_context"));
    assert!(lists_tool(&client, "execute_action").await);

    let create_vault =
        json!({ "action_id": "cmd:aura.vault.create", "body": { "name": "Family" } });
    let vault = call(&client, "execute_action", create_vault).await["record"]["id"].take();
    let create_contact = json!({
        "action_id": "cmd:contact.create",
        "path_params": { "vault_id": vault },
        "body": { "first_name": "Ana" },
    });
    let contact = call(&client, "execute_action", create_contact).await["record"].take();
    let query = json!({ "vault_id": vault, "query": "ana" });
    let found = call(&client, "search", query).await;
    assert_eq!(found["semantic_vector_search"], false);
    let uri = found["results"][0]["uri"].as_str().unwrap();
    let fetched = call(&client, "fetch_resource", json!({ "uri": uri })).await;
    assert_eq!(fetched["record"], contact);

    assert_eq!(client.list_all_resources().await.unwrap()[0].name, "Family");
    assert_eq!(client.list_all_resource_templates().await.unwrap().len(), 6);
    let request = ReadResourceRequestParams::new(uri);
    let read = client.read_resource(request).await.unwrap();
    assert_eq!(json!(read.contents)[0]["text"], contact.to_string());
}
