//! `aura dev` with default settings, as a user runs it.

use crate::Options;
use crate::http::{Endpoint, text};
use crate::load::Request;
use crate::local::{Customer, Work};
use crate::process::Process;
use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub struct Aura {
    pub endpoint: Endpoint,
    pub process: Process,
    pub ready: Json,
    program: PathBuf,
    home: TempDir,
}

impl Aura {
    pub fn start(
        options: &Options,
        arguments: &[&str],
        variables: &[(&str, &str)],
    ) -> Result<Self> {
        let (program, home) = (
            options.target.join("release/aura"),
            tempfile::tempdir_in(&options.target)?,
        );
        let mut command = Command::new(&program);
        command
            .args(["dev", "--port", "0", "--json"])
            .args(arguments)
            .env_clear()
            .env("AURA_HOME", home.path());
        command.envs(variables.iter().copied());
        let mut process = Process(command.stdout(Stdio::piped()).spawn()?);
        let ready: Json = serde_json::from_str(&process.first_line()?)?;
        let port = text(&ready, "/url")?
            .rsplit(':')
            .next()
            .context("no port")?
            .parse()?;
        Ok(Self {
            endpoint: Endpoint {
                port,
                token: Some(text(&ready, "/token")?),
            },
            process,
            ready,
            program,
            home,
        })
    }

    /// The CLI, signed in to this server.
    pub fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env("AURA_PASSWORD", self.password().unwrap_or_default());
        command
            .args(arguments)
            .env("AURA_HOME", self.home.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command
    }

    pub fn password(&self) -> Result<String> {
        text(&self.ready, "/password")
    }

    pub async fn add_customers(&self, count: usize) -> Result<Vec<String>> {
        add_customers(&self.endpoint, count).await
    }
}

/// Creates the customers through the API, and gives their ids in order.
pub async fn add_customers(endpoint: &Endpoint, count: usize) -> Result<Vec<String>> {
    let add = async |first: usize| {
        let (mut connection, mut ids) = (endpoint.connect().await?, Vec::new());
        for n in (first..count).step_by(32) {
            let Customer {
                name,
                status,
                email,
                city,
                notes,
            } = Customer::nth(n, count);
            let customer = json!({ "name": name, "status": status, "email": email, "city": city, "notes": notes });
            ids.push((
                n,
                text(
                    &connection.call("cmd:customer.create", &customer).await?,
                    "/record/id",
                )?,
            ));
        }
        anyhow::Ok(ids)
    };
    let mut ids = try_join_all((0..32).map(add)).await?.concat();
    ids.sort();
    Ok(ids.into_iter().map(|(_, id)| id).collect())
}

/// The tool and arguments for a piece of work on the `n`th customer.
pub fn call(work: Work, ids: &[String], n: usize) -> (&'static str, String) {
    let Customer { name, status, .. } = Customer::nth(n, ids.len());
    match work {
        Work::Get => (
            "get_crm_customer",
            format!(r#"{{"id":"{}"}}"#, ids.get(n).map_or("", String::as_str)),
        ),
        Work::List => ("cmd_customer_query", format!(r#"{{"status":"{status}"}}"#)),
        Work::Search => (
            "cmd_customer_query",
            format!(r#"{{"keyword":"{}"}}"#, Customer::word(n, ids.len())),
        ),
        Work::Count => ("nq_customers_by_status", "{}".into()),
        Work::Create => (
            "cmd_customer_create",
            format!(r#"{{"name":"{name}","status":"{status}"}}"#),
        ),
    }
}

pub fn request(work: Work, ids: &[String]) -> Request {
    let n = fastrand::usize(..ids.len());
    let ((tool, arguments), (expected, times)) = (call(work, ids, n), work.expected(n, ids.len()));
    // Aura gives each result twice: as text, and as structured content.
    Request::mcp(tool, &arguments, &expected, times * 2)
}
