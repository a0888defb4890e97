//! Vaults, and visibility that is inherited through a reference.

use crate::harness::{Answer, Backend, CONTACTS, TestApp, User, column, edited};
use serde_json::{Value, json};

on_every_store!(
    a_value_is_unique_within_its_vault,
    outsiders_and_admins_find_nothing_in_a_vault,
    an_admin_reads_nothing_of_a_vault_in_the_audit_log,
    a_viewer_reads_and_cannot_write,
    a_member_of_two_vaults_cannot_link_them,
    a_delete_in_a_vault_cascades_and_can_be_undone,
    only_a_manager_of_the_vault_gives_its_roles,
    a_vault_keeps_a_manager,
    the_context_shows_a_vaults_current_name_and_role,
    unlisting_a_contact_hides_all_that_hangs_on_it,
    a_search_in_a_misnamed_vault_is_hidden_in_the_audit_log,
    a_delete_outside_a_vault_may_not_cascade_into_one,
);

const RESOURCE_NOT_FOUND: i64 = -32002;

/// A member's calls in one vault.
pub struct Member {
    pub user: User,
    pub vault: String,
}

impl Member {
    /// A new user, who manages a new vault.
    pub async fn founding(app: &TestApp, name: &str) -> Self {
        let user = app.user(name, &["member"]).await;
        let family = json!({ "name": "Family" });
        let vault = user.call("cmd:aura.vault.create", family).await.id();
        Self { user, vault }
    }

    /// A new user, who has `role` in this vault.
    pub async fn invite(&self, app: &TestApp, name: &str, role: &str) -> Self {
        let user = app.user(name, &[]).await;
        self.admit(&user, role).await;
        Self {
            user,
            vault: self.vault.clone(),
        }
    }

    async fn admit(&self, user: &User, role: &str) {
        let membership = self.with(json!({ "email": user.email, "role": role }));
        self.user
            .administer("cmd:aura.vault.set_member", membership)
            .await
            .ok();
    }

    /// Calls a tool in this vault.
    async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.user.call(tool, self.with(arguments)).await
    }

    /// Every row that a tool gives in this vault.
    async fn rows(&self, tool: &str) -> Value {
        self.user.rows(tool, self.with(json!({}))).await
    }

    async fn set_role(&self, whom: &Member, role: &str) -> Answer {
        let membership = json!({ "email": whom.user.email, "role": role });
        self.call("cmd:aura.vault.set_member", membership).await
    }

    async fn remove(&self, whom: &Member) -> Answer {
        let member = json!({ "email": whom.user.email });
        self.call("cmd:aura.vault.remove_member", member).await
    }

    pub fn with(&self, mut arguments: Value) -> Value {
        arguments["vault_id"] = self.vault.as_str().into();
        arguments
    }

    pub async fn add(&self, model: &str, fields: Value) -> String {
        self.call(&format!("cmd:{model}.create"), fields).await.id()
    }

    pub async fn search(&self, query: &str) -> Value {
        self.call("search", json!({ "query": query, "limit": 50 }))
            .await
            .ok()
    }
}

fn secret_person() -> Value {
    json!({ "first_name": "Secret", "email": "s@example.com" })
}

/// Ana's vault, with a contact that has a note. Contacts' emails are unique.
struct Family {
    app: TestApp,
    ana: Member,
    contact: String,
}

impl Family {
    async fn start(backend: Backend) -> Self {
        let unique = edited(CONTACTS, "type: email,", "type: email, unique: true,");
        let app = TestApp::start(backend, &[&unique[0]]).await;
        let ana = Member::founding(&app, "ana").await;
        let contact = ana.add("contact", secret_person()).await;
        let note = json!({ "contact": contact, "body": "Goes with it" });
        ana.add("note", note).await;
        Self { app, ana, contact }
    }
}

/// Asks to delete a contact, and gives the id of the approval.
async fn ask_to_delete(member: &Member, contact: &str) -> String {
    member
        .user
        .call("cmd:contact.delete", json!({ "id": contact }))
        .await
        .held()
}

async fn a_value_is_unique_within_its_vault(backend: Backend) {
    let Family { app, ana, .. } = &Family::start(backend).await;
    let bo = Member::founding(app, "bo").await;
    let same_email = json!({ "first_name": "Own", "email": "s@example.com" });
    bo.add("contact", same_email).await;
    ana.call("cmd:contact.create", secret_person())
        .await
        .error("conflict");
}

async fn outsiders_and_admins_find_nothing_in_a_vault(backend: Backend) {
    let Family { app, ana, contact } = &Family::start(backend).await;
    let bo = Member::founding(app, "bo").await;
    let made = ana.user.audit(json!({ "record": contact })).await.remove(0)["id"].take();
    let deletion = ask_to_delete(ana, contact).await;

    for outsider in [&bo.user, &app.admin] {
        let attempts = [
            ("get:contact", json!({ "id": contact })),
            ("cmd:contact.update", json!({ "id": contact, "phone": "1" })),
            ("cmd:contact.create", ana.with(secret_person())),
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
}

async fn an_admin_reads_nothing_of_a_vault_in_the_audit_log(backend: Backend) {
    let Family { app, ana, contact } = &Family::start(backend).await;
    ana.invite(app, "vic", "viewer").await;
    ana.call("cmd:contact.create", secret_person())
        .await
        .error("conflict");
    ask_to_delete(ana, contact).await;
    ana.user.audit(json!({ "record": contact })).await;
    ana.search("secret").await;

    let trail = json!(app.admin.audit(json!({ "user": ana.user.email })).await).to_string();
    assert!(trail.contains("mcp.cmd:contact.create"), "{trail}");
    for hidden in ["ecret", contact, "Family", &ana.vault] {
        assert!(!trail.contains(hidden), "{hidden} in {trail}");
    }
}

async fn a_viewer_reads_and_cannot_write(backend: Backend) {
    let Family { app, ana, contact } = &Family::start(backend).await;
    let vic = ana.invite(app, "vic", "viewer").await;
    let read = vic.user.call("get:contact", json!({ "id": contact })).await;
    assert_eq!(read.ok()["record"]["vault_id"], ana.vault);
    let without_vault = vic.user.call("list:contact", json!({})).await;
    assert!(
        without_vault
            .error("invalid_arguments")
            .contains("vault_id")
    );

    let update = json!({ "id": contact, "phone": "1" });
    vic.user
        .call("cmd:contact.update", update)
        .await
        .error("forbidden");
    vic.call("cmd:contact.create", secret_person())
        .await
        .error("forbidden");
    for tool in vic.user.tools("").await {
        let name = tool["name"].as_str().unwrap();
        assert!(!name.starts_with("cmd_"), "{name}");
    }
}

async fn a_member_of_two_vaults_cannot_link_them(backend: Backend) {
    let Family { app, ana, .. } = &Family::start(backend).await;
    let bo = Member::founding(app, "bo").await;
    let elsewhere = bo.add("contact", json!({ "first_name": "Own" })).await;
    bo.admit(&ana.user, "manager").await;

    let note = json!({ "contact": elsewhere, "body": "x" });
    ana.call("cmd:note.create", note).await.error("not_found");
    let in_bos_vault = ana.user.rows("list:contact", bo.with(json!({}))).await;
    assert_eq!(column(&in_bos_vault, "id"), json!([elsewhere]));
}

async fn a_delete_in_a_vault_cascades_and_can_be_undone(backend: Backend) {
    let Family { app, ana, contact } = &Family::start(backend).await;
    let vic = ana.invite(app, "vic", "viewer").await;
    let deletion = ask_to_delete(ana, contact).await;
    let deleted = ana.user.decide("approve", &deletion).await.ok()["result"].take();
    assert_eq!(deleted["record"]["first_name"], "Secret");
    assert_eq!(ana.search("goes").await["results"], json!([]));

    let call = json!({ "call_id": deleted["call_id"] });
    ana.user.administer("cmd:aura.undo", call).await.ok();
    assert_eq!(vic.rows("list:note").await[0]["contact_title"], "Secret");
}

async fn only_a_manager_of_the_vault_gives_its_roles(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    let ed = ana.invite(&app, "ed", "editor").await;
    ed.set_role(&ed, "manager").await.error("forbidden");
    ed.remove(&ana).await.error("forbidden");
    let tenant_role = ana.set_role(&ed, "member").await;
    assert!(
        tenant_role
            .error("invalid_arguments")
            .contains("unknown vault role")
    );
    ana.set_role(&ed, "manager").await.held();
    ana.set_role(&ed, "viewer").await.ok();
    let vault_role = json!({ "email": ed.user.email, "roles": ["manager"] });
    app.admin
        .rest("cmd:aura.user.set_roles", vault_role)
        .await
        .error("invalid_arguments");
}

async fn a_vault_keeps_a_manager(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    let bo = ana.invite(&app, "bo", "manager").await;
    // Neither a viewer nor a disabled manager counts.
    ana.invite(&app, "ed", "viewer").await;
    let cy = ana.invite(&app, "cy", "manager").await;
    app.admin
        .rest("cmd:aura.user.disable", json!({ "email": cy.user.email }))
        .await
        .ok();

    let (first, second) = app.store.overtake(ana.remove(&ana), bo.remove(&bo)).await;
    second.ok();
    first.error("precondition_failed");
    ana.set_role(&ana, "editor")
        .await
        .error("precondition_failed");
    bo.call("list:contact", json!({})).await.error("not_found");
}

async fn the_context_shows_a_vaults_current_name_and_role(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    let ed = ana.invite(&app, "ed", "editor").await;
    ana.set_role(&ed, "manager").await.held();
    ana.set_role(&ed, "viewer").await.ok();
    ana.call("cmd:aura.vault.rename", json!({ "name": "Kin" }))
        .await
        .ok();
    let context = ed.user.call("get_current_context", json!({})).await.ok();
    assert_eq!(
        context["vaults"],
        json!([{ "id": ana.vault, "name": "Kin", "role": "viewer", "permissions": ["contacts.entry.read"] }])
    );
}

/// The ids of an unlisted contact, of its note and its task, and of a task that has no contact.
struct Unlisted {
    contact: String,
    note: String,
    task: String,
    loose_task: String,
}

async fn assert_hidden_by_id(user: &User, unlisted: &Unlisted) {
    let Unlisted {
        contact,
        note,
        task,
        ..
    } = unlisted;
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
    let resource = read(format!("aura://task/{task}"));
    let answer = user.rpc("/mcp", "resources/read", resource).await;
    assert_eq!(answer.json["error"]["code"], RESOURCE_NOT_FOUND);
}

async fn assert_hidden_in_queries(member: &Member, unlisted: &Unlisted) {
    let counting = json!({ "with_total": true, "limit": 1 });
    assert_eq!(member.call("list:task", counting).await.ok()["total"], 1);
    let open = member.rows("nq:open_tasks").await;
    assert_eq!(column(&open, "id"), json!([unlisted.loose_task]));
    assert_eq!(
        member.rows("nq:tasks").await,
        json!([{ "status": "open", "n": 1 }])
    );
}

async fn unlisting_a_contact_hides_all_that_hangs_on_it(backend: Backend) {
    let counts = "queries: [{ code: tasks, model_code: task, group_by: [status], aggregates: { n: count } }]";
    let app = TestApp::start(backend, &[CONTACTS[0], counts]).await;
    let ana = Member::founding(&app, "ana").await;
    let ed = ana.invite(&app, "ed", "editor").await;
    let vic = ana.invite(&app, "vic", "viewer").await;
    let contact = ed.add("contact", json!({ "first_name": "Zed" })).await;
    let note = json!({ "contact": contact, "body": "Zed likes tea" });
    let task = json!({ "contact": contact, "label": "Call Zed" });
    let unlisted = Unlisted {
        note: ed.add("note", note).await,
        task: ed.add("task", task).await,
        loose_task: ed.add("task", json!({ "label": "Buy tea" })).await,
        contact,
    };
    let unlist = json!({ "id": unlisted.contact, "listed": false });
    ana.user.call("cmd:contact.set_listed", unlist).await.ok();

    for member in [&ed, &vic] {
        assert_hidden_by_id(&member.user, &unlisted).await;
        assert_hidden_in_queries(member, &unlisted).await;
    }
    let new_note = json!({ "contact": unlisted.contact, "body": "x" });
    ed.call("cmd:note.create", new_note)
        .await
        .error("not_found");
    assert_eq!(
        column(&ed.search("tea").await["results"], "title"),
        json!(["Buy tea"])
    );
    assert_eq!(ed.search("zed").await["results"], json!([]));

    // A manager still sees it all.
    assert_eq!(ana.rows("nq:tasks").await[0]["n"], 2);
    assert_eq!(
        ana.search("zed").await["results"].as_array().unwrap().len(),
        3
    );
}

async fn a_search_in_a_misnamed_vault_is_hidden_in_the_audit_log(backend: Backend) {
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
}

async fn a_delete_outside_a_vault_may_not_cascade_into_one(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let cascade = "models:
      - { code: org, read_permission: a.b.read, fields: [{ code: name, type: string }] }
      - code: deal
        scope: vault
        read_permission: contacts.entry.read
        fields: [{ code: org, type: reference, model: org, on_delete: cascade }]";
    let answer = app.admin.apply(&[CONTACTS[0], cascade]).await;
    assert!(
        answer
            .error("invalid_arguments")
            .contains("cascade into one")
    );
}
