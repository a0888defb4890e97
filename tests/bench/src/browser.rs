//! Signs in to the console, and connects an OAuth client there.

use crate::aura::Aura;
use crate::http::text;
use anyhow::{Context, Result};
use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Client, Response, Url};
use serde_json::{Value as Json, json};

/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub struct Browser {
    http: Client,
    url: String,
    cookie: String,
}

impl Browser {
    pub async fn signed_in(aura: &Aura) -> Result<Self> {
        let http = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let mut browser = Self {
            http,
            url: text(&aura.ready, "/url")?,
            cookie: String::new(),
        };
        browser
            .submit(
                "sign-in",
                &format!(
                    "tenant=demo&email=admin@example.com&password={}",
                    aura.password()?
                ),
            )
            .await?;
        Ok(browser)
    }

    pub async fn open(&self, page: &str) -> Result<Response> {
        Ok(self
            .http
            .get(format!("{}/console/{page}", self.url))
            .header(COOKIE, &self.cookie)
            .send()
            .await?)
    }

    async fn submit(&mut self, page: &str, fields: &str) -> Result<Response> {
        let form = self.open(page).await?;
        self.keep_cookie(&form);
        let html = form.text().await?;
        let csrf = html
            .split_once(r#"name="csrf" value=""#)
            .and_then(|(_, rest)| rest.get(..64))
            .context("no form")?;
        let post = self
            .http
            .post(format!("{}/console/{page}", self.url))
            .header(COOKIE, &self.cookie);
        let answer = post.body(format!("csrf={csrf}&{fields}")).send().await?;
        self.keep_cookie(&answer);
        Ok(answer)
    }

    fn keep_cookie(&mut self, response: &Response) {
        let line = response
            .headers()
            .get(SET_COOKIE)
            .and_then(|line| line.to_str().ok()?.split_once(';'));
        line.into_iter()
            .for_each(|(cookie, _)| self.cookie = cookie.into());
    }

    /// Gives the client's access token.
    pub async fn connect_client(&mut self) -> Result<String> {
        let register = self
            .http
            .post(format!("{}/oauth/register", self.url))
            .json(&json!({ "redirect_uris": ["http://localhost/"] }));
        let client = text(&register.send().await?.json::<Json>().await?, "/client_id")?;
        let request = format!(
            "response_type=code&client_id={client}&redirect_uri=http://localhost/&code_challenge={CHALLENGE}&code_challenge_method=S256"
        );
        let allowed = self
            .submit(&format!("connect?{request}"), "answer=allow&access=write")
            .await?;
        let back = Url::parse(
            allowed
                .headers()
                .get(LOCATION)
                .context("no redirect")?
                .to_str()?,
        )?;
        let grant = format!(
            "grant_type=authorization_code&code_verifier={VERIFIER}&{}",
            back.query().unwrap_or_default()
        );
        text(
            &self
                .http
                .post(format!("{}/oauth/token", self.url))
                .body(grant)
                .send()
                .await?
                .json::<Json>()
                .await?,
            "/access_token",
        )
    }
}
