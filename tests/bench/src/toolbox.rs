//! The peer on one machine: Google's MCP Toolbox for Databases, on SQLite with an index for each query.
//! It checks no token and writes no audit row. Its commits are durable.

use crate::Options;
use crate::customers::{Customer, Work};
use crate::http::Endpoint;
use crate::load::Request;
use crate::process::Process;
use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::process::Command;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, status TEXT, email TEXT, city TEXT, notes TEXT);
    CREATE INDEX customer_status ON customer (status, id);
    CREATE VIRTUAL TABLE customer_text USING fts5 (name, notes, content = customer, content_rowid = id);
    CREATE TRIGGER customer_added AFTER INSERT ON customer BEGIN
        INSERT INTO customer_text (rowid, name, notes) VALUES (new.id, new.name, new.notes);
    END";

pub async fn start(options: &Options, folder: &Path) -> Result<(Endpoint, Process)> {
    let database = folder.join("crm.db");
    fill(&database, options.records)?;
    serve(options, &database, tools()).await
}

/// Serves `tools`, by name, on a database.
pub async fn serve(options: &Options, database: &Path, tools: Json) -> Result<(Endpoint, Process)> {
    let sources = json!({ "crm": { "kind": "sqlite", "database": database } });
    let config = database.with_file_name("tools.yaml");
    std::fs::write(
        &config,
        json!({ "sources": sources, "tools": tools }).to_string(),
    )?;

    let endpoint = Endpoint::free()?;
    let mut command = Command::new(program(options)?);
    command.arg("--config").arg(config);
    command.args(["--port", &endpoint.port.to_string()]);
    command.args(["--address", "127.0.0.1"]);
    command.args(["--log-level", "error"]);
    command.args(["--disable-reload", "--disable-version-check"]);
    let process = Process::spawn(&mut command)?;
    endpoint.ready().await?;
    Ok((endpoint, process))
}

/// The server itself. The package's own command is a Python wrapper, whose memory is not the server's.
fn program(options: &Options) -> Result<PathBuf> {
    let script = "import toolbox_server; print(toolbox_server.__path__[0], end='')";
    let output = Command::new(options.python())
        .args(["-c", script])
        .output()?;
    let package = String::from_utf8(output.stdout)?;
    Ok(Path::new(&package).join("bin/toolbox"))
}

fn tools() -> Json {
    let search = "SELECT c.* FROM customer_text t JOIN customer c ON c.id = t.rowid WHERE customer_text MATCH ? ORDER BY rank LIMIT 20";
    json!({
        "get": tool("SELECT * FROM customer WHERE id = ?", &[("id", "integer")]),
        "list": tool("SELECT * FROM customer WHERE status = ? ORDER BY id LIMIT 20", &[("status", "string")]),
        "search": tool(search, &[("keyword", "string")]),
        "count": tool("SELECT status, count(*) AS customers FROM customer GROUP BY status", &[]),
        "create": tool("INSERT INTO customer (name, status) VALUES (?, ?) RETURNING *", &[("name", "string"), ("status", "string")]),
    })
}

/// `parameters` gives the name and the type of each `?`.
pub fn tool(statement: &str, parameters: &[(&str, &str)]) -> Json {
    let parameters: Vec<Json> = parameters
        .iter()
        .map(|(name, kind)| json!({ "name": name, "type": kind, "description": name }))
        .collect();
    json!({
        "kind": "sqlite-sql",
        "source": "crm",
        "description": statement,
        "statement": statement,
        "parameters": parameters,
    })
}

fn fill(database: &Path, count: usize) -> Result<()> {
    let mut connection = Connection::open(database)?;
    connection.execute_batch(SCHEMA)?;
    let transaction = connection.transaction()?;
    for n in 0..count {
        let customer = Customer::nth(n, count);
        let row = (
            i64::try_from(n)?,
            customer.name,
            customer.status,
            customer.email,
            customer.city,
            customer.notes,
        );
        transaction.execute("INSERT INTO customer VALUES (?, ?, ?, ?, ?, ?)", row)?;
    }
    Ok(transaction.commit()?)
}

/// A piece of work on one of `count` customers, chosen at random.
pub fn request(work: Work, count: usize) -> Request {
    let n = fastrand::usize(..count);
    let Customer { name, status, .. } = Customer::nth(n, count);
    let (tool, arguments) = match work {
        Work::Get => ("get", format!(r#"{{"id":{n}}}"#)),
        Work::List => ("list", format!(r#"{{"status":"{status}"}}"#)),
        Work::Search => (
            "search",
            format!(r#"{{"keyword":"{}"}}"#, Customer::word(n, count)),
        ),
        Work::Count => ("count", "{}".into()),
        Work::Create => (
            "create",
            format!(r#"{{"name":"{name}","status":"{status}"}}"#),
        ),
    };
    Request::mcp(tool, &arguments, work.expected(n, count))
}
