//! The tutorial's commands as it gives them, and what `aura init` sets up.

use crate::harness::{BOOKS, CONTACTS, CRM, Cli, LAB, RETURNS, SHOP, WHOLESALE};
use serde_json::Value;

/// The tutorial's blocks of shell commands.
fn shell_blocks() -> Vec<&'static str> {
    include_str!("../../docs/tutorial.md")
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

/// The words of a command line after `aura`.
fn arguments(line: &str) -> Vec<&str> {
    line.split(' ').skip(1).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs jq; .ci/run installs it and runs this"]
async fn every_command_of_the_tutorial_works() {
    let blocks = shell_blocks();
    let cli = Cli::new();
    // The first block makes an app and serves it. The others run in one shell beside that server.
    let mut opening = blocks[0].lines();
    cli.run(&arguments(opening.next().unwrap()), "").await;
    let server = cli.start(&arguments(opening.next().unwrap())).await;
    let script = format!(
        "set -euo pipefail\naura() {{ '{}' \"$@\"; }}\n{}",
        crate::harness::binary("aura"),
        blocks[1..].concat()
    );
    let mut shell = tokio::process::Command::new("bash");
    shell
        .args([
            "-c",
            &script.replace("THE_PASSWORD", server.text("password")),
        ])
        .current_dir(cli.path("."))
        .env("AURA_HOME", cli.path("home"));
    let output = shell.output().await.unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success(),
        "{said}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    for words in [
        "Imported 2 of 2",
        "lack: work.task.delete",
        "Approved.",
        "Undid",
        "The trail is intact",
    ] {
        assert!(said.contains(words), "no `{words}` in {said}");
    }
}

/// Makes the app `app` with `aura init`, and gives its one file.
async fn init(cli: &Cli) -> String {
    cli.run(&["init", "app"], "").await;
    std::fs::read_to_string(cli.path("app/app.yaml")).unwrap()
}

/// The schema that the first line of `starter` names for an editor.
fn editor_schema(cli: &Cli, starter: &str) -> jsonschema::Validator {
    let named = starter
        .lines()
        .next()
        .unwrap()
        .strip_prefix("# yaml-language-server: $schema=")
        .unwrap();
    let schema: Value =
        serde_json::from_slice(&std::fs::read(cli.path("app").join(named)).unwrap()).unwrap();
    jsonschema::validator_for(&schema).unwrap()
}

/// The files that an import of the sample plugin writes.
async fn imported_files(cli: &Cli) -> Vec<String> {
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/apps/plugin");
    cli.run(&["import", "auraboot", plugin, "--out", "plugin"], "")
        .await;
    std::fs::read_dir(cli.path("plugin"))
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect()
}

#[tokio::test]
async fn the_editors_schema_takes_every_example_and_no_typo() {
    let cli = Cli::new();
    let starter = init(&cli).await;
    let validator = editor_schema(&cli, &starter);
    let imported = imported_files(&cli).await;
    let examples = [
        &starter,
        CRM[0],
        CRM[1],
        SHOP[0],
        CONTACTS[0],
        LAB[0],
        BOOKS[0],
        WHOLESALE[0],
        RETURNS[0],
        include_str!("../../examples/billing/billing.yaml"),
    ];
    for file in examples.map(String::from).into_iter().chain(imported) {
        validator
            .validate(&serde_saphyr::from_str(&file).unwrap())
            .unwrap();
    }
    let misspelt = starter.replace("searchable", "serchable");
    assert!(!validator.is_valid(&serde_saphyr::from_str(&misspelt).unwrap()));
}

#[tokio::test]
async fn a_json_file_may_name_the_editors_schema() {
    let cli = Cli::new();
    init(&cli).await;
    cli.write(
        "app/more.json",
        r#"{ "$schema": ".aura.schema.json", "roles": [] }"#,
    );
    cli.run(&["validate", "app"], "").await;
}

#[tokio::test]
async fn completions_know_the_options() {
    let script = Cli::new().run(&["completions", "bash"], "").await;
    assert!(script.contains("--allow-host"));
}
