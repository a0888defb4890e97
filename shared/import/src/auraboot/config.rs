//! Converts a command's rules to the inputs, preconditions, values and effects of its `execution_config`.

use super::condition::condition;
use super::effect::{self, children};
use super::expression::{conditions, formula};
use super::field::Field;
use super::model::{DELETED, Model, OWN_FIELDS};
use super::plugin::{Plugin, each, first, label, texts, validation_rules};
use super::value::{self, Typed};
use crate::app::Conversion;
use crate::yaml::tidy;
use aura_core::json::{at, is_blank, members, text};
use serde_json::{Map, Value as Json, json};

/// A command of the plugin, with what it takes to read it.
pub struct Source<'a> {
    pub plugin: &'a Plugin,
    pub models: &'a [Model],
    pub model: &'a Model,
    pub json: &'a Json,
    pub kind: &'a str,
}

impl Source<'_> {
    fn creates(&self) -> bool {
        self.kind == "create"
    }

    fn state_field(&self) -> &str {
        text(self.json, "stateField")
    }

    fn writable(&self, name: &str) -> Result<&Field, String> {
        self.model.writable(name, self.creates())
    }

    /// The names of the fields that it takes, as the plugin has them.
    fn input_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = texts(self.json, "inputFields").collect();
        let declared_type = text(self.json, "type").to_lowercase();
        let has_form = matches!(declared_type.as_str(), "create" | "update");
        if has_form && !at(self.json, "inputFields").is_array() {
            // With no list it takes what a form would, which is no field that other commands guard or fill in.
            for field in &self.model.fields {
                let name = field.source.as_str();
                let is_guarded = self.plugin.is_state_field(name)
                    || self.plugin.auto_set_rules(name).next().is_some();
                if field.is_editable && !is_guarded {
                    names.push(name);
                }
            }
        }
        names.retain(|name| !OWN_FIELDS.contains(name));
        names
    }

    /// Whether the command sets the field, whatever a caller gives.
    fn sets_itself(&self, name: &str) -> bool {
        let rule = at(at(self.json, "autoSetFields"), name);
        let strategy = text(rule, "strategy").to_lowercase();
        let is_automatic = !matches!(strategy.as_str(), "" | "default_value");
        let is_computed = at(self.json, "computedFields").get(name).is_some();
        is_automatic || is_computed || name == self.state_field()
    }
}

#[derive(Default)]
pub struct Config {
    pub inputs: Vec<String>,
    pub preconditions: Vec<Json>,
    pub set: Map<String, Json>,
    pub effects: Vec<Json>,
    /// Each line tells of a rule that could not be kept.
    pub todo: Vec<String>,
}

impl Config {
    pub fn fill(&mut self, source: &Source<'_>, report: &mut Conversion) {
        let Source {
            model, json, kind, ..
        } = *source;
        if model.is_immutable && !matches!(kind, "query" | "create") {
            self.todo.push(format!("{} is immutable", model.code));
        }
        if kind == "query" {
            self.add_filters(source);
        } else {
            self.add_inputs(source, report);
        }
        for rule in each(json, "preconditions") {
            self.attempt(|config| config.add_precondition(model, rule));
        }
        self.add_states(source);
        for rule in validation_rules(json) {
            self.attempt(|config| config.add_validation(source, rule));
        }
        for (name, rule) in members(at(json, "autoSetFields")) {
            if !OWN_FIELDS.contains(&name.as_str()) {
                self.attempt(|config| config.add_automatic(source, name, rule));
            }
        }
        for (name, given) in members(at(json, "computedFields")) {
            self.attempt(|config| config.add_computed(source, name, given));
        }
        for action in effect::actions(json) {
            let changed = if source.creates() {
                &[]
            } else {
                self.inputs.as_slice()
            };
            match effect::effects(source.models, model, changed, &action) {
                Ok(effects) => self.effects.extend(effects),
                Err(lost) => self.todo.push(lost),
            }
        }
        if kind == "query" && !self.preconditions.is_empty() {
            self.todo.push("a query cannot have preconditions".into());
        }
        if kind == "delete" {
            self.attempt(|config| config.add_deletion(source));
        }
    }

    /// Adds a rule or, if that fails, says why in `todo`.
    fn attempt(&mut self, add: impl FnOnce(&mut Self) -> Result<(), String>) {
        if let Err(lost) = add(self) {
            self.todo.push(lost);
        }
    }

    fn takes(&self, field: &Field) -> bool {
        self.inputs.iter().any(|input| input == field.code())
    }

    fn add_filters(&mut self, Source { model, json, .. }: &Source<'_>) {
        if reads_one_record(text(json, "code")) {
            self.inputs.push("id".into());
        }
        for name in texts(json, "inputFields") {
            if let Ok(field) = model.field(name)
                && field.kind() != "json"
            {
                self.inputs.push(field.code().into());
            }
        }
        if !self.inputs.is_empty() && model.fields.iter().any(Field::is_searchable) {
            self.inputs.push("keyword".into());
        }
    }

    fn add_inputs(&mut self, source: &Source<'_>, report: &mut Conversion) {
        for name in source.input_names() {
            // An immutable field is only noted below, so it is looked up as if the record were new.
            let field = match source.model.writable(name, true) {
                Ok(field) => field,
                Err(lost) => {
                    self.todo.push(lost);
                    continue;
                }
            };
            let is_fixed = field.is_immutable && !source.creates();
            let is_read_only = !field.is_editable && source.kind == "update";
            if is_fixed || is_read_only {
                let code = text(source.json, "code");
                report.note(format!(
                    "{code} does not take `{name}`, which cannot be edited."
                ));
            } else if !source.sets_itself(name) && !self.takes(field) {
                self.inputs.push(field.code().into());
            }
        }
    }

    fn add_precondition(&mut self, model: &Model, rule: &Json) -> Result<(), String> {
        let converted = match rule.get("expression") {
            Some(expression) => conditions(model, expression)?,
            None => {
                let operator = first(rule, &["operator", "op"]);
                let given = rule.get("values").unwrap_or(at(rule, "value"));
                vec![condition(model, text(rule, "field"), operator, given)?]
            }
        };
        let message = label(rule, &["message"]);
        for mut precondition in converted {
            if !message.is_empty()
                && let Json::Object(members) = &mut precondition
            {
                members.insert("message".into(), json!(message));
            }
            self.preconditions.push(precondition);
        }
        Ok(())
    }

    /// A transition has keys of its own for its states. Other types of command can name states too.
    fn add_states(&mut self, source: &Source<'_>) {
        let name = source.state_field();
        let from = at(source.json, "fromStates");
        let to = at(source.json, "toState");
        let is_transition = source.kind == "state_transition";
        if !is_blank(to) {
            match source.writable(name) {
                Ok(_) if is_transition => {}
                Ok(field) => self.assign(source, field, value::literal(to)),
                Err(lost) => self.todo.push(lost),
            }
        }
        if !is_blank(from) && !is_transition {
            match condition(source.model, name, "in", from) {
                Ok(precondition) => self.preconditions.push(precondition),
                Err(lost) => self.todo.push(lost),
            }
        }
    }

    fn add_validation(&mut self, source: &Source<'_>, rule: &Json) -> Result<(), String> {
        match text(rule, "type").to_lowercase().as_str() {
            // The model has taken it, if its fields can be unique.
            "unique_composite" => {
                for name in each(rule, "fields") {
                    let field = source.model.field(name.as_str().unwrap_or(""))?;
                    if field.kind() == "json" {
                        return Err(format!("`{}` cannot be unique", field.source));
                    }
                }
            }
            "has_children" => {
                let count = count_of_children(source.models, rule, None)?;
                let least = at(rule, "minCount").as_u64().unwrap_or(1);
                let mut message = label(rule, &["message"]);
                if message.is_empty() {
                    message = format!("It needs at least {least} {}.", text(rule, "childModel"));
                }
                self.preconditions.push(
                    json!({ "field": count, "op": "gte", "value": least, "message": message }),
                );
            }
            other => return Err(format!("Aura has no validation rule `{other}`")),
        }
        Ok(())
    }

    fn add_automatic(
        &mut self,
        source: &Source<'_>,
        name: &str,
        rule: &Json,
    ) -> Result<(), String> {
        let field = source.writable(name)?;
        let given = value::literal(at(rule, "value"));
        let value = match text(rule, "strategy").to_lowercase().as_str() {
            "default_value" => {
                self.add_default(source, field, given);
                return Ok(());
            }
            "fixed_value" => given,
            "auto_generate" => sequence(text(rule, "pattern")),
            "current_datetime" if field.kind() != "date" => {
                Typed::new("$now", "datetime").into_field(field)
            }
            "current_datetime" | "current_date" => Typed::new("$today", "date").into_field(field),
            "current_user" | "current_user_pid" => Typed::new("$user", "user").into_field(field),
            "current_username" => "$user.email".into(),
            "copy_field" => {
                let template = format!("${{{}}}", text(rule, "sourceField"));
                value::template(source.model, &template.into(), field)?
            }
            other => return Err(format!("Aura has no strategy `{other}`")),
        };
        self.assign(source, field, value);
        Ok(())
    }

    fn add_default(&mut self, source: &Source<'_>, field: &Field, default: Json) {
        if source.creates() && *at(&field.json, "default") == default {
            return;
        }
        if source.creates() && !self.takes(field) {
            self.assign(source, field, default);
            return;
        }
        // The field may have a value already, which a default must not replace.
        self.effects.push(json!({
            "when": [{ "field": field.code(), "op": "is_null" }],
            "update": "$record.id",
            "set": { field.code(): default },
        }));
    }

    fn add_computed(
        &mut self,
        source: &Source<'_>,
        name: &str,
        given: &Json,
    ) -> Result<(), String> {
        let field = source.writable(name)?;
        let mut value = formula(source.model, given.as_str().unwrap_or(""))?;
        if matches!(field.kind(), "integer" | "decimal") {
            value = value::rounded(value, field);
        }
        self.assign(source, field, value);
        Ok(())
    }

    /// `set` sees the record as the call found it, so a value that reads what the command writes goes into an effect.
    fn assign(&mut self, source: &Source<'_>, field: &Field, value: Json) {
        let is_transition_state =
            source.kind == "state_transition" && field.source == source.state_field();
        if self.reads_written_field(source, field, &value) {
            self.effects
                .push(json!({ "update": "$record.id", "set": { field.code(): value } }));
        } else if !is_transition_state {
            self.set.insert(field.code().into(), value);
        }
    }

    /// Whether `value` reads a field, other than `own`, that the command writes.
    fn reads_written_field(&self, source: &Source<'_>, own: &Field, value: &Json) -> bool {
        let mut written = vec![source.state_field()];
        if !source.creates() {
            written.extend(self.inputs.iter().map(String::as_str));
        }
        for key in ["autoSetFields", "computedFields"] {
            written.extend(members(at(source.json, key)).map(|(name, _)| name.as_str()));
        }
        let value = value.to_string();
        let is_read = |code| {
            value.contains(&format!("\"$record.{code}\""))
                || value.contains(&format!("\"field\":\"{code}\""))
        };
        written
            .into_iter()
            .any(|code| code != own.code() && is_read(code))
    }

    fn add_deletion(&mut self, source: &Source<'_>) -> Result<(), String> {
        if source.model.deletes_softly {
            self.set.insert(DELETED.into(), "$now".into());
            self.add_cascades(source)
        } else {
            self.add_cascades(source)?;
            let forbidden = no_other_cascades(source, source.model, source.json, None)?;
            self.preconditions.extend(forbidden);
            Ok(())
        }
    }

    fn add_cascades(&mut self, source: &Source<'_>) -> Result<(), String> {
        let is_soft = source.model.deletes_softly;
        let direct = each(source.json, "cascadeDelete").iter();
        let mut cascades: Vec<_> = direct
            .map(|rule| Cascade {
                rule,
                is_direct: true,
            })
            .collect();
        while let Some(Cascade { rule, is_direct }) = cascades.pop() {
            let child = Model::named(source.models, text(rule, "childModel"))?;
            let by = child.field(text(rule, "parentField"))?;
            for rule in each(rule, "cascadeDelete") {
                cascades.push(Cascade {
                    rule,
                    is_direct: false,
                });
            }
            if is_soft && child.deletes_softly && is_direct {
                self.effects.push(json!({
                    "for_each": { "model": child.code, "by": by.code() },
                    "when": [{ "field": format!("$item.{DELETED}"), "op": "is_null" }],
                    "update": "$item",
                    "set": { DELETED: "$now" },
                }));
            } else if is_soft && is_direct {
                self.effects.push(tidy(json!({
                    "for_each": { "model": child.code, "by": by.code() },
                    "require": no_other_cascades(source, child, rule, Some("$item"))?,
                    "delete": "$item",
                })));
            } else if text(&by.json, "on_delete") != "cascade" {
                return Err(format!("its delete cannot cascade to {}", child.code));
            }
        }
        Ok(())
    }
}

/// The conditions under which deleting a record of `model` sets off only the cascades that `holder` names. A cascade
/// belongs to the field, so those of the model's other deletes would go off too.
///
/// `of` names the record, if it is not the command's own.
fn no_other_cascades(
    source: &Source<'_>,
    model: &Model,
    holder: &Json,
    of: Option<&str>,
) -> Result<Vec<Json>, String> {
    let own_rules = each(holder, "cascadeDelete");
    let mut conditions = Vec::new();
    for sibling in source.plugin.commands_of(&model.code) {
        for rule in each(sibling, "cascadeDelete") {
            if own_rules.iter().any(|own| names_same_children(own, rule)) {
                continue;
            }
            let count = count_of_children(source.models, rule, of)?;
            let message = format!("It still has a {}.", text(rule, "childModel"));
            conditions.push(json!({ "field": count, "op": "eq", "value": 0, "message": message }));
        }
    }
    Ok(conditions)
}

struct Cascade<'a> {
    rule: &'a Json,
    /// It is for the children of the deleted record, and not for theirs.
    is_direct: bool,
}

/// A query's code is all that tells whether it shows one record or lists many.
fn reads_one_record(code: &str) -> bool {
    let (_, verb) = code.rsplit_once(':').unwrap_or(("", code));
    let verb = verb.to_lowercase();
    verb.split('_').any(|word| word == "detail")
        || verb.starts_with("get_")
        || verb.starts_with("view_")
}

fn sequence(pattern: &str) -> Json {
    let pattern = if pattern.is_empty() { "{seq}" } else { pattern };
    let restart = pattern.contains("{yyyyMMdd}").then_some("day");
    tidy(json!({ "sequence": pattern.replace("{seq}", "{seq:3}"), "restart": restart }))
}

fn names_same_children(a: &Json, b: &Json) -> bool {
    at(a, "childModel") == at(b, "childModel") && at(a, "parentField") == at(b, "parentField")
}

/// An expression that counts the children which a rule names.
fn count_of_children(models: &[Model], rule: &Json, of: Option<&str>) -> Result<Json, String> {
    let child = Model::named(models, text(rule, "childModel"))?;
    let records = children(child, text(rule, "parentField"), of, Vec::new())?;
    Ok(json!({ "count": records }))
}
