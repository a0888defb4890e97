//! Administration that must not hand over a vault, lock a tenant out or leave an old password working.

use crate::harness::{Backend, Browser, CONTACTS, CRM, PASSWORD, Page, TestApp, User, column};
use crate::mail::instance_with;
use crate::vaults::Member;
use serde_json::{Value, json};

on_every_store!(
    a_link_that_is_handed_over_again_opens_no_vault,
    an_invited_account_is_not_the_manager_that_a_vault_keeps,
    seating_an_invited_account_warns_the_approver,
    enabling_an_account_shows_that_its_vaults_come_back,
    of_two_admins_who_disable_each_other_one_stays,
    of_two_admins_who_demote_each_other_one_stays,
    an_approved_call_does_not_outlive_its_requester,
    a_new_password_reaches_the_tenants_that_copied_the_old,
    a_reset_in_a_created_tenant_reaches_the_first,
);

const KIM: &str = "kim@example.com";
const NEW: &str = "another password";

async fn follow(url: &str, link: &str) -> Page {
    let key = link.split_once("key=").unwrap().1;
    Browser::at(url)
        .await
        .post(
            "/console/link",
            &[("key", key), ("password", NEW), ("again", NEW)],
        )
        .await
}

fn notice(page: &Page) -> String {
    assert_eq!(page.status, 303, "{page:?}");
    page.headers["set-cookie"]
        .to_str()
        .unwrap()
        .replace("%20", " ")
        .replace("%2C", ",")
}

/// A vault's founder, who has asked to make the invited Kim its manager, and that approval.
async fn seating_kim(app: &TestApp) -> (Member, String) {
    let ana = Member::founding(app, "ana").await;
    app.admin
        .administer("cmd:aura.user.invite", json!({ "email": KIM }))
        .await
        .ok();
    let seat = ana.with(json!({ "email": KIM, "role": "manager" }));
    let held = ana
        .user
        .call("cmd:aura.vault.set_member", seat)
        .await
        .held();
    (ana, held)
}

async fn members(member: &Member) -> Value {
    let uri = format!("aura://vault/{}", member.vault);
    column(
        &member
            .user
            .call("fetch_resource", json!({ "uri": uri }))
            .await
            .ok()["record"]["members"],
        "email",
    )
}

async fn a_link_that_is_handed_over_again_opens_no_vault(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let (ana, held) = seating_kim(&app).await;
    ana.user.decide("approve", &held).await.ok();
    app.admin
        .administer("cmd:aura.user.invite", json!({ "email": KIM }))
        .await
        .ok();
    assert_eq!(
        members(&ana).await,
        json!([ana.user.email, KIM]),
        "a link that is mailed keeps the membership"
    );

    let admin = app.admin.at(&instance_with(&app, None).await);
    let held = admin
        .call("cmd:aura.user.invite", json!({ "email": KIM }))
        .await
        .held();
    let shown = admin
        .call("get_approval", json!({ "id": held }))
        .await
        .ok()
        .to_string();
    let link = admin.decide("approve", &held).await.ok()["result"]["link"].take();
    follow(&app.url, link.as_str().unwrap()).await.location();
    let token = User::login(&app.url, "acme", KIM, NEW).await.ok()["token"].take();
    let kim = User::with_token(&app.url, KIM, token.as_str().unwrap());
    kim.call("list:contact", ana.with(json!({})))
        .await
        .error("not_found");
    assert_eq!(members(&ana).await, json!([ana.user.email]));
    assert!(
        shown.contains(r#""vault_memberships":{"from":1,"to":0}"#),
        "{shown}"
    );
    assert!(
        !shown.contains(&ana.vault) && !shown.contains("Family"),
        "{shown}"
    );
}

async fn an_invited_account_is_not_the_manager_that_a_vault_keeps(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let (ana, held) = seating_kim(&app).await;
    ana.user.decide("approve", &held).await.ok();
    let leave = async || {
        ana.user
            .call(
                "cmd:aura.vault.remove_member",
                ana.with(json!({ "email": ana.user.email })),
            )
            .await
    };
    app.unchanged_by(leave()).await.error("precondition_failed");
    follow(&app.url, &app.outside.link()).await.location();
    leave().await.ok();
}

async fn seating_an_invited_account_warns_the_approver(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let (ana, held) = seating_kim(&app).await;
    let mut browser = Browser::signed_in(&app.url, &ana.user.email).await;
    browser
        .get(&format!("/console/approvals/{held}"))
        .await
        .says(200, "Still invited");
}

async fn enabling_an_account_shows_that_its_vaults_come_back(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = json!({ "email": Member::founding(&app, "ana").await.user.email });
    app.admin
        .call("cmd:aura.user.disable", ana.clone())
        .await
        .ok();
    let held = app.admin.call("cmd:aura.user.enable", ana).await.held();
    let changes = app
        .admin
        .call("get_approval", json!({ "id": held }))
        .await
        .ok()["changes"]
        .take();
    assert_eq!(
        changes[1]["fields"]["usable_vault_memberships"],
        json!({ "from": 0, "to": 1 })
    );
}

async fn of_two_admins_who_disable_each_other_one_stays(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let ann = app.user("ann", &["admin"]).await;
    let bob = app.user("bob", &["admin"]).await;
    let disable = async |by: &User, whom: &User| {
        by.rest("cmd:aura.user.disable", json!({ "email": whom.email }))
            .await
    };
    let (late, first) = app
        .store
        .overtake(disable(&ann, &bob), disable(&bob, &ann))
        .await;
    first.ok();
    late.error("unauthenticated");
    bob.call("cmd:aura.user.list", json!({})).await.ok();
}

async fn demote(by: &User, whom: &User) -> crate::harness::Answer {
    by.rest(
        "cmd:aura.user.set_roles",
        json!({ "email": whom.email, "roles": [] }),
    )
    .await
}

async fn of_two_admins_who_demote_each_other_one_stays(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let ann = app.user("ann", &["admin"]).await;
    let bob = app.user("bob", &["admin"]).await;
    let (late, first) = app
        .store
        .overtake(demote(&ann, &bob), demote(&bob, &ann))
        .await;
    first.ok();
    late.error("forbidden");
    bob.call("cmd:aura.user.list", json!({})).await.ok();
}

async fn an_approved_call_does_not_outlive_its_requester(backend: Backend) {
    /// Checking the approver's password counts the attempt, and then forgets it.
    const PASSWORD_COMMITS: usize = 2;
    let app = TestApp::start(backend, CRM).await;
    let ann = app.user("ann", &["admin"]).await;
    let bob = app.user("bob", &["admin"]).await;
    let held = ann
        .rest(
            "cmd:aura.user.set_roles",
            json!({ "email": bob.email, "roles": ["sales"] }),
        )
        .await
        .held();
    let approve = app.admin.decide("approve", &held);
    let (late, first) = app
        .store
        .overtake_nth(PASSWORD_COMMITS, approve, demote(&bob, &ann))
        .await;
    first.ok();
    late.error("forbidden");
    bob.call("cmd:aura.user.list", json!({})).await.ok();
}

async fn a_new_password_reaches_the_tenants_that_copied_the_old(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let email = &app.admin.email;
    let other = app.other_tenant(CRM).await;
    let namesake = app.user("sam", &[]).await;
    other
        .administer(
            "cmd:aura.user.create",
            json!({ "email": namesake.email, "password": PASSWORD }),
        )
        .await
        .ok();
    let change = async |email: &str| {
        let form = [("current", PASSWORD), ("password", NEW), ("again", NEW)];
        notice(
            &Browser::signed_in(&app.url, email)
                .await
                .post("/console/settings/account", &form)
                .await,
        )
    };

    let said = change(email).await;
    User::login(&app.url, "other", email, PASSWORD)
        .await
        .error("unauthenticated");
    assert!(said.contains("changed in acme, other."), "{said}");
    assert_eq!(
        other.call("get_current_context", json!({})).await.status,
        401
    );
    for tenant in ["acme", "other"] {
        let token = User::login(&app.url, tenant, email, NEW).await.ok()["token"].take();
        let rows = User::with_token(&app.url, email, token.as_str().unwrap())
            .audit(json!({}))
            .await;
        assert_eq!(
            rows.iter()
                .filter(|row| row["command_code"] == "auth.password.change")
                .count(),
            1
        );
    }

    // The same email and password do not make an account a copy.
    assert!(change(&namesake.email).await.contains("changed in acme."));
    User::sign_in(&app.url, "other", &namesake.email).await;
}

async fn a_reset_in_a_created_tenant_reaches_the_first(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let email = &app.other_tenant(CRM).await.email;
    let form = [("tenant", "other"), ("email", email), ("purpose", "reset")];
    Browser::at(&app.url)
        .await
        .post("/console/help", &form)
        .await
        .location();
    let said = notice(&follow(&app.url, &app.outside.link()).await);
    User::login(&app.url, "acme", email, PASSWORD)
        .await
        .error("unauthenticated");
    User::login(&app.url, "acme", email, NEW).await.ok();
    assert!(said.contains("set in other, acme."), "{said}");
}
