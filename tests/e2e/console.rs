//! The console's guards, and the life of an account. `journey` walks its pages in a real browser.

use crate::harness::{Backend, Browser, CONTACTS, CRM, Cli, PASSWORD, TestApp, User, http};
use crate::oauth::Client;
use crate::vaults::Member;
use serde_json::json;

on_every_store!(
    no_bearer_token_approves,
    links_work_once_and_expire,
    an_unverified_account_is_refused_on_every_door
);

const NEW: &str = "a new password";

async fn follow(url: &str, link: &str) -> crate::harness::Page {
    let key = link.split_once("key=").unwrap().1;
    Browser::at(url)
        .await
        .post(
            "/console/link",
            &[("key", key), ("password", NEW), ("again", NEW)],
        )
        .await
}

async fn ask_for_link(app: &TestApp, purpose: &str, email: &str) -> String {
    let fields = [("tenant", "acme"), ("email", email), ("purpose", purpose)];
    Browser::at(&app.url)
        .await
        .post("/console/help", &fields)
        .await
        .location()
}

async fn no_bearer_token_approves(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let mut client = Client::new(&app, "Agent").await;
    let tokens = client.connect("write").await;
    let id = app
        .admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "status": "archived" }),
        )
        .await
        .id();
    let held = app
        .admin
        .call("cmd:customer.delete", json!({ "id": id }))
        .await
        .held();
    let as_token = |token: &str| User::with_token(&app.url, "", token);
    let bearers = [
        app.admin.clone(),
        app.admin.api_token(json!({ "name": "agent" })).await,
        client.agent(&tokens),
        as_token(tokens["refresh_token"].as_str().unwrap()),
        as_token(&client.browser.cookie),
    ];
    for bearer in &bearers {
        let approve =
            json!({ "action_id": "cmd:aura.approval.approve", "arguments": { "id": held } });
        for answer in [
            bearer
                .call("cmd:aura.approval.approve", json!({ "id": held }))
                .await,
            bearer.call("execute_action", approve).await,
            bearer
                .post(&format!("/api/approvals/{held}/approve"), json!({}))
                .await,
        ] {
            assert!(
                matches!(
                    answer.json["error"]["code"].as_str(),
                    Some("forbidden" | "unauthenticated")
                ),
                "{answer:?}"
            );
        }
        // Whatever would give it a password, a link or a further token waits for a person.
        for (tool, arguments) in [
            (
                "user.create",
                json!({ "email": "x@example.com", "password": PASSWORD, "roles": ["admin"] }),
            ),
            (
                "user.invite",
                json!({ "email": "x@example.com", "roles": ["admin"] }),
            ),
            ("token.create", json!({ "name": "more" })),
        ] {
            let answer = bearer.call(&format!("cmd:aura.{tool}"), arguments).await;
            if tool == "user.create" && answer.status != 401 {
                assert!(
                    answer
                        .error("forbidden")
                        .contains("cannot choose a password")
                );
            } else {
                assert!(answer.is_held() || answer.status == 401, "{answer:?}");
            }
        }
        assert!(
            bearer
                .get("/console/approvals")
                .await
                .json
                .as_str()
                .unwrap()
                .contains("<h1>Sign in")
        );
    }
    for bearer in &bearers[..4] {
        let mut browser = Browser::at(&app.url).await;
        browser.cookie.clone_from(&bearer.token);
        browser.get("/console/sign-in").await;
        for path in [
            "/console/run/cmd:aura.approval.approve",
            "/console/settings/account",
            &client.request(&[]),
        ] {
            let page = app
                .unchanged_by(browser.post(path, &[("id", &held), ("answer", "allow")]))
                .await;
            assert!(page.location().starts_with("/console/sign-in"));
        }
    }
    assert!(app.outside.letters.lock().unwrap().is_empty());
    let guess = json!({ "password": "a wrong guess", "arguments": { "email": "x@example.com", "password": PASSWORD } });
    app.unchanged_by(app.admin.post("/api/in-person/cmd:aura.user.create", guess))
        .await
        .error("forbidden");
    for page in ["approvals/7", "audit/7", "records/crm_customer/7"] {
        client
            .browser
            .get(&format!("/console/{page}"))
            .await
            .says(404, "Not found");
    }
    client
        .browser
        .get("/console/sign-out")
        .await
        .says(405, "cannot be opened");
    let revoke = crate::harness::http()
        .post(format!("{}/oauth/revoke", app.url))
        .body(format!("token={}", app.admin.token));
    assert_eq!(
        crate::harness::Answer::of(revoke).await.json["error"],
        "unsupported_token_type"
    );

    let mut forger = client.browser.clone();
    for csrf in [String::new(), Browser::at(&app.url).await.csrf] {
        forger.csrf = csrf;
        forger
            .post("/console/run/cmd:aura.approval.approve", &[("id", &held)])
            .await
            .says(403, "CSRF");
    }
    assert_eq!(
        app.admin
            .call("get_approval", json!({ "id": held }))
            .await
            .ok()["status"],
        "pending"
    );
    let approved = client
        .browser
        .post(
            "/console/run/cmd:aura.approval.approve",
            &[("id", &held), ("back", "//example.com")],
        )
        .await;
    assert_eq!(approved.location(), "/console/approvals");
    app.admin
        .call("get:crm_customer", json!({ "id": id }))
        .await
        .error("not_found");

    client
        .browser
        .post("/console/sign-out", &[])
        .await
        .location();
    assert!(
        forger
            .get("/console/audit")
            .await
            .location()
            .starts_with("/console/sign-in")
    );
}

async fn links_work_once_and_expire(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let (email, mut links) = ("kim@example.com", Vec::new());
    for _ in 0..2 {
        let invited = app
            .admin
            .administer(
                "cmd:aura.user.invite",
                json!({ "email": email, "roles": ["sales"] }),
            )
            .await;
        assert_eq!(invited.ok()["link"], json!(null));
        links.push(app.outside.link());
    }
    User::login(&app.url, "acme", email, "")
        .await
        .error("unauthenticated");
    follow(&app.url, &links[0])
        .await
        .says(409, "no longer valid");
    follow(&app.url, &links[1][..links[1].len() - 4])
        .await
        .says(404, "not valid");
    Browser::at(&app.url)
        .await
        .get(&links[1])
        .await
        .says(200, email);
    follow(&app.url, &links[1]).await.location();
    follow(&app.url, &links[1]).await.says(409, "has been used");
    app.admin
        .administer("cmd:aura.user.invite", json!({ "email": email }))
        .await
        .error("conflict");

    let kim = User::with_token(
        &app.url,
        email,
        User::login(&app.url, "acme", email, NEW).await.ok()["token"]
            .as_str()
            .unwrap(),
    );
    assert_eq!(
        kim.call("get_current_context", json!({})).await.ok()["user"]["verified"],
        true
    );
    let (known, unknown) = tokio::join!(
        ask_for_link(&app, "reset", email),
        ask_for_link(&app, "reset", "nobody@example.com")
    );
    assert!(known == unknown && app.outside.letters.lock().unwrap().len() == 3);
    app.clock.advance("61m");
    follow(&app.url, &app.outside.link())
        .await
        .says(409, "expired");
    app.clock.advance("-2m");
    for _ in 0..10 {
        User::login(&app.url, "acme", email, "forgotten")
            .await
            .error("unauthenticated");
    }
    follow(&app.url, &app.outside.link()).await.location();
    User::login(&app.url, "acme", email, NEW).await.ok();
    follow(&app.url, &app.outside.link())
        .await
        .says(409, "has been used");
    kim.rest("get_current_context", json!({}))
        .await
        .error("unauthenticated");
}

async fn an_unverified_account_is_refused_on_every_door(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let sam = app.user("sam", &["sales"]).await;
    let mut browser = Browser::signed_in(&app.url, &sam.email).await;
    sam.call("list:crm_customer", json!({})).await.ok();
    app.admin
        .apply(&[CRM[0], CRM[1], "settings: { require_verified_email: true }"])
        .await
        .ok();
    for answer in [
        sam.call("list:crm_customer", json!({})).await,
        sam.rpc("/mcp", "tools/list", json!({})).await,
        sam.rest("list:crm_customer", json!({})).await,
        sam.get("/api/meta/audit").await,
        User::login(&app.url, "acme", &sam.email, PASSWORD).await,
    ] {
        assert!(
            answer
                .error("unauthenticated")
                .contains("Verify your email")
        );
    }
    assert!(
        browser
            .get("/console/records")
            .await
            .location()
            .starts_with("/console/sign-in")
    );
    browser
        .sign_in(&sam.email, PASSWORD)
        .await
        .says(401, "Verify your email");

    ask_for_link(&app, "verification", &sam.email).await;
    follow(&app.url, &app.outside.link()).await.location();
    follow(&app.url, &app.outside.link())
        .await
        .says(409, "has been used");
    sam.call("list:crm_customer", json!({})).await.ok();
    User::login(&app.url, "acme", &sam.email, PASSWORD)
        .await
        .ok();
}

#[tokio::test]
async fn markup_stays_text_on_every_page() {
    const MARKUP: &str = "<script>\"'&";
    let app = TestApp::start(Backend::Sqlite, CONTACTS).await;
    let ana = Member {
        vault: app
            .admin
            .call("cmd:aura.vault.create", json!({ "name": MARKUP }))
            .await
            .id(),
        user: app.admin.clone(),
    };
    let mut client = Client::new(&app, MARKUP).await;
    let tokens = client.connect("write").await;
    let agent = client.agent(&tokens);
    let created = agent
        .call(
            "cmd:contact.create",
            ana.with(json!({ "first_name": MARKUP })),
        )
        .await
        .ok();
    let (id, call) = (
        created["record"]["id"].as_str().unwrap(),
        created["call_id"].as_str().unwrap(),
    );
    let held = agent
        .call("cmd:contact.delete", json!({ "id": id }))
        .await
        .held();
    app.admin.api_token(json!({ "name": MARKUP })).await;
    let pages = format!(
        "approvals approvals/{held} audit audit/{call} records?query=script records/contact records/contact/{id} \
        settings/clients settings/tokens settings/vaults settings/vaults/{}",
        ana.vault
    );
    for path in pages
        .split_whitespace()
        .map(|page| format!("/console/{page}"))
        .chain([client.request(&[])])
    {
        let page = client
            .browser
            .get(&path)
            .await
            .says(200, "&lt;script&gt;&quot;");
        let policy = page.headers["content-security-policy"].to_str().unwrap();
        assert!(
            !page.html.contains("<script")
                && policy.contains("default-src 'none'")
                && policy.contains("frame-ancestors 'none'")
        );
    }
    let foreign = http()
        .post(format!("{}/console/sign-in", app.url))
        .header("origin", "https://example.com");
    assert_eq!(foreign.send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn with_no_mail_server_the_admin_hands_the_link_over() {
    let mut cli = Cli::new();
    let server = cli
        .start(&["serve", "--tenant", "acme", "--admin", "ann@example.com"])
        .await;
    let (url, password) = (server.text("url"), server.text("password"));
    let token = User::login(url, "acme", "ann@example.com", password)
        .await
        .ok()["token"]
        .take();
    let ann = User::with_token(url, "ann@example.com", token.as_str().unwrap());
    let held = ann
        .call(
            "cmd:aura.user.invite",
            json!({ "email": "kim@example.com" }),
        )
        .await
        .held();
    let approved = ann
        .post(
            &format!("/api/approvals/{held}/approve"),
            json!({ "password": password }),
        )
        .await
        .ok();
    assert!(
        !ann.call("get_approval", json!({ "id": held }))
            .await
            .ok()
            .to_string()
            .contains("key=")
    );
    follow(url, approved["result"]["link"].as_str().unwrap())
        .await
        .location();
    User::login(url, "acme", "kim@example.com", NEW).await.ok();
    assert_eq!(
        ann.rows("cmd:aura.user.list", json!({})).await[1]["verified"],
        false
    );

    cli.set("AURA_SMTP_URL", "smtp://mail.example.com");
    assert!(
        cli.fails(2, &["serve", "--data", "other"], "")
            .await
            .contains("tls=required")
    );
}
