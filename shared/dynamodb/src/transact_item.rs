//! Turns one of the port's writes into an item of a DynamoDB transaction.

use crate::item::{self, Attributes, BODY, EXPIRES, PARTITION, STAMP};
use aura_core::store::{Action, Expect, Key, Write};
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{ConditionCheck, Delete, Put, TransactWriteItem, Update};

pub fn build(table: &str, write: &Write) -> Result<TransactWriteItem, BuildError> {
    let key = item::primary_key(item::partition_key_of(&write.key), &write.key.sort);
    let condition = Condition::of(write.expect);
    let builder = TransactWriteItem::builder();
    let builder = match &write.action {
        Action::Put { item, expires } => {
            let mut attributes = key;
            attributes.insert(STAMP.into(), item::number(item.stamp.0));
            attributes.insert(BODY.into(), item::bytes(&item.body));
            if let Some(time) = expires {
                attributes.insert(EXPIRES.into(), item::number(time.as_second()));
            }
            builder.put(put(table, attributes, condition)?)
        }
        Action::Delete => builder.delete(delete(table, key, condition)?),
        Action::Check => builder.condition_check(check(table, key, condition)?),
        Action::Add(amounts) => builder.update(add(table, &write.key, amounts)?),
    };
    Ok(builder.build())
}

/// An expectation, as a condition expression and the values that it names.
#[derive(Default)]
struct Condition {
    expression: Option<String>,
    values: Option<Attributes>,
}

impl Condition {
    fn of(expect: Expect) -> Self {
        match expect {
            Expect::Anything => Self::default(),
            Expect::Absent => Self {
                expression: Some(format!("attribute_not_exists({PARTITION})")),
                values: None,
            },
            Expect::Present => Self {
                expression: Some(format!("attribute_exists({PARTITION})")),
                values: None,
            },
            Expect::Stamp(stamp) => Self {
                expression: Some(format!("{STAMP} = :stamp")),
                values: Some(Attributes::from([(":stamp".into(), item::number(stamp.0))])),
            },
        }
    }
}

fn put(table: &str, attributes: Attributes, condition: Condition) -> Result<Put, BuildError> {
    Put::builder()
        .table_name(table)
        .set_item(Some(attributes))
        .set_condition_expression(condition.expression)
        .set_expression_attribute_values(condition.values)
        .build()
}

fn delete(table: &str, key: Attributes, condition: Condition) -> Result<Delete, BuildError> {
    Delete::builder()
        .table_name(table)
        .set_key(Some(key))
        .set_condition_expression(condition.expression)
        .set_expression_attribute_values(condition.values)
        .build()
}

fn check(table: &str, key: Attributes, condition: Condition) -> Result<ConditionCheck, BuildError> {
    ConditionCheck::builder()
        .table_name(table)
        .set_key(Some(key))
        .set_condition_expression(condition.expression)
        .set_expression_attribute_values(condition.values)
        .build()
}

/// Adds to counters in any shard, as a read sums them all.
fn add(table: &str, key: &Key, amounts: &[i128]) -> Result<Update, BuildError> {
    let mut additions = Vec::new();
    let mut values = Attributes::new();
    for (position, amount) in amounts.iter().enumerate() {
        let name = item::counter_name(position);
        additions.push(format!("{name} :{name}"));
        values.insert(format!(":{name}"), item::number(amount));
    }
    let partition_key = item::random_partition_key(&key.partition);
    Update::builder()
        .table_name(table)
        .set_key(Some(item::primary_key(partition_key, &key.sort)))
        .update_expression(format!("ADD {}", additions.join(", ")))
        .set_expression_attribute_values(Some(values))
        .build()
}
