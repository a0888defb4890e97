//! What an apply refuses of a row rule, and what it tells an approver of a change.

use super::TERRITORIES;
use crate::harness::{Backend, TestApp, edited};
use serde_json::json;

const OWNER: &str = "            - { field: owner, op: eq, value: $user }\n";
const VAULT_MODEL: &str = "models:
  - code: note
    scope: vault
    read_permission: sales.note.read
    fields: [{ code: customer, type: reference, model: customer }]
  - code: referral
    read_permission: sales.customer.read
    fields:
      - { code: from, type: reference, model: customer }
      - { code: to, type: reference, model: customer }
      - { code: by, type: user }
";

fn with_alternative(condition: &str) -> Vec<String> {
    edited(
        TERRITORIES,
        OWNER,
        &format!("{OWNER}            - {condition}\n"),
    )
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_rule_that_cannot_work_is_refused_with_its_line() {
    let app = TestApp::start(Backend::Sqlite, TERRITORIES).await;
    let line_of = |text: &str| 1 + TERRITORIES[0].split(text).next().unwrap().lines().count();
    let added = line_of(OWNER) + 1;
    let too_deep = format!(
        "{}{{ field: name, op: is_null }}{}",
        "{ not: [".repeat(8),
        "] }".repeat(8)
    );
    for (condition, fault, line) in [
        (
            "{ field: team.boss, op: eq, value: $user }",
            "unknown field `boss`",
            added,
        ),
        ("has: { model: shares }", "unknown model `shares`", added),
        (
            "{ field: team.name, op: eq, value: $now }",
            "this is of type datetime",
            added,
        ),
        (
            "{ field: name, op: eq, other_field: team.manager }",
            "of type user",
            added,
        ),
        (
            "{ field: owner, op: eq, value: $input.who }",
            "unknown value",
            added,
        ),
        (
            "has: { model: team }",
            "no field of team refers to this record",
            added,
        ),
        ("has: { model: referral }", "in several fields", added),
        (
            "has: { model: referral, by: by, of: $user }",
            "`referral.by` has no index",
            added,
        ),
        (
            "has: { model: member, of: $record.name }",
            "`of` needs a reference or a user",
            added,
        ),
        (&too_deep, "a row rule has at most 8 levels", added),
        (
            "has: { model: note }",
            "cannot reach into one",
            line_of("      where:\n"),
        ),
        (
            "{ field: name, op: eq, value: $before.name }",
            "has no `$before`",
            line_of("      where:\n"),
        ),
    ] {
        let mut files = with_alternative(condition);
        files.push(VAULT_MODEL.into());
        let refusal = app.admin.apply(&files).await.json.to_string();
        assert!(refusal.contains(fault), "{condition}: {refusal}");
        assert!(
            refusal.contains(&format!("0.yaml:{line}:")),
            "{condition}: {refusal}"
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_approver_is_told_how_a_rule_changes() {
    let app = TestApp::start(Backend::Sqlite, TERRITORIES).await;
    let summary = async |files: Vec<String>| {
        let files = json!([{ "path": "0.yaml", "text": files[0] }]);
        let preview = json!({ "files": files, "dry_run": true });
        let mut answer = app
            .admin
            .call("cmd:aura.definition.apply", preview)
            .await
            .ok();
        serde_json::from_value::<Vec<String>>(answer["summary"].take()).unwrap()
    };
    let owner = "`owner` is the caller or ";
    let others = "`team.manager` is the caller or there is a `member` (where `team` is `team` and `person` is the caller) \
                  or there is a `share` (where `customer` is `id` and `person` is the caller)";
    let lost =
        format!("The model `customer` no longer shows only the records where ({owner}{others}).");
    let gained = |first: &str| {
        format!("The model `customer` now shows only the records where ({first}{others}).")
    };
    let nothing_widens = "Nothing widens access, and no data is removed.".to_owned();

    assert_eq!(
        summary(with_alternative("{ field: team, op: is_null }")).await,
        [
            format!("Widens access: {lost}"),
            gained(&format!("{owner}`team` is empty or "))
        ]
    );
    assert_eq!(
        summary(edited(TERRITORIES, OWNER, "")).await,
        [nothing_widens.clone(), lost.clone(), gained("")]
    );

    // A change within a `has` is a change of the rule.
    let of_caller = "model: share, where: [{ field: person, op: eq,";
    let of_others = of_caller.replace("op: eq", "op: ne");
    let told = summary(edited(TERRITORIES, of_caller, &of_others)).await;
    assert_eq!(told[0], format!("Widens access: {lost}"));

    // A new field is none.
    let tier = "      - { code: tier,";
    let with_city = format!("      - {{ code: city, type: string }}\n{tier}");
    let told = summary(edited(TERRITORIES, tier, &with_city)).await;
    assert_eq!(told[0], nothing_widens);
    assert!(!told.concat().contains("shows only"), "{told:?}");
}
