//! What differs between the versions of MCP.

use super::rpc::{self, Message, RpcError};
use crate::request::RequestContext;
use axum::http::StatusCode;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value as Json, json};

const VERSION_HEADER: &str = "mcp-protocol-version";
const METHOD_HEADER: &str = "mcp-method";
const NAME_HEADER: &str = "mcp-name";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V2026_07_28,
    V2025_11_25,
    V2025_06_18,
    V2025_03_26,
}

impl Version {
    pub const ALL: [Self; 4] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::V2026_07_28 => "2026-07-28",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_03_26 => "2025-03-26",
        }
    }

    fn named(name: &str) -> Result<Self, RpcError> {
        Self::ALL
            .into_iter()
            .find(|version| version.name() == name)
            .ok_or_else(|| {
                let data = json!({ "requested": name, "supported": Self::ALL.map(Self::name) });
                RpcError::new(rpc::UNSUPPORTED_VERSION, "Unsupported protocol version").with(data)
            })
    }

    pub(super) fn has_handshake(self) -> bool {
        self != Self::V2026_07_28
    }

    /// The version that `initialize` settles on.
    pub fn negotiate(wanted: Option<&str>) -> Self {
        wanted
            .and_then(|name| Self::named(name).ok())
            .filter(|version| version.has_handshake())
            .unwrap_or(Self::V2025_11_25)
    }

    pub(super) fn in_header(context: &RequestContext) -> Result<Self, RpcError> {
        context
            .header(VERSION_HEADER)
            .map_or(Ok(Self::V2025_03_26), Self::named)
    }

    /// The version of a message, once its headers are found to agree with its body.
    pub(super) fn of(context: &RequestContext, message: &Message<'_>) -> Result<Self, RpcError> {
        let meta = message.params.meta.as_ref();
        let (in_body, in_header) = (
            meta.and_then(|meta| meta.version.as_deref()),
            context.header(VERSION_HEADER),
        );
        if in_body.is_none() && message.method.as_deref() == Some("initialize") {
            return Ok(Self::negotiate(in_header));
        }
        let mismatch = |name: &str| {
            RpcError::new(
                rpc::HEADER_MISMATCH,
                format!("The header {name} is missing, or differs from the body."),
            )
        };
        if in_body.is_some() && in_body != in_header {
            return Err(mismatch("MCP-Protocol-Version"));
        }
        let version = Self::in_header(context)?;
        if version.has_handshake() || message.id.is_none() {
            return Ok(version);
        }
        if in_body.is_none() || meta.is_none_or(|meta| meta.capabilities.is_none()) {
            let needed = "`params._meta` needs io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities.";
            return Err(RpcError::new(rpc::INVALID_PARAMS, needed));
        }
        if context.header(METHOD_HEADER) != message.method.as_deref() {
            return Err(mismatch("Mcp-Method"));
        }
        if message.subject().is_some_and(|subject| {
            context.header(NAME_HEADER).and_then(decode).as_deref() != Some(subject)
        }) {
            return Err(mismatch("Mcp-Name"));
        }
        Ok(version)
    }

    /// To a client with a handshake, 404 means "start over", so its errors all come with 200.
    pub(super) fn status(self, rpc_error: &RpcError) -> StatusCode {
        if !self.has_handshake() && rpc_error.code == rpc::METHOD_NOT_FOUND {
            StatusCode::NOT_FOUND
        } else {
            StatusCode::OK
        }
    }

    /// The members that start every result.
    pub(super) fn result_type(self) -> &'static str {
        const NAMED: &str = concat!(
            r#""resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"aura","version":""#,
            env!("CARGO_PKG_VERSION"),
            r#""}},"#
        );
        if self.has_handshake() { "" } else { NAMED }
    }

    /// What a caller is shown depends on their roles, which can change at any time.
    pub(super) fn cacheable(self, mut result: Json) -> Json {
        if let (false, Some(members)) = (self.has_handshake(), result.as_object_mut()) {
            members.extend([
                ("ttlMs".to_owned(), json!(0)),
                ("cacheScope".to_owned(), json!("private")),
            ]);
        }
        result
    }
}

/// The headers that carry a message over HTTP, for a bridge from a transport that has none.
pub fn headers_for(
    message: &Message<'_>,
    negotiated: Option<Version>,
) -> Vec<(&'static str, String)> {
    let Some(version) = message
        .params
        .meta
        .as_ref()
        .and_then(|meta| meta.version.as_deref())
    else {
        return negotiated
            .map(|version| (VERSION_HEADER, version.name().to_owned()))
            .into_iter()
            .collect();
    };
    let values = [
        (VERSION_HEADER, Some(version)),
        (METHOD_HEADER, message.method.as_deref()),
        (NAME_HEADER, message.subject()),
    ];
    values
        .into_iter()
        .filter_map(|(name, value)| Some((name, encode(value?))))
        .collect()
}

fn encode(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.starts_with("=?");
    if is_plain {
        value.to_owned()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
    }
}

fn decode(header: &str) -> Option<String> {
    match header
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}
