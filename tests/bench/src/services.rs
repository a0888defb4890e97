//! Importing an API, and calling it.

use crate::aura::{self, Aura};
use crate::customers::Work;
use crate::http::Endpoint;
use crate::load::{self, Expected, Request};
use crate::{Options, apps};
use anyhow::Result;
use serde_json::{Map, Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const OPERATIONS: usize = 500;
const FIELDS: usize = 15;
const CUSTOMERS: usize = 1000;
const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n{\"name\":\"Widget\"}";

pub async fn import_and_call(options: &Options) -> Result<()> {
    let folder = options.temporary_folder()?;
    let service = start_service().await?;
    let document = folder.path().join("api.json").display().to_string();
    std::fs::write(&document, openapi_document(service.port).to_string())?;
    let app = folder.path().join("app");
    std::fs::create_dir(&app)?;
    apps::write_crm(&app)?;

    let aura = Aura::start(options, &[apps::CRM, "--allow-host", "127.0.0.1"], &[])?;
    let out = app.join("api").display().to_string();
    let import = aura.measure_cli(&["import", "openapi", &document, "--out", &out])?;
    let apply = aura.measure_cli(&["apply", &app.display().to_string()])?;
    println!(
        "\n{OPERATIONS} operations were imported in {:.2} s, and applied in {:.2} s.\n",
        import.seconds, apply.seconds
    );

    let ids = aura.add_customers(CUSTOMERS).await?;
    let get = || aura::request(Work::Get, &ids);
    let direct = || Request::new("/", "", Expected::once("Widget"));
    let through_aura = || {
        let arguments = r#"{"path_params":{"id":"7"}}"#;
        Request::mcp(
            "cmd_far_get_thing7",
            arguments,
            Expected::times(2, "Widget"),
        )
    };
    let rows: [(&str, &Endpoint, &dyn Fn() -> Request); 3] = [
        ("`get`", &aura.endpoint, &get),
        ("the service alone", &service, &direct),
        ("`http` read", &aura.endpoint, &through_aura),
    ];
    println!("| One caller | Median ms |");
    println!("|---|---|");
    for (label, endpoint, request) in rows {
        let timings = load::run(endpoint, 1, options.seconds / 5.0, request).await?;
        println!("| {label} | {:.2} |", timings.median_ms());
    }
    Ok(())
}

/// A service that gives every request the same answer.
async fn start_service() -> Result<Endpoint> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer_requests(stream));
        }
    });
    Ok(Endpoint { port, token: None })
}

/// The requests are small enough that each read is one of them.
async fn answer_requests(mut stream: TcpStream) -> std::io::Result<()> {
    let mut request = [0; 4096];
    while stream.read(&mut request).await? > 0 {
        stream.write_all(RESPONSE).await?;
    }
    Ok(())
}

fn openapi_document(port: u16) -> Json {
    let mut fields = Map::new();
    for n in 0..FIELDS {
        let field = json!({ "type": "string", "description": "Some words on this field." });
        fields.insert(format!("field{n}"), field);
    }
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Thing" } } } });
    let mut paths = Map::new();
    for n in 0..OPERATIONS / 2 {
        let operations = json!({
            "get": { "operationId": format!("getThing{n}") },
            "put": { "operationId": format!("putThing{n}"), "requestBody": body },
        });
        paths.insert(format!("/things{n}/{{id}}"), operations);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Far" },
        "servers": [{ "url": format!("http://127.0.0.1:{port}") }],
        "paths": paths,
        "components": { "schemas": { "Thing": { "type": "object", "properties": fields } } },
    })
}
