//! Bounds the memory that requests take, and sheds those that do not fit.
//!
//! Each pool has a common part, which is open to anyone and asks no questions. Once that is full, a request's sender
//! is looked up, and gets a share of the reserve. All strangers together count as one sender.

use crate::sender::Sender;
use aura_core::shares::{Permit, Shares};
use aura_core::{Code, Error, Id, Result, limits};
use axum::body::{Body, Bytes};
use futures_util::StreamExt;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What parsing makes of a JSON value and of an array or object, against what it makes of a byte of text.
const VALUE_WEIGHT: usize = 20;
const CONTAINER_WEIGHT: usize = 100;

/// Large bodies have pools of their own, so that neither stalled uploads nor slow ones can keep small calls out.
pub struct Admission {
    requests: Pool,
    /// In KB, besides the first `REQUEST_KIB` of each.
    arriving: Pool,
    bodies: Pool,
}

/// The room that a request has, until its last call is over.
pub struct RequestPermit {
    _request: PoolPermit,
    _body: Option<PoolPermit>,
}

struct Pool {
    size: usize,
    common: Arc<Semaphore>,
    reserve: Shares<Option<Id>>,
    /// The limit, as a refusal names it.
    limit: String,
}

pub(crate) enum PoolPermit {
    Common { _permit: OwnedSemaphorePermit },
    Reserved { _permit: Permit },
}

impl Default for Admission {
    fn default() -> Self {
        let megabytes = limits::ROOM_KIB / 1024;
        let requests = format!("{} requests in flight", limits::ROOM_REQUESTS);
        Self {
            requests: Pool::new(limits::ROOM_REQUESTS, limits::ROOM_REQUESTS_EACH, requests),
            arriving: Pool::new(
                limits::ROOM_KIB,
                limits::APP_BYTES / 1024,
                format!("{megabytes} MB of uploads"),
            ),
            bodies: Pool::new(
                limits::ROOM_KIB,
                limits::ROOM_KIB_EACH,
                format!("{megabytes} MB of bodies in flight"),
            ),
        }
    }
}

impl Admission {
    /// Reads a body of up to `most` bytes, and makes room to run its request.
    pub(crate) async fn admit(
        &self,
        sender: &Sender<'_>,
        body: Body,
        most: usize,
    ) -> Result<(Bytes, RequestPermit)> {
        let slow = |_| Error::invalid("The request's body took too long to arrive.");
        let receiving = self.receive(sender, body, most);
        let (body, _arrived) = tokio::time::timeout(limits::BODY_TIME, receiving)
            .await
            .map_err(slow)??;
        let request = self.requests.take(sender, 1).await?;
        let weighed = match (weight(&body) / 1024).saturating_sub(limits::REQUEST_KIB) {
            0 => None,
            kib => Some(self.bodies.take(sender, kib).await?),
        };
        Ok((
            body.into(),
            RequestPermit {
                _request: request,
                _body: weighed,
            },
        ))
    }

    /// Makes room for a request to run `calls` calls at once.
    pub(crate) async fn admit_batch(
        &self,
        sender: &Sender<'_>,
        calls: usize,
    ) -> Result<PoolPermit> {
        self.requests
            .take(sender, calls / limits::CALLS_PER_REQUEST)
            .await
    }

    async fn receive(
        &self,
        sender: &Sender<'_>,
        body: Body,
        most: usize,
    ) -> Result<(Vec<u8>, Vec<PoolPermit>)> {
        let mut chunks = body.into_data_stream();
        let mut body = Vec::new();
        let mut taken = Vec::new();
        let mut covered_kib = limits::REQUEST_KIB;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Error::invalid("The request's body was cut off."))?;
            let bytes = body.len() + chunk.len();
            if bytes > most {
                return Err(Code::TooLarge.because(format!(
                    "The request's body is larger than {} MB.",
                    most >> 20
                )));
            }
            let kib = bytes / 1024;
            if kib > covered_kib {
                taken.push(self.arriving.take(sender, kib - covered_kib).await?);
                covered_kib = kib;
            }
            body.extend_from_slice(&chunk);
        }
        Ok((body, taken))
    }

    /// Waits until no call runs, not even one whose client has hung up.
    pub async fn drained(&self) {
        _ = self
            .requests
            .common
            .acquire_many(self.requests.size as u32)
            .await;
        self.requests.reserve.emptied().await;
    }
}

impl Pool {
    /// The reserve is half as large as the common part.
    fn new(size: usize, each: usize, limit: String) -> Self {
        Self {
            size,
            common: Arc::new(Semaphore::new(size)),
            reserve: Shares::new(size / 2, each),
            limit,
        }
    }

    async fn take(&self, sender: &Sender<'_>, amount: usize) -> Result<PoolPermit> {
        if let Ok(permit) = self
            .common
            .clone()
            .try_acquire_many_owned(amount.min(self.size) as u32)
        {
            return Ok(PoolPermit::Common { _permit: permit });
        }
        match self.reserve.try_take(sender.party().await, amount) {
            Some(permit) => Ok(PoolPermit::Reserved { _permit: permit }),
            None => Err(Code::Unavailable.because(format!(
                "Aura is overloaded, past its limit of {}, and did not run this. Try again shortly.",
                self.limit
            ))),
        }
    }
}

/// A body's length, and more for its structure: a megabyte of `[{},{},…]` takes some fifty once it is parsed.
fn weight(body: &[u8]) -> usize {
    let mut weight = body.len();
    let mut in_text = false;
    let mut bytes = body.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_text = !in_text,
            b'\\' if in_text => _ = bytes.next(),
            b',' | b'&' if !in_text => weight += VALUE_WEIGHT,
            b'[' | b'{' if !in_text => weight += CONTAINER_WEIGHT,
            _ => {}
        }
    }
    weight
}
