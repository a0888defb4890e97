//! What recorded requests would use on AWS: permissions, capacity units and round trips.

use super::proxy::Exchange;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

const READ_UNIT_BYTES: usize = 4096;
const WRITE_UNIT_BYTES: usize = 1024;

/// An IAM action, on a table or a secret as the template names it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub action: String,
    pub resource: String,
}

impl Permission {
    fn on_table(operation: &str, table: &str) -> Self {
        Self {
            action: format!("dynamodb:{operation}"),
            resource: table.into(),
        }
    }

    fn on_secret(operation: &str, id: &str) -> Self {
        let resource = if id.starts_with("aura/stack/") {
            "aura/${AWS::StackName}/*"
        } else {
            id
        };
        Self {
            action: format!("secretsmanager:{operation}"),
            resource: resource.into(),
        }
    }
}

/// What a request must be allowed. A transaction is authorized by its parts.
pub fn permissions(exchange: &Exchange) -> Vec<Permission> {
    let request = &exchange.request;
    match exchange.operation.as_str() {
        operation if operation.contains("Secret") => {
            let id = request.get("SecretId").unwrap_or(&request["Name"]);
            vec![Permission::on_secret(operation, id.as_str().unwrap())]
        }
        "BatchGetItem" => {
            let tables = request["RequestItems"].as_object().unwrap().keys();
            tables
                .map(|table| Permission::on_table("BatchGetItem", table))
                .collect()
        }
        "TransactWriteItems" => transaction_parts(request)
            .map(|(kind, part)| Permission::on_table(&format!("{kind}Item"), table_name(part)))
            .collect(),
        operation => vec![Permission::on_table(operation, table_name(request))],
    }
}

fn table_name(request: &Value) -> &str {
    request["TableName"].as_str().unwrap()
}

/// Each part, after its kind, such as `Put`.
fn transaction_parts(request: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let items = request["TransactItems"].as_array().unwrap();
    items.iter().flat_map(|item| item.as_object().unwrap())
}

/// By DynamoDB's rule for consistent reads.
pub fn read_units(exchange: &Exchange) -> usize {
    match exchange.operation.as_str() {
        "BatchGetItem" => batch_read_units(exchange),
        "Query" => {
            let items = exchange.response["Items"].as_array().unwrap();
            units(items.iter().map(item_bytes).sum(), READ_UNIT_BYTES)
        }
        _ => 0,
    }
}

/// Each item is rounded up by itself, and a key with no item costs one unit.
fn batch_read_units(exchange: &Exchange) -> usize {
    let mut missing = 0;
    for table in exchange.request["RequestItems"]
        .as_object()
        .unwrap()
        .values()
    {
        missing += table["Keys"].as_array().unwrap().len();
    }
    let mut found_units = 0;
    for items in exchange.response["Responses"].as_object().unwrap().values() {
        for item in items.as_array().unwrap() {
            found_units += units(item_bytes(item), READ_UNIT_BYTES);
            missing -= 1;
        }
    }
    found_units + missing
}

/// By DynamoDB's rule, under which a write in a transaction costs double.
pub fn write_units(exchange: &Exchange) -> usize {
    match exchange.operation.as_str() {
        "BatchGetItem" | "Query" => 0,
        "PutItem" => units(item_bytes(&exchange.request["Item"]), WRITE_UNIT_BYTES),
        _ => transaction_parts(&exchange.request)
            .map(|(_, part)| 2 * item_write_units(&part["Item"]))
            .sum(),
    }
}

/// Deleting an item costs as much as putting it, and every part of a staged commit is deleted.
fn item_write_units(item: &Value) -> usize {
    let units = units(item_bytes(item), WRITE_UNIT_BYTES);
    match item["pk"]["S"].as_str() {
        // The request that deletes it does not show its size, and counts for one unit.
        Some(partition) if partition.starts_with("/staged/parts") => 2 * units - 1,
        _ => units,
    }
}

fn units(bytes: usize, unit_bytes: usize) -> usize {
    bytes.div_ceil(unit_bytes).max(1)
}

/// Zero for a part of a transaction that carries no item, such as a check.
fn item_bytes(item: &Value) -> usize {
    let Some(attributes) = item.as_object() else {
        return 0;
    };
    attributes
        .iter()
        .map(|(name, value)| name.len() + value_bytes(value))
        .sum()
}

fn value_bytes(value: &Value) -> usize {
    if let Some(text) = value["S"].as_str() {
        text.len()
    } else if let Some(encoded) = value["B"].as_str() {
        BASE64_STANDARD.decode(encoded).unwrap().len()
    } else {
        let digits = value["N"].as_str().unwrap();
        digits.len().div_ceil(2) + 1
    }
}

/// The longest chain of requests in which each began after the one before it had ended.
pub fn round_trips(exchanges: &[Exchange]) -> usize {
    // The length of the longest chain that ends with each exchange so far.
    let mut lengths: Vec<usize> = Vec::new();
    for exchange in exchanges {
        let mut longest_before = 0;
        for (earlier, length) in exchanges.iter().zip(&lengths) {
            if earlier.during.end <= exchange.during.start {
                longest_before = longest_before.max(*length);
            }
        }
        lengths.push(longest_before + 1);
    }
    lengths.into_iter().max().unwrap()
}
