//! What the four Lambda functions share. Each is one of the routers that `aura dev` mounts.

mod event;
mod keys;
mod log;
mod mail;
mod secret_store;
mod settings;

pub use aura_console::Routes;
pub use keys::Keys;
pub use settings::Source;

use anyhow::{Context, Result};
use aura_core::account::Login;
use aura_core::clock::SystemClock;
use aura_core::outbound::{Outbound, Safe};
use aura_core::{Aura, Code, Error};
use aura_dynamodb::{DynamoStore, Tables};
use aura_http::{App, Site};
use aws_config::SdkConfig;
use axum::Router;
use settings::{optional, required};
use std::process::ExitCode;
use std::sync::Arc;
use tokio::sync::OnceCell;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn run(routes: Routes) -> ExitCode {
    log::init();
    let serve = async {
        let function = Function::init(routes).await?;
        lambda_http::run(lambda_runtime::service_fn(|request| {
            function.serve(request)
        }))
        .await
        .map_err(anyhow::Error::from_boxed)
    };
    // An instance has one request at a time, so a second thread would only add to the cold start.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    match runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(serve))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(cause = format!("{error:#}"), "the function cannot run");
            ExitCode::FAILURE
        }
    }
}

struct Function {
    routes: Routes,
    aura: Arc<Aura>,
    router: Router,
    keys: Keys,
    sdk: SdkConfig,
    founded: OnceCell<()>,
}

impl Function {
    async fn init(routes: Routes) -> Result<Self> {
        let tables = Tables {
            data: required("AURA_DATA_TABLE")?,
            audit: required("AURA_AUDIT_TABLE")?,
        };
        let (signing, data) = (
            Source::named("AURA_SIGNING_KEY")?,
            Source::named("AURA_DATA_KEY")?,
        );
        let site = optional("AURA_PUBLIC_URL")
            .map_or(Ok(Site::Gateway), |url| Site::at(&url))
            .context("in AURA_PUBLIC_URL")?;
        required("AWS_REGION")?;
        let (sdk, clock) = (aura_dynamodb::config().await, Arc::new(SystemClock));

        let store = DynamoStore::new(&sdk, tables);
        let (checked, keys) = tokio::join!(
            store.check_tables(),
            Keys::load(&sdk, signing, data, clock.clone())
        );
        let (keys, seeds) = checked.map_err(Into::into).and(keys)?;
        let outbound = outbound(&sdk)?;
        let aura = Arc::new(Aura::new(Arc::new(store), clock, outbound, &seeds)?);
        let function = Self {
            routes,
            router: App::new(aura.clone(), site).router(routes.table()),
            aura,
            keys,
            sdk,
            founded: OnceCell::new(),
        };
        match function.found().await {
            // A store that is busy or down is no fault of the set-up. The first request tries again.
            Err(error)
                if error
                    .downcast_ref::<Error>()
                    .is_none_or(|error| error.code != Code::Unavailable) =>
            {
                Err(error)
            }
            _ => Ok(function),
        }
    }

    /// Makes sure that the data has this format and this key and, in `aura-auth`, that the instance has its first admin.
    async fn found(&self) -> Result<()> {
        let found = async || {
            if !self.aura.is_founded().await? && self.routes == Routes::Auth {
                self.aura.found(&first_admin(&self.sdk).await?).await?;
            }
            anyhow::Ok(())
        };
        self.founded.get_or_try_init(found).await.copied()
    }
}

fn outbound(sdk: &SdkConfig) -> Result<Outbound> {
    let listed = optional("AURA_ALLOWED_HOSTS").unwrap_or_default();
    let hosts = listed
        .split(',')
        .filter(|host| !host.trim().is_empty())
        .map(str::parse)
        .collect::<Result<_, _>>();
    let hosts = aura_outbound::Hosts(hosts.context("in AURA_ALLOWED_HOSTS")?);
    let in_safe = |prefix| {
        Box::new(secret_store::SecretsManager {
            sdk: sdk.clone(),
            prefix,
        }) as Box<dyn Safe>
    };
    Ok(Outbound {
        safe: optional("AURA_SECRET_PREFIX").map(in_safe),
        ..aura_outbound::outbound(hosts, mail::mailer(sdk))
    })
}

/// Whoever deploys the stack names the first admin. No visitor can become it.
async fn first_admin(sdk: &SdkConfig) -> Result<Login> {
    Ok(Login {
        tenant: required("AURA_FIRST_TENANT")?
            .parse()
            .context("in AURA_FIRST_TENANT")?,
        email: required("AURA_FIRST_ADMIN")?,
        password: Source::named("AURA_FIRST_PASSWORD")?
            .current(sdk)
            .await?
            .secret,
    })
}
