//! A row rule decides on a planned write as it does once that is stored.

use super::dice::Dice;
use super::models::{Kind, Schema};
use super::records::Records;
use crate::harness::User;
use serde_json::json;

/// Makes `count` random updates. Each result must show its record just if the next call can read that.
pub async fn check(user: &User, schema: &Schema, records: &Records, count: usize, dice: &mut Dice) {
    for _ in 0..count {
        let model = dice.pick(&schema.models);
        let code = &model.code;
        let page = json!({ "fields": ["name"] });
        let page = user.rest(&format!("list:{code}"), page).await.ok();
        let rows = page["rows"].as_array().unwrap();
        if rows.is_empty() {
            continue;
        }
        let target = json!({ "id": dice.pick(rows)["id"] });
        let mut update = target.clone();
        for field in model.declared() {
            if field.is_hidden || field.is_unique || dice.percent(50) {
                continue;
            }
            update[field.code] = match field.kind {
                // Any other record might be hidden from the writer.
                Kind::Reference(_) if field.code == "peer" => dice.pick(rows)["id"].clone(),
                Kind::Reference(_) => continue,
                kind => records.random_value(kind, dice),
            };
        }
        let result = user.rest(&format!("cmd:{code}.update"), update).await.ok();
        let read = user.rest(&format!("get:{code}"), target).await;
        let rule = &model.visible;
        if result["record"].get("created_at").is_some() {
            assert_eq!(result["record"], read.json["record"], "{rule}");
        } else {
            assert_eq!(read.json["error"]["code"], "not_found", "{rule}");
        }
    }
}
