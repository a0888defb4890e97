//! What the four Lambda functions share. Each is one of the routers that `aura dev` mounts.

mod event;
mod function;
mod keys;
mod log;
mod mail;
mod secret_store;
mod settings;

pub use aura_console::Routes;
pub use keys::Keys;
pub use settings::Source;

use anyhow::Result;
use function::Function;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn run(routes: Routes) -> ExitCode {
    log::init();
    match run_on_this_thread(routes) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(cause = format!("{error:#}"), "the function cannot run");
            ExitCode::FAILURE
        }
    }
}

/// An instance has one request at a time, so a second thread would only add to the cold start.
fn run_on_this_thread(routes: Routes) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(serve(routes))
}

async fn serve(routes: Routes) -> Result<()> {
    let function = Function::init(routes).await?;
    let service = lambda_runtime::service_fn(|request| event::handle(&function, request));
    lambda_http::run(service)
        .await
        .map_err(anyhow::Error::from_boxed)
}
