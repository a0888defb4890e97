//! Vaults, and visibility that is inherited through a reference.

use crate::harness::{Backend, CONTACTS, TestApp, User, column, edited};
use serde_json::{Value, json};

on_every_store!(
    only_a_role_in_the_vault_counts,
    a_vault_keeps_a_manager,
    nothing_outside_reaches_in,
    unlisting_a_contact_hides_all_that_hangs_on_it
);

/// A member's calls in one vault.
pub struct Member {
    pub user: User,
    pub vault: String,
}

impl Member {
    pub async fn founding(app: &TestApp, name: &str) -> Self {
        let user = app.user(name, &["member"]).await;
        Self {
            vault: user
                .call("cmd:aura.vault.create", json!({ "name": "Family" }))
                .await
                .id(),
            user,
        }
    }

    pub async fn invite(&self, app: &TestApp, name: &str, role: &str) -> Self {
        let user = app.user(name, &[]).await;
        self.user
            .administer(
                "cmd:aura.vault.set_member",
                self.with(json!({ "email": user.email, "role": role })),
            )
            .await
            .ok();
        Self {
            user,
            vault: self.vault.clone(),
        }
    }

    pub fn with(&self, mut arguments: Value) -> Value {
        arguments["vault_id"] = self.vault.as_str().into();
        arguments
    }

    pub async fn add(&self, model: &str, fields: Value) -> String {
        self.user
            .call(&format!("cmd:{model}.create"), self.with(fields))
            .await
            .id()
    }

    pub async fn search(&self, query: &str) -> Value {
        self.user
            .call("search", self.with(json!({ "query": query, "limit": 50 })))
            .await
            .ok()
    }
}

async fn only_a_role_in_the_vault_counts(backend: Backend) {
    let unique = edited(CONTACTS, "type: email,", "type: email, unique: true,");
    let app = TestApp::start(backend, &[&unique[0]]).await;
    let (ana, bo) = (
        Member::founding(&app, "ana").await,
        Member::founding(&app, "bo").await,
    );
    let vic = ana.invite(&app, "vic", "viewer").await;
    let person = json!({ "first_name": "Secret", "email": "s@example.com" });
    let (contact, elsewhere) = (
        ana.add("contact", person.clone()).await,
        bo.add(
            "contact",
            json!({ "first_name": "Own", "email": "s@example.com" }),
        )
        .await,
    );
    ana.user
        .call("cmd:contact.create", ana.with(person.clone()))
        .await
        .error("conflict");
    ana.add(
        "note",
        json!({ "contact": contact, "body": "Goes with it" }),
    )
    .await;
    let deletion = ana
        .user
        .call("cmd:contact.delete", json!({ "id": contact }))
        .await
        .held();
    let made = ana.user.audit(json!({ "record": contact })).await.remove(0)["id"].take();

    for outsider in [&bo.user, &app.admin] {
        let attempts = [
            ("get:contact", json!({ "id": contact })),
            ("cmd:contact.update", json!({ "id": contact, "phone": "1" })),
            ("cmd:contact.create", ana.with(person.clone())),
            ("list:contact", ana.with(json!({}))),
            ("nq:open_tasks", ana.with(json!({}))),
            ("search", ana.with(json!({ "query": "secret" }))),
            (
                "fetch_resource",
                json!({ "uri": format!("aura://contact/{contact}") }),
            ),
            (
                "fetch_resource",
                json!({ "uri": format!("aura://vault/{}", ana.vault) }),
            ),
            (
                "cmd:aura.vault.set_member",
                ana.with(json!({ "email": outsider.email, "role": "manager" })),
            ),
            ("cmd:aura.undo", json!({ "call_id": made })),
            ("get_approval", json!({ "id": deletion })),
        ];
        for (tool, arguments) in attempts {
            app.unchanged_by(outsider.call(tool, arguments))
                .await
                .error("not_found");
        }
    }
    ana.search("secret").await;
    let trail = json!(app.admin.audit(json!({ "user": ana.user.email })).await).to_string();
    assert!(
        trail.contains("mcp.cmd:contact.create")
            && ["ecret", &contact, "Family", &ana.vault]
                .iter()
                .all(|text| !trail.contains(text)),
        "{trail}"
    );

    assert_eq!(
        vic.user
            .call("get:contact", json!({ "id": contact }))
            .await
            .ok()["record"]["vault_id"],
        ana.vault
    );
    vic.user
        .call("cmd:contact.update", json!({ "id": contact, "phone": "1" }))
        .await
        .error("forbidden");
    vic.user
        .call("cmd:contact.create", vic.with(person))
        .await
        .error("forbidden");
    assert!(
        vic.user
            .tools("")
            .await
            .iter()
            .all(|tool| !tool["name"].as_str().unwrap().starts_with("cmd_"))
    );
    assert!(
        vic.user
            .call("list:contact", json!({}))
            .await
            .error("invalid_arguments")
            .contains("vault_id")
    );

    // Even someone who is in both vaults cannot link them.
    bo.user
        .administer(
            "cmd:aura.vault.set_member",
            bo.with(json!({ "email": ana.user.email, "role": "manager" })),
        )
        .await
        .ok();
    ana.user
        .call(
            "cmd:note.create",
            ana.with(json!({ "contact": elsewhere, "body": "x" })),
        )
        .await
        .error("not_found");
    assert_eq!(
        column(
            &ana.user.rows("list:contact", bo.with(json!({}))).await,
            "id"
        ),
        json!([elsewhere])
    );

    let deleted = ana.user.decide("approve", &deletion).await.ok()["result"].take();
    assert_eq!(
        [
            &deleted["record"]["first_name"],
            &ana.search("goes").await["results"]
        ],
        [&json!("Secret"), &json!([])]
    );
    ana.user
        .administer("cmd:aura.undo", json!({ "call_id": deleted["call_id"] }))
        .await
        .ok();
    assert_eq!(
        vic.user.rows("list:note", vic.with(json!({}))).await[0]["contact_title"],
        "Secret"
    );
}

async fn a_vault_keeps_a_manager(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    let (bo, ed) = (
        ana.invite(&app, "bo", "manager").await,
        ana.invite(&app, "ed", "editor").await,
    );
    let set = async |by: &Member, whom: &Member, role: &str| {
        by.user
            .call(
                "cmd:aura.vault.set_member",
                by.with(json!({ "email": whom.user.email, "role": role })),
            )
            .await
    };
    let remove = async |by: &Member, whom: &Member| {
        by.user
            .call(
                "cmd:aura.vault.remove_member",
                by.with(json!({ "email": whom.user.email })),
            )
            .await
    };
    set(&ed, &ed, "manager").await.error("forbidden");
    remove(&ed, &ana).await.error("forbidden");
    assert!(
        set(&ana, &ed, "member")
            .await
            .error("invalid_arguments")
            .contains("unknown vault role")
    );
    set(&ana, &ed, "manager").await.held();
    set(&ana, &ed, "viewer").await.ok();
    app.admin
        .rest(
            "cmd:aura.user.set_roles",
            json!({ "email": ed.user.email, "roles": ["manager"] }),
        )
        .await
        .error("invalid_arguments");

    let cy = ana.invite(&app, "cy", "manager").await;
    app.admin
        .rest("cmd:aura.user.disable", json!({ "email": cy.user.email }))
        .await
        .ok();
    let (first, second) = app
        .store
        .overtake(remove(&ana, &ana), remove(&bo, &bo))
        .await;
    second.ok();
    first.error("precondition_failed");
    set(&ana, &ana, "editor").await.error("precondition_failed");
    bo.user
        .call("list:contact", bo.with(json!({})))
        .await
        .error("not_found");
    ana.user
        .call("cmd:aura.vault.rename", ana.with(json!({ "name": "Kin" })))
        .await
        .ok();
    let context = ed.user.call("get_current_context", json!({})).await.ok();
    assert_eq!(
        context["vaults"],
        json!([{ "id": ana.vault, "name": "Kin", "role": "viewer", "permissions": ["contacts.entry.read"] }])
    );
}

async fn unlisting_a_contact_hides_all_that_hangs_on_it(backend: Backend) {
    let counts = "queries: [{ code: tasks, model_code: task, group_by: [status], aggregates: { n: count } }]";
    let app = TestApp::start(backend, &[CONTACTS[0], counts]).await;
    let ana = Member::founding(&app, "ana").await;
    let (ed, vic) = (
        ana.invite(&app, "ed", "editor").await,
        ana.invite(&app, "vic", "viewer").await,
    );
    let contact = ed.add("contact", json!({ "first_name": "Zed" })).await;
    let note = ed
        .add(
            "note",
            json!({ "contact": contact, "body": "Zed likes tea" }),
        )
        .await;
    let task = ed
        .add("task", json!({ "contact": contact, "label": "Call Zed" }))
        .await;
    let loose = ed.add("task", json!({ "label": "Buy tea" })).await;
    ana.user
        .call(
            "cmd:contact.set_listed",
            json!({ "id": contact, "listed": false }),
        )
        .await
        .ok();

    for Member { user, .. } in [&ed, &vic] {
        let read = |uri: String| json!({ "uri": uri });
        let attempts = [
            ("get:contact", json!({ "id": contact })),
            ("get:note", json!({ "id": note })),
            ("cmd:task.complete", json!({ "id": task })),
            ("fetch_resource", read(format!("aura://note/{note}"))),
        ];
        for (tool, arguments) in attempts {
            user.call(tool, arguments).await.error("not_found");
        }
        assert_eq!(
            user.rpc(
                "/mcp",
                "resources/read",
                read(format!("aura://task/{task}"))
            )
            .await
            .json["error"]["code"],
            -32002
        );
        assert_eq!(
            user.call(
                "list:task",
                ed.with(json!({ "with_total": true, "limit": 1 }))
            )
            .await
            .ok()["total"],
            1
        );
        assert_eq!(
            column(&user.rows("nq:open_tasks", ed.with(json!({}))).await, "id"),
            json!([loose])
        );
        assert_eq!(
            user.rows("nq:tasks", ed.with(json!({}))).await,
            json!([{ "status": "open", "n": 1 }])
        );
    }
    ed.user
        .call(
            "cmd:note.create",
            ed.with(json!({ "contact": contact, "body": "x" })),
        )
        .await
        .error("not_found");
    assert_eq!(
        [
            column(&ed.search("tea").await["results"], "title"),
            ed.search("zed").await["results"].take()
        ],
        [json!(["Buy tea"]), json!([])]
    );
    assert_eq!(
        ana.user.rows("nq:tasks", ana.with(json!({}))).await[0]["n"],
        2
    );
    assert_eq!(
        ana.search("zed").await["results"].as_array().unwrap().len(),
        3
    );
}

async fn nothing_outside_reaches_in(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    ana.user
        .call(
            "search",
            json!({ "query": "divorce", "vault_id": "Family" }),
        )
        .await;
    assert_eq!(
        app.admin.audit(json!({ "command_code": "search" })).await[0]["arguments"]["query"],
        "[hidden]"
    );

    let cascade = "models:
      - { code: org, read_permission: a.b.read, fields: [{ code: name, type: string }] }
      - code: deal
        scope: vault
        read_permission: contacts.entry.read
        fields: [{ code: org, type: reference, model: org, on_delete: cascade }]";
    assert!(
        app.admin
            .apply(&[CONTACTS[0], cascade])
            .await
            .error("invalid_arguments")
            .contains("cascade into one")
    );
}
