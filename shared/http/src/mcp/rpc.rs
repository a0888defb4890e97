//! JSON-RPC 2.0 messages, with the parameters that Aura's methods read.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use std::borrow::Cow;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const RESOURCE_NOT_FOUND: i32 = -32002;
pub const HEADER_MISMATCH: i32 = -32020;
pub const UNSUPPORTED_VERSION: i32 = -32022;

pub struct Message<'a> {
    /// As it was sent, so that any id is echoed exactly.
    pub id: Option<&'a RawValue>,
    pub method: Option<Cow<'a, str>>,
    pub params: Params<'a>,
    /// What makes it invalid, though it could be read far enough to be answered.
    rpc_error: Option<RpcError>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, alias = "error")]
    result: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params<'a> {
    pub name: Option<String>,
    pub uri: Option<String>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    pub cursor: Option<String>,
    pub protocol_version: Option<String>,
    #[serde(rename = "_meta")]
    pub meta: Option<Meta>,
}

#[derive(Default, Deserialize)]
pub struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<serde::de::IgnoredAny>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    pub client: Option<ClientInfo>,
}

#[derive(Deserialize)]
pub struct ClientInfo {
    pub name: String,
}

/// Tells `"id": null` from no id.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'a> Message<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, RpcError> {
        let Envelope {
            jsonrpc,
            id,
            method,
            params,
            result,
        } = serde_json::from_slice(body).map_err(|error| RpcError::unreadable(&error))?;
        let (params, rpc_error) = match params.map(|params| {
            (
                params.get().starts_with('{'),
                serde_json::from_str(params.get()),
            )
        }) {
            Some((true, Ok(params))) => (params, None),
            Some((true, Err(error))) => (
                Params::default(),
                Some(RpcError::new(
                    INVALID_PARAMS,
                    format!("In `params`: {error}."),
                )),
            ),
            Some((false, _)) => (
                Params::default(),
                Some(RpcError::new(INVALID_PARAMS, "`params` must be an object.")),
            ),
            None => (Params::default(), None),
        };
        let mut message = Self {
            id,
            method,
            params,
            rpc_error,
        };
        if jsonrpc.map(RawValue::get) != Some("\"2.0\"")
            || (message.method.is_none() && result.is_none())
        {
            message.rpc_error = Some(RpcError::new(
                INVALID_REQUEST,
                "A message needs \"jsonrpc\": \"2.0\" and a `method`.",
            ));
        } else if id.is_some() && message.valid_id().is_none() {
            message.rpc_error = Some(RpcError::new(
                INVALID_REQUEST,
                "`id` must be a string or a number.",
            ));
        }
        Ok(message)
    }

    pub fn valid_id(&self) -> Option<&'a RawValue> {
        self.id.filter(|id| {
            id.get()
                .starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit())
        })
    }

    /// What the `Mcp-Name` header must say, for a method that has one.
    pub(super) fn subject(&self) -> Option<&str> {
        match self.method.as_deref()? {
            "tools/call" => self.params.name.as_deref(),
            "resources/read" => self.params.uri.as_deref(),
            _ => None,
        }
    }

    pub(super) fn check(&self) -> Result<(), RpcError> {
        self.rpc_error.clone().map_or(Ok(()), Err)
    }
}

/// The JSON-RPC error for a message that could not be served, unless it is one that takes no answer.
pub fn failure(message: &[u8], reason: &str) -> Option<String> {
    let id = match Message::parse(message) {
        Ok(message) => Some(message.id?),
        Err(_) => None,
    };
    Some(RpcError::new(INTERNAL_ERROR, reason).to_json(id))
}

#[derive(Clone, Debug)]
pub struct RpcError {
    pub code: i32,
    message: String,
    data: Option<Box<Json>>,
}

impl RpcError {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
        }
    }

    pub fn unreadable(error: &serde_json::Error) -> Self {
        match error.is_data() {
            true => Self::new(
                INVALID_REQUEST,
                format!("This is not a JSON-RPC message: {error}."),
            ),
            false => Self::new(PARSE_ERROR, format!("The body is not JSON: {error}.")),
        }
    }

    pub fn with(self, data: Json) -> Self {
        Self {
            data: Some(Box::new(data)),
            ..self
        }
    }

    pub fn to_json(&self, id: Option<&RawValue>) -> String {
        let members = [("code", json!(self.code)), ("message", json!(self.message))];
        let error: Json = members
            .into_iter()
            .chain(self.data.as_ref().map(|data| ("data", Json::clone(data))))
            .collect();
        format!(
            r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#,
            id.map_or("null", RawValue::get)
        )
    }
}

/// A response whose result is the JSON object `object`, with the members `leading` put first.
pub fn result(id: &RawValue, leading: &str, object: &str) -> String {
    [
        r#"{"jsonrpc":"2.0","id":"#,
        id.get(),
        r#","result":{"#,
        leading,
        object.get(1..).unwrap_or("}"),
        "}",
    ]
    .concat()
}
