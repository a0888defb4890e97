//! The authorization server.

use crate::harness::{Answer, Backend, Browser, CRM, PASSWORD, TestApp, User, http};
use aura_core::outbound::Web;
use aura_outbound::{PublicWeb, is_public};
use reqwest::Url;
use serde_json::{Value, json};
use std::collections::HashMap;

on_every_store!(
    a_code_is_for_its_client_and_works_once,
    refresh_tokens_rotate,
    a_token_has_its_audience_and_its_access
);

// The pair from RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
pub const REDIRECT: &str = "http://127.0.0.1:5000/back";

pub struct Client {
    url: String,
    pub id: String,
    pub browser: Browser,
}

pub async fn register(url: &str, metadata: Value) -> Answer {
    Answer::of(http().post(format!("{url}/oauth/register")).json(&metadata)).await
}

impl Client {
    pub async fn new(app: &TestApp, name: &str) -> Self {
        let uris = [
            "http://127.0.0.1/back",
            "cursor://anysphere.cursor-mcp/oauth/callback",
            "https://example.com/back",
        ];
        let registered = register(
            &app.url,
            json!({ "client_name": name, "redirect_uris": uris }),
        )
        .await;
        assert_eq!(registered.status, 201);
        let id = registered.json["client_id"].as_str().unwrap().into();
        Self {
            url: app.url.clone(),
            id,
            browser: Browser::signed_in(&app.url, &app.admin.email).await,
        }
    }

    pub fn request(&self, changed: &[(&str, &str)]) -> String {
        let mut query = HashMap::from([
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "a&b=c"),
        ]);
        query.extend(changed.iter().copied());
        format!(
            "/console/connect?{}",
            serde_urlencoded::to_string(query).unwrap()
        )
    }

    pub async fn answer(&mut self, answer: &str, access: &str) -> HashMap<String, String> {
        let back = self
            .browser
            .post(
                &self.request(&[]),
                &[("answer", answer), ("access", access)],
            )
            .await
            .location();
        let query: HashMap<_, _> = Url::parse(&back)
            .unwrap()
            .query_pairs()
            .into_owned()
            .collect();
        assert!(
            back.starts_with(REDIRECT) && query["state"] == "a&b=c" && query["iss"] == self.url,
            "{back}"
        );
        query
    }

    pub async fn post(&self, endpoint: &str, form: &[(&str, &str)]) -> Answer {
        let form: HashMap<_, _> = [("client_id", self.id.as_str())]
            .iter()
            .chain(form)
            .copied()
            .collect();
        Answer::of(
            http()
                .post(format!("{}/oauth/{endpoint}", self.url))
                .body(serde_urlencoded::to_string(form).unwrap()),
        )
        .await
    }

    pub async fn redeem(&self, code: &str, changed: &[(&str, &str)]) -> Answer {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.post("token", &[&form, changed].concat()).await
    }

    pub async fn refresh(&self, tokens: &Value) -> Answer {
        self.post(
            "token",
            &[
                ("grant_type", "refresh_token"),
                ("refresh_token", tokens["refresh_token"].as_str().unwrap()),
            ],
        )
        .await
    }

    pub async fn connect(&mut self, access: &str) -> Value {
        let code = self.answer("allow", access).await.remove("code").unwrap();
        self.redeem(&code, &[]).await.ok()
    }

    pub fn agent(&self, tokens: &Value) -> User {
        User::with_token(&self.url, "", tokens["access_token"].as_str().unwrap())
    }

    pub async fn status(&self, tokens: &Value) -> u16 {
        self.agent(tokens)
            .call("get_current_context", json!({}))
            .await
            .status
    }
}

#[track_caller]
pub fn refused(answer: Answer, cause: &str) {
    assert!(
        answer.status == 400
            && answer.json["error_description"]
                .as_str()
                .unwrap()
                .contains(cause),
        "{answer:?}"
    );
}

async fn a_code_is_for_its_client_and_works_once(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let mut client = Client::new(&app, "Agent").await;
    client
        .browser
        .get(&client.request(&[]))
        .await
        .says(200, "http://127.0.0.1:5000")
        .says(200, "acme");
    for (change, cause) in [
        (
            ("redirect_uri", "https://example.com/other"),
            "did not register",
        ),
        (
            ("redirect_uri", "https://example.com:444/back"),
            "did not register",
        ),
        (
            ("redirect_uri", "http://127.0.0.1:5000/back/../other"),
            "did not register",
        ),
        (("code_challenge_method", "plain"), "S256"),
        (("client_id", "made-up"), "not registered"),
    ] {
        let request = client.request(&[change]);
        app.unchanged_by(client.browser.post(&request, &[("answer", "allow")]))
            .await
            .says(400, cause);
    }
    let foreign = client.request(&[("resource", "https://example.com/mcp")]);
    app.unchanged_by(client.browser.post(&foreign, &[("answer", "allow")]))
        .await
        .says(404, "`resource` must be");
    assert_eq!(
        app.unchanged_by(client.answer("deny", "write")).await["error"],
        "access_denied"
    );

    let code = client
        .answer("allow", "write")
        .await
        .remove("code")
        .unwrap();
    for (change, cause) in [
        (("code_verifier", CHALLENGE), "code_verifier"),
        (("client_id", "other"), "another client"),
        (
            ("redirect_uri", "http://127.0.0.1:5001/back"),
            "redirect_uri",
        ),
        (("resource", "https://example.com/mcp"), "resource"),
        (("grant_type", "password"), "authorization_code"),
    ] {
        refused(
            app.unchanged_by(client.redeem(&code, &[change])).await,
            cause,
        );
    }
    refused(
        client.refresh(&json!({ "refresh_token": code })).await,
        "not one that",
    );
    let tokens = client.redeem(&code, &[]).await.ok();
    assert_eq!(client.status(&tokens).await, 200);
    refused(client.redeem(&code, &[]).await, "used before");
    assert_eq!(client.status(&tokens).await, 401);

    let late = client
        .answer("allow", "write")
        .await
        .remove("code")
        .unwrap();
    app.clock.advance("6m");
    refused(client.redeem(&late, &[]).await, "expired");
}

async fn refresh_tokens_rotate(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let mut client = Client::new(&app, "Agent").await;
    let (first, idle) = (client.connect("write").await, client.connect("write").await);
    for kind in ["access_token", "refresh_token"] {
        let tokens = client.connect("write").await;
        client
            .post("revoke", &[("token", tokens[kind].as_str().unwrap())])
            .await
            .ok();
        assert_eq!(client.status(&tokens).await, 401);
        refused(client.refresh(&tokens).await, "revoked");
    }
    client.post("revoke", &[("token", "unknown")]).await.ok();

    app.clock.advance("61m");
    assert_eq!(client.status(&first).await, 401);
    let second = client.refresh(&first).await.ok();
    assert_eq!(client.status(&second).await, 200);
    app.clock.advance("11m");
    refused(client.refresh(&first).await, "used before");
    assert_eq!(client.status(&second).await, 401);
    refused(client.refresh(&second).await, "revoked");
    app.clock.advance("720h");
    refused(client.refresh(&idle).await, "expired");
}

async fn a_token_has_its_audience_and_its_access(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let mut client = Client::new(&app, "Agent").await;
    let (reading, writing) = (client.connect("read").await, client.connect("write").await);
    let (reader, writer) = (client.agent(&reading), client.agent(&writing));
    assert_eq!(
        [&reading["scope"], &writing["scope"]],
        ["read", "read write"]
    );
    assert!(
        reader
            .tools("")
            .await
            .iter()
            .all(|tool| tool["annotations"]["readOnlyHint"] == true)
    );
    reader
        .call("cmd:customer.create", json!({ "name": "A" }))
        .await
        .error("forbidden");
    assert!(
        writer
            .rest("list:crm_customer", json!({}))
            .await
            .error("unauthenticated")
            .contains("not issued for")
    );
    assert_eq!(
        writer
            .at(&app.second_instance().await)
            .call("list:crm_customer", json!({}))
            .await
            .status,
        401
    );

    let id = writer
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "status": "archived" }),
        )
        .await
        .id();
    let held = writer
        .call("cmd:customer.delete", json!({ "id": id }))
        .await
        .held();
    assert_eq!(
        app.admin
            .audit(json!({ "token": "Agent", "success": true }))
            .await
            .len(),
        2
    );
    let connection = json!({ "id": writer.claims()["jti"] });
    let other = client.connect("write").await;
    client
        .agent(&other)
        .call("cmd:aura.client.revoke", connection.clone())
        .await
        .error("forbidden");
    app.admin
        .call("cmd:aura.client.revoke", connection)
        .await
        .ok();
    assert_eq!(client.status(&writing).await, 401);
    assert!(
        app.admin
            .decide("approve", &held)
            .await
            .error("forbidden")
            .contains("revoked")
    );

    let change = [
        ("current", PASSWORD),
        ("password", "another password"),
        ("again", "another password"),
    ];
    client
        .browser
        .post("/console/settings/account", &change)
        .await
        .location();
    assert_eq!(client.status(&reading).await, 401);
    refused(client.refresh(&reading).await, "revoked");
}

#[tokio::test]
async fn a_client_registers_or_publishes_a_document() {
    let app = TestApp::start(Backend::Sqlite, CRM).await;
    for uri in [
        "javascript:alert(1)",
        "http://example.com/back",
        "https://example.com/#a",
        "https://a@example.com/",
        "back",
    ] {
        assert_eq!(
            register(&app.url, json!({ "redirect_uris": [uri] }))
                .await
                .json["error"],
            "invalid_redirect_uri",
            "{uri}"
        );
    }
    refused(
        register(&app.url, json!({ "client_name": "A" })).await,
        "redirect_uris",
    );

    let id = "https://example.com/client.json";
    let mut client = Client {
        id: id.into(),
        ..Client::new(&app, "").await
    };
    let publish = |id| {
        *app.outside.document.lock().unwrap() =
            Some(json!({ "client_id": id, "redirect_uris": [REDIRECT] }))
    };
    publish("https://example.org/client.json");
    client
        .browser
        .get(&client.request(&[]))
        .await
        .says(400, "names another");
    publish(id);
    client
        .browser
        .get(&client.request(&[("client_id", "http://example.com/client.json")]))
        .await
        .says(400, "HTTPS");
    client
        .browser
        .get(&client.request(&[]))
        .await
        .says(200, "<dd>example.com</dd>");
    let tokens = client.connect("write").await;
    assert_eq!(client.status(&tokens).await, 200);
}

#[tokio::test]
async fn a_document_comes_from_no_private_address() {
    let private = "127.0.0.1 10.1.2.3 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 255.255.255.255 ::1 :: fd00::1 \
        fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ff02::1";
    private
        .split_whitespace()
        .for_each(|address| assert!(!is_public(address.parse().unwrap()), "{address}"));
    ["1.1.1.1", "172.32.0.1", "2606:4700::1"]
        .iter()
        .for_each(|address| assert!(is_public(address.parse().unwrap())));

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    for host in ["127.0.0.1", "localhost", "2130706433"] {
        let url = format!(
            "https://{host}:{}/client.json",
            listener.local_addr().unwrap().port()
        )
        .parse()
        .unwrap();
        assert!(
            PublicWeb
                .document(&url)
                .await
                .unwrap_err()
                .message
                .contains("no public address")
        );
    }
    assert!(listener.accept().is_err());
}
