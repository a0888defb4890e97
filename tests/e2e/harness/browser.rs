//! As much of a browser as forms need: one cookie, and the token of the last form.

use super::PASSWORD;
use reqwest::header::{self, HeaderMap};
use reqwest::{RequestBuilder, redirect};

#[derive(Clone, Default)]
pub struct Browser {
    url: String,
    pub cookie: String,
    pub csrf: String,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Page {
    #[track_caller]
    pub fn says(self, status: u16, text: &str) -> Self {
        assert!(
            self.status == status && self.html.contains(text),
            "no {status} with `{text}`: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn location(&self) -> String {
        assert_eq!(self.status, 303, "{self:#?}");
        self.headers[header::LOCATION].to_str().unwrap().into()
    }
}

impl Browser {
    pub async fn at(url: &str) -> Self {
        let mut browser = Self {
            url: url.into(),
            ..Self::default()
        };
        browser.get("/console/sign-in").await.says(200, "Sign in");
        browser
    }

    pub async fn signed_in(url: &str, email: &str) -> Self {
        let mut browser = Self::at(url).await;
        let home = browser.sign_in(email, PASSWORD).await.location();
        browser.get(&home).await.says(200, "Approvals");
        browser
    }

    pub async fn sign_in(&mut self, email: &str, password: &str) -> Page {
        self.post(
            "/console/sign-in",
            &[("tenant", "acme"), ("email", email), ("password", password)],
        )
        .await
    }

    pub async fn get(&mut self, path: &str) -> Page {
        self.send(client().get(format!("{}{path}", self.url))).await
    }

    pub async fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Page {
        let form = serde_urlencoded::to_string([fields, &[("csrf", &self.csrf)]].concat()).unwrap();
        self.send(client().post(format!("{}{path}", self.url)).body(form))
            .await
    }

    async fn send(&mut self, request: RequestBuilder) -> Page {
        let response = request
            .header(header::COOKIE, format!("aura_console={}", self.cookie))
            .send()
            .await
            .unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let html = response.text().await.unwrap();
        let between = |text: &str, start: &str, end: char| {
            Some(text.split_once(start)?.1.split_once(end)?.0.to_owned())
        };
        let mut cookies = headers.get_all(header::SET_COOKIE).iter();
        let cookie = cookies.find_map(|line| between(line.to_str().unwrap(), "aura_console=", ';'));
        self.cookie = cookie.unwrap_or(self.cookie.clone());
        self.csrf = between(&html, r#"name="csrf" value=""#, '"').unwrap_or(self.csrf.clone());
        Page {
            status,
            headers,
            html,
        }
    }
}

fn client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(redirect::Policy::none())
        .build()
        .unwrap()
}
