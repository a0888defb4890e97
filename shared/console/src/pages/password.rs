//! What the pages that set a password share.

use crate::browser::Browser;
use crate::parts::required;
use aura_core::keyring::Secret;
use aura_core::{Error, Result, TenantId, limits};
use maud::{Markup, html};

/// The most tenants that a notice names, as it must fit a cookie.
const NAMED_TENANTS: usize = 20;

pub fn new_password_fields() -> Markup {
    let shortest = limits::PASSWORD_CHARS.start();
    let label = format!("New password, of {shortest} characters or more");
    html! {
        (required(&label, "password", "password", "", "new-password"))
        (required("The same again", "password", "again", "", "new-password"))
    }
}

pub fn new_password(browser: &Browser) -> Result<Secret> {
    let password = browser.field("password");
    if password != browser.field("again") {
        return Err(Error::invalid("The two passwords differ."));
    }
    Ok(password.into())
}

/// Names the tenants in which a password was set.
pub fn tenant_names(tenants: &[TenantId]) -> String {
    let names: Vec<_> = tenants
        .iter()
        .take(NAMED_TENANTS)
        .map(TenantId::as_str)
        .collect();
    match tenants.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more tenants", names.join(", ")),
    }
}
