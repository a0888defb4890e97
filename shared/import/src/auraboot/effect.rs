//! A command's side effects.

use super::model::{DELETED, Field, Model};
use super::plugin::{each, first};
use super::value;
use crate::yaml::tidy;
use aura_core::json::{at, is_blank, members, text};
use serde_json::{Map, Value as Json, json};

const KEYS: &str = "action type condition description targetModel modelCode fieldMapping fields targetIdField recordIdField \
    function childModel childField parentField parentFk childFilter";

/// Each action, flat or nested, with its condition.
pub fn actions(command: &Json) -> impl Iterator<Item = (&Json, &Json)> {
    each(command, "sideEffects").iter().flat_map(|effect| {
        let inner = if effect.get("actions").is_some() {
            each(effect, "actions")
        } else {
            std::slice::from_ref(effect)
        };
        inner
            .iter()
            .map(move |action| (at(effect, "condition"), action))
    })
}

/// The records of `child` that refer to a record in its field `by`, without those that are deleted.
pub fn children(
    child: &Model,
    by: &str,
    of: &str,
    mut conditions: Vec<Json>,
) -> Result<Json, String> {
    conditions.extend(
        child
            .deletes_softly
            .then(|| json!({ "field": DELETED, "op": "is_null" })),
    );
    Ok(tidy(
        json!({ "model": child.code, "by": child.field(by)?.code(), "of": of, "where": conditions }),
    ))
}

/// A field that a command sets, in a new record or in one that exists.
pub fn writable<'m>(model: &'m Model, name: &str, is_new: bool) -> Result<&'m Field, String> {
    let field = model.field(name)?;
    if !is_new && (field.is_immutable || model.is_immutable) {
        return Err(format!("it would change `{name}`, which is immutable"));
    }
    field.lost.clone().map_or(Ok(field), Err)
}

/// `changed` are the fields that the command can change in a record that exists.
pub fn effects(
    models: &[Model],
    own: &Model,
    changed: &[String],
    condition: &Json,
    action: &Json,
) -> Result<Vec<Json>, String> {
    let kind = first(action, &["action", "type"]).to_lowercase();
    if !matches!(
        kind.as_str(),
        "create_record" | "update_record" | "aggregate"
    ) {
        return Err(format!("Aura has no side effect `{kind}`"));
    }
    if let Some((key, _)) = members(action).find(|(key, value)| {
        !is_blank(value) && !KEYS.split_whitespace().any(|known| known == *key)
    }) {
        return Err(format!("a side effect has `{key}`"));
    }
    let mut when = value::conditions(own, condition)?;
    when.extend(if at(action, "condition") == condition {
        Vec::new()
    } else {
        value::conditions(own, at(action, "condition"))?
    });
    if kind == "aggregate" {
        // A record that moves leaves one total, and joins another.
        let moves = changed
            .iter()
            .any(|field| field == text(action, "parentFk"));
        return ["$record", "$before"]
            .iter()
            .take(1 + usize::from(moves))
            .map(|root| aggregate(models, own, root, action, &when))
            .collect();
    }
    let (target, is_new) = (
        Model::named(models, first(action, &["targetModel", "modelCode"]))?,
        kind == "create_record",
    );
    let mut set = Map::new();
    for (name, given) in members(at(action, "fieldMapping")).chain(members(at(action, "fields"))) {
        let field = writable(target, name, is_new)?;
        set.insert(field.code().into(), value::template(own, given, field)?);
    }
    if is_new {
        return Ok(vec![tidy(
            json!({ "when": when, "create": target.code, "set": set }),
        )]);
    }
    let references: Vec<_> = own
        .fields
        .iter()
        .filter(|field| text(&field.json, "model") == target.code)
        .collect();
    let by = match (
        first(action, &["targetIdField", "recordIdField"]),
        references.as_slice(),
    ) {
        ("", []) if own.code == target.code => "id",
        ("", [only]) if own.code != target.code => only.code(),
        ("", _) => {
            return Err(format!(
                "a side effect does not say which {} it updates",
                target.code
            ));
        }
        (name, _) => own
            .field(value::bare(
                name.trim_start_matches("${").trim_end_matches('}'),
            ))?
            .code(),
    };
    Ok(vec![tidy(
        json!({ "when": when, "update": format!("$record.{by}"), "set": set }),
    )])
}

fn aggregate(
    models: &[Model],
    own: &Model,
    root: &str,
    action: &Json,
    when: &[Json],
) -> Result<Json, String> {
    let child = Model::named(
        models,
        Some(text(action, "childModel"))
            .filter(|code| !code.is_empty())
            .unwrap_or(&own.code),
    )?;
    let by = child.field(text(action, "parentFk"))?;
    let parent = Model::named(models, text(&by.json, "model"))?;
    let update = if child.code == own.code {
        format!("{root}.{}", by.code())
    } else {
        "$record.id".into()
    };
    let over = |more: Option<Json>| {
        children(
            child,
            &by.source,
            &update,
            value::conditions(child, at(action, "childFilter"))?
                .into_iter()
                .chain(more)
                .collect(),
        )
    };
    let (field, summed) = (
        writable(parent, text(action, "parentField"), false)?,
        child.field(text(action, "childField")).map(Field::code),
    );
    let fold = |function: &str| {
        Ok::<_, String>(
            json!({ function: format!("$item.{}", summed.clone()?), "over": over(None)? }),
        )
    };
    let total = match text(action, "function").to_lowercase().as_str() {
        "count" => json!({ "count": over(None)? }),
        "" | "sum" => value::rounded(fold("sum")?, field),
        function @ ("min" | "max") => value::rounded(fold(function)?, field),
        "avg" => value::rounded(
            json!({ "divide": [fold("sum")?, { "count": over(Some(json!({ "field": summed.clone()?, "op": "not_null" })))? }] }),
            field,
        ),
        function => return Err(format!("Aura has no aggregate `{function}`")),
    };
    Ok(tidy(
        json!({ "when": when, "update": update, "set": { field.code(): total } }),
    ))
}
