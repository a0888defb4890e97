//! JSON-RPC 2.0 messages, with the parameters that Aura's methods read.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json, json};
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
    /// It is kept as it was sent, so that any id is echoed exactly.
    pub id: Option<&'a RawValue>,
    pub method: Option<Cow<'a, str>>,
    pub params: Params<'a>,
    /// What makes it invalid, though it could be read far enough to be answered.
    defect: Option<RpcError>,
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

impl<'a> Envelope<'a> {
    fn check(&self) -> Result<(), RpcError> {
        let has_version = self.jsonrpc.map(RawValue::get) == Some(r#""2.0""#);
        let is_request_or_response = self.method.is_some() || self.result.is_some();
        if !has_version || !is_request_or_response {
            let reason = r#"A message needs "jsonrpc": "2.0" and a `method`."#;
            return Err(RpcError::new(INVALID_REQUEST, reason));
        }
        if let Some(id) = self.id
            && !is_string_or_number(id)
        {
            return Err(RpcError::new(
                INVALID_REQUEST,
                "`id` must be a string or a number.",
            ));
        }
        Ok(())
    }

    fn read_params(&self) -> Result<Params<'a>, RpcError> {
        let Some(params) = self.params else {
            return Ok(Params::default());
        };
        if !params.get().starts_with('{') {
            return Err(RpcError::new(INVALID_PARAMS, "`params` must be an object."));
        }
        serde_json::from_str(params.get())
            .map_err(|error| RpcError::new(INVALID_PARAMS, format!("In `params`: {error}.")))
    }
}

fn is_string_or_number(json: &RawValue) -> bool {
    matches!(
        json.get().as_bytes().first(),
        Some(b'"' | b'-' | b'0'..=b'9')
    )
}

impl<'a> Message<'a> {
    /// Fails only if the body cannot be read as far as its id. `check` reports any other defect.
    pub fn parse(body: &'a [u8]) -> Result<Self, RpcError> {
        let envelope: Envelope<'a> =
            serde_json::from_slice(body).map_err(|error| RpcError::unreadable(&error))?;
        let (params, params_defect) = match envelope.read_params() {
            Ok(params) => (params, None),
            Err(error) => (Params::default(), Some(error)),
        };
        let defect = match envelope.check() {
            Ok(()) => params_defect,
            Err(error) => Some(error),
        };
        Ok(Self {
            id: envelope.id,
            method: envelope.method,
            params,
            defect,
        })
    }

    pub fn valid_id(&self) -> Option<&'a RawValue> {
        self.id.filter(|id| is_string_or_number(id))
    }

    /// The version of the protocol that the message itself states.
    pub(super) fn version(&self) -> Option<&str> {
        self.params.meta.as_ref()?.version.as_deref()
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
        match &self.defect {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}

/// The JSON-RPC error for a message that could not be served, unless it is one that takes no answer.
pub fn failure(message: &[u8], reason: &str) -> Option<String> {
    let id = match Message::parse(message) {
        Ok(Message { id: None, .. }) => return None,
        Ok(message) => message.id,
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
        if error.is_data() {
            Self::new(
                INVALID_REQUEST,
                format!("This is not a JSON-RPC message: {error}."),
            )
        } else {
            Self::new(PARSE_ERROR, format!("The body is not JSON: {error}."))
        }
    }

    pub fn with_data(self, data: Json) -> Self {
        Self {
            data: Some(Box::new(data)),
            ..self
        }
    }

    /// The JSON text of the response that carries this error.
    pub fn to_json(&self, id: Option<&RawValue>) -> String {
        let mut error = Map::new();
        error.insert("code".into(), json!(self.code));
        error.insert("message".into(), json!(self.message));
        if let Some(data) = &self.data {
            error.insert("data".into(), Json::clone(data));
        }
        let error = Json::Object(error);
        let id = id.map_or("null", RawValue::get);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
    }
}

/// The JSON text of a response. `result` is the text of an object, and `leading_members` go at its
/// start.
pub fn response(id: &RawValue, leading_members: &str, result: &str) -> String {
    let after_opening_brace = result.get(1..).unwrap_or("}");
    let pieces = [
        r#"{"jsonrpc":"2.0","id":"#,
        id.get(),
        r#","result":{"#,
        leading_members,
        after_opening_brace,
        "}",
    ];
    pieces.concat()
}
