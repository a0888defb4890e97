//! Stands between the SDK and an emulator. It records every request, and does what DynamoDB does and emulators do not.

use crate::harness::{http, listen};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Throttled,
    /// Another transaction holds one of the items.
    Conflict,
    /// Half of a batch's keys are left unread.
    Unprocessed,
    /// A page with no items that is not the last.
    EmptyPage,
    /// A server error, before the request is carried out.
    Failed,
    /// A server error, after it is.
    LostReply,
    /// No answer at all.
    Hung,
    /// A delay, so that requests which are sent together overlap.
    Slow,
}

/// Chooses the fault for an operation.
type Plan = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct Exchange {
    /// The access key that signed it.
    pub caller: String,
    pub operation: String,
    pub request: Value,
    pub response: Value,
    pub fault: Option<Fault>,
    pub during: std::ops::Range<Instant>,
}

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    upstream: String,
    http: reqwest::Client,
    plan: Arc<Mutex<Plan>>,
    exchanges: Arc<Mutex<Vec<Exchange>>>,
}

impl Proxy {
    pub async fn to(upstream: &str) -> Self {
        let plan: Arc<Mutex<Plan>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let proxy = Self {
            url: String::new(),
            upstream: upstream.into(),
            http: http(),
            plan,
            exchanges: Arc::default(),
        };
        Self {
            url: listen(
                axum::Router::new()
                    .fallback(serve)
                    .with_state(proxy.clone()),
            )
            .await,
            ..proxy
        }
    }

    pub fn inject(&self, plan: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.plan.lock().unwrap() = Box::new(plan);
    }

    /// The exchanges since the last time that this was called.
    pub fn take(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.exchanges.lock().unwrap())
    }

    async fn forward(&self, headers: &HeaderMap, request: &Value) -> (StatusCode, Value) {
        let mut headers = headers.clone();
        headers.remove("content-length");
        let response = self
            .http
            .post(&self.upstream)
            .headers(headers)
            .body(request.to_string())
            .send()
            .await
            .unwrap();
        (response.status(), response.json().await.unwrap())
    }
}

fn error(status: u16, kind: &str, reasons: Value) -> (StatusCode, Value) {
    let body = json!({ "__type": format!("com.amazonaws.dynamodb.v20120810#{kind}"), "message": "injected", "CancellationReasons": reasons });
    (StatusCode::from_u16(status).unwrap(), body)
}

async fn serve(State(proxy): State<Proxy>, headers: HeaderMap, body: String) -> Response {
    let (started, request): (_, Value) = (Instant::now(), serde_json::from_str(&body).unwrap());
    let operation = headers["x-amz-target"]
        .to_str()
        .unwrap()
        .rsplit('.')
        .next()
        .unwrap()
        .to_owned();
    let caller = headers["authorization"]
        .to_str()
        .unwrap()
        .split(['=', '/'])
        .nth(1)
        .unwrap()
        .to_owned();
    let mut fault = (proxy.plan.lock().unwrap())(&operation);
    let cancelled = |code: &str| {
        let others = request["TransactItems"]
            .as_array()
            .unwrap()
            .iter()
            .skip(1)
            .map(|_| json!({ "Code": "None" }));
        error(
            400,
            "TransactionCanceledException",
            others.chain([json!({ "Code": code })]).collect(),
        )
    };
    let (status, response) = match (fault, operation.as_str()) {
        (Some(Fault::Throttled), "TransactWriteItems") => cancelled("ThrottlingError"),
        (Some(Fault::Throttled), _) => {
            error(400, "ProvisionedThroughputExceededException", Value::Null)
        }
        (Some(Fault::Conflict), "TransactWriteItems") => cancelled("TransactionConflict"),
        (Some(Fault::Conflict), "PutItem") => {
            error(400, "TransactionConflictException", Value::Null)
        }
        (Some(Fault::Failed), _) => error(500, "InternalServerError", Value::Null),
        (Some(Fault::Hung), _) => std::future::pending().await,
        (Some(Fault::LostReply), _) => {
            proxy.forward(&headers, &request).await;
            error(500, "InternalServerError", Value::Null)
        }
        (Some(Fault::Unprocessed), "BatchGetItem") => {
            let (mut asked, mut left) = (request.clone(), request["RequestItems"].clone());
            for (table, part) in asked["RequestItems"].as_object_mut().unwrap() {
                let keys = part["Keys"].as_array_mut().unwrap();
                left[table]["Keys"] = keys.split_off(keys.len().div_ceil(2)).into();
            }
            let (status, mut response) = proxy.forward(&headers, &asked).await;
            response["UnprocessedKeys"] = left;
            (status, response)
        }
        (Some(Fault::EmptyPage), "Query") if request["ExclusiveStartKey"].is_null() => (
            StatusCode::OK,
            json!({ "Items": [], "Count": 0, "LastEvaluatedKey": { "pk": { "S": "injected" }, "sk": { "B": "AA==" } } }),
        ),
        _ => {
            fault = fault.filter(|fault| *fault == Fault::Slow);
            tokio::time::sleep(Duration::from_millis(if fault.is_some() { 400 } else { 0 })).await;
            // The place after an injected empty page is the range's start.
            let mut request = request.clone();
            request
                .as_object_mut()
                .unwrap()
                .retain(|_, value| value["pk"]["S"] != "injected");
            proxy.forward(&headers, &request).await
        }
    };
    let answer = (
        status,
        [("content-type", "application/x-amz-json-1.0")],
        response.to_string(),
    )
        .into_response();
    proxy.exchanges.lock().unwrap().push(Exchange {
        caller,
        operation,
        request,
        response,
        fault,
        during: started..Instant::now(),
    });
    answer
}

impl Exchange {
    /// The IAM actions that it needs, each with its table or secret. A transaction is authorized by its parts.
    pub fn needs(&self) -> Vec<(String, String)> {
        let (request, text) = (&self.request, |name: &Value| {
            name.as_str().unwrap().to_owned()
        });
        match self.operation.as_str() {
            operation if operation.contains("Secret") => {
                let id = text(request.get("SecretId").unwrap_or(&request["Name"]));
                let resource = if id.starts_with("aura/stack/") {
                    "aura/${AWS::StackName}/*".into()
                } else {
                    id
                };
                vec![(format!("secretsmanager:{operation}"), resource)]
            }
            "BatchGetItem" => request["RequestItems"]
                .as_object()
                .unwrap()
                .keys()
                .map(|t| ("dynamodb:BatchGetItem".into(), t.clone()))
                .collect(),
            "TransactWriteItems" => self
                .parts()
                .map(|(kind, part)| (format!("dynamodb:{kind}Item"), text(&part["TableName"])))
                .collect(),
            operation => vec![(format!("dynamodb:{operation}"), text(&request["TableName"]))],
        }
    }

    fn parts(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.request["TransactItems"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|item| item.as_object().unwrap())
    }

    /// Read and write units by DynamoDB's rules: 4 KB a consistent read, 1 KB a write, and double in a transaction.
    pub fn units(&self) -> (usize, usize) {
        let units = |bytes: usize, unit: usize| bytes.div_ceil(unit).max(1);
        let items = |list: &Value| {
            list.as_array()
                .unwrap()
                .iter()
                .map(size)
                .collect::<Vec<_>>()
        };
        match self.operation.as_str() {
            "BatchGetItem" => {
                let asked: usize = self.request["RequestItems"]
                    .as_object()
                    .unwrap()
                    .values()
                    .map(|table| items(&table["Keys"]).len())
                    .sum();
                let found: Vec<_> = self.response["Responses"]
                    .as_object()
                    .unwrap()
                    .values()
                    .flat_map(items)
                    .collect();
                (
                    found.iter().map(|bytes| units(*bytes, 4096)).sum::<usize>() + asked
                        - found.len(),
                    0,
                )
            }
            "Query" => (units(items(&self.response["Items"]).iter().sum(), 4096), 0),
            "PutItem" => (0, units(size(&self.request["Item"]), 1024)),
            _ => (
                0,
                self.parts()
                    .map(|(_, part)| 2 * units(size(&part["Item"]), 1024))
                    .sum(),
            ),
        }
    }
}

fn size(item: &Value) -> usize {
    let value = |value: &Value| match (
        value["S"].as_str(),
        value["B"].as_str(),
        value["N"].as_str(),
    ) {
        (Some(text), ..) => text.len(),
        (_, Some(bytes), _) => BASE64_STANDARD.decode(bytes).unwrap().len(),
        (.., digits) => digits.unwrap().len().div_ceil(2) + 1,
    };
    item.as_object()
        .into_iter()
        .flatten()
        .map(|(name, attribute)| name.len() + value(attribute))
        .sum()
}
