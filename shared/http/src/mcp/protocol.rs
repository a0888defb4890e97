//! What differs between the versions of MCP.

use super::rpc::{self, RpcError};
use axum::http::StatusCode;
use serde_json::{Value as Json, json};

/// Without a handshake, every result starts with its type and the server's name.
const RESULT_TYPE_AND_SERVER: &str = concat!(
    r#""resultType":"complete","#,
    r#""_meta":{"io.modelcontextprotocol/serverInfo":{"name":"aura","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}},"#
);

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

    pub(super) fn named(name: &str) -> Result<Self, RpcError> {
        for version in Self::ALL {
            if version.name() == name {
                return Ok(version);
            }
        }
        let error = RpcError::new(rpc::UNSUPPORTED_VERSION, "Unsupported protocol version");
        Err(error.with_data(json!({ "requested": name, "supported": Self::ALL.map(Self::name) })))
    }

    /// Whether a client starts with `initialize`.
    pub(super) fn has_handshake(self) -> bool {
        self != Self::V2026_07_28
    }

    /// The version that `initialize` agrees on: the one that is wanted, or else the newest that has
    /// a handshake.
    pub fn negotiate(wanted: Option<&str>) -> Self {
        match wanted.map(Self::named) {
            Some(Ok(version)) if version.has_handshake() => version,
            _ => Self::V2025_11_25,
        }
    }

    /// To a client with a handshake, 404 means "start over", so its errors all come with 200.
    pub(super) fn status_of(self, error: &RpcError) -> StatusCode {
        if !self.has_handshake() && error.code == rpc::METHOD_NOT_FOUND {
            StatusCode::NOT_FOUND
        } else {
            StatusCode::OK
        }
    }

    /// The JSON text of the members that start every result, each followed by a comma.
    pub(super) fn leading_members(self) -> &'static str {
        if self.has_handshake() {
            ""
        } else {
            RESULT_TYPE_AND_SERVER
        }
    }

    /// Tells a client not to cache `result`. What a caller is shown depends on their roles, which
    /// can change at any time.
    pub(super) fn with_cache_hints(self, mut result: Json) -> Json {
        if !self.has_handshake()
            && let Some(members) = result.as_object_mut()
        {
            members.insert("ttlMs".into(), json!(0));
            members.insert("cacheScope".into(), json!("private"));
        }
        result
    }
}
