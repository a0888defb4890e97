//! A bare HTTP/1.1 connection to loopback. The load shares cores with the server, so it must cost little.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

#[derive(Clone)]
pub struct Endpoint {
    pub port: u16,
    pub token: Option<String>,
}

pub struct Connection {
    stream: TcpStream,
    headers: String,
    token: Option<String>,
    buffer: Vec<u8>,
}

impl Endpoint {
    /// A port that nothing listens on yet.
    pub fn free() -> Result<Self> {
        Ok(Self {
            port: std::net::TcpListener::bind("127.0.0.1:0")?
                .local_addr()?
                .port(),
            token: None,
        })
    }

    pub async fn ready(&self) -> Result<()> {
        for _ in 0..300 {
            if self.connect().await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        anyhow::bail!("nothing listens on port {}", self.port)
    }

    pub async fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await?;
        stream.set_nodelay(true)?;
        let mut headers = format!(
            "Host: 127.0.0.1:{}\r\nContent-Type: application/json\r\n",
            self.port
        );
        headers +=
            "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-06-18\r\n";

        Ok(Connection {
            stream,
            headers,
            token: self.token.clone(),
            buffer: Vec::with_capacity(64 * 1024),
        })
    }
}

pub fn tool_call(tool: &str, arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}"#
    )
}

impl Connection {
    /// The body of a successful response, with its chunks' framing if it has any.
    pub async fn post(&mut self, path: &str, body: &str) -> Result<&[u8]> {
        let (bearer, token, end) = self.token.as_ref().map_or(("", "", ""), |token| {
            ("Authorization: Bearer ", token, "\r\n")
        });
        let request = format!(
            "POST {path} HTTP/1.1\r\n{}{bearer}{token}{end}Content-Length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await?;
        self.buffer.clear();
        loop {
            ensure!(
                self.stream.read_buf(&mut self.buffer).await? > 0,
                "the server closed the connection"
            );
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut response = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(start) = response.parse(&self.buffer)? else {
                continue;
            };
            let length = response
                .headers
                .iter()
                .find(|header| header.name.eq_ignore_ascii_case("content-length"));
            let length: Option<usize> =
                length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
            if length.map_or_else(
                || self.buffer.ends_with(b"\r\n0\r\n\r\n"),
                |length| self.buffer.len() >= start + length,
            ) {
                ensure!(
                    matches!(response.code, Some(200 | 202)),
                    "{}",
                    String::from_utf8_lossy(&self.buffer)
                );
                return self.buffer.get(start..).context("the response has no body");
            }
        }
    }

    pub fn act_as(&mut self, token: &str) {
        self.token = Some(token.into());
    }

    pub async fn json(&mut self, path: &str, body: &Json) -> Result<Json> {
        Ok(serde_json::from_slice(
            self.post(path, &body.to_string()).await?,
        )?)
    }

    /// Makes a call that is held, and approves it.
    pub async fn administer(
        &mut self,
        tool: &str,
        arguments: &Json,
        password: &str,
    ) -> Result<Json> {
        let held = self.call(tool, arguments).await?;
        self.json(
            &format!("/api/approvals/{}/approve", text(&held, "/approval/id")?),
            &json!({ "password": password }),
        )
        .await
    }

    /// Gives the token.
    pub async fn sign_in(&mut self, tenant: &str, email: &str, password: &str) -> Result<String> {
        text(
            &self
                .json(
                    "/api/auth/login",
                    &json!({ "tenant": tenant, "email": email, "password": password }),
                )
                .await?,
            "/token",
        )
    }

    /// Calls one of Aura's tools over REST.
    pub async fn call(&mut self, tool: &str, arguments: &Json) -> Result<Json> {
        self.json(&format!("/api/tools/{tool}"), arguments).await
    }
}

pub fn text(json: &Json, pointer: &str) -> Result<String> {
    Ok(json
        .pointer(pointer)
        .and_then(Json::as_str)
        .with_context(|| format!("no {pointer} in {json}"))?
        .to_owned())
}
