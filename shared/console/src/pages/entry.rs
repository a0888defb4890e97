//! The pages for someone who is not signed in: signing in, and the links that mail carries.

use crate::browser::{Browser, signed_out_cookie};
use crate::failure::Page;
use crate::layout;
use crate::parts::{href, notice, required, select};
use crate::person::Person;
use aura_core::account::{Login, Purpose};
use aura_core::keyring::Secret;
use aura_core::{Error, Result, TenantId, limits};
use aura_http::response;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use maud::{Markup, html};

pub const SIGN_IN: &str = "/console/sign-in";

/// A form of its own, shown again with `error` if it has failed.
fn panel(browser: &Browser, title: &str, error: Option<Error>, content: Markup) -> Page {
    let content = html! {
        (notice(browser))
        @if let Some(error) = &error { p.notice.bad role="alert" { (error) } }
        (content)
    };
    let status = error.map_or(StatusCode::OK, |error| response::status(error.code));
    Ok((status, browser.page(title, layout::panel(title, content))).into_response())
}

async fn identity_fields(browser: &Browser) -> Result<Markup> {
    Ok(html! {
        @match browser.context.aura.only_tenant().await? {
            Some(tenant) => input type="hidden" name="tenant" value=(tenant);,
            None => (required("Tenant", "text", "tenant", browser.field("tenant"), "organization")),
        }
        (required("Email", "email", "email", browser.field("email"), "username"))
    })
}

fn tenant(browser: &Browser) -> Result<TenantId> {
    browser.field("tenant").trim().to_lowercase().parse()
}

async fn sign_in_form(browser: &Browser, error: Option<Error>) -> Page {
    let fields = html! {
        input type="hidden" name="next" value=(browser.destination("next"));
        (identity_fields(browser).await?)
        (required("Password", "password", "password", "", "current-password"))
        button.primary { "Sign in" }
    };
    let help = html! { p.aside { a href="/console/help" { "Reset your password, or verify your email" } } };
    panel(
        browser,
        "Sign in",
        error,
        html! { (browser.form(SIGN_IN, "stack", fields)) (help) },
    )
}

pub async fn sign_in_page(browser: Browser) -> Page {
    sign_in_form(&browser, None).await
}

pub async fn sign_in(browser: Browser) -> Page {
    let (context, email, password) = (
        &browser.context,
        browser.field("email").into(),
        browser.field("password").into(),
    );
    let enter = async {
        context
            .aura
            .enter_console(
                &Login {
                    tenant: tenant(&browser)?,
                    email,
                    password,
                },
                &context.base_url,
                context.client(),
            )
            .await
    };
    match enter.await {
        Ok(token) => {
            let mut response =
                axum::response::Redirect::to(browser.destination("next")).into_response();
            browser.set_session_cookie(&mut response, &token.token);
            Ok(response)
        }
        Err(error) => sign_in_form(&browser, Some(error)).await,
    }
}

pub async fn sign_out(person: Person) -> Page {
    let browser = &person.browser;
    browser.context.aura.leave_console(&person.session).await?;
    let mut response = browser.redirect(
        &href(SIGN_IN, [("next", browser.field("back"))]),
        "You are signed out.",
    );
    browser.set_session_cookie(&mut response, &signed_out_cookie()?);
    Ok(response)
}

async fn help_form(browser: &Browser, error: Option<Error>) -> Page {
    let purposes = [
        ("reset", "Reset my password"),
        ("verification", "Verify my email"),
    ];
    let fields = html! {
        (identity_fields(browser).await?)
        (select("I want to", "purpose", browser.field("purpose"), purposes))
        button.primary { "Send the link" }
    };
    let back = html! { p.aside { a href=(SIGN_IN) { "Back to signing in" } } };
    panel(
        browser,
        "Get a link by mail",
        error,
        html! { (browser.form("/console/help", "stack", fields)) (back) },
    )
}

pub async fn help_page(browser: Browser) -> Page {
    help_form(&browser, None).await
}

pub async fn mail_link(browser: Browser) -> Page {
    let purpose = if browser.field("purpose") == "verification" {
        Purpose::Verification
    } else {
        Purpose::Reset
    };
    let context = &browser.context;
    match async {
        context
            .aura
            .mail_link(
                purpose,
                &tenant(&browser)?,
                browser.field("email"),
                &context.base_url,
            )
            .await
    }
    .await
    {
        Ok(()) => {
            let to = if browser.field("back").is_empty() {
                SIGN_IN
            } else {
                browser.destination("back")
            };
            Ok(browser.redirect(
                to,
                "If that account needs a link, one is on its way. Check your mail.",
            ))
        }
        Err(error) => help_form(&browser, Some(error)).await,
    }
}

pub fn new_password_fields() -> Markup {
    let label = format!(
        "New password, of {} characters or more",
        limits::PASSWORD_CHARS.start()
    );
    html! {
        (required(&label, "password", "password", "", "new-password"))
        (required("The same again", "password", "again", "", "new-password"))
    }
}

pub fn new_password(browser: &Browser) -> Result<Secret> {
    let is_same = browser.field("password") == browser.field("again");
    is_same
        .then(|| browser.field("password").into())
        .ok_or_else(|| Error::invalid("The two passwords differ."))
}

/// Names tenants in a notice, which must fit a cookie.
pub fn listed(tenants: &[TenantId]) -> String {
    const NAMED: usize = 20;
    let names: Vec<_> = tenants.iter().take(NAMED).map(TenantId::as_str).collect();
    match tenants.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more tenants", names.join(", ")),
    }
}

async fn link_form(browser: &Browser, error: Option<Error>) -> Page {
    let link = browser
        .context
        .aura
        .read_link(&browser.field("key").into())
        .await?;
    let (title, action) = match link.purpose {
        Purpose::Invitation => ("Accept your invitation", "Join"),
        Purpose::Verification => ("Verify your email", "Verify"),
        Purpose::Reset => ("Choose a new password", "Set the password"),
    };
    let fields = html! {
        p { "For " strong { (link.email) } " in " strong { (link.tenant) } "." }
        input type="hidden" name="key" value=(browser.field("key"));
        @if link.purpose != Purpose::Verification { (new_password_fields()) }
        button.primary { (action) }
    };
    panel(
        browser,
        title,
        error,
        browser.form("/console/link", "stack", fields),
    )
}

pub async fn link_page(browser: Browser) -> Page {
    link_form(&browser, None).await
}

pub async fn use_link(browser: Browser) -> Page {
    let (context, key) = (&browser.context, browser.field("key").into());
    match async {
        context
            .aura
            .use_link(&key, &new_password(&browser)?, context.client())
            .await
    }
    .await
    {
        Ok((link, tenants)) => {
            let done = match link.purpose {
                Purpose::Verification => "Your email is verified.".into(),
                Purpose::Invitation | Purpose::Reset => {
                    format!("Your password is set in {}.", listed(&tenants))
                }
            };
            Ok(browser.redirect(
                &href(
                    SIGN_IN,
                    [("tenant", link.tenant.as_str()), ("email", &link.email)],
                ),
                &done,
            ))
        }
        Err(error) => link_form(&browser, Some(error)).await,
    }
}
