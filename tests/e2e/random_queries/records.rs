//! Random values, and the records that creates, updates and deletes leave.

use super::dice::Dice;
use super::models::{COUNT, Field, Kind, Model, STATES, Schema};
use crate::harness::{Answer, User};
use futures_util::stream::{self, StreamExt};
use jiff::civil::date;
use jiff::{Span, Timestamp};
use serde_json::{Value, json};

pub const WORDS: [&str; 12] = [
    "red", "Red", "redwood", "blue", "BLUE", "reed", "green", "Amber", "bluer", "teal", "ash",
    "zinc",
];
const CALLS_AT_ONCE: usize = 16;
/// A model's records are created in this many rounds, so that later ones can refer to earlier ones.
const ROUNDS: usize = 3;
const PERCENT_UPDATED: usize = 12;
const PERCENT_DELETED: usize = 5;
/// What is added to a unique field's value is below this.
const UNIQUE_VALUES: usize = 100_000;

#[derive(Default)]
pub struct Records {
    /// Of each model, as its writes answered.
    pub stored: [Vec<Value>; COUNT],
    pub users: Vec<String>,
}

impl Records {
    /// Null if there is nothing to refer to yet.
    pub fn random_value(&self, kind: Kind, dice: &mut Dice) -> Value {
        match kind {
            Kind::String | Kind::Text => {
                let first = WORDS[dice.skewed(WORDS.len())];
                json!(format!("{first} {}", dice.pick(&WORDS)))
            }
            Kind::Email => {
                let name = dice.pick(&["ann", "Ann", "bob"]);
                json!(format!("{name}{}@example.com", dice.skewed(30)))
            }
            Kind::INTEGER => json!(dice.skewed(60) as i64 - 3),
            Kind::Number { .. } => json!(format!("{:.2}", dice.skewed(400) as f64 * 0.35 - 7.0)),
            Kind::Boolean => json!(dice.percent(20)),
            // Around a new year, whose first days are in the last week of the old one.
            Kind::Date => json!(date(2026, 12, 24) + Span::new().days(dice.skewed(500) as i64)),
            Kind::Datetime => {
                let start: Timestamp = "2026-12-24T00:00:00Z".parse().unwrap();
                json!(start + Span::new().minutes(30 * dice.skewed(20_000) as i64))
            }
            Kind::Enum => json!(STATES[dice.skewed(STATES.len())]),
            Kind::Json => json!({ "n": dice.within(0..=3) }),
            Kind::User if !self.users.is_empty() => json!(dice.pick(&self.users)),
            Kind::Reference(model) => self.random_id(model, dice),
            Kind::User | Kind::Id => Value::Null,
        }
    }

    fn random_id(&self, model: usize, dice: &mut Dice) -> Value {
        let records = &self.stored[model];
        if records.is_empty() {
            return Value::Null;
        }
        let record = if dice.percent(40) {
            &records[dice.skewed(records.len())]
        } else {
            dice.pick(records)
        };
        record["id"].clone()
    }

    fn value_to_store(&self, field: &Field, dice: &mut Dice) -> Value {
        if dice.percent(field.percent_empty) {
            return Value::Null;
        }
        let value = self.random_value(field.kind, dice);
        if !field.is_unique {
            return value;
        }
        let number = dice.within(0..=UNIQUE_VALUES) as i64;
        match (field.kind, value.as_str()) {
            (Kind::Datetime, Some(time)) => {
                json!(time.parse::<Timestamp>().unwrap() + Span::new().seconds(number))
            }
            (_, Some(text)) => json!(format!("{text}{number}")),
            (_, None) => json!(number),
        }
    }

    pub async fn write(
        &mut self,
        admin: &User,
        schema: &Schema,
        counts: [usize; COUNT],
        dice: &mut Dice,
    ) {
        for (at, model) in schema.models.iter().enumerate() {
            for _ in 0..ROUNDS {
                let count = counts[at].div_ceil(ROUNDS);
                let creates = (0..count).map(|_| self.random_fields(model, dice));
                let answers = call_each(admin, model, "create", creates.collect()).await;
                self.stored[at].extend(answers.into_iter().flatten());
            }
        }
        for (at, model) in schema.models.iter().enumerate() {
            self.update_some(admin, at, model, dice).await;
        }
        for (at, model) in schema.models.iter().enumerate() {
            self.delete_some(admin, at, model, dice).await;
        }
    }

    fn random_fields(&self, model: &Model, dice: &mut Dice) -> Value {
        let fields = model.declared();
        fields
            .map(|field| (field.code, self.value_to_store(field, dice)))
            .collect()
    }

    async fn update_some(&mut self, admin: &User, at: usize, model: &Model, dice: &mut Dice) {
        let mut positions = Vec::new();
        let mut updates = Vec::new();
        for (position, record) in self.stored[at].iter().enumerate() {
            if !dice.percent(PERCENT_UPDATED) {
                continue;
            }
            let mut update = self.random_fields(model, dice);
            let empty = model
                .declared()
                .filter(|field| update[field.code].is_null());
            update["clear"] = empty.map(|field| field.code).collect();
            update["id"] = record["id"].clone();
            positions.push(position);
            updates.push(update);
        }
        let answers = call_each(admin, model, "update", updates).await;
        for (position, answer) in positions.into_iter().zip(answers) {
            if let Some(record) = answer {
                self.stored[at][position] = record;
            }
        }
    }

    async fn delete_some(&mut self, admin: &User, at: usize, model: &Model, dice: &mut Dice) {
        let mut targets = Vec::new();
        for record in &self.stored[at] {
            if dice.percent(PERCENT_DELETED) {
                targets.push(json!({ "id": record["id"] }));
            }
        }
        let answers = call_each(admin, model, "delete", targets.clone()).await;
        for (target, answer) in targets.iter().zip(answers) {
            if answer.is_some() {
                self.stored[at].retain(|record| record["id"] != target["id"]);
            }
        }
    }
}

async fn call_each(
    admin: &User,
    model: &Model,
    verb: &str,
    calls: Vec<Value>,
) -> Vec<Option<Value>> {
    let tool = format!("cmd:{}.{verb}", model.code);
    let answers = stream::iter(calls).map(|arguments| admin.rest(&tool, arguments));
    answers.buffered(CALLS_AT_ONCE).map(written).collect().await
}

/// `None` if nothing changed: a unique value was taken, others refer to the record, or the store was busy.
fn written(answer: Answer) -> Option<Value> {
    match answer.json["error"]["code"].as_str() {
        Some("conflict" | "unavailable") => None,
        _ => Some(answer.ok()["record"].take()),
    }
}
