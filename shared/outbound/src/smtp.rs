//! Sends mail over SMTP.

use async_trait::async_trait;
use aura_core::keyring::Secret;
use aura_core::outbound::{Letter, Mailer, is_loopback};
use aura_core::{Code, Error, Result, limits};
use lettre::message::{Mailbox, header::ContentType};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use url::Url;

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub struct Smtp {
    transport: Transport,
    from: Mailbox,
}

impl Smtp {
    /// Mail holds links that open accounts, so it leaves this machine only over TLS.
    pub fn at(url: &Secret, from: Option<&str>) -> Result<Box<dyn Mailer>> {
        let is_private = |url: &Url| {
            url.scheme() == "smtps"
                || url.query_pairs().any(|(name, value)| name == "tls" && value == "required")
                || url.host_str().is_some_and(is_loopback)
        };
        let url = Url::parse(url.expose()).ok().filter(is_private);
        let transport = url.and_then(|url| Transport::from_url(url.as_str()).ok()).ok_or_else(|| {
            Error::invalid(
                "AURA_SMTP_URL must be smtps://USER:PASSWORD@HOST, or smtp://USER:PASSWORD@HOST:587?tls=required.",
            )
        })?;
        let from = from.and_then(|from| from.parse().ok());
        let from = from.ok_or_else(|| Error::invalid("AURA_MAIL_FROM must be the address that mail comes from."))?;
        Ok(Box::new(Self { transport: transport.build(), from }))
    }
}

#[async_trait]
impl Mailer for Smtp {
    async fn send(&self, letter: &Letter) -> Result<()> {
        let send = async {
            let message = Message::builder().from(self.from.clone()).to(letter.to.parse()?).subject(&letter.subject);
            let message = message.message_id(None).header(ContentType::TEXT_PLAIN).body(letter.body.clone())?;
            tokio::time::timeout(limits::OUTBOUND_TIME, self.transport.send(message)).await??;
            Ok(())
        };
        send.await.map_err(|cause: Box<dyn std::error::Error + Send + Sync>| {
            tracing::error!(%cause, "mail was not sent");
            Code::UpstreamFailed.because("The mail server did not take the mail. Aura's log tells why.")
        })
    }
}
