//! Models, from the fields that are bound to them and from what the commands say of those.

use super::effect::actions;
use super::plugin::{Plugin, each, first, label};
use crate::app::{self, Conversion, Entry};
use crate::yaml::tidy;
use aura_core::json::{at, list, members, text};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;

/// Aura keeps these itself.
pub const OWN_FIELDS: [&str; 6] = [
    "id",
    "pid",
    "tenant_id",
    "created_at",
    "updated_at",
    "created_by",
];
/// Set by the delete of a model with `softDelete`. A row rule then hides the record.
pub const DELETED: &str = "deleted_at";

pub struct Model {
    pub code: String,
    description: String,
    title: Option<String>,
    pub is_immutable: bool,
    pub deletes_softly: bool,
    pub fields: Vec<Field>,
    unique: BTreeSet<Vec<String>>,
}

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

    fn set(&mut self, key: &str, value: Json) {
        self.json
            .as_object_mut()
            .map(|members| members.insert(key.into(), value));
    }
}

impl Model {
    pub fn field(&self, source: &str) -> Result<&Field, String> {
        self.fields
            .iter()
            .find(|field| field.source == source)
            .ok_or_else(|| format!("{} has no field `{source}`", self.code))
    }

    pub fn named<'m>(models: &'m [Self], code: &str) -> Result<&'m Self, String> {
        models
            .iter()
            .find(|model| model.code == code)
            .ok_or_else(|| format!("the model `{code}` is not in this plugin"))
    }

    pub fn definition(&self) -> Json {
        let deleted = self
            .deletes_softly
            .then(|| json!({ "code": DELETED, "type": "datetime", "indexed": true }));
        let fields: Vec<_> = self
            .fields
            .iter()
            .map(|field| field.json.clone())
            .chain(deleted)
            .collect();
        json!({
            "code": self.code, "description": self.description, "title_field": self.title,
            "read_permission": format!("model.{}.read", self.code),
            "visible": self.deletes_softly.then(|| json!({ "where": [{ "field": DELETED, "op": "is_null" }] })),
            "fields": fields, "unique": self.unique,
        })
    }
}

/// The references that commands imply: a model, its field, the model that this names, and whether a delete cascades.
fn links(plugin: &Plugin) -> Vec<(&str, &str, &str, bool)> {
    let mut links = Vec::new();
    for command in &plugin.commands {
        let own = text(command, "modelCode");
        let mut parents = vec![(own, command)];
        while let Some((parent, holder)) = parents.pop() {
            for child in each(holder, "cascadeDelete") {
                links.push((
                    text(child, "childModel"),
                    text(child, "parentField"),
                    parent,
                    true,
                ));
                parents.push((text(child, "childModel"), child));
            }
        }
        links.extend(each(at(command, "validation"), "rules").iter().map(|rule| {
            (
                text(rule, "childModel"),
                text(rule, "parentField"),
                own,
                false,
            )
        }));
        for (_, action) in actions(command) {
            let target = first(action, &["targetModel", "modelCode"]);
            links.push((
                own,
                first(action, &["targetIdField", "recordIdField"]),
                target,
                false,
            ));
            links.push((
                text(action, "childModel"),
                text(action, "parentFk"),
                target,
                false,
            ));
        }
    }
    links
}

pub fn models(plugin: &Plugin, report: &mut Conversion) -> Vec<Model> {
    let (links, mut models) = (links(plugin), Vec::new());
    let is_soft = |code: &str| {
        plugin.models.iter().any(|model| {
            text(model, "code") == code && at(at(model, "extension"), "softDelete") == true
        })
    };
    for source in &plugin.models {
        let (code, extension) = (text(source, "code"), at(source, "extension"));
        let mut bindings: Vec<_> = plugin
            .bindings
            .iter()
            .filter(|binding| text(binding, "modelCode") == code)
            .collect();
        bindings.sort_by_key(|binding| at(binding, "sequence").as_i64());
        let mut fields: Vec<Field> = Vec::new();
        for binding in bindings {
            let name = text(binding, "fieldCode");
            let place = format!("{code}.{name}");
            match plugin
                .fields
                .iter()
                .find(|field| text(field, "code") == name)
            {
                _ if fields.iter().any(|field| field.source == name) => {}
                _ if OWN_FIELDS.contains(&name) || (name == DELETED && is_soft(code)) => {
                    report.skip("field", &place, "Aura keeps it itself")
                }
                None => report.skip(
                    "field",
                    &place,
                    "it is bound, but not defined in this plugin",
                ),
                Some(source) => {
                    let mut linked = links
                        .iter()
                        .filter(|link| (link.0, link.1) == (code, name) && !link.2.is_empty());
                    let mut field = field(
                        plugin,
                        source,
                        binding,
                        linked.clone().next().map(|link| link.2),
                        report,
                    );
                    if linked.any(|link| link.3 && !is_soft(link.2))
                        && !is_soft(code)
                        && field.kind() == "reference"
                    {
                        field.set("on_delete", "cascade".into());
                    }
                    fields.extend(checked(field, &place, report));
                }
            }
        }
        if fields.is_empty() {
            report.skip("model", code, "it has no fields");
            continue;
        }
        let unique = unique_rules(plugin, code, &mut fields);
        let unsearchable = fields
            .iter()
            .all(|field| at(&field.json, "searchable") != true);
        let mut title = fields
            .iter_mut()
            .find(|field| field.source == text(extension, "titleField"));
        title
            .iter_mut()
            .filter(|title| unsearchable && title.kind() == "string")
            .for_each(|title| title.set("searchable", true.into()));
        if is_soft(code) {
            report.note(format!(
                "A deleted {code} keeps its data, with `{DELETED}` set, and its unique values stay taken."
            ));
        }
        models.push(Model {
            code: code.into(),
            description: label(source, &["description", "displayName"]),
            title: title.map(|field| field.code().into()),
            is_immutable: [source, extension]
                .iter()
                .any(|holder| at(holder, "immutable") == true),
            deletes_softly: is_soft(code),
            fields,
            unique,
        });
    }
    models
}

/// A command's `unique_composite` becomes a rule of its model, which then holds for every command.
fn unique_rules(plugin: &Plugin, model: &str, fields: &mut [Field]) -> BTreeSet<Vec<String>> {
    let commands = plugin
        .commands
        .iter()
        .filter(|command| text(command, "modelCode") == model);
    let mut rules = BTreeSet::new();
    for rule in commands.flat_map(|command| each(at(command, "validation"), "rules")) {
        let names: BTreeSet<_> = each(rule, "fields")
            .iter()
            .filter_map(Json::as_str)
            .collect();
        let mut named: Vec<_> = fields
            .iter_mut()
            .filter(|field| names.contains(field.source.as_str()) && field.kind() != "json")
            .collect();
        if text(rule, "type").eq_ignore_ascii_case("unique_composite") && named.len() == names.len()
        {
            named
                .iter_mut()
                .filter(|field| field.kind() == "text")
                .for_each(|field| field.set("type", "string".into()));
            match named.as_mut_slice() {
                [] => {}
                [alone] => alone.set("unique", true.into()),
                several => drop(
                    rules.insert(
                        several
                            .iter()
                            .map(|field| field.code().to_owned())
                            .collect(),
                    ),
                ),
            }
        }
    }
    rules
}

fn field(
    plugin: &Plugin,
    source: &Json,
    binding: &Json,
    implied: Option<&str>,
    report: &mut Conversion,
) -> Field {
    let (name, extension, feature) = (
        text(source, "code"),
        at(source, "extension"),
        at(source, "feature"),
    );
    let rule = |keys: &[&str]| {
        let places = [at(source, "constraints"), source, extension];
        places
            .iter()
            .flat_map(|place| keys.iter().map(|key| at(place, key)))
            .find(|it| !it.is_null())
            .unwrap_or(&Json::Null)
    };
    let targets = [source, extension].map(|it| {
        [
            first(it, &["referenceModelCode", "refModelCode"]),
            first(at(it, "refTarget"), &["targetModel", "targetEntity"]),
        ]
    });
    let target = targets
        .into_iter()
        .flatten()
        .find(|code| !code.is_empty())
        .or(implied)
        .unwrap_or_default();
    let is_known = plugin
        .models
        .iter()
        .any(|model| text(model, "code") == target)
        && plugin
            .bindings
            .iter()
            .any(|it| text(it, "modelCode") == target);
    let strategies = plugin
        .commands
        .iter()
        .flat_map(|command| members(at(command, "autoSetFields")))
        .filter(|(field, _)| *field == name);
    let holds_user = matches!(target, "sys_user" | "ab_user" | "user")
        || strategies.into_iter().any(|(_, rule)| {
            ["current_user", "current_user_pid"]
                .contains(&text(rule, "strategy").to_lowercase().as_str())
        });
    let dict = plugin
        .dicts
        .iter()
        .find(|dict| text(dict, "code") == rule(&["dictCode"]).as_str().unwrap_or("\0"));
    let choices: Vec<_> = dict
        .iter()
        .flat_map(|dict| list(dict, "items"))
        .filter(|item| at(item, "enabled") != false)
        .map(|item| at(item, "value"))
        .collect();
    let declared = text(source, "dataType").to_lowercase();
    let kind = match declared.as_str() {
        "string" | "reference" | "long" | "integer"
            if is_known && (declared == "reference" || implied.is_some()) =>
        {
            "reference"
        }
        "string" | "reference" | "long" | "integer" | "user"
            if holds_user || declared == "user" =>
        {
            "user"
        }
        "string" | "enum" if !choices.is_empty() => "enum",
        "text" if rule(&["unique"]) == true => "string",
        "integer" | "long" => "integer",
        "decimal" | "money" => "decimal",
        "json" | "jsonb" => "json",
        same @ ("string" | "text" | "boolean" | "date" | "datetime") => same,
        other => {
            let why = match other {
                "reference" => format!("the model `{target}` is not in this plugin"),
                "enum" => "its dictionary is not in this plugin".into(),
                _ => format!("Aura has no type `{other}`"),
            };
            report.note(format!("The field {name} holds plain text, as {why}."));
            "string"
        }
    };
    let (is_text, is_number) = (
        matches!(kind, "string" | "text"),
        matches!(kind, "integer" | "decimal"),
    );
    let only = |holds: bool, json: &Json| if holds { json.clone() } else { Json::Null };
    let scale = rule(&["scale"])
        .as_u64()
        .or((declared == "money").then_some(2))
        .filter(|_| kind == "decimal");
    let digits = rule(&["precision"])
        .as_u64()
        .zip(scale)
        .and_then(|(precision, scale)| Some((precision.checked_sub(scale)?, scale)));
    let most = digits
        .filter(|(whole, _)| *whole < 18)
        .map(|(whole, scale)| {
            format!(
                "0{}.{}0",
                "9".repeat(whole as usize),
                "9".repeat(scale as usize)
            )
        });
    let most = most.map(|most| {
        most.trim_end_matches('0')
            .trim_end_matches('.')
            .trim_start_matches('0')
            .to_owned()
    });
    let bound = |keys: &[&str], sign: &str| {
        Some(rule(keys).clone())
            .filter(|it| !it.is_null())
            .or(most.as_ref().map(|most| format!("{sign}{most}").into()))
    };
    // There a pattern must match the whole text.
    let pattern = rule(&["pattern"]).as_str().filter(|_| is_text).map(|it| {
        if it.starts_with('^') && it.ends_with('$') && !it.contains('|') {
            it.to_owned()
        } else {
            format!("^(?:{it})$")
        }
    });
    let is_state = plugin
        .commands
        .iter()
        .any(|command| text(command, "stateField") == name);
    let code = if name == "version" {
        "version_label"
    } else {
        name
    };
    let json = tidy(json!({
        "code": code, "type": kind, "description": label(source, &["description", "displayName"]),
        "model": only(kind == "reference", &target.into()), "values": only(kind == "enum", &json!(choices)),
        "required": rule(&["required"]) == true || at(binding, "required") == true,
        "unique": rule(&["unique"]) == true,
        "min_length": only(is_text, rule(&["minLength"])), "max_length": only(is_text, rule(&["maxLength"])), "pattern": pattern,
        "scale": scale,
        "min": only(is_number, &json!(bound(&["min", "minValue"], "-"))), "max": only(is_number, &json!(bound(&["max", "maxValue"], ""))),
        "searchable": is_text && at(feature, "searchable") == true,
        "indexed": (is_state || at(feature, "sortable") == true) && !matches!(kind, "text" | "json" | "reference"),
    }));
    let is_immutable = [source, extension, binding]
        .iter()
        .any(|holder| at(holder, "immutable") == true);
    let is_editable = at(binding, "editable") != false && at(feature, "readonly") != true;
    let mut field = Field {
        source: name.into(),
        json,
        is_immutable,
        is_editable,
        lost: None,
    };
    // A default that every create of the model gives is the field's own, so that callers need not give a required one.
    let creates = plugin.commands.iter().filter(|it| {
        text(it, "modelCode") == text(binding, "modelCode")
            && text(it, "type").eq_ignore_ascii_case("create")
    });
    let rules: Vec<_> = creates
        .map(|command| at(at(command, "autoSetFields"), name))
        .collect();
    let shared = rules.first().filter(|first| {
        text(first, "strategy").eq_ignore_ascii_case("default_value")
            && rules.iter().all(|rule| rule == *first)
    });
    let defaults = shared
        .map(|rule| at(rule, "value"))
        .into_iter()
        .chain([binding, source].map(|holder| at(holder, "defaultValue")));
    let default = defaults.into_iter().find(|it| !it.is_null() && *it != "");
    default
        .into_iter()
        .for_each(|default| field.set("default", super::value::literal(default)));
    field
}

/// The field, without whichever of its keys the compiler refuses.
fn checked(mut field: Field, place: &str, report: &mut Conversion) -> Option<Field> {
    let problem = |json: &Json| {
        let code = Some(text(json, "model"))
            .filter(|code| !code.is_empty())
            .unwrap_or("model");
        let model = Entry::new(
            "",
            "model",
            json!({ "code": code, "read_permission": "a.b.c", "fields": [json] }),
        );
        app::problems(&[model]).into_values().flatten().next()
    };
    let Some(mut why) = problem(&field.json) else {
        return Some(field);
    };
    for key in ["default", "pattern", "scale", "min", "max", "unique"] {
        let Some(value) = field.json.as_object_mut()?.shift_remove(key) else {
            continue;
        };
        let next = problem(&field.json);
        if next.as_ref() == Some(&why) {
            field.set(key, value);
            continue;
        }
        report.skip("rule", &format!("{place} {key}"), why.as_str());
        field.lost = field
            .lost
            .or((key != "default").then(|| format!("`{}` has lost its `{key}`", field.source)));
        let Some(next) = next else { return Some(field) };
        why = next;
    }
    report.skip("field", place, why);
    None
}
