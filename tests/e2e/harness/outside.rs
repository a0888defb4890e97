//! Stand-ins for a mail server and for the public web.

use async_trait::async_trait;
use aura_core::outbound::{Email, Mailer, Outbound, Web};
use aura_core::{Code, Result};
use serde_json::Value;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Outside {
    pub letters: Arc<Mutex<Vec<Email>>>,
    /// What every URL serves.
    pub document: Arc<Mutex<Option<Value>>>,
}

impl Outside {
    pub fn outbound(&self) -> Outbound {
        let hosts = aura_outbound::Hosts(vec!["127.0.0.1".parse().unwrap()]);
        Outbound {
            web: Box::new(self.clone()),
            ..aura_outbound::outbound(hosts, Some(Box::new(self.clone())))
        }
    }

    /// The path and query of the link in the newest mail.
    pub fn link(&self) -> String {
        let body = self.letters.lock().unwrap().last().unwrap().body.clone();
        let start = body.find("/console/").unwrap();
        body[start..].lines().next().unwrap().to_owned()
    }
}

#[async_trait]
impl Mailer for Outside {
    async fn send(&self, letter: &Email) -> Result<()> {
        self.letters.lock().unwrap().push(letter.clone());
        Ok(())
    }
}

#[async_trait]
impl Web for Outside {
    async fn document(&self, _: &reqwest::Url) -> Result<Vec<u8>> {
        match &*self.document.lock().unwrap() {
            Some(document) => Ok(document.to_string().into_bytes()),
            None => Err(Code::UpstreamFailed.because("no document")),
        }
    }
}
