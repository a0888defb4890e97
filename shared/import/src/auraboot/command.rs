//! Commands. Each rule that cannot be kept is a line of the command's `todo`.

use super::effect::{self, children, writable};
use super::model::{DELETED, Field, Model, OWN_FIELDS};
use super::permission::permission;
use super::plugin::{Plugin, each, first, label};
use super::value;
use crate::app::Conversion;
use crate::yaml::tidy;
use aura_core::json::{at, is_blank, members, text};
use serde_json::{Map, Value as Json, json};

/// The keys that are carried over, or that hold no rule. Any other may hold one.
const KEYS: &str = "code modelCode type permissions inputFields autoSetFields stateField fromStates toState preconditions \
    sideEffects validation computedFields cascadeDelete agent_hint cmd_risk_level example_input displayName description name \
    extension idempotent reversible precondition_description side_effect_description output_description icon tags category";

#[derive(Default)]
struct Config {
    inputs: Vec<String>,
    preconditions: Vec<Json>,
    set: Map<String, Json>,
    effects: Vec<Json>,
    todo: Vec<String>,
}

struct Source<'a> {
    plugin: &'a Plugin,
    models: &'a [Model],
    model: &'a Model,
    json: &'a Json,
    kind: &'a str,
}

pub fn command(plugin: &Plugin, models: &[Model], json: &Json, report: &mut Conversion) -> Json {
    let (code, kind, mut config) = (text(json, "code"), kind(json), Config::default());
    let needs_java = !is_blank(at(json, "handler"))
        || !is_blank(at(json, "bindingRules"))
        || plugin
            .binding_rules
            .iter()
            .any(|rule| text(rule, "commandCode") == code);
    let is_known = |key: &str| {
        ["handler", "bindingRules"]
            .into_iter()
            .chain(KEYS.split_whitespace())
            .any(|known| Some(known) == key.split(':').next())
    };
    config
        .todo
        .extend(needs_java.then(|| "it runs Java".to_owned()));
    let unknown = members(json)
        .filter(|(key, value)| !is_known(key) && !is_blank(value) && !key.starts_with(['_', '$']));
    config
        .todo
        .extend(unknown.map(|(key, _)| format!("Aura has nothing for `{key}`")));
    if !matches!(
        kind.as_str(),
        "query" | "create" | "update" | "delete" | "state_transition"
    ) && !needs_java
    {
        config.todo.push(format!("Aura has no type `{kind}`"));
    }
    let model = config.keep(Model::named(models, text(json, "modelCode")));
    model.into_iter().for_each(|model| {
        config.fill(
            &Source {
                plugin,
                models,
                model,
                json,
                kind: &kind,
            },
            report,
        )
    });

    let mut permissions: Vec<_> = each(json, "permissions")
        .iter()
        .filter_map(Json::as_str)
        .map(|code| permission(plugin, code))
        .collect();
    if permissions.len() > 1 {
        report.note(format!(
            "{code} needs all of its permissions, where one was enough."
        ));
    } else if permissions.is_empty() {
        let action = match kind.as_str() {
            "query" => "read",
            "create" | "delete" => &kind,
            _ => "update",
        };
        permissions.push(permission(
            plugin,
            &format!("model.{}.{action}", text(json, "modelCode")),
        ));
        report.note(format!(
            "{code} named no permission, and now needs {}.",
            permissions.concat()
        ));
    }
    let declared = Some(text(json, "cmd_risk_level").to_uppercase())
        .filter(|level| !level.is_empty() && level != "L0");
    if kind == "delete" && declared.is_none() {
        report.note(format!(
            "{code} had no risk level, and now waits for approval."
        ));
    }
    let usual = match kind.as_str() {
        "delete" => "L3",
        _ if effect::actions(json).next().is_some() => "L2",
        _ => "L1",
    };
    let is_soft = kind == "delete" && model.is_some_and(|model| model.deletes_softly);
    let mut hint = label(json, &["agent_hint", "description", "displayName"]);
    hint.extend(
        json.get("example_input")
            .filter(|it| !is_blank(it))
            .map(|example| crate::shortened(&format!("Example: {example}"), 300))
            .map(|it| format!(" {it}")),
    );

    let command = json!({
        "code": code, "model_code": text(json, "modelCode"), "agent_hint": hint.trim(),
        "cmd_risk_level": if kind == "query" { "L0" } else { declared.as_deref().unwrap_or(usual) },

        "execution_config": tidy(json!({
            "type": if is_soft { "update" } else { &kind }, "permissions": permissions, "input_fields": config.inputs,
            "state_field": (kind == "state_transition").then(|| text(json, "stateField")),
            "from_states": (kind == "state_transition").then(|| at(json, "fromStates")),
            "to_state": (kind == "state_transition").then(|| at(json, "toState")),
            "preconditions": config.preconditions, "set": config.set, "effects": config.effects,
        })),
    });
    super::draft(command, &config.todo)
}

/// A command that says all that it does to a record is an update, whatever its type is called.
fn kind(json: &Json) -> String {
    let says = |keys: &[&str]| keys.iter().any(|key| !is_blank(at(json, key)));
    match text(json, "type").to_lowercase() {
        kind if kind == "custom"
            && says(&["autoSetFields", "sideEffects", "computedFields", "toState"]) =>
        {
            "update".into()
        }
        kind if kind == "state_transition" && says(&["toState"]) && !says(&["fromStates"]) => {
            "update".into()
        }
        kind => kind,
    }
}

impl Config {
    fn keep<T>(&mut self, rule: Result<T, String>) -> Option<T> {
        rule.map_err(|lost| self.todo.push(lost)).ok()
    }

    fn fill(&mut self, source: &Source<'_>, report: &mut Conversion) {
        let Source {
            models,
            model,
            json,
            kind,
            ..
        } = *source;
        if model.is_immutable && !matches!(kind, "query" | "create") {
            self.todo.push(format!("{} is immutable", model.code));
        }
        if kind == "query" {
            self.filters(source)
        } else {
            self.inputs(source, report)
        }
        for rule in each(json, "preconditions") {
            let given = rule.get("values").unwrap_or(at(rule, "value"));
            let conditions = match rule.get("expression") {
                Some(expression) => value::conditions(model, expression),
                None => value::condition(
                    model,
                    text(rule, "field"),
                    first(rule, &["operator", "op"]),
                    given,
                )
                .map(|it| vec![it]),
            };
            let conditions = self.keep(conditions).into_iter().flatten();
            self.preconditions
                .extend(conditions.map(|it| value::with_message(it, label(rule, &["message"]))));
        }
        self.state(source);
        for rule in each(at(json, "validation"), "rules") {
            let kept = self.validation(source, rule);
            self.keep(kept);
        }
        for (name, rule) in members(at(json, "autoSetFields"))
            .filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str()))
        {
            let kept = self.automatic(source, name, rule);
            self.keep(kept);
        }
        for (name, formula) in members(at(json, "computedFields")) {
            let computed = writable(model, name, kind == "create").and_then(|field| {
                Ok((
                    field,
                    value::formula(model, formula.as_str().unwrap_or_default())?,
                ))
            });
            self.keep(computed)
                .into_iter()
                .for_each(|(field, formula)| {
                    self.assign(source, field, value::rounded(formula, field))
                });
        }
        for (condition, action) in effect::actions(json) {
            let effects = self.keep(effect::effects(
                models,
                model,
                if kind == "create" { &[] } else { &self.inputs },
                condition,
                action,
            ));
            self.effects.extend(effects.into_iter().flatten());
        }
        self.todo.extend(
            (kind == "query" && !self.preconditions.is_empty())
                .then(|| "a query cannot have preconditions".into()),
        );
        if kind == "delete" {
            let kept = self.deletion(source);
            self.keep(kept);
        }
    }

    fn filters(&mut self, Source { model, json, .. }: &Source<'_>) {
        let verb = text(json, "code")
            .rsplit(':')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        if verb.split('_').any(|word| word == "detail")
            || verb.starts_with("get_")
            || verb.starts_with("view_")
        {
            self.inputs.push("id".into());
        }
        let named = each(json, "inputFields")
            .iter()
            .filter_map(|name| model.field(name.as_str()?).ok());
        self.inputs.extend(
            named
                .filter(|field| field.kind() != "json")
                .map(|field| field.code().to_owned()),
        );
        let is_searchable = model
            .fields
            .iter()
            .any(|field| at(&field.json, "searchable") == true);
        self.inputs
            .extend((is_searchable && !self.inputs.is_empty()).then(|| "keyword".into()));
    }

    fn inputs(
        &mut self,
        &Source {
            plugin,
            model,
            json,
            kind,
            ..
        }: &Source<'_>,
        report: &mut Conversion,
    ) {
        let is_listed = at(json, "inputFields").is_array()
            || !["create", "update"].contains(&text(json, "type").to_lowercase().as_str());
        // With no list it takes what a form would, which is no field that other commands guard or fill in.
        let is_guarded = |name: &str| {
            plugin.commands.iter().any(|other| {
                text(other, "stateField") == name || at(other, "autoSetFields").get(name).is_some()
            })
        };
        let open = model
            .fields
            .iter()
            .filter(|field| !is_listed && field.is_editable && !is_guarded(&field.source))
            .map(|field| field.source.as_str());
        for name in each(json, "inputFields")
            .iter()
            .filter_map(Json::as_str)
            .chain(open)
            .filter(|name| !OWN_FIELDS.contains(name))
        {
            let strategy = text(at(at(json, "autoSetFields"), name), "strategy").to_lowercase();
            let is_set = !matches!(strategy.as_str(), "" | "default_value")
                || at(json, "computedFields").get(name).is_some();
            let Some(field) = self.keep(writable(model, name, true)) else {
                continue;
            };
            if (kind != "create" && field.is_immutable) || (kind == "update" && !field.is_editable)
            {
                report.note(format!(
                    "{} does not take `{name}`, which cannot be edited.",
                    text(json, "code")
                ));
            } else if !is_set
                && name != text(json, "stateField")
                && !self.inputs.iter().any(|input| input == field.code())
            {
                self.inputs.push(field.code().into());
            }
        }
    }

    /// Other types of command can name states too.
    fn state(&mut self, source: &Source<'_>) {
        let (name, from, to) = (
            text(source.json, "stateField"),
            at(source.json, "fromStates"),
            at(source.json, "toState"),
        );
        let field = (!is_blank(to))
            .then(|| self.keep(writable(source.model, name, source.kind == "create")))
            .flatten();
        if source.kind != "state_transition" {
            let condition = (!is_blank(from))
                .then(|| self.keep(value::condition(source.model, name, "in", from)))
                .flatten();
            self.preconditions.extend(condition);
            field
                .into_iter()
                .for_each(|field| self.assign(source, field, value::literal(to)));
        }
    }

    fn validation(&mut self, source: &Source<'_>, rule: &Json) -> Result<(), String> {
        match text(rule, "type").to_lowercase().as_str() {
            // The model has taken it, if its fields can be unique.
            "unique_composite" => each(rule, "fields").iter().try_for_each(|name| {
                match source.model.field(name.as_str().unwrap_or_default())? {
                    field if field.kind() == "json" => {
                        Err(format!("`{}` cannot be unique", field.source))
                    }
                    _ => Ok(()),
                }
            }),
            "has_children" => {
                let (child, least) = (
                    Model::named(source.models, text(rule, "childModel"))?,
                    at(rule, "minCount").as_u64().unwrap_or(1),
                );
                let count =
                    json!({ "count": children(child, text(rule, "parentField"), "", Vec::new())? });
                let message = Some(label(rule, &["message"]))
                    .filter(|it| !it.is_empty())
                    .unwrap_or(format!("It needs at least {least} {}.", child.code));
                self.preconditions.push(
                    json!({ "field": count, "op": "gte", "value": least, "message": message }),
                );
                Ok(())
            }
            other => Err(format!("Aura has no validation rule `{other}`")),
        }
    }

    fn automatic(&mut self, source: &Source<'_>, name: &str, rule: &Json) -> Result<(), String> {
        let field = writable(source.model, name, source.kind == "create")?;
        let given = value::literal(at(rule, "value"));
        let value = match text(rule, "strategy").to_lowercase().as_str() {
            "default_value" if source.kind == "create" && *at(&field.json, "default") == given => {
                return Ok(());
            }
            "default_value"
                if source.kind != "create"
                    || self.inputs.iter().any(|input| input == field.code()) =>
            {
                let when = json!([{ "field": field.code(), "op": "is_null" }]);
                self.effects.push(
                    json!({ "when": when, "update": "$record.id", "set": { field.code(): given } }),
                );
                return Ok(());
            }
            "fixed_value" | "default_value" => given,
            "auto_generate" => {
                json!({ "sequence": Some(text(rule, "pattern")).filter(|it| !it.is_empty()).unwrap_or("{seq}").replace("{seq}", "{seq:3}") })
            }
            "current_datetime" if field.kind() != "date" => {
                value::into_field(("$now".into(), "datetime"), field)
            }
            "current_datetime" | "current_date" => {
                value::into_field(("$today".into(), "date"), field)
            }
            "current_user" | "current_user_pid" => {
                value::into_field(("$user".into(), "user"), field)
            }
            "current_username" => "$user.email".into(),
            "copy_field" => value::template(
                source.model,
                &format!("${{{}}}", text(rule, "sourceField")).into(),
                field,
            )?,
            other => return Err(format!("Aura has no strategy `{other}`")),
        };
        self.assign(source, field, value);
        Ok(())
    }

    /// `set` sees the record as the call found it, so a value that reads what the command writes goes into an effect.
    fn assign(&mut self, source: &Source<'_>, field: &Field, value: Json) {
        let (written, creates) = (value.to_string(), source.kind == "create");
        let reads = |code: &str| written.contains(&format!("\"$record.{code}\""));
        let later = ["autoSetFields", "computedFields"]
            .iter()
            .flat_map(|key| members(at(source.json, key)))
            .map(|(name, _)| name.as_str());
        let mut changed = self
            .inputs
            .iter()
            .map(String::as_str)
            .filter(|_| !creates)
            .chain(later)
            .chain([text(source.json, "stateField")]);
        if changed.any(|code| code != field.code() && reads(code)) {
            self.effects
                .push(json!({ "update": "$record.id", "set": { field.code(): value } }));
        } else if source.kind != "state_transition"
            || field.source != text(source.json, "stateField")
        {
            self.set.insert(field.code().into(), value);
        }
    }

    fn deletion(
        &mut self,
        &Source {
            plugin,
            models,
            model,
            json,
            ..
        }: &Source<'_>,
    ) -> Result<(), String> {
        self.set.extend(
            model
                .deletes_softly
                .then(|| (DELETED.into(), "$now".into())),
        );
        let mut cascades: Vec<_> = each(json, "cascadeDelete")
            .iter()
            .map(|rule| (rule, true))
            .collect();
        while let Some((rule, is_direct)) = cascades.pop() {
            let child = Model::named(models, text(rule, "childModel"))?;
            let by = child.field(text(rule, "parentField"))?;
            cascades.extend(each(rule, "cascadeDelete").iter().map(|rule| (rule, false)));
            if model.deletes_softly && child.deletes_softly && is_direct {
                let when = json!([{ "field": format!("$item.{DELETED}"), "op": "is_null" }]);
                let each = json!({ "model": child.code, "by": by.code() });
                self.effects
                    .push(json!({ "for_each": each, "when": when, "update": "$item", "set": { DELETED: "$now" } }));
            } else if model.deletes_softly || text(&by.json, "on_delete") != "cascade" {
                return Err(format!("its delete cannot cascade to {}", child.code));
            }
        }
        // A cascade belongs to the field, so another delete of the same model must not set it off.
        let siblings = plugin
            .commands
            .iter()
            .filter(|other| text(other, "modelCode") == model.code);
        for rule in siblings
            .flat_map(|other| each(other, "cascadeDelete"))
            .filter(|_| !model.deletes_softly)
        {
            if each(json, "cascadeDelete").iter().all(|own| {
                ["childModel", "parentField"]
                    .iter()
                    .any(|key| at(own, key) != at(rule, key))
            }) {
                let child = Model::named(models, text(rule, "childModel"))?;
                let count =
                    json!({ "count": children(child, text(rule, "parentField"), "", Vec::new())? });
                self.preconditions.push(json!({ "field": count, "op": "eq", "value": 0, "message": format!("It still has a {}.", child.code) }));
            }
        }
        Ok(())
    }
}
