//! A person's vaults, and the members of one.

use super::roles::role_codes;
use crate::failure::Page;
use crate::parts::{card, empty, hidden, required, select, table, text};
use crate::person::{Person, both, run_path};
use aura_core::tools::accounts::{ListRoles, RoleScope};
use aura_core::tools::navigation::FetchResource;
use aura_core::tools::vaults::{CreateVault, ListVaults, RemoveMember, RenameVault, SetMember};
use aura_core::tools::{Member, Membership, ShownVault};
use aura_core::{Error, uri};
use axum::extract::Path;
use maud::{Markup, html};

pub async fn list(person: Person) -> Page {
    let (vaults, roles) = both(person.read(ListVaults {}), person.read(ListRoles {})).await?;
    let app_has_vaults = !role_codes(&roles.rows, RoleScope::Vault).is_empty();
    let why_none = if app_has_vaults {
        "You are in no vault"
    } else {
        "This app has no vaults"
    };
    let none = empty(
        why_none,
        "A vault is a shared space, whose records only its members see.",
    );
    let content = html! {
        (table(&["Vault", "Your role"], &vaults.rows, vault_cells, none))
        @if app_has_vaults && person.can_run::<CreateVault>() {
            (card("New vault", creation_form(&person)))
        }
    };
    Ok(person.page("Vaults", content))
}

fn vault_cells(vault: &Membership) -> Vec<Markup> {
    vec![
        html! { a href={ "/console/settings/vaults/" (vault.id) } { (text(&vault.name)) } },
        text(&vault.role),
    ]
}

fn creation_form(person: &Person) -> Markup {
    let fields = html! {
        (required("Name", "text", "name", "", "off"))
        button.primary { "Create" }
    };
    person.action::<CreateVault>("row", fields)
}

pub async fn one(Path(id): Path<String>, person: Person) -> Page {
    let uri = uri("vault", &id);
    let (found, roles) = both(
        person.read(FetchResource { uri }),
        person.read(ListRoles {}),
    )
    .await?;
    let vault: ShownVault = serde_json::from_value(found.record).map_err(Error::internal)?;
    let roles = role_codes(&roles.rows, RoleScope::Vault);
    let content = html! {
        (members(&person, &id, &vault))
        @if person.can_run::<SetMember>() {
            (card("Add a member, or change a role", member_form(&person, &id, &roles)))
            (card("Rename", rename_form(&person, &id, &vault.name)))
        }
    };
    Ok(person.page(&vault.name, content))
}

fn members(person: &Person, id: &str, vault: &ShownVault) -> Markup {
    let cells = |member: &Member| {
        let removal = if member.email == person.session.email() {
            leave_form(person, id)
        } else {
            remove_button(person, vault, member)
        };
        vec![html! { (member.email) }, text(&member.role), removal]
    };
    table(&["Member", "Role", ""], &vault.members, cells, html! {})
}

fn remove_button(person: &Person, vault: &ShownVault, member: &Member) -> Markup {
    let removal = RemoveMember {
        vault_id: vault.id,
        email: member.email.clone(),
    };
    person.button("Remove", removal)
}

/// It goes back to the list, since someone who has left can no longer see the vault's page.
fn leave_form(person: &Person, vault_id: &str) -> Markup {
    let fields = html! {
        (hidden("vault_id", vault_id))
        (hidden("email", person.session.email()))
        (hidden("back", "/console/settings/vaults"))
        button { "Leave" }
    };
    person
        .browser
        .form(&run_path::<RemoveMember>(), "inline", fields)
}

fn member_form(person: &Person, vault_id: &str, roles: &[&str]) -> Markup {
    let options = roles.iter().map(|role| (*role, *role));
    let fields = html! {
        (hidden("vault_id", vault_id))
        (required("Email", "email", "email", "", "off"))
        (select("Role", "role", "", options))
        button.primary { "Save" }
    };
    person.action::<SetMember>("row", fields)
}

fn rename_form(person: &Person, vault_id: &str, name: &str) -> Markup {
    let fields = html! {
        (hidden("vault_id", vault_id))
        (required("Name", "text", "name", name, "off"))
        button { "Rename" }
    };
    person.action::<RenameVault>("row", fields)
}
