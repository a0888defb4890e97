//! `aura dev`: a demo tenant whose definitions follow the files.

use super::{DEFAULT_PORT, Reach, data, mail, samples, setup};
use crate::app::{self, App};
use crate::client::Client;
use crate::commands::definitions::APPLY;
use crate::failure;
use crate::home::{self, SignIn};
use crate::print::{Printer, list, text};
use anyhow::{Context, Result};
use aura_core::Aura;
use aura_core::account::{Login, Token};
use aura_core::keyring::Secret;
use aura_core::pipeline::Door;
use aura_http::Site;
use jiff::SignedDuration;
use serde_json::json;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The token is pasted into clients' settings, so it should outlast a project.
const TOKEN_LIFE: SignedDuration = SignedDuration::from_hours(365 * 24);
const POLL_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Dev {
    /// The app's folder [default: a built-in CRM with sample records]
    app: Option<PathBuf>,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    #[command(flatten)]
    reach: Reach,
    /// The data folder [default: one for each app, under ~/.aura/dev]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Keep the records in the DynamoDB tables NAME-data and NAME-audit, which it creates
    #[arg(long, value_name = "NAME")]
    dynamodb: Option<String>,
}

impl Dev {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let folder = self.data_folder()?;
        let outbound = self.reach.outbound(Some(
            mail::from_environment()?.unwrap_or(Box::new(mail::Printed)),
        ));
        let (aura, lambda_env) = match &self.dynamodb {
            Some(name) => data::on_dynamodb(name, &folder, outbound)
                .await
                .map(|(aura, variables)| (aura, Some(variables)))?,
            None => (data::on_sqlite(&folder, outbound)?, None),
        };
        let (admin, token) = sign_in(&aura, &folder).await?;
        let server = super::start(
            aura,
            Site::default(),
            (Ipv4Addr::LOCALHOST, self.port).into(),
        )
        .await?;
        let client = Client::new(&server.url(), Some(token.clone()))?;
        let seen = self.fingerprint();
        self.apply_first(&client, &admin.password).await?;

        let Login {
            tenant,
            email,
            password,
        } = admin;
        let signed_in = SignIn {
            url: server.url(),
            tenant,
            email,
            token,
            from_dev: true,
        };
        let is_saved = SignIn::load()?.is_none_or(|saved| saved.from_dev);
        if is_saved {
            signed_in.save()?;
        }
        let SignIn {
            url,
            tenant,
            email,
            token,
            ..
        } = &signed_in;
        let mut ready = json!({ "url": url, "tenant": tenant, "email": email, "password": password, "token": token });
        if let (Some(ready), Some(variables)) = (ready.as_object_mut(), lambda_env) {
            ready.insert("lambda_env".into(), variables);
        }
        printer.show(&ready, || {
            setup::instructions(
                &signed_in,
                &password,
                self.app.as_deref(),
                &folder,
                is_saved,
            )
        });
        tokio::select! {
            stopped = server.stopped() => stopped,
            () = self.watch(&client, &password, seen), if self.app.is_some() => Ok(()),
        }
    }

    fn data_folder(&self) -> Result<PathBuf> {
        let resolve = |app: &PathBuf| {
            app.canonicalize()
                .with_context(|| format!("cannot find the app {}", app.display()))
        };
        let name = self
            .app
            .as_ref()
            .map(resolve)
            .transpose()?
            .map_or("built-in".into(), |app| {
                let hash = blake3::hash(app.as_os_str().as_encoded_bytes()).to_hex();
                format!(
                    "{}-{hash:.8}",
                    app.file_name().unwrap_or_default().to_string_lossy()
                )
            });
        // The keys and the password go with the tables, whichever app is on them.
        let name = self.dynamodb.as_ref().map_or(name, |tables| {
            format!("dynamodb-{}", tables.replace(['/', '\\'], "_"))
        });
        self.data
            .clone()
            .map_or_else(|| home::path(&format!("dev/{name}")), Ok)
    }

    async fn apply_first(&self, client: &Client, password: &Secret) -> Result<()> {
        let is_new = list(
            &client.call("cmd:aura.definition.list", &json!({})).await?,
            "rows",
        )
        .is_empty();
        match self.apply(client, password).await {
            Ok(_) if is_new && self.app.is_none() => samples::add(client).await,
            Err(error) if is_new => Err(error),
            applied => {
                applied.map_or_else(keep_serving, drop);
                Ok(())
            }
        }
    }

    /// Gives the version that is live.
    async fn apply(&self, client: &Client, password: &Secret) -> Result<String> {
        let app = self.app.as_deref().map_or_else(samples::app, App::read)?;
        let answer = client
            .administer(APPLY, &json!({ "files": app.sources }), || {
                Ok(password.clone())
            })
            .await?;
        Ok(text(&answer, "release/version"))
    }

    /// Polls, which also works on network and container mounts that send no events.
    async fn watch(&self, client: &Client, password: &Secret, mut applied: Fingerprint) {
        let mut last = applied.clone();
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            let before = std::mem::replace(&mut last, self.fingerprint());
            // An editor may still be writing, so the files must look the same twice.
            if last == before && last != applied {
                applied.clone_from(&last);
                self.apply(client, password)
                    .await
                    .map_or_else(keep_serving, |version| {
                        eprintln!("Version {version} is live.")
                    });
            }
        }
    }

    fn fingerprint(&self) -> Fingerprint {
        let files = self
            .app
            .iter()
            .flat_map(|app| app::files(app).unwrap_or_default());
        files
            .filter_map(|file| {
                file.metadata()
                    .ok()
                    .map(|about| (file, about.len(), about.modified().ok()))
            })
            .collect()
    }
}

type Fingerprint = Vec<(PathBuf, u64, Option<SystemTime>)>;

fn keep_serving(error: anyhow::Error) {
    failure::explain(&error);
    eprintln!("Still serving the last good definitions.");
}

/// The demo admin and their token, the same on every start.
async fn sign_in(aura: &Aura, folder: &Path) -> Result<(Login, Secret)> {
    let (admin_file, token_file) = (folder.join("dev-admin.json"), folder.join("dev-token.json"));
    anyhow::ensure!(
        admin_file.exists() || !aura.is_founded().await?,
        "this data has an admin that is not the one in {}",
        folder.display()
    );
    let new_admin = || {
        Ok(Login {
            tenant: "demo".parse()?,
            email: "admin@example.com".into(),
            password: Secret::random(12)?,
        })
    };
    let admin = home::read_or_make(&admin_file, new_admin)?;
    if !aura.is_founded().await? {
        aura.found(&admin).await?;
    }
    if let Some(Token { token, .. }) = home::read(&token_file)?
        && aura.session(&token, Door::Rest, "").await.is_ok()
    {
        return Ok((admin, token));
    }
    if token_file.exists() {
        // The token may have ended because the password was changed in the console.
        aura.restore_password(&admin).await?;
    }
    let token = aura.login(&admin, TOKEN_LIFE, Some("aura dev")).await?;
    home::write(&token_file, &token)?;
    Ok((admin, token.token))
}
