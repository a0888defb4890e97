//! Where a local server's mail goes.

use crate::home::variable;
use crate::print::harmless;
use async_trait::async_trait;
use aura_core::Result;
use aura_core::outbound::{Email, Mailer};
use aura_outbound::Smtp;

pub fn from_environment() -> Result<Option<Box<dyn Mailer>>> {
    let Some(url) = variable("AURA_SMTP_URL") else {
        return Ok(None);
    };
    let from = variable("AURA_MAIL_FROM");
    Ok(Some(Smtp::at(&url.into(), from.as_deref())?))
}

/// Prints each mail in place of sending it.
pub struct Printed;

#[async_trait]
impl Mailer for Printed {
    async fn send(&self, Email { to, subject, body }: &Email) -> Result<()> {
        eprintln!("\nTo: {}\nSubject: {subject}\n\n{body}", harmless(to));
        Ok(())
    }
}
