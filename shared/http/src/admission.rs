//! Admission control: bounds the memory that requests take, and sheds those that do not fit.
//!
//! Each pool has a common part, which is open to anyone. Once that is full, a request's sender is
//! looked up, and may take a bounded part of the pool's reserve. All senders without a valid
//! credential count as one.

use crate::body;
use crate::sender::Sender;
use aura_core::permits::{Permit, PermitPool};
use aura_core::{Code, Error, Id, Result, limits};
use axum::body::{Body, Bytes};
use futures_util::StreamExt;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Large bodies have pools of their own, so that neither stalled uploads nor slow ones can keep
/// small calls out. Those two pools count the KiB beyond the first `REQUEST_KIB` of each request.
pub struct Admission {
    /// Counts the requests that are running.
    requests: Pool,
    /// Counts the length of the bodies that are still arriving.
    uploads: Pool,
    /// Counts the weight of the bodies of running requests.
    bodies: Pool,
}

/// What a request holds until its last call is over.
pub struct RequestPermit {
    _request: PoolPermit,
    _body: Option<PoolPermit>,
}

/// A request that may run.
pub struct Admitted {
    pub body: Bytes,
    pub permit: RequestPermit,
}

/// A body that has arrived, and is not yet counted among the bodies of running requests.
struct Upload {
    bytes: Vec<u8>,
    permits: Vec<PoolPermit>,
}

impl Default for Admission {
    fn default() -> Self {
        let megabytes = limits::ADMITTED_KIB * KIB / MIB;
        Self {
            requests: Pool::new(
                limits::ADMITTED_REQUESTS,
                limits::ADMITTED_REQUESTS_EACH,
                format!("{} requests in flight", limits::ADMITTED_REQUESTS),
            ),
            uploads: Pool::new(
                limits::ADMITTED_KIB,
                limits::APP_BYTES / KIB,
                format!("{megabytes} MB of uploads"),
            ),
            bodies: Pool::new(
                limits::ADMITTED_KIB,
                limits::ADMITTED_KIB_EACH,
                format!("{megabytes} MB of bodies in flight"),
            ),
        }
    }
}

impl Admission {
    /// Reads a body of up to `max_bytes`, and takes the permits to run its request.
    pub(crate) async fn admit(
        &self,
        sender: &Sender<'_>,
        body: Body,
        max_bytes: usize,
    ) -> Result<Admitted> {
        let receiving = self.receive(sender, body, max_bytes);
        let upload = match tokio::time::timeout(limits::BODY_TIME, receiving).await {
            Ok(received) => received?,
            Err(_) => {
                return Err(Error::invalid(
                    "The request's body took too long to arrive.",
                ));
            }
        };

        let mut permit = RequestPermit {
            _request: self.requests.take(sender, 1).await?,
            _body: None,
        };
        let weight_kib = body::weight(&upload.bytes) / KIB;
        if weight_kib > limits::REQUEST_KIB {
            let excess_kib = weight_kib - limits::REQUEST_KIB;
            permit._body = Some(self.bodies.take(sender, excess_kib).await?);
        }
        Ok(Admitted {
            body: upload.bytes.into(),
            permit,
        })
    }

    /// Takes the further permit that a request needs to run `calls` calls at once.
    pub(crate) async fn admit_batch(
        &self,
        sender: &Sender<'_>,
        calls: usize,
    ) -> Result<PoolPermit> {
        let requests = calls / limits::CALLS_PER_REQUEST;
        self.requests.take(sender, requests).await
    }

    /// Waits until no call runs, not even one whose client has hung up.
    pub async fn drained(&self) {
        self.requests.drained().await;
    }

    async fn receive(&self, sender: &Sender<'_>, body: Body, max_bytes: usize) -> Result<Upload> {
        let mut chunks = body.into_data_stream();
        let mut upload = Upload {
            bytes: Vec::new(),
            permits: Vec::new(),
        };
        let mut permitted_kib = limits::REQUEST_KIB;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Error::invalid("The request's body was cut off."))?;
            let length = upload.bytes.len() + chunk.len();
            if length > max_bytes {
                let message = format!("The request's body is larger than {} MB.", max_bytes / MIB);
                return Err(Code::TooLarge.because(message));
            }
            let length_kib = length / KIB;
            if length_kib > permitted_kib {
                let permit = self
                    .uploads
                    .take(sender, length_kib - permitted_kib)
                    .await?;
                upload.permits.push(permit);
                permitted_kib = length_kib;
            }
            upload.bytes.extend_from_slice(&chunk);
        }
        Ok(upload)
    }
}

struct Pool {
    common_size: usize,
    common: Arc<Semaphore>,
    reserve: PermitPool<Option<Id>>,
    /// The limit, in the words that a refusal uses.
    limit: String,
}

pub(crate) enum PoolPermit {
    Common { _permit: OwnedSemaphorePermit },
    Reserved { _permit: Permit },
}

impl Pool {
    fn new(common_size: usize, reserve_per_sender: usize, limit: String) -> Self {
        let reserve_size = common_size / 2;
        Self {
            common_size,
            common: Arc::new(Semaphore::new(common_size)),
            reserve: PermitPool::new(reserve_size, reserve_per_sender),
            limit,
        }
    }

    /// Takes `amount` if it is free now. It never waits for others to finish.
    async fn take(&self, sender: &Sender<'_>, amount: usize) -> Result<PoolPermit> {
        let from_common = amount.min(self.common_size) as u32;
        if let Ok(permit) = self.common.clone().try_acquire_many_owned(from_common) {
            return Ok(PoolPermit::Common { _permit: permit });
        }
        if let Some(permit) = self.reserve.try_take(sender.party().await, amount) {
            return Ok(PoolPermit::Reserved { _permit: permit });
        }
        Err(Code::Unavailable.because(format!(
            "Aura is overloaded, past its limit of {}, and did not run this. Try again shortly.",
            self.limit
        )))
    }

    async fn drained(&self) {
        _ = self.common.acquire_many(self.common_size as u32).await;
        self.reserve.emptied().await;
    }
}
