//! Who and what has access: clients, API tokens, users, roles and vaults.

use crate::failure::Page;
use crate::parts::{
    at, badge, card, empty, href, input, list, more, required, select, table, text, value,
};
use crate::person::Person;
use aura_core::pipeline::Door;
use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value as Json, json};

const ROLES: &str = "cmd:aura.role.list";

fn access(json: &Json) -> Markup {
    badge(if at(json, "read_only") == true {
        "read only"
    } else {
        "read and write"
    })
}

fn calls_of(json: &Json) -> Markup {
    html! { a href=(href("/console/audit", [("token", text(json, "name"))])) { (value(at(json, "name"))) } }
}

fn codes<'a>(roles: &'a Json, scope: &'a str) -> impl Iterator<Item = &'a str> {
    list(roles, "rows")
        .iter()
        .filter(move |role| text(role, "scope") == scope)
        .map(|role| text(role, "code"))
}

pub async fn clients(person: Person) -> Page {
    let (clients, url) = (
        person.read("cmd:aura.client.list", json!({})).await?,
        Door::Mcp.url(&person.browser.context.base_url),
    );
    let cells = |client: &Json| {
        let revoke = person.button(
            "cmd:aura.client.revoke",
            "Revoke",
            &[("id", text(client, "id"))],
        );
        vec![
            calls_of(client),
            value(at(client, "redirects_to")),
            access(client),
            person.time(client, "renewed_at"),
            revoke,
        ]
    };
    let snippets = [
        (
            "Claude and ChatGPT: add a custom connector with this URL",
            url.clone(),
        ),
        (
            "Claude Code",
            format!("claude mcp add --transport http aura {url}"),
        ),
        (
            "Cursor, in ~/.cursor/mcp.json",
            json!({ "mcpServers": { "aura": { "url": url } } }).to_string(),
        ),
        (
            "VS Code, in mcp.json",
            json!({ "servers": { "aura": { "type": "http", "url": url } } }).to_string(),
        ),
    ];
    let none = empty(
        "No client is connected",
        "Give one the URL below. It will bring you here to sign in.",
    );
    let content = html! {
        (table(&["Client", "Redirects to", "Access", "Last renewed", ""], list(&clients, "rows"), cells, none))
        (card("Connect one", html! { @for (client, snippet) in snippets { h3 { (client) } pre.secret tabindex="0" { (snippet) } } }))
    };
    Ok(person.page("Connected clients", content))
}

pub async fn tokens(person: Person) -> Page {
    let tokens = person.read("cmd:aura.token.list", json!({})).await?;
    let cells = |token: &Json| {
        let revoke = person.button(
            "cmd:aura.token.revoke",
            "Revoke",
            &[("name", text(token, "name"))],
        );
        let (used, expires) = (
            person.time(token, "last_used_at"),
            person.time(token, "expires_at"),
        );
        vec![
            calls_of(token),
            access(token),
            value(at(token, "max_writes")),
            used,
            expires,
            revoke,
        ]
    };
    let new = html! {
        (required("Name", "text", "name", "", "off"))
        (select("Access", "read_only", "", [("false", "Read and write"), ("true", "Read only")]))
        (input("Most writes an hour (optional)", "number", "max_writes", ""))
        (input("Expires in days", "number", "expires_in_days", &aura_core::limits::API_TOKEN_DAYS.to_string()))
        div.buttons { button.primary { "Create" } }
    };
    let none = empty(
        "No API tokens",
        "A token suits a script, or an agent that cannot open a browser.",
    );
    let content = html! {
        (table(&["Name", "Access", "Writes an hour", "Last used", "Expires", ""], list(&tokens, "rows"), cells, none))
        (card("New token", person.action("cmd:aura.token.create", "grid", new)))
    };
    Ok(person.page("API tokens", content))
}

pub async fn users(person: Person) -> Page {
    let users = person.read(
        "cmd:aura.user.list",
        json!({ "cursor": person.browser.field("cursor"), "limit": 50 }),
    );
    let (users, roles) = tokio::try_join!(users, person.read(ROLES, json!({})))?;
    let boxes = |held: &[Json]| {
        html! {
            input type="hidden" name="roles[]";
            div.checks role="group" aria-label="Roles" { @for code in codes(&roles, "tenant") {
                label.choice { input type="checkbox" name="roles[]" value=(code) checked[held.iter().any(|held| held == code)]; (code) }
            } }
        }
    };
    let cells = |user: &Json| {
        let (email, is) = (text(user, "email"), |fact| at(user, fact) == true);
        let state = ["disabled", "invited"].into_iter().find(|fact| is(fact));
        let change = html! { input type="hidden" name="email" value=(email); (boxes(list(user, "roles"))) button { "Save" } };
        let (tool, label) = if is("disabled") {
            ("cmd:aura.user.enable", "Enable")
        } else {
            ("cmd:aura.user.disable", "Disable")
        };
        vec![
            html! { (email) },
            html! { details { summary { (value(at(user, "roles"))) } (person.action("cmd:aura.user.set_roles", "stack", change)) } },
            badge(state.unwrap_or(if is("verified") {
                "active"
            } else {
                "unverified"
            })),
            person.button(tool, label, &[("email", email)]),
        ]
    };
    let invite = html! { (required("Email", "email", "email", "", "off")) (boxes(&[])) button.primary { "Invite" } };
    let content = html! {
        (table(&["Email", "Roles", "State", ""], list(&users, "rows"), cells, html! {}))
        (more(&person.browser, &users))
        (card("Invite someone", person.action("cmd:aura.user.invite", "stack narrow", invite)))
    };
    Ok(person.page("Users", content))
}

pub async fn roles(person: Person) -> Page {
    let roles = person.read(ROLES, json!({})).await?;
    let cells = |role: &Json| {
        let tools = html! { a href=(href("/console/tools", [("role", text(role, "code"))])) { (text(role, "code")) } };
        vec![
            tools,
            badge(text(role, "scope")),
            html! { code { (value(at(role, "permissions"))) } },
        ]
    };
    let content = html! {
        p.muted { "Roles are declared in the app's files. Choose one to see its tools." }
        (table(&["Role", "Held in", "Permissions"], list(&roles, "rows"), cells, html! {}))
    };
    Ok(person.page("Roles", content))
}

pub async fn vaults(person: Person) -> Page {
    let (vaults, roles) = tokio::try_join!(
        person.read("cmd:aura.vault.list", json!({})),
        person.read(ROLES, json!({}))
    )?;
    let cells = |vault: &Json| {
        vec![
            html! { a href={ "/console/settings/vaults/" (text(vault, "id")) } { (value(at(vault, "name"))) } },
            value(at(vault, "role")),
        ]
    };
    let has_vaults = codes(&roles, "vault").next().is_some();
    let none = if has_vaults {
        "You are in no vault"
    } else {
        "This app has no vaults"
    };
    let new = html! { (required("Name", "text", "name", "", "off")) button.primary { "Create" } };
    let content = html! {
        (table(&["Vault", "Your role"], list(&vaults, "rows"), cells, empty(none, "A vault is a shared space, whose records only its members see.")))
        @if has_vaults && person.session.can_run("cmd:aura.vault.create") {
            (card("New vault", person.action("cmd:aura.vault.create", "row", new)))
        }
    };
    Ok(person.page("Vaults", content))
}

pub async fn vault(Path(id): Path<String>, person: Person) -> Page {
    let found = person.read(
        "fetch_resource",
        json!({ "uri": aura_core::uri("vault", &id) }),
    );
    let (found, roles) = tokio::try_join!(found, person.read(ROLES, json!({})))?;
    let vault = at(&found, "record");
    let cells = |member: &Json| {
        let email = text(member, "email");
        let fields = html! {
            input type="hidden" name="vault_id" value=(id);
            input type="hidden" name="email" value=(email);
            input type="hidden" name="back" value="/console/settings/vaults";
            button { "Leave" }
        };
        let remove = match email == person.session.email() {
            true => person.browser.form(
                "/console/run/cmd:aura.vault.remove_member",
                "inline",
                fields,
            ),
            false => person.button(
                "cmd:aura.vault.remove_member",
                "Remove",
                &[("vault_id", text(vault, "id")), ("email", email)],
            ),
        };
        vec![html! { (email) }, value(at(member, "role")), remove]
    };
    let member = html! {
        input type="hidden" name="vault_id" value=(id);
        (required("Email", "email", "email", "", "off"))
        (select("Role", "role", "", codes(&roles, "vault").map(|code| (code, code))))
        button.primary { "Save" }
    };
    let rename = html! {
        input type="hidden" name="vault_id" value=(id);
        (required("Name", "text", "name", text(vault, "name"), "off")) button { "Rename" }
    };
    let content = html! {
        (table(&["Member", "Role", ""], list(vault, "members"), cells, html! {}))
        @if person.session.can_run("cmd:aura.vault.set_member") {
            (card("Add a member, or change a role", person.action("cmd:aura.vault.set_member", "row", member)))
            (card("Rename", person.action("cmd:aura.vault.rename", "row", rename)))
        }
    };
    Ok(person.page(text(vault, "name"), content))
}
