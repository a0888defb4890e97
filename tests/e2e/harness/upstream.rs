//! A service on loopback, which notes each request and answers by its path.

use super::listen;
use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Upstream {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Upstream {
    pub async fn start() -> Self {
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let noted = requests.clone();
        let serve = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let headers: Value = headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
                .collect();
            let request =
                json!({ "line": format!("{method} {uri}"), "headers": headers, "body": body });
            noted.lock().unwrap().push(request.clone());
            let rows = |count| {
                (0..count)
                    .map(|n| json!({ "n": n, "text": "x".repeat(80) }))
                    .collect::<Value>()
            };
            match uri.path().rsplit('/').next().unwrap() {
                "token" => json!({ "access_token": "granted-token", "expires_in": 3600 })
                    .to_string()
                    .into_response(),
                "broken" => {
                    (StatusCode::INTERNAL_SERVER_ERROR, request.to_string()).into_response()
                }
                "noisy" => {
                    format!("Notice: {}", request.to_string().replace('/', "\\/")).into_response()
                }
                "moved" => Redirect::temporary("/elsewhere").into_response(),
                "page" => axum::response::Html("<p>Hello</p>").into_response(),
                "long" => json!({ "rows": rows(5000), "next": "more" })
                    .to_string()
                    .into_response(),
                "endless" => Body::from_stream(futures_util::stream::repeat(Ok::<_, String>(
                    "[1,".repeat(9999),
                )))
                .into_response(),
                "slow" => std::future::pending().await,
                _ => request.to_string().into_response(),
            }
        };
        Self {
            url: listen(Router::new().fallback(serve)).await,
            requests,
        }
    }

    /// The requests since this was last asked.
    pub fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    #[track_caller]
    pub fn only(&self) -> Value {
        <[Value; 1]>::try_from(self.take()).unwrap()[0].take()
    }
}

/// A server that a script of the repository starts, on the port that it is given.
pub async fn script(path: &str) -> (String, tokio::process::Child) {
    super::process::serving(&mut tokio::process::Command::new(format!(
        "{}/../{path}",
        env!("CARGO_MANIFEST_DIR")
    )))
    .await
}
