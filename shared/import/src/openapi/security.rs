//! Turns the document's security schemes into the `auth` of a service.

use super::Options;
use super::document::{Document, Operation};
use crate::app::Conversion;
use crate::yaml::tidy;
use aura_core::json::{at, list, members, text};
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use url::Url;

/// Some documents describe no scheme, and ask for the credential as a parameter. An agent must not have to give it.
const CREDENTIAL_HEADERS: [&str; 6] = [
    "authorization",
    "x-api-key",
    "api-key",
    "apikey",
    "x-auth-token",
    "x-token",
];

pub struct Security<'a> {
    document: &'a Document,
    /// The scheme that most operations take.
    usual: Option<&'a str>,
    /// The scopes that the chosen operations name, by scheme.
    scopes: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Security<'a> {
    pub fn new(
        document: &'a Document,
        operations: &[Operation<'a>],
        options: &Options,
        report: &mut Conversion,
    ) -> Self {
        let mut scopes = BTreeMap::<_, BTreeSet<_>>::new();
        for operation in operations
            .iter()
            .filter(|operation| options.wants(operation))
        {
            for (scheme, named) in requirements(document, operation).iter().flat_map(members) {
                if let Json::Array(named) = named {
                    let known = scopes.entry(scheme.as_str()).or_default();
                    known.extend(named.iter().filter_map(Json::as_str));
                }
            }
        }
        let usual = usual_scheme(document, operations);
        if usual.is_none() && members(declared_schemes(document)).next().is_some() {
            report.note(
                "No operation asks for the document's security schemes, \
                 so the service has no `auth`.",
            );
        }
        Self {
            document,
            usual,
            scopes,
        }
    }

    /// The `auth` of the main service, which is null if there is none that Aura can use.
    pub fn main_auth(&self, operations: &[Operation<'a>], base_url: &str) -> Json {
        if let Some(scheme) = self.usual {
            // If Aura cannot use the scheme, each operation that needs it says so.
            return self.auth(scheme, base_url).unwrap_or(Json::Null);
        }
        for parameter in operations.iter().flat_map(Operation::parameters) {
            let Ok(parameter) = self.document.resolved(parameter) else {
                continue;
            };
            let name = text(parameter, "name");
            if text(parameter, "in") == "header"
                && CREDENTIAL_HEADERS.contains(&name.to_lowercase().as_str())
            {
                return json!({ "type": "header", "name": name });
            }
        }
        Json::Null
    }

    /// The usual scheme if the operation takes it, or else the first that it names.
    pub fn scheme_for(&self, operation: &Operation<'a>) -> Option<&'a str> {
        let schemes = schemes(self.document, operation);
        match self.usual {
            Some(usual) if schemes.contains(&usual) => Some(usual),
            _ => schemes.first().copied(),
        }
    }

    pub fn note_if_several_needed(&self, operation: &Operation<'a>, report: &mut Conversion) {
        let requirements = requirements(self.document, operation).iter();
        let Some(least) = requirements.min_by_key(|schemes| members(schemes).count()) else {
            return;
        };
        let names: Vec<_> = members(least).map(|(name, _)| name.as_str()).collect();
        if names.len() > 1 {
            report.note(format!(
                "Some operations need {} together, and a service sends one credential.",
                names.join(" and ")
            ));
        }
    }

    pub fn auth(&self, name: &str, base_url: &str) -> Result<Json, String> {
        let scheme = self
            .document
            .resolved(at(declared_schemes(self.document), name))?;
        let unsupported = || format!("Aura cannot sign in by the scheme `{name}`");
        let in_header = |name| json!({ "type": "header", "name": name });
        let flow = at(at(scheme, "flows"), "clientCredentials");
        Ok(match text(scheme, "type") {
            "http" => match text(scheme, "scheme").to_lowercase().as_str() {
                "basic" => json!({ "type": "basic" }),
                "bearer" => json!({ "type": "bearer" }),
                "digest" | "negotiate" | "ntlm" => return Err(unsupported()),
                _ => in_header("Authorization"),
            },
            "apiKey" => match text(scheme, "in") {
                "cookie" => in_header("Cookie"),
                place => json!({ "type": place, "name": text(scheme, "name") }),
            },
            "oauth2" if flow.is_object() => tidy(json!({
                "type": "oauth",
                "token_url": self.token_url(flow, base_url),
                "scope": self.scope(name),
            })),
            "oauth2" | "openIdConnect" => json!({ "type": "bearer" }),
            "mutualTLS" => return Err(unsupported()),
            _ => in_header("Authorization"),
        })
    }

    fn scope(&self, scheme: &str) -> Option<String> {
        let scopes: Vec<_> = self.scopes.get(scheme)?.iter().copied().collect();
        Some(scopes.join(" "))
    }

    fn token_url(&self, flow: &Json, base_url: &str) -> Option<String> {
        let mut named = text(flow, "tokenUrl");
        // A token endpoint on the document's own server moves with it.
        if let Some(server) = list(&self.document.0, "servers").first()
            && let Ok(server) = Url::parse(text(server, "url"))
            && let Some(path) = named.strip_prefix(&server.origin().ascii_serialization())
            && path.starts_with('/')
        {
            named = path;
        }
        let base = Url::parse(&format!("{base_url}/")).ok()?;
        Some(base.join(named).ok()?.into())
    }
}

fn declared_schemes(document: &Document) -> &Json {
    at(at(&document.0, "components"), "securitySchemes")
}

/// Of two schemes that are used equally often, the first is taken.
fn usual_scheme<'a>(document: &'a Document, operations: &[Operation<'a>]) -> Option<&'a str> {
    let mut usual = None;
    let mut most_uses = 0;
    for (scheme, _) in members(declared_schemes(document)) {
        let uses = operations
            .iter()
            .filter(|operation| schemes(document, operation).contains(&scheme.as_str()))
            .count();
        if uses > most_uses {
            usual = Some(scheme.as_str());
            most_uses = uses;
        }
    }
    usual
}

/// Every scheme that an operation names.
fn schemes<'a>(document: &'a Document, operation: &Operation<'a>) -> Vec<&'a str> {
    let named = requirements(document, operation).iter().flat_map(members);
    named.map(|(scheme, _)| scheme.as_str()).collect()
}

/// An operation needs any one of these. Each maps the schemes that it takes together to their scopes.
fn requirements<'a>(document: &'a Document, operation: &Operation<'a>) -> &'a [Json] {
    if operation.json.get("security").is_some() {
        list(operation.json, "security")
    } else {
        list(&document.0, "security")
    }
}
