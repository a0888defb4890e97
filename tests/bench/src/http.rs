//! A bare HTTP/1.1 connection to loopback. The load shares cores with the server, so it must cost little.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const START_ATTEMPTS: usize = 300;
const START_PAUSE: Duration = Duration::from_millis(100);
const BUFFER_BYTES: usize = 64 * 1024;
const MOST_HEADERS: usize = 16;
const LAST_CHUNK: &[u8] = b"\r\n0\r\n\r\n";

pub const TOOLS_LIST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;

#[derive(Clone)]
pub struct Endpoint {
    pub port: u16,
    pub token: Option<String>,
}

pub struct Connection {
    stream: TcpStream,
    /// The header lines that every request has.
    headers: String,
    /// The header line with the token, or nothing.
    authorization: String,
    buffer: Vec<u8>,
}

impl Endpoint {
    /// A port that nothing listens on yet.
    pub fn free() -> Result<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        let port = listener.local_addr()?.port();
        Ok(Self { port, token: None })
    }

    /// Waits until something listens.
    pub async fn ready(&self) -> Result<()> {
        for _ in 0..START_ATTEMPTS {
            if self.connect().await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(START_PAUSE).await;
        }
        anyhow::bail!("nothing listens on port {}", self.port)
    }

    pub async fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await?;
        stream.set_nodelay(true)?;
        let headers = format!(
            "Host: 127.0.0.1:{}\r\n\
             Content-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n\
             MCP-Protocol-Version: 2025-06-18\r\n",
            self.port
        );
        let mut connection = Connection {
            stream,
            headers,
            authorization: String::new(),
            buffer: Vec::with_capacity(BUFFER_BYTES),
        };
        if let Some(token) = &self.token {
            connection.act_as(token);
        }
        Ok(connection)
    }
}

impl Connection {
    /// The body of a successful response, with its chunks' framing if it has any.
    pub async fn post(&mut self, path: &str, body: &str) -> Result<&[u8]> {
        let request = format!(
            "POST {path} HTTP/1.1\r\n{}{}Content-Length: {}\r\n\r\n{body}",
            self.headers,
            self.authorization,
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await?;
        self.buffer.clear();
        loop {
            let bytes_read = self.stream.read_buf(&mut self.buffer).await?;
            ensure!(bytes_read > 0, "the server closed the connection");
            if let Some(start) = body_start(&self.buffer)? {
                return self.buffer.get(start..).context("the response has no body");
            }
        }
    }

    pub fn act_as(&mut self, token: &str) {
        self.authorization = format!("Authorization: Bearer {token}\r\n");
    }

    pub async fn json(&mut self, path: &str, body: &Json) -> Result<Json> {
        let answer = self.post(path, &body.to_string()).await?;
        Ok(serde_json::from_slice(answer)?)
    }

    /// Calls one of Aura's tools over REST.
    pub async fn call(&mut self, tool: &str, arguments: &Json) -> Result<Json> {
        self.json(&format!("/api/tools/{tool}"), arguments).await
    }

    /// Calls a tool that creates a record, and gives its id.
    pub async fn create(&mut self, tool: &str, arguments: &Json) -> Result<String> {
        let created = self.call(tool, arguments).await?;
        text(&created, "/record/id")
    }

    /// Makes a call that is held, and approves it.
    pub async fn administer(
        &mut self,
        tool: &str,
        arguments: &Json,
        password: &str,
    ) -> Result<Json> {
        let held = self.call(tool, arguments).await?;
        self.approve(&held, password).await
    }

    /// `held` is the answer to a call that waits for approval.
    pub async fn approve(&mut self, held: &Json, password: &str) -> Result<Json> {
        let path = format!("/api/approvals/{}/approve", text(held, "/approval/id")?);
        self.json(&path, &json!({ "password": password })).await
    }

    /// Gives the token.
    pub async fn sign_in(&mut self, tenant: &str, email: &str, password: &str) -> Result<String> {
        let login = json!({ "tenant": tenant, "email": email, "password": password });
        let answer = self.json("/api/auth/login", &login).await?;
        text(&answer, "/token")
    }
}

/// Where the body begins, once the whole response has arrived. A response that is not a success is an error.
fn body_start(received: &[u8]) -> Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(received)? else {
        return Ok(None);
    };
    let is_whole = match content_length(response.headers) {
        Some(length) => received.len() >= start + length,
        None => received.ends_with(LAST_CHUNK),
    };
    if !is_whole {
        return Ok(None);
    }
    let is_success = matches!(response.code, Some(200 | 202));
    ensure!(is_success, "{}", String::from_utf8_lossy(received));
    Ok(Some(start))
}

fn content_length(headers: &[httparse::Header]) -> Option<usize> {
    let header = headers
        .iter()
        .find(|header| header.name.eq_ignore_ascii_case("content-length"))?;
    str::from_utf8(header.value).ok()?.parse().ok()
}

/// The MCP message that calls a tool. `arguments` is JSON.
pub fn tool_call(tool: &str, arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}"#
    )
}

/// The string at a JSON pointer.
pub fn text(json: &Json, pointer: &str) -> Result<String> {
    match json.pointer(pointer) {
        Some(Json::String(text)) => Ok(text.clone()),
        _ => anyhow::bail!("no {pointer} in {json}"),
    }
}
