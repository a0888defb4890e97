//! The HTTP headers that repeat a message's version, method and subject.

use super::protocol::Version;
use super::rpc::{self, Message, RpcError};
use crate::request::RequestContext;
use base64::{Engine, prelude::BASE64_STANDARD};

const VERSION_HEADER: &str = "mcp-protocol-version";
const METHOD_HEADER: &str = "mcp-method";
const NAME_HEADER: &str = "mcp-name";

/// A value that a header cannot hold is sent in base64, between these two.
const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

pub fn version_in_header(context: &RequestContext) -> Result<Version, RpcError> {
    match context.header(VERSION_HEADER) {
        Some(name) => Version::named(name),
        // The oldest version had no such header.
        None => Ok(Version::V2025_03_26),
    }
}

/// The version of a message. It is an error if the headers disagree with the body.
pub fn version_of(context: &RequestContext, message: &Message<'_>) -> Result<Version, RpcError> {
    let in_body = message.version();
    let in_header = context.header(VERSION_HEADER);
    if in_body.is_none() && message.method.as_deref() == Some("initialize") {
        return Ok(Version::negotiate(in_header));
    }
    if in_body.is_some() && in_body != in_header {
        return Err(mismatch("MCP-Protocol-Version"));
    }
    let version = version_in_header(context)?;
    if !version.has_handshake() && message.id.is_some() {
        check_self_contained(context, message)?;
    }
    Ok(version)
}

/// Without a handshake, each request states its version and capabilities, and repeats its method
/// and subject in headers.
fn check_self_contained(context: &RequestContext, message: &Message<'_>) -> Result<(), RpcError> {
    let has_meta = match &message.params.meta {
        Some(meta) => meta.version.is_some() && meta.capabilities.is_some(),
        None => false,
    };
    if !has_meta {
        return Err(RpcError::new(
            rpc::INVALID_PARAMS,
            "`params._meta` needs io.modelcontextprotocol/protocolVersion and \
             io.modelcontextprotocol/clientCapabilities.",
        ));
    }
    if context.header(METHOD_HEADER) != message.method.as_deref() {
        return Err(mismatch("Mcp-Method"));
    }
    if let Some(subject) = message.subject() {
        let in_header = context.header(NAME_HEADER).and_then(decode);
        if in_header.as_deref() != Some(subject) {
            return Err(mismatch("Mcp-Name"));
        }
    }
    Ok(())
}

fn mismatch(header: &str) -> RpcError {
    let reason = format!("The header {header} is missing, or differs from the body.");
    RpcError::new(rpc::HEADER_MISMATCH, reason)
}

/// The headers that carry a message over HTTP, for a bridge from a transport that has none.
pub fn headers_for(
    message: &Message<'_>,
    negotiated: Option<Version>,
) -> Vec<(&'static str, String)> {
    let mut headers = Vec::new();
    if let Some(version) = message.version() {
        headers.push((VERSION_HEADER, encode(version)));
        if let Some(method) = &message.method {
            headers.push((METHOD_HEADER, encode(method)));
        }
        if let Some(subject) = message.subject() {
            headers.push((NAME_HEADER, encode(subject)));
        }
    } else if let Some(version) = negotiated {
        headers.push((VERSION_HEADER, version.name().to_owned()));
    }
    headers
}

fn encode(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.starts_with("=?");
    if is_plain {
        value.to_owned()
    } else {
        let encoded = BASE64_STANDARD.encode(value);
        format!("{ENCODED_START}{encoded}{ENCODED_END}")
    }
}

fn decode(header: &str) -> Option<String> {
    if let Some(rest) = header.strip_prefix(ENCODED_START)
        && let Some(encoded) = rest.strip_suffix(ENCODED_END)
    {
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        return String::from_utf8(bytes).ok();
    }
    Some(header.to_owned())
}
