//! The roles that the app declares.

use crate::failure::Page;
use crate::parts::{badge_of, comma_list, href, table};
use crate::person::Person;
use aura_core::tools::accounts::{ListRoles, RoleScope, ShownRole};
use maud::{Markup, html};

pub async fn page(person: Person) -> Page {
    let roles = person.read(ListRoles {}).await?;
    let content = html! {
        p.muted { "Roles are declared in the app's files. Choose one to see its tools." }
        (table(&["Role", "Held in", "Permissions"], &roles.rows, cells, html! {}))
    };
    Ok(person.page("Roles", content))
}

fn cells(role: &ShownRole) -> Vec<Markup> {
    let its_tools = href("/console/tools", [("role", role.code.as_str())]);
    vec![
        html! { a href=(its_tools) { (role.code) } },
        badge_of(role.scope),
        html! { code { (comma_list(&role.permissions)) } },
    ]
}

/// The codes of the roles that are held in `scope`.
pub fn role_codes(roles: &[ShownRole], scope: RoleScope) -> Vec<&str> {
    roles
        .iter()
        .filter(|role| role.scope == scope)
        .map(|role| role.code.as_str())
        .collect()
}
