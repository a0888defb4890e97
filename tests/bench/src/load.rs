//! Keeps some connections busy for a while, checks every answer, and times them.

use crate::http::{Endpoint, tool_call};
use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use memchr::memmem;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The connections of a load that measures throughput.
pub const MANY_CONNECTIONS: usize = 32;
/// Calls that begin this soon after the start are not counted.
pub const WARM_UP: Duration = Duration::from_millis(200);

pub struct Request {
    /// In place of the endpoint's.
    pub token: Option<String>,
    pub path: String,
    pub body: String,
    pub expected: Expected,
}

/// A text that an answer must hold, and at least how often.
pub struct Expected {
    text: String,
    times: usize,
}

impl Expected {
    pub fn once(text: impl Into<String>) -> Self {
        Self::times(1, text)
    }

    pub fn times(times: usize, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { text, times }
    }

    pub fn doubled(self) -> Self {
        Self::times(self.times * 2, self.text)
    }

    fn is_in(&self, answer: &[u8]) -> bool {
        let found = memmem::find_iter(answer, &self.text).take(self.times);
        found.count() == self.times
    }
}

impl Request {
    pub fn new(path: impl Into<String>, body: impl Into<String>, expected: Expected) -> Self {
        Self {
            token: None,
            path: path.into(),
            body: body.into(),
            expected,
        }
    }

    pub fn mcp(tool: &str, arguments: &str, expected: Expected) -> Self {
        Self::new("/mcp", tool_call(tool, arguments), expected)
    }

    pub fn with_token(mut self, token: &str) -> Self {
        self.token = Some(token.into());
        self
    }

    pub fn check(&self, answer: &[u8]) -> Result<()> {
        let is_error = memmem::find(answer, br#""isError":true"#).is_some();
        ensure!(
            self.expected.is_in(answer) && !is_error,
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
    pub fn new(mut each: Vec<Duration>, total: Duration) -> Self {
        each.sort();
        Self {
            per_second: each.len() as f64 / total.as_secs_f64(),
            sorted: each,
        }
    }

    pub fn median_ms(&self) -> f64 {
        self.percentile_ms(50)
    }

    pub fn p99_ms(&self) -> f64 {
        self.percentile_ms(99)
    }

    /// Not a number if nothing was timed.
    fn percentile_ms(&self, percentile: usize) -> f64 {
        match self.sorted.get(self.sorted.len() * percentile / 100) {
            Some(time) => milliseconds(*time),
            None => f64::NAN,
        }
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Sends the requests that `next` makes, for `seconds` after warming up.
pub async fn run(
    endpoint: &Endpoint,
    connections: usize,
    seconds: f64,
    next: &dyn Fn() -> Request,
) -> Result<Timings> {
    let start = Instant::now() + WARM_UP;
    let end = start + Duration::from_secs_f64(seconds);
    let workers = (0..connections).map(|_| keep_busy(endpoint, start..end, next));
    let times = try_join_all(workers).await?.concat();
    Ok(Timings::new(times, start.elapsed()))
}

/// Sends requests on one connection until `counted` ends, and gives the times of those that began within it.
async fn keep_busy(
    endpoint: &Endpoint,
    counted: Range<Instant>,
    next: &dyn Fn() -> Request,
) -> Result<Vec<Duration>> {
    let mut connection = endpoint.connect().await?;
    let mut times = Vec::new();
    while Instant::now() < counted.end {
        let request = next();
        let sent = Instant::now();
        if let Some(token) = &request.token {
            connection.act_as(token);
        }
        let answer = connection.post(&request.path, &request.body).await?;
        request.check(answer)?;
        if sent >= counted.start {
            times.push(sent.elapsed());
        }
    }
    Ok(times)
}

/// Times work that blocks, one run after another.
pub fn repeat(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Timings> {
    let started = Instant::now();
    let mut times = Vec::new();
    for _ in 0..runs {
        let run_started = Instant::now();
        work()?;
        times.push(run_started.elapsed());
    }
    Ok(Timings::new(times, started.elapsed()))
}
