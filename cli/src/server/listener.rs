//! Accepts connections. It cuts off slow clients, and drains when it is told to stop.

use anyhow::{Context, Result};
use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_io_timeout::TimeoutWriter;

/// Further ones wait to be accepted.
const OPEN_CONNECTIONS: usize = 4096;
/// How long a connection may stay idle, take over a request's head, or take nothing of an answer.
const IDLE_TIME: Duration = Duration::from_secs(75);
const HEAD_BYTES: usize = 64 * 1024;
/// How long calls in flight get to finish once a stop is asked for.
const DRAIN: Duration = Duration::from_secs(30);

pub struct Server {
    address: SocketAddr,
    serving: JoinHandle<()>,
}

impl Server {
    /// Serves until the process is told to stop. It then waits for its connections, and for `drained`.
    pub async fn listen(
        address: SocketAddr,
        router: Router,
        drained: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; try another --port"))?;
        let (address, stop, open) = (
            listener.local_addr()?,
            stop_signal()?,
            GracefulShutdown::new(),
        );
        let serving = tokio::spawn(async move {
            tokio::select! { () = stop => {}, () = accept(listener, router, &open) => {} }
            _ = tokio::time::timeout(DRAIN, open.shutdown().then(|()| drained)).await;
        });
        Ok(Self { address, serving })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn stopped(self) -> Result<()> {
        Ok(self.serving.await?)
    }
}

async fn accept(listener: TcpListener, router: Router, open: &GracefulShutdown) {
    let seats = Arc::new(Semaphore::new(OPEN_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIME)
        .max_buf_size(HEAD_BYTES);
    while let Ok(seat) = seats.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely. Some will close.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(IDLE_TIME));
        let (stream, service) = (
            TokioIo::new(Box::pin(stream)),
            TowerToHyperService::new(router.clone()),
        );
        let connection = open.watch(http.serve_connection(stream, service));
        tokio::spawn(async move { (connection.await.is_ok(), drop(seat)) });
    }
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    Ok(async move {
        _ = tokio::select! { signal = interrupt.recv() => signal, signal = terminate.recv() => signal }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
