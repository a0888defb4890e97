//! The tutorial's commands as it gives them, and what `aura init` sets up.

use crate::harness::{CONTACTS, CRM, Cli, LAB, SHOP};
use serde_json::Value;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs jq; .ci/run installs it and runs this"]
async fn every_command_of_the_tutorial_works() {
    let blocks: Vec<_> = include_str!("../../docs/tutorial.md")
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    let (cli, first) = (
        Cli::new(),
        blocks[0]
            .lines()
            .map(|line| line.split(' ').skip(1).collect())
            .collect::<Vec<Vec<_>>>(),
    );
    cli.run(&first[0], "").await;
    let server = cli.start(&first[1]).await;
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

#[tokio::test]
async fn editors_and_shells_are_set_up() {
    let cli = Cli::new();
    cli.run(&["init", "app"], "").await;
    let starter = std::fs::read_to_string(cli.path("app/app.yaml")).unwrap();
    let named = starter
        .lines()
        .next()
        .unwrap()
        .strip_prefix("# yaml-language-server: $schema=")
        .unwrap();
    let schema: Value =
        serde_json::from_slice(&std::fs::read(cli.path("app").join(named)).unwrap()).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    cli.run(
        &[
            "import",
            "auraboot",
            concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/apps/plugin"),
            "--out",
            "plugin",
        ],
        "",
    )
    .await;
    let imported = std::fs::read_dir(cli.path("plugin"))
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let examples = [
        &starter,
        CRM[0],
        CRM[1],
        SHOP[0],
        CONTACTS[0],
        LAB[0],
        include_str!("../../examples/billing/billing.yaml"),
    ];
    for file in examples.map(String::from).into_iter().chain(imported) {
        validator
            .validate(&serde_saphyr::from_str(&file).unwrap())
            .unwrap();
    }
    assert!(
        !validator.is_valid(
            &serde_saphyr::from_str(&starter.replace("searchable", "serchable")).unwrap()
        )
    );
    cli.write(
        "app/more.json",
        r#"{ "$schema": ".aura.schema.json", "roles": [] }"#,
    );
    cli.run(&["validate", "app"], "").await;
    assert!(
        cli.run(&["completions", "bash"], "")
            .await
            .contains("--allow-host")
    );
}
