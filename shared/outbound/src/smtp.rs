//! Sends mail over SMTP.

use async_trait::async_trait;
use aura_core::keyring::Secret;
use aura_core::outbound::{Letter, Mailer, is_loopback};
use aura_core::{Code, Error, Result, limits};
use lettre::message::{Mailbox, header::ContentType};
use lettre::transport::smtp::extension::ClientId;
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
                || url
                    .query_pairs()
                    .any(|(name, value)| name == "tls" && value == "required")
                || url.host_str().is_some_and(is_loopback)
        };
        let unusable = || {
            Error::invalid(
                "AURA_SMTP_URL must be smtps://USER:PASSWORD@HOST, or smtp://USER:PASSWORD@HOST:587?tls=required.",
            )
        };
        let url = Url::parse(&with_credentials_escaped(url.expose()))
            .ok()
            .filter(is_private)
            .ok_or_else(unusable)?;
        let mut transport = Transport::from_url(url.as_str()).map_err(|_| unusable())?;
        let from: Option<Mailbox> = from.and_then(|from| from.parse().ok());
        let from = from.ok_or_else(|| {
            Error::invalid("AURA_MAIL_FROM must be the address that mail comes from.")
        })?;
        // The URL's path is the name to greet with. Without one lettre says `[127.0.0.1]`, which some relays refuse.
        if matches!(url.path(), "" | "/") {
            transport = transport.hello_name(ClientId::Domain(from.email.domain().to_owned()));
        }
        Ok(Box::new(Self {
            transport: transport.build(),
            from,
        }))
    }
}

/// Generated passwords often hold characters that would end a URL's authority. Escapes that are there stay as they are.
fn with_credentials_escaped(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let Some((credentials, server)) = rest.rsplit_once('@') else {
        return url.to_owned();
    };
    let credentials = credentials
        .replace('/', "%2F")
        .replace('?', "%3F")
        .replace('#', "%23");
    format!("{scheme}://{credentials}@{server}")
}

#[async_trait]
impl Mailer for Smtp {
    async fn send(&self, letter: &Letter) -> Result<()> {
        let send = async {
            let message = Message::builder()
                .from(self.from.clone())
                .to(letter.to.parse()?)
                .subject(&letter.subject);
            let message = message
                .message_id(None)
                .header(ContentType::TEXT_PLAIN)
                .body(letter.body.clone())?;
            tokio::time::timeout(limits::OUTBOUND_TIME, self.transport.send(message)).await??;
            Ok(())
        };
        send.await
            .map_err(|cause: Box<dyn std::error::Error + Send + Sync>| {
                tracing::error!(%cause, "mail was not sent");
                Code::UpstreamFailed
                    .because("The mail server did not take the mail. Aura's log tells why.")
            })
    }
}
