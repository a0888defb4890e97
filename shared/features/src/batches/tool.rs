//! The arguments and the answer of `execute_batch`.

use aura_types::limits;
use aura_types::value::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Run commands in order, all or none, with one preview, approval and undo.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExecuteBatch {
    #[schemars(length(min = 1, max = limits::BATCH_COMMANDS))]
    pub calls: Vec<BatchCall>,
}

// The trail keeps `arguments` and `for_each` only as far as it would for a call of the action itself.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BatchCall {
    /// Such as cmd:customer.update.
    pub action_id: String,
    /// In place of an id, {"$call": 0} is the record of that earlier call.
    #[schemars(extend("writeOnly" = true))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Json>,
    /// Runs it on each matching record, in place of its id.
    #[schemars(extend("writeOnly" = true))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_each: Option<ForEach>,
    /// Refuse if for_each matches another number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_count: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ForEach {
    /// As in the model's list tool.
    #[schemars(length(max = limits::CONDITIONS))]
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Vec<Json>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyword: Option<String>,
    /// Ids or keys, in place of where and keyword.
    #[schemars(length(max = limits::BATCH_COMMANDS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BatchResults {
    /// One for each call, with its `record` or its `count`.
    pub results: Vec<Json>,
}
