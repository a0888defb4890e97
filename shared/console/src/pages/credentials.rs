//! What the pages of connected clients and of API tokens share.

use crate::parts::{badge, href, text};
use maud::{Markup, html};

pub fn access_badge(read_only: bool) -> Markup {
    if read_only {
        badge("read only")
    } else {
        badge("read and write")
    }
}

/// The name of a client or a token, which links to its calls in the audit trail.
pub fn link_to_calls(name: &str) -> Markup {
    html! { a href=(href("/console/audit", [("token", name)])) { (text(name)) } }
}
