//! `execute_action` and `query_action`, which are just another way to spell a call.

use aura_catalog::{Catalog, Http};
use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::call::Call;
use aura_types::value::{Json, coerce};
use aura_types::{Error, json, suggest};
use aura_types::{Permission, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;
use std::borrow::Cow;

const ARGUMENTS: &str = "arguments";
const PARTS: [&str; 4] = [ARGUMENTS, Http::PATH, Http::QUERY, Http::BODY];
const LONGEST_CODE: usize = 160;

/// Until they are known to be an action's, nothing tells which of its arguments are sensitive. So all are.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct ActionCall {
    /// A code from discover_capabilities, such as cmd:customer.create.
    pub action_id: String,
    /// As the action's input_schema says.
    #[schemars(extend("writeOnly" = true))]
    pub arguments: Option<Json>,
    /// Merged into arguments.
    #[schemars(extend("writeOnly" = true))]
    pub path_params: Option<Json>,
    /// Merged into arguments.
    #[schemars(extend("writeOnly" = true))]
    pub query_params: Option<Json>,
    /// Merged into arguments.
    #[schemars(extend("writeOnly" = true))]
    pub body: Option<Json>,
}

/// Run any action by its id.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExecuteAction {
    #[serde(flatten)]
    pub call: ActionCall,
}

impl BuiltinTool for ExecuteAction {
    const CODE: &'static str = "execute_action";
    const RISK: Risk = Risk::L2;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits {
        is_indirect: true,
        is_immediate: true,
        ..Traits::LISTED
    };
    type Answer = Json;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        Err(why_not_direct(access))
    }
}

/// Run an action that only reads.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueryAction {
    #[serde(flatten)]
    pub call: ActionCall,
}

impl BuiltinTool for QueryAction {
    const CODE: &'static str = "query_action";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits {
        is_indirect: true,
        ..Traits::LISTED
    };
    type Answer = Json;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        Err(why_not_direct(access))
    }
}

/// Had its arguments made sense, it would have become a call of its action.
fn why_not_direct(access: &Access<'_>) -> Error {
    match unwrap(access.catalog(), &access.call().arguments) {
        Err(error) => error,
        Ok(_) => Error::internal("an indirect call was planned as itself"),
    }
}

pub fn is_indirect(code: &str) -> bool {
    code == ExecuteAction::CODE || code == QueryAction::CODE
}

/// The call that `call` stands for. One whose arguments make no sense stays as it is, and then says why.
pub fn direct<'c>(call: &'c Call, catalog: &Catalog) -> Cow<'c, Call> {
    if !is_indirect(&call.tool) {
        return Cow::Borrowed(call);
    }
    let Ok((tool, arguments)) = unwrap(catalog, &call.arguments) else {
        return Cow::Borrowed(call);
    };
    let mut direct = call.followed_by(tool, arguments);
    direct.narrowing.read_only |= call.tool == QueryAction::CODE;
    Cow::Owned(direct)
}

/// The tool and the arguments that the arguments of either stand for.
fn unwrap<'j>(catalog: &Catalog, given: &'j Json) -> Result<(&'j str, Json)> {
    let code = action_id(given)?;
    // The arguments of an `http` command are these parts themselves.
    let keeps_parts = catalog.tool(code).is_some_and(|tool| tool.http().is_some());
    let mut merged = Map::new();
    for (name, part) in json::members(given) {
        if name == "action_id" || is_padding(name, part) {
            continue;
        }
        if !PARTS.contains(&name.as_str()) {
            let unknown = suggest::unknown("argument", name, PARTS);
            return Err(Error::invalid(format!(
                "{unknown}. The action's own arguments go in `arguments`."
            )));
        }
        let mut part = coerce(part, "object").unwrap_or_else(|| part.clone());
        if keeps_parts && name != ARGUMENTS {
            part = serde_json::json!({ name: part });
        }
        let Json::Object(members) = part else {
            return Err(Error::invalid(format!("`{name}` must be an object")));
        };
        merge(&mut merged, members)?;
    }
    Ok((code, merged.into()))
}

fn action_id(given: &Json) -> Result<&str> {
    let code = json::text(given, "action_id");
    let is_code = (1..=LONGEST_CODE).contains(&code.len())
        && code
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c));
    if !is_code {
        return Err(Error::invalid(
            "`action_id` is a code from `discover_capabilities`, such as cmd:customer.create. It is never a URL or SQL.",
        ));
    }
    if is_indirect(code) {
        return Err(Error::invalid("`action_id` must name the action itself."));
    }
    Ok(code)
}

/// Clients fill the parts that they do not use with something empty. An empty body can be meant, though.
fn is_padding(name: &str, part: &Json) -> bool {
    match part {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Object(members) => members.is_empty() && name != Http::BODY,
        _ => false,
    }
}

fn merge(merged: &mut Map<String, Json>, members: Map<String, Json>) -> Result<()> {
    for (name, value) in members {
        if merged.get(&name).is_some_and(|other| *other != value) {
            return Err(Error::invalid(format!(
                "`{}` is given twice, with different values.",
                suggest::shown(&name)
            )));
        }
        merged.insert(name, value);
    }
    Ok(())
}
