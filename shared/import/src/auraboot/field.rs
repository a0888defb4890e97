//! Converts a field, as it is bound to one model.

use super::plugin::{Plugin, first, label, with_code};
use super::value::literal;
use crate::app::{self, Conversion, Entry, Kind};
use crate::yaml::tidy;
use aura_core::json::{at, list, text};
use serde_json::{Value as Json, json};

const MONEY_SCALE: u64 = 2;
/// A precision that leaves this many digits before the point, or more, gives no bounds.
const UNBOUNDED_DIGITS: u64 = 18;
/// The keys that a field can do without, in the order in which they are tried.
const DISPENSABLE_KEYS: [&str; 6] = ["default", "pattern", "scale", "min", "max", "unique"];

pub struct Field {
    /// Its code in the plugin.
    pub source: String,
    pub json: Json,
    pub is_immutable: bool,
    pub is_editable: bool,
    /// A rule that it has lost, so that no published command may write it.
    pub lost: Option<String>,
}

impl Field {
    pub fn code(&self) -> &str {
        text(&self.json, "code")
    }

    pub fn kind(&self) -> &str {
        text(&self.json, "type")
    }

    pub fn is_searchable(&self) -> bool {
        at(&self.json, "searchable") == true
    }

    pub fn set(&mut self, key: &str, value: Json) {
        if let Json::Object(members) = &mut self.json {
            members.insert(key.into(), value);
        }
    }

    /// The field, without whichever of its keys the compiler refuses. `place` names it in the report.
    pub fn checked(mut self, place: &str, report: &mut Conversion) -> Option<Self> {
        let Some(mut why) = self.problem() else {
            return Some(self);
        };
        for key in DISPENSABLE_KEYS {
            let Some(value) = self.json.as_object_mut()?.shift_remove(key) else {
                continue;
            };
            let next = self.problem();
            if next.as_ref() == Some(&why) {
                self.set(key, value);
                continue;
            }
            report.skip("rule", &format!("{place} {key}"), why);
            if self.lost.is_none() && key != "default" {
                self.lost = Some(format!("`{}` has lost its `{key}`", self.source));
            }
            match next {
                Some(next) => why = next,
                None => return Some(self),
            }
        }
        report.skip("field", place, why);
        None
    }

    /// The first thing that the compiler finds wrong with a model that has only this field.
    fn problem(&self) -> Option<String> {
        // The model takes the name of a reference's target, so that the target exists.
        let code = match text(&self.json, "model") {
            "" => "model",
            target => target,
        };
        let model = json!({ "code": code, "read_permission": "a.b.c", "fields": [self.json] });
        let problems = app::problems(&[Entry::new("", Kind::Model, model)]);
        problems.into_values().flatten().next()
    }
}

/// All that the plugin says of a field in one model.
pub struct Declared<'a> {
    pub plugin: &'a Plugin,
    pub json: &'a Json,
    pub binding: &'a Json,
    /// The model that commands treat it as a reference to.
    pub implied_target: Option<&'a str>,
}

impl<'a> Declared<'a> {
    pub fn convert(&self, report: &mut Conversion) -> Field {
        let kind = self.kind().unwrap_or_else(|why| {
            report.note(format!(
                "The field {} holds plain text, as {why}.",
                self.name()
            ));
            "string"
        });
        let holders = [self.json, self.extension(), self.binding];
        let mut field = Field {
            source: self.name().into(),
            json: self.definition(kind),
            is_immutable: holders.iter().any(|holder| at(holder, "immutable") == true),
            is_editable: at(self.binding, "editable") != false && !self.has_feature("readonly"),
            lost: None,
        };
        if let Some(default) = self.default() {
            field.set("default", literal(default));
        }
        field
    }

    fn name(&self) -> &'a str {
        text(self.json, "code")
    }

    fn extension(&self) -> &'a Json {
        at(self.json, "extension")
    }

    fn data_type(&self) -> String {
        text(self.json, "dataType").to_lowercase()
    }

    fn has_feature(&self, name: &str) -> bool {
        at(at(self.json, "feature"), name) == true
    }

    /// A rule can be in any of three places, and under any of `keys`.
    fn rule(&self, keys: &[&str]) -> &'a Json {
        for place in [at(self.json, "constraints"), self.json, self.extension()] {
            for key in keys {
                let rule = at(place, key);
                if !rule.is_null() {
                    return rule;
                }
            }
        }
        &Json::Null
    }

    /// The code of the model that it refers to, which is empty if there is none.
    fn target(&self) -> &'a str {
        for holder in [self.json, self.extension()] {
            let direct = first(holder, &["referenceModelCode", "refModelCode"]);
            let nested = first(at(holder, "refTarget"), &["targetModel", "targetEntity"]);
            if let Some(code) = [direct, nested].into_iter().find(|code| !code.is_empty()) {
                return code;
            }
        }
        self.implied_target.unwrap_or("")
    }

    fn is_target_known(&self) -> bool {
        let target = self.target();
        with_code(&self.plugin.models, target).is_some()
            && self.plugin.bindings_of(target).next().is_some()
    }

    fn holds_user(&self) -> bool {
        if matches!(self.target(), "sys_user" | "ab_user" | "user") {
            return true;
        }
        self.plugin.auto_set_rules(self.name()).any(|rule| {
            let strategy = text(rule, "strategy").to_lowercase();
            matches!(strategy.as_str(), "current_user" | "current_user_pid")
        })
    }

    fn choices(&self) -> Vec<&'a Json> {
        let code = self.rule(&["dictCode"]).as_str();
        let Some(dict) = code.and_then(|code| with_code(&self.plugin.dicts, code)) else {
            return Vec::new();
        };
        list(dict, "items")
            .iter()
            .filter(|item| at(item, "enabled") != false)
            .map(|item| at(item, "value"))
            .collect()
    }

    /// Its type in Aura, or why it has none.
    fn kind(&self) -> Result<&'static str, String> {
        let declared = self.data_type();
        if matches!(
            declared.as_str(),
            "string" | "reference" | "long" | "integer"
        ) {
            let refers = declared == "reference" || self.implied_target.is_some();
            if refers && self.is_target_known() {
                return Ok("reference");
            }
            if self.holds_user() {
                return Ok("user");
            }
        }
        match declared.as_str() {
            "string" | "enum" if !self.choices().is_empty() => Ok("enum"),
            "text" if self.rule(&["unique"]) == true => Ok("string"),
            "string" => Ok("string"),
            "text" => Ok("text"),
            "integer" | "long" => Ok("integer"),
            "decimal" | "money" => Ok("decimal"),
            "json" | "jsonb" => Ok("json"),
            "boolean" => Ok("boolean"),
            "date" => Ok("date"),
            "datetime" => Ok("datetime"),
            "user" => Ok("user"),
            "reference" => Err(format!(
                "the model `{}` is not in this plugin",
                self.target()
            )),
            "enum" => Err("its dictionary is not in this plugin".into()),
            other => Err(format!("Aura has no type `{other}`")),
        }
    }

    fn definition(&self, kind: &str) -> Json {
        let name = self.name();
        let code = if name == "version" {
            "version_label"
        } else {
            name
        };
        let mut keys = vec![
            ("code", json!(code)),
            ("type", json!(kind)),
            (
                "description",
                json!(label(self.json, &["description", "displayName"])),
            ),
        ];
        match kind {
            "reference" => keys.push(("model", json!(self.target()))),
            "enum" => keys.push(("values", json!(self.choices()))),
            _ => {}
        }
        let is_required = self.rule(&["required"]) == true || at(self.binding, "required") == true;
        keys.push(("required", json!(is_required)));
        keys.push(("unique", json!(self.rule(&["unique"]) == true)));
        match kind {
            "string" | "text" => keys.extend(self.text_rules()),
            "integer" => keys.extend(self.number_rules(None)),
            "decimal" => keys.extend(self.number_rules(self.scale())),
            _ => {}
        }
        let is_looked_up = self.plugin.is_state_field(name) || self.has_feature("sortable");
        if is_looked_up && !matches!(kind, "text" | "json" | "reference") {
            keys.push(("indexed", json!(true)));
        }
        tidy(Json::from_iter(keys))
    }

    fn text_rules(&self) -> [(&'static str, Json); 4] {
        let pattern = self.rule(&["pattern"]).as_str().map(anchored);
        [
            ("min_length", self.rule(&["minLength"]).clone()),
            ("max_length", self.rule(&["maxLength"]).clone()),
            ("pattern", json!(pattern)),
            ("searchable", json!(self.has_feature("searchable"))),
        ]
    }

    fn number_rules(&self, scale: Option<u64>) -> [(&'static str, Json); 3] {
        let mut min = self.rule(&["min", "minValue"]).clone();
        let mut max = self.rule(&["max", "maxValue"]).clone();
        if let Some(largest) = scale.and_then(|scale| self.largest(scale)) {
            if min.is_null() {
                min = format!("-{largest}").into();
            }
            if max.is_null() {
                max = largest.into();
            }
        }
        [("scale", json!(scale)), ("min", min), ("max", max)]
    }

    fn scale(&self) -> Option<u64> {
        match self.rule(&["scale"]).as_u64() {
            None if self.data_type() == "money" => Some(MONEY_SCALE),
            declared => declared,
        }
    }

    /// The largest number that its precision allows, such as `999.99`.
    fn largest(&self, scale: u64) -> Option<String> {
        let whole_digits = self.rule(&["precision"]).as_u64()?.checked_sub(scale)?;
        if whole_digits >= UNBOUNDED_DIGITS {
            return None;
        }
        let mut largest = "9".repeat(whole_digits as usize);
        if scale > 0 {
            largest.push('.');
            largest += &"9".repeat(scale as usize);
        }
        Some(largest)
    }

    fn default(&self) -> Option<&'a Json> {
        let candidates = [
            self.default_of_creates(),
            self.binding.get("defaultValue"),
            self.json.get("defaultValue"),
        ];
        candidates
            .into_iter()
            .flatten()
            .find(|value| !value.is_null() && *value != "")
    }

    /// A default that every create of the model gives is the field's own, so that callers need not give a required one.
    fn default_of_creates(&self) -> Option<&'a Json> {
        let mut rules = self
            .plugin
            .commands_of(text(self.binding, "modelCode"))
            .filter(|command| text(command, "type").eq_ignore_ascii_case("create"))
            .map(|command| at(at(command, "autoSetFields"), self.name()));
        let first = rules.next()?;
        let is_default = text(first, "strategy").eq_ignore_ascii_case("default_value");
        if is_default && rules.all(|rule| rule == first) {
            first.get("value")
        } else {
            None
        }
    }
}

/// In AuraBoot, a pattern must match the whole text.
fn anchored(pattern: &str) -> String {
    if pattern.starts_with('^') && pattern.ends_with('$') && !pattern.contains('|') {
        pattern.to_owned()
    } else {
        format!("^(?:{pattern})$")
    }
}
