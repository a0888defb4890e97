//! Converts a command's side effects.

use super::expression::conditions;
use super::model::{DELETED, Model};
use super::plugin::{each, first};
use super::value;
use crate::yaml::tidy;
use aura_core::json::{at, is_blank, members, text};
use serde_json::{Map, Value as Json, json};

/// The keys of a side effect that are carried over. Any other may hold a rule.
const KEYS: [&str; 16] = [
    "action",
    "type",
    "condition",
    "description",
    "targetModel",
    "modelCode",
    "fieldMapping",
    "fields",
    "targetIdField",
    "recordIdField",
    "function",
    "childModel",
    "childField",
    "parentField",
    "parentFk",
    "childFilter",
];

pub struct Action<'a> {
    pub json: &'a Json,
    /// The condition of the side effect that it is, or is a part of.
    outer_condition: &'a Json,
}

/// Each action of a command, whether it is a side effect by itself or is nested in one.
pub fn actions(command: &Json) -> Vec<Action<'_>> {
    let mut actions = Vec::new();
    for effect in each(command, "sideEffects") {
        let inner = if effect.get("actions").is_some() {
            each(effect, "actions")
        } else {
            std::slice::from_ref(effect)
        };
        for json in inner {
            actions.push(Action {
                json,
                outer_condition: at(effect, "condition"),
            });
        }
    }
    actions
}

/// The records of `child` that refer to a record in its field `by`, without those that are deleted.
///
/// `of` names that record, if it is not the command's own.
pub fn children(
    child: &Model,
    by: &str,
    of: Option<&str>,
    mut conditions: Vec<Json>,
) -> Result<Json, String> {
    if child.deletes_softly {
        conditions.push(json!({ "field": DELETED, "op": "is_null" }));
    }
    let by = child.field(by)?.code();
    Ok(tidy(
        json!({ "model": child.code, "by": by, "of": of, "where": conditions }),
    ))
}

/// `changed` are the fields that the command can change in a record that exists.
pub fn effects(
    models: &[Model],
    own: &Model,
    changed: &[String],
    action: &Action<'_>,
) -> Result<Vec<Json>, String> {
    let json = action.json;
    let kind = first(json, &["action", "type"]).to_lowercase();
    if !matches!(
        kind.as_str(),
        "create_record" | "update_record" | "aggregate"
    ) {
        return Err(format!("Aura has no side effect `{kind}`"));
    }
    for (key, value) in members(json) {
        if !is_blank(value) && !KEYS.contains(&key.as_str()) {
            return Err(format!("a side effect has `{key}`"));
        }
    }
    let mut when = conditions(own, action.outer_condition)?;
    if at(json, "condition") != action.outer_condition {
        when.extend(conditions(own, at(json, "condition"))?);
    }
    if kind != "aggregate" {
        return Ok(vec![write(
            models,
            own,
            json,
            kind == "create_record",
            &when,
        )?]);
    }
    let mut effects = vec![aggregate(models, own, "$record", json, &when)?];
    // A record that moves leaves one total, and joins another.
    if changed.iter().any(|field| field == text(json, "parentFk")) {
        effects.push(aggregate(models, own, "$before", json, &when)?);
    }
    Ok(effects)
}

/// An effect that creates a record, or updates one.
fn write(
    models: &[Model],
    own: &Model,
    action: &Json,
    is_new: bool,
    when: &[Json],
) -> Result<Json, String> {
    let target = Model::named(models, first(action, &["targetModel", "modelCode"]))?;
    let mut set = Map::new();
    for (name, given) in members(at(action, "fieldMapping")).chain(members(at(action, "fields"))) {
        let field = target.writable(name, is_new)?;
        set.insert(field.code().into(), value::template(own, given, field)?);
    }
    if is_new {
        return Ok(tidy(
            json!({ "when": when, "create": target.code, "set": set }),
        ));
    }
    let update = format!("$record.{}", field_naming_target(own, target, action)?);
    Ok(tidy(json!({ "when": when, "update": update, "set": set })))
}

/// The field of the command's record that says which record an action updates.
fn field_naming_target<'m>(
    own: &'m Model,
    target: &Model,
    action: &Json,
) -> Result<&'m str, String> {
    let named = first(action, &["targetIdField", "recordIdField"]);
    if !named.is_empty() {
        let name = value::bare(value::without_braces(named));
        return Ok(own.field(name)?.code());
    }
    let references: Vec<_> = own
        .fields
        .iter()
        .filter(|field| text(&field.json, "model") == target.code)
        .collect();
    match references.as_slice() {
        [] if own.code == target.code => Ok("id"),
        [only] if own.code != target.code => Ok(only.code()),
        _ => Err(format!(
            "a side effect does not say which {} it updates",
            target.code
        )),
    }
}

/// An effect that writes a total of children into their parent. `root` is `$record` or `$before`.
fn aggregate(
    models: &[Model],
    own: &Model,
    root: &str,
    action: &Json,
    when: &[Json],
) -> Result<Json, String> {
    let child = match text(action, "childModel") {
        "" => Model::named(models, &own.code)?,
        code => Model::named(models, code)?,
    };
    let by = child.field(text(action, "parentFk"))?;
    let parent_model = Model::named(models, text(&by.json, "model"))?;
    let parent = if child.code == own.code {
        format!("{root}.{}", by.code())
    } else {
        "$record.id".into()
    };
    let field = parent_model.writable(text(action, "parentField"), false)?;
    let group = Group {
        action,
        child,
        by: &by.source,
        parent: &parent,
    };
    let total = match text(action, "function").to_lowercase().as_str() {
        "count" => json!({ "count": group.records(&[])? }),
        "" | "sum" => value::rounded(group.fold("sum")?, field),
        function @ ("min" | "max") => value::rounded(group.fold(function)?, field),
        "avg" => value::rounded(group.average()?, field),
        function => return Err(format!("Aura has no aggregate `{function}`")),
    };
    Ok(tidy(
        json!({ "when": when, "update": parent, "set": { field.code(): total } }),
    ))
}

/// The children that an aggregate goes over.
struct Group<'a> {
    action: &'a Json,
    child: &'a Model,
    by: &'a str,
    parent: &'a str,
}

impl Group<'_> {
    fn records(&self, further_conditions: &[Json]) -> Result<Json, String> {
        let mut conditions = conditions(self.child, at(self.action, "childFilter"))?;
        // There, `$record` would be the command's own record, and not the child.
        if json!(conditions).to_string().contains("\"$record.") {
            return Err("a `childFilter` does more than compare fields with values".into());
        }
        conditions.extend_from_slice(further_conditions);
        children(self.child, self.by, Some(self.parent), conditions)
    }

    fn value_field(&self) -> Result<&str, String> {
        Ok(self.child.field(text(self.action, "childField"))?.code())
    }

    fn fold(&self, function: &str) -> Result<Json, String> {
        let value = format!("$item.{}", self.value_field()?);
        Ok(json!({ function: value, "over": self.records(&[])? }))
    }

    /// As in SQL, a child with no value does not count.
    fn average(&self) -> Result<Json, String> {
        let sum = self.fold("sum")?;
        let has_value = json!({ "field": self.value_field()?, "op": "not_null" });
        Ok(json!({ "divide": [sum, { "count": self.records(&[has_value])? }] }))
    }
}
