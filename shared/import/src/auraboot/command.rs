//! Converts a command. Each rule that cannot be kept is a line of the command's `todo`.

use super::config::{Config, Source};
use super::effect;
use super::model::Model;
use super::permission::permission;
use super::plugin::{Plugin, label, texts};
use crate::app::Conversion;
use crate::text::shortened;
use crate::yaml::tidy;
use aura_core::json::{at, is_blank, members, text};
use serde_json::{Value as Json, json};

/// The keys that are dealt with, or that hold no rule. Any other may hold one.
const KEYS: [&str; 31] = [
    "code",
    "modelCode",
    "type",
    "permissions",
    "inputFields",
    "autoSetFields",
    "stateField",
    "fromStates",
    "toState",
    "preconditions",
    "sideEffects",
    "validation",
    "computedFields",
    "cascadeDelete",
    "agent_hint",
    "cmd_risk_level",
    "example_input",
    "displayName",
    "description",
    "name",
    "extension",
    "idempotent",
    "reversible",
    "precondition_description",
    "side_effect_description",
    "output_description",
    "icon",
    "tags",
    "category",
    "handler",
    "bindingRules",
];
const TYPES: [&str; 5] = ["query", "create", "update", "delete", "state_transition"];
const EXAMPLE_CHARACTERS: usize = 300;

pub fn command(plugin: &Plugin, models: &[Model], json: &Json, report: &mut Conversion) -> Json {
    let kind = kind(json);
    let mut config = Config {
        todo: unsupported(plugin, json, &kind),
        ..Config::default()
    };
    let mut own_type = kind.as_str();
    match Model::named(models, text(json, "modelCode")) {
        Ok(model) => {
            let source = Source {
                plugin,
                models,
                model,
                json,
                kind: &kind,
            };
            config.fill(&source, report);
            if kind == "delete" && model.deletes_softly {
                own_type = "update";
            }
        }
        Err(why) => config.todo.push(why),
    }

    let mut execution = vec![
        ("type", json!(own_type)),
        (
            "permissions",
            json!(permissions(plugin, json, &kind, report)),
        ),
        ("input_fields", json!(config.inputs)),
    ];
    if kind == "state_transition" {
        execution.push(("state_field", json!(text(json, "stateField"))));
        execution.push(("from_states", at(json, "fromStates").clone()));
        execution.push(("to_state", at(json, "toState").clone()));
    }
    execution.push(("preconditions", json!(config.preconditions)));
    execution.push(("set", json!(config.set)));
    execution.push(("effects", json!(config.effects)));
    let command = json!({
        "code": text(json, "code"),
        "model_code": text(json, "modelCode"),
        "agent_hint": hint(json),
        "cmd_risk_level": risk_level(json, &kind, report),
        "execution_config": tidy(Json::from_iter(execution)),
    });
    draft(command, &config.todo)
}

/// Marks a command as a draft, if anything is left to do. The marks go right after its code.
pub fn draft(mut command: Json, todo: &[String]) -> Json {
    if !todo.is_empty()
        && let Json::Object(members) = &mut command
    {
        members.shift_insert(1, "status".into(), "draft".into());
        members.shift_insert(2, "todo".into(), json!(todo));
    }
    command
}

fn has(json: &Json, key: &str) -> bool {
    !is_blank(at(json, key))
}

/// A command that says all that it does to a record is an update, whatever its type is called.
fn kind(json: &Json) -> String {
    let declared = text(json, "type").to_lowercase();
    let is_update = match declared.as_str() {
        "custom" => ["autoSetFields", "sideEffects", "computedFields", "toState"]
            .iter()
            .any(|key| has(json, key)),
        "state_transition" => has(json, "toState") && !has(json, "fromStates"),
        _ => false,
    };
    if is_update { "update".into() } else { declared }
}

/// What the command has that Aura cannot do, whatever its model.
fn unsupported(plugin: &Plugin, json: &Json, kind: &str) -> Vec<String> {
    let code = text(json, "code");
    let is_bound = plugin
        .binding_rules
        .iter()
        .any(|rule| text(rule, "commandCode") == code);
    let needs_java = has(json, "handler") || has(json, "bindingRules") || is_bound;
    let mut todo = Vec::new();
    if needs_java {
        todo.push("it runs Java".to_owned());
    }
    for (key, value) in members(json) {
        let (name, _locale) = key.split_once(':').unwrap_or((key, ""));
        let is_comment = key.starts_with(['_', '$']);
        if !KEYS.contains(&name) && !is_blank(value) && !is_comment {
            todo.push(format!("Aura has nothing for `{key}`"));
        }
    }
    if !TYPES.contains(&kind) && !needs_java {
        todo.push(format!("Aura has no type `{kind}`"));
    }
    todo
}

fn permissions(plugin: &Plugin, json: &Json, kind: &str, report: &mut Conversion) -> Vec<String> {
    let code = text(json, "code");
    let named: Vec<_> = texts(json, "permissions")
        .map(|code| permission(plugin, code))
        .collect();
    if named.len() > 1 {
        report.note(format!(
            "{code} needs all of its permissions, where one was enough."
        ));
    }
    if !named.is_empty() {
        return named;
    }
    let action = match kind {
        "query" => "read",
        "create" | "delete" => kind,
        _ => "update",
    };
    let model = text(json, "modelCode");
    let needed = permission(plugin, &format!("model.{model}.{action}"));
    report.note(format!(
        "{code} named no permission, and now needs {needed}."
    ));
    vec![needed]
}

fn risk_level(json: &Json, kind: &str, report: &mut Conversion) -> String {
    if kind == "query" {
        return "L0".into();
    }
    let declared = text(json, "cmd_risk_level").to_uppercase();
    if !declared.is_empty() && declared != "L0" {
        return declared;
    }
    if kind == "delete" {
        let code = text(json, "code");
        report.note(format!(
            "{code} had no risk level, and now waits for approval."
        ));
        "L3".into()
    } else if effect::actions(json).is_empty() {
        "L1".into()
    } else {
        "L2".into()
    }
}

fn hint(json: &Json) -> String {
    let mut hint = label(json, &["agent_hint", "description", "displayName"]);
    let example = at(json, "example_input");
    if !is_blank(example) {
        hint.push(' ');
        hint += &shortened(&format!("Example: {example}"), EXAMPLE_CHARACTERS);
    }
    hint.trim().into()
}
