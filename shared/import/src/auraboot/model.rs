//! Models, from the fields that are bound to them and from what the commands say of those.

use super::field::{Declared, Field};
use super::link::{self, Link};
use super::plugin::{Plugin, label, texts, validation_rules, with_code};
use crate::app::Conversion;
use aura_core::json::{at, text};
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

    /// A field that a command sets, in a new record or in one that exists.
    pub fn writable(&self, name: &str, is_new: bool) -> Result<&Field, String> {
        let field = self.field(name)?;
        if !is_new && (field.is_immutable || self.is_immutable) {
            return Err(format!("it would change `{name}`, which is immutable"));
        }
        match &field.lost {
            Some(lost) => Err(lost.clone()),
            None => Ok(field),
        }
    }

    pub fn definition(&self) -> Json {
        let mut fields: Vec<_> = self.fields.iter().map(|field| field.json.clone()).collect();
        let mut visible = Json::Null;
        if self.deletes_softly {
            fields.push(json!({ "code": DELETED, "type": "datetime", "indexed": true }));
            visible = json!({ "where": [{ "field": DELETED, "op": "is_null" }] });
        }
        json!({
            "code": self.code,
            "description": self.description,
            "title_field": self.title,
            "read_permission": format!("model.{}.read", self.code),
            "visible": visible,
            "fields": fields,
            "unique": self.unique,
        })
    }
}

pub fn models(plugin: &Plugin, report: &mut Conversion) -> Vec<Model> {
    let links = link::links(plugin);
    let mut models = Vec::new();
    for source in &plugin.models {
        let code = text(source, "code");
        let extension = at(source, "extension");
        let mut fields = fields(plugin, code, &links, report);
        if fields.is_empty() {
            report.skip("model", code, "it has no fields");
            continue;
        }
        let unique = unique_rules(plugin, code, &mut fields);
        let title = adopt_title(text(extension, "titleField"), &mut fields);
        let deletes_softly = plugin.deletes_softly(code);
        if deletes_softly {
            report.note(format!(
                "A deleted {code} keeps its data, with `{DELETED}` set, \
                 and its unique values stay taken."
            ));
        }
        models.push(Model {
            code: code.into(),
            description: label(source, &["description", "displayName"]),
            title,
            is_immutable: at(source, "immutable") == true || at(extension, "immutable") == true,
            deletes_softly,
            fields,
            unique,
        });
    }
    models
}

fn fields(plugin: &Plugin, model: &str, links: &[Link<'_>], report: &mut Conversion) -> Vec<Field> {
    let deletes_softly = plugin.deletes_softly(model);
    let mut bindings: Vec<_> = plugin.bindings_of(model).collect();
    bindings.sort_by_key(|binding| at(binding, "sequence").as_i64());
    let mut fields: Vec<Field> = Vec::new();
    for binding in bindings {
        let name = text(binding, "fieldCode");
        let place = format!("{model}.{name}");
        if fields.iter().any(|field| field.source == name) {
            continue;
        }
        if OWN_FIELDS.contains(&name) || (name == DELETED && deletes_softly) {
            report.skip("field", &place, "Aura keeps it itself");
            continue;
        }
        let Some(json) = with_code(&plugin.fields, name) else {
            report.skip(
                "field",
                &place,
                "it is bound, but not defined in this plugin",
            );
            continue;
        };
        let own_links: Vec<_> = links
            .iter()
            .filter(|link| link.model == model && link.field == name)
            .collect();
        let implied_target = own_links.first().map(|link| link.target);
        let declared = Declared {
            plugin,
            json,
            binding,
            implied_target,
        };
        let mut field = declared.convert(report);
        let cascades = own_links
            .iter()
            .any(|link| link.cascades && !plugin.deletes_softly(link.target));
        if cascades && !deletes_softly && field.kind() == "reference" {
            field.set("on_delete", "cascade".into());
        }
        if let Some(field) = field.checked(&place, report) {
            fields.push(field);
        }
    }
    fields
}

/// Gives the code of the title field, and makes that searchable if no field is.
fn adopt_title(name: &str, fields: &mut [Field]) -> Option<String> {
    let has_searchable = fields.iter().any(Field::is_searchable);
    let title = fields.iter_mut().find(|field| field.source == name)?;
    if !has_searchable && title.kind() == "string" {
        title.set("searchable", true.into());
    }
    Some(title.code().into())
}

/// A command's `unique_composite` becomes a rule of its model, which then holds for every command.
fn unique_rules(plugin: &Plugin, model: &str, fields: &mut [Field]) -> BTreeSet<Vec<String>> {
    let mut rules = BTreeSet::new();
    for rule in plugin.commands_of(model).flat_map(validation_rules) {
        if !text(rule, "type").eq_ignore_ascii_case("unique_composite") {
            continue;
        }
        let names: BTreeSet<_> = texts(rule, "fields").collect();
        let mut named: Vec<_> = fields
            .iter_mut()
            .filter(|field| names.contains(field.source.as_str()) && field.kind() != "json")
            .collect();
        if named.len() != names.len() {
            continue;
        }
        for field in &mut named {
            if field.kind() == "text" {
                field.set("type", "string".into());
            }
        }
        match named.as_mut_slice() {
            [] => {}
            [alone] => alone.set("unique", true.into()),
            several => {
                let codes = several.iter().map(|field| field.code().to_owned());
                rules.insert(codes.collect());
            }
        }
    }
    rules
}
