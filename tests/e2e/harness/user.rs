//! A signed-in person, and the answers that they get.

use super::{PASSWORD, http};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct User {
    pub url: String,
    pub email: String,
    pub token: String,
    http: reqwest::Client,
}

/// The status of an HTTP response, and its JSON or a tool's `structuredContent`.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub json: Value,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, body) = (response.status().as_u16(), response.text().await.unwrap());
        Self {
            status,
            json: serde_json::from_str(&body).unwrap_or(body.into()),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            self.status == 200 && self.json["error"].is_null() && !self.is_held(),
            "{self:#?}"
        );
        self.json
    }

    /// Asserts the error's code, and gives its message.
    #[track_caller]
    pub fn error(self, code: &str) -> String {
        assert_eq!(self.json["error"]["code"], code, "{self:#?}");
        self.json["error"]["message"].as_str().unwrap().to_owned()
    }

    /// Asserts that the call was held, and gives its approval's id.
    #[track_caller]
    pub fn held(self) -> String {
        assert!(self.is_held(), "{self:#?}");
        self.json["approval"]["id"].as_str().unwrap().to_owned()
    }

    pub fn is_held(&self) -> bool {
        self.json["status"] == "approval_required"
    }

    #[track_caller]
    pub fn id(self) -> String {
        self.ok()["record"]["id"].as_str().unwrap().to_owned()
    }
}

impl User {
    pub async fn login(url: &str, tenant: &str, email: &str, password: &str) -> Answer {
        let login = json!({ "tenant": tenant, "email": email, "password": password });
        Answer::of(http().post(format!("{url}/api/auth/login")).json(&login)).await
    }

    pub async fn sign_in(url: &str, tenant: &str, email: &str) -> Self {
        Self::with_token(
            url,
            email,
            Self::login(url, tenant, email, PASSWORD).await.ok()["token"]
                .as_str()
                .unwrap(),
        )
    }

    pub fn with_token(url: &str, email: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            email: email.into(),
            token: token.into(),
            http: http(),
        }
    }

    pub fn at(&self, url: &str) -> Self {
        Self {
            url: url.into(),
            ..self.clone()
        }
    }

    pub fn claims(&self) -> Value {
        serde_json::from_slice(
            &BASE64_URL_SAFE_NO_PAD
                .decode(self.token.split('.').nth(1).unwrap())
                .unwrap(),
        )
        .unwrap()
    }

    pub fn id(&self) -> String {
        self.claims()["sub"].as_str().unwrap().to_owned()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::of(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn rpc(&self, path: &str, method: &str, params: Value) -> Answer {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        Answer::of(
            self.request(Method::POST, path)
                .header("mcp-protocol-version", "2025-06-18")
                .json(&message),
        )
        .await
    }

    pub async fn tools(&self, options: &str) -> Vec<Value> {
        self.rpc(&format!("/mcp{options}"), "tools/list", json!({}))
            .await
            .ok()["result"]["tools"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Calls a tool over MCP.
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.call_at("/mcp", tool, arguments).await
    }

    pub async fn call_at(&self, path: &str, tool: &str, arguments: Value) -> Answer {
        let answer = self
            .rpc(
                path,
                "tools/call",
                json!({ "name": tool, "arguments": arguments }),
            )
            .await;
        let Some(result) = answer.json.get("result") else {
            return answer;
        };
        let (content, text) = (
            &result["structuredContent"],
            result["content"][0]["text"].as_str().unwrap(),
        );
        assert_eq!(
            &serde_json::from_str::<Value>(text.split_once('\n').unwrap().1).unwrap(),
            content
        );
        assert_eq!(
            result["isError"],
            content["error"].is_object() && content["status"].is_null()
        );
        Answer {
            status: answer.status,
            json: content.clone(),
        }
    }

    pub async fn rest(&self, tool: &str, arguments: Value) -> Answer {
        self.post(&format!("/api/tools/{tool}"), arguments).await
    }

    /// Every row of a tool that pages.
    pub async fn rows(&self, tool: &str, mut arguments: Value) -> Value {
        let mut rows = Vec::new();
        loop {
            let page = self.call(tool, arguments.clone()).await.ok();
            rows.extend_from_slice(page["rows"].as_array().unwrap());
            if page["next_cursor"].is_null() {
                return rows.into();
            }
            arguments["cursor"] = page["next_cursor"].clone();
        }
    }

    pub async fn decide(&self, verdict: &str, id: &str) -> Answer {
        self.post(
            &format!("/api/approvals/{id}/{verdict}"),
            json!({ "password": PASSWORD }),
        )
        .await
    }

    /// Makes a call, and approves it if it is held.
    pub async fn administer(&self, tool: &str, arguments: Value) -> Answer {
        let answer = self
            .post(
                &format!("/api/in-person/{tool}"),
                json!({ "password": PASSWORD, "arguments": arguments }),
            )
            .await;
        if !answer.is_held() {
            return answer;
        }
        let id = answer.held();
        let mut approved = self.decide("approve", &id).await;
        while approved.json["status"] == "unfinished" {
            approved = self.decide("approve", &id).await;
        }
        Answer {
            json: approved
                .json
                .get("result")
                .unwrap_or(&approved.json)
                .clone(),
            ..approved
        }
    }

    pub async fn apply(&self, files: &[impl AsRef<str>]) -> Answer {
        let file = |(at, text): (usize, &dyn AsRef<str>)| json!({ "path": format!("{at}.yaml"), "text": text.as_ref() });
        let files: Vec<_> = files
            .iter()
            .map(|text| text as &dyn AsRef<str>)
            .enumerate()
            .map(file)
            .collect();
        self.administer("cmd:aura.definition.apply", json!({ "files": files }))
            .await
    }

    pub async fn api_token(&self, settings: Value) -> Self {
        let created = self
            .administer("cmd:aura.token.create", settings)
            .await
            .ok();
        Self {
            token: created["token"].as_str().unwrap().into(),
            ..self.clone()
        }
    }

    /// The audit rows that the filters select, newest first, without those of such queries.
    pub async fn audit(&self, mut filters: Value) -> Vec<Value> {
        filters["limit"] = 200.into();
        let rows = self.rows("cmd:aura.audit.query", filters).await;
        rows.as_array()
            .unwrap()
            .iter()
            .filter(|row| row["command_code"] != "mcp.cmd:aura.audit.query")
            .cloned()
            .collect()
    }
}
