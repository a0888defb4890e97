//! Builds the product's binaries for the tests that run them.
//!
//! Cargo builds only a package's own binaries for its tests, and these belong to other packages.

use serde_json::Value;
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

/// Names another `aura` command to test, such as an earlier release.
const OTHER_AURA: &str = "AURA_TEST_BINARY";

/// The path of a binary of this workspace. The first test that asks for one brings it up to date.
pub fn binary(name: &str) -> String {
    static BUILT: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

    if name == "aura"
        && let Ok(path) = std::env::var(OTHER_AURA)
    {
        return path;
    }
    // A build that fails panics with the lock held. The next test then tries again, and reports the same error.
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built
        .entry(name.to_owned())
        .or_insert_with(|| build(name))
        .clone()
}

fn build(name: &str) -> String {
    let output = build_command(name).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{name} did not build:\n{errors}");

    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        if message["target"]["name"] == name
            && let Some(path) = message["executable"].as_str()
        {
            return path.to_owned();
        }
    }
    panic!("Cargo did not say where {name} is");
}

fn build_command(name: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.stdin(Stdio::null());
    cargo.args(["build", "--message-format=json-render-diagnostics"]);
    cargo.args(["--bin", name]);

    // Selecting what `cargo test` selected gives each dependency the same features, so none is compiled again.
    cargo.args(["--test", "e2e"]);
    if cfg!(feature = "aws") {
        cargo.arg("--workspace");
    } else {
        cargo.args(["-p", "aura-tests", "-p", "aura", "--no-default-features"]);
    }
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }

    // Cargo sets these for a running test. A build script that watches one would see a change, and run again.
    for (variable, _) in std::env::vars_os() {
        let text = variable.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&variable);
        }
    }
    cargo
}
