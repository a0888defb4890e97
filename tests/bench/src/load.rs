//! Keeps some connections busy for a while, and checks every answer.

use crate::http::{Endpoint, tool_call};
use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use memchr::memmem;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Request {
    /// In place of the endpoint's.
    pub token: Option<String>,
    pub path: String,
    pub body: String,
    /// A text that the answer must hold, and at least how often.
    pub expected: (String, usize),
}

impl Request {
    pub fn mcp(tool: &str, arguments: &str, expected: &str, times: usize) -> Self {
        Self {
            path: "/mcp".into(),
            body: tool_call(tool, arguments),
            expected: (expected.into(), times),
            token: None,
        }
    }

    pub fn check(&self, answer: &[u8]) -> Result<()> {
        let (text, times) = &self.expected;
        let is_right = memmem::find_iter(answer, text).take(*times).count() == *times
            && memmem::find(answer, br#""isError":true"#).is_none();
        ensure!(
            is_right,
            "{} was answered with {}",
            self.body,
            String::from_utf8_lossy(answer)
        );
        Ok(())
    }
}

pub struct Timings {
    sorted: Vec<Duration>,
    pub per_second: f64,
}

impl Timings {
    pub fn new(mut each: Vec<Duration>, took: Duration) -> Self {
        each.sort();
        Self {
            per_second: each.len() as f64 / took.as_secs_f64(),
            sorted: each,
        }
    }

    pub fn milliseconds(&self, percentile: usize) -> f64 {
        self.sorted
            .get(self.sorted.len() * percentile / 100)
            .map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
    }
}

/// The first fifth of a second warms up, and is not counted.
pub async fn run(
    endpoint: &Endpoint,
    connections: usize,
    seconds: f64,
    next: &dyn Fn() -> Request,
) -> Result<Timings> {
    let start = Instant::now() + Duration::from_millis(200);
    let end = start + Duration::from_secs_f64(seconds);
    let work = async |_| {
        let (mut connection, mut each) = (endpoint.connect().await?, Vec::new());
        while Instant::now() < end {
            let (request, sent) = (next(), Instant::now());
            request
                .token
                .iter()
                .for_each(|token| connection.act_as(token));
            request.check(connection.post(&request.path, &request.body).await?)?;
            each.extend((sent >= start).then(|| sent.elapsed()));
        }
        anyhow::Ok(each)
    };
    Ok(Timings::new(
        try_join_all((0..connections).map(work)).await?.concat(),
        start.elapsed(),
    ))
}
