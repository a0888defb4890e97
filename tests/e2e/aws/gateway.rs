//! The real function binaries, behind stand-ins for Lambda's Runtime API and for the template's HTTP API.

use crate::harness::{binary, listen};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{get, post};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, mpsc};

pub const DOMAIN: &str = "abc123.execute-api.us-east-1.amazonaws.com";

/// The template's resources. A tag such as `!Ref` is dropped, leaving what it refers to.
pub static RESOURCES: LazyLock<Value> = LazyLock::new(|| {
    let text = [
        "!Ref ", "!GetAtt ", "!Sub ", "!If ", "!And ", "!Not ", "!Equals ", "!Sub\n",
    ]
    .iter()
    .fold(
        include_str!("../../../template.yaml").to_owned(),
        |text, tag| text.replace(tag, if tag.ends_with('\n') { "\n" } else { "" }),
    );
    serde_saphyr::from_str::<Value>(&text).unwrap()["Resources"].take()
});

/// Each function's name in the template, and its binary.
pub const FUNCTIONS: [(&str, &str); 4] = [
    ("AuthFunction", "aura-auth"),
    ("McpFunction", "aura-mcp"),
    ("AuditFunction", "aura-audit"),
    ("ApiFunction", "aura-api"),
];

pub struct Function {
    pub process: Mutex<Child>,
    events: mpsc::Sender<Value>,
    answers: Mutex<mpsc::Receiver<Value>>,
    log: tempfile::NamedTempFile,
}

impl Function {
    pub async fn start(program: &str, variables: Vec<(String, String)>) -> Self {
        let ((events, queue), (answered, answers)) = (mpsc::channel::<Value>(1), mpsc::channel(1));
        let queue = Arc::new(Mutex::new(queue));
        let next = async move || {
            let Some(event) = queue.lock().await.recv().await else {
                return std::future::pending().await;
            };
            // `cargo lambda watch` also gives a deadline in 1970.
            let headers = [
                ("lambda-runtime-aws-request-id", "request-7"),
                ("lambda-runtime-deadline-ms", "600000"),
                ("lambda-runtime-invoked-function-arn", "arn"),
            ];
            (headers, event.to_string())
        };
        let answer = async move |body: Bytes| {
            answered
                .send(serde_json::from_slice(&body).unwrap())
                .await
                .map(|()| StatusCode::ACCEPTED)
                .unwrap()
        };
        let runtime = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route(
                "/2018-06-01/runtime/invocation/{id}/{outcome}",
                post(answer),
            );
        let (address, log) = (
            listen(runtime).await.replace("http://", ""),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let lambda = [
            ("RUNTIME_API", address.as_str()),
            ("FUNCTION_NAME", "aura"),
            ("FUNCTION_MEMORY_SIZE", "512"),
            ("FUNCTION_VERSION", "$LATEST"),
        ];
        let mut command = Command::new(binary(program));
        command
            .env_clear()
            .envs(lambda.map(|(name, value)| (format!("AWS_LAMBDA_{name}"), value)))
            .envs(variables);
        let process = command
            .stdin(Stdio::null())
            .stdout(log.reopen().unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self {
            process: Mutex::new(process),
            events,
            answers: Mutex::new(answers),
            log,
        }
    }

    pub async fn invoke(&self, event: Value) -> Value {
        let (mut answers, mut process) = (self.answers.lock().await, self.process.lock().await);
        self.events.send(event).await.unwrap();
        tokio::select! {
            answer = answers.recv() => answer.unwrap(),
            _ = process.wait() => panic!("the function stopped: {:?}", self.log()),
        }
    }

    /// Every line must be JSON.
    pub fn log(&self) -> Vec<Value> {
        std::fs::read_to_string(self.log.path())
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// An HTTP API's event, in payload 2.0.
pub fn event(method: &str, path: &str, query: &str, headers: Value, body: &str) -> Value {
    let context = json!({ "domainName": DOMAIN, "stage": "$default", "requestId": "gateway-9", "timeEpoch": 0, "http": { "method": method, "path": path } });
    json!({ "version": "2.0", "rawPath": path, "rawQueryString": query, "headers": headers, "requestContext": context, "body": body, "isBase64Encoded": false })
}

/// Serves the functions, in the order of `FUNCTIONS`, by the template's routes. The most specific route wins.
/// `settings` gives a function's variables, from its name and the gateway's URL.
pub async fn gateway(
    settings: impl Fn(&str, &str) -> Vec<(String, String)>,
) -> (String, Arc<Vec<Function>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, mut started) = (
        format!("http://{}", listener.local_addr().unwrap()),
        Vec::new(),
    );
    for (name, program) in FUNCTIONS {
        started.push(Function::start(program, settings(name, &url)).await);
    }
    let has_own_domain = settings("", &url)
        .iter()
        .any(|(name, _)| name == "AURA_PUBLIC_URL");
    let started = Arc::new(started);
    let functions = started.clone();
    let serve = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let fit = |route: &Value| {
            let route = route["Properties"]["Path"].as_str()?;
            route
                .strip_suffix("{proxy+}")
                .map_or(uri.path() == route, |start| uri.path().starts_with(start))
                .then_some(route.trim_end_matches("{proxy+}").len())
        };
        let best = |at: &usize| {
            RESOURCES[FUNCTIONS[*at].0]["Properties"]["Events"]
                .as_object()
                .unwrap()
                .values()
                .filter_map(fit)
                .max()
        };
        // Payload 2.0 carries cookies apart from the headers, and a form in base64.
        let text = |name| {
            headers
                .get(name)
                .map_or("", |value| value.to_str().unwrap())
        };
        let plain = headers
            .keys()
            .filter(|name| *name != "cookie")
            .map(|name| (name.as_str(), text(name.as_str())));
        let mut event = event(
            method.as_str(),
            uri.path(),
            uri.query().unwrap_or_default(),
            plain.collect(),
            &body,
        );
        event["cookies"] = text("cookie")
            .split("; ")
            .filter(|cookie| !cookie.is_empty())
            .collect();
        if text("content-type").contains("form-urlencoded") {
            (event["body"], event["isBase64Encoded"]) =
                (BASE64_STANDARD.encode(&body).into(), true.into());
        }
        if has_own_domain {
            event["requestContext"]["domainName"] = text("host").into();
        }
        let answer = functions[(0..4).max_by_key(best).unwrap()]
            .invoke(event)
            .await;
        let mut response = Response::builder()
            .status(u16::try_from(answer["statusCode"].as_u64().unwrap()).unwrap());
        let cookies = answer["cookies"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|cookie| ("set-cookie", cookie));
        for (name, value) in answer["headers"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.as_str(), value))
            .chain(cookies)
        {
            response = response.header(name, value.as_str().unwrap());
        }
        let body = answer["body"].as_str().unwrap_or_default();
        let body = if answer["isBase64Encoded"] == true {
            BASE64_STANDARD.decode(body).unwrap()
        } else {
            body.into()
        };
        response.body(Body::from(body)).unwrap()
    };
    tokio::spawn(async {
        axum::serve(listener, Router::new().fallback(serve))
            .await
            .unwrap()
    });
    (url, started)
}
