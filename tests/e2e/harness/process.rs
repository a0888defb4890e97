//! The `aura` command as a process, with a home folder of its own.

use super::{User, binary};
use serde_json::Value;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cli {
    program: String,
    folder: TempDir,
    pub env: Vec<(String, String)>,
    /// Shell commands, such as `ulimit`, to run first in the same process.
    pub limits: &'static str,
}

/// A server that has printed its line of JSON.
pub struct Running {
    pub child: Child,
    pub ready: Value,
    errors: Lines<BufReader<ChildStderr>>,
}

impl Cli {
    pub fn new() -> Self {
        Self {
            program: binary("aura"),
            folder: tempfile::tempdir().unwrap(),
            env: Vec::new(),
            limits: "",
        }
    }

    /// Signed in as `user`, with their password at hand.
    pub fn of(user: &User) -> Self {
        let mut cli = Self::new();
        cli.set("AURA_API_URL", &user.url);
        cli.set("AURA_TOKEN", &user.token);
        cli.set("AURA_PASSWORD", super::PASSWORD);
        cli
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        // The shell sets the limits, and then becomes `aura`.
        let script = format!("{}\nexec \"$@\"", self.limits);
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &script, "sh", &self.program])
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .env("AURA_HOME", self.path("home"))
            .envs(self.env.clone())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn output(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A command that fails early closes its input unread.
        _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        let ended = timeout(PATIENCE, child.wait_with_output()).await;
        ended.expect("the command did not end").unwrap()
    }

    /// What a command that succeeds prints.
    pub async fn run(&self, arguments: &[&str], input: &str) -> String {
        let output = self.output(arguments, input).await;
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub async fn json(&self, arguments: &[&str]) -> Value {
        let arguments = [arguments, &["--json"]].concat();
        let printed = self.run(&arguments, "").await;
        serde_json::from_str(&printed).unwrap()
    }

    /// What a command that exits with `code` says went wrong.
    pub async fn fails(&self, code: i32, arguments: &[&str], input: &str) -> String {
        let output = self.output(arguments, input).await;
        assert_eq!(
            output.status.code(),
            Some(code),
            "{arguments:?}: {output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    /// Starts a server on a free port, and waits until it listens.
    pub async fn start(&self, arguments: &[&str]) -> Running {
        let arguments = [arguments, &["--port", "0", "--json"]].concat();
        let mut child = self.command(&arguments).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let read = timeout(PATIENCE, lines.next_line()).await;
        let line = read.expect("the server did not start").unwrap();
        let ready: Value = serde_json::from_str(&line.expect("the server stopped")).unwrap();
        assert!(ready["url"].is_string(), "{ready}");
        Running {
            errors: BufReader::new(child.stderr.take().unwrap()).lines(),
            child,
            ready,
        }
    }
}

impl Running {
    pub fn text(&self, member: &str) -> &str {
        self.ready[member].as_str().unwrap()
    }

    pub fn admin(&self) -> User {
        User::with_token(self.text("url"), self.text("email"), self.text("token"))
    }

    /// Reads and drops its log, so that a full pipe does not stop it.
    pub fn ignoring_errors(mut self) -> (Child, User) {
        let admin = self.admin();
        tokio::spawn(async move { while let Ok(Some(_)) = self.errors.next_line().await {} });
        (self.child, admin)
    }

    /// What it writes to standard error, up to a line with `text` in it.
    pub async fn says(&mut self, text: &str) -> String {
        let mut said = String::new();
        while !said.contains(text) {
            let Ok(Ok(Some(line))) = timeout(PATIENCE, self.errors.next_line()).await else {
                panic!("no `{text}` in: {said}");
            };
            said.push_str(&line);
            said.push('\n');
        }
        said
    }
}

/// Runs `command` with a free port as its last argument, and gives its URL once it listens.
pub async fn serving(command: &mut Command) -> (String, Child) {
    let address = free_address();
    command
        .arg(address.port().to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut process = command
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    while tokio::net::TcpStream::connect(address).await.is_err() {
        assert!(process.try_wait().unwrap().is_none(), "{command:?} stopped");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    (format!("http://{address}"), process)
}

fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap()
}
