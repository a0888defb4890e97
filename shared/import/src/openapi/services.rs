//! Works out a service for each server and way of signing in that the operations use.

use super::Options;
use super::document::{Document, Operation};
use crate::app::{Conversion, Entry};
use crate::{slug, yaml};
use aura_core::json::{at, list, members, text};
use aura_core::{Error, Result};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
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

pub struct Services<'a> {
    document: &'a Document,
    name: &'a str,
    given: Option<&'a Url>,
    /// The scheme that most operations take.
    usual: Option<&'a str>,
    /// The scopes that the chosen operations name, by scheme.
    scopes: BTreeSet<(&'a str, &'a str)>,
    /// Each one's code, base URL and `auth`. The main one is first.
    found: Vec<(String, String, Json)>,
    is_main_used: bool,
}

impl<'a> Services<'a> {
    pub fn new(
        document: &'a Document,
        operations: &[Operation<'a>],
        name: &'a str,
        options: &'a Options,
        report: &mut Conversion,
    ) -> Result<Self> {
        let needs = operations
            .iter()
            .filter(|operation| options.wants(operation))
            .flat_map(|operation| security(document, operation));
        let scopes = needs.flat_map(|(scheme, scopes)| {
            scopes
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(move |scope| Some((scheme, scope.as_str()?)))
        });
        let scopes = scopes.collect();
        let mut services = Self {
            document,
            name,
            given: options.base_url.as_ref(),
            usual: None,
            scopes,
            found: Vec::new(),
            is_main_used: false,
        };
        let schemes = members(
            document
                .0
                .pointer("/components/securitySchemes")
                .unwrap_or(&Json::Null),
        );
        let uses = |scheme: &str| {
            operations
                .iter()
                .filter(|operation| security(document, operation).any(|(own, _)| own == scheme))
                .count()
        };
        let counted: Vec<_> = schemes
            .map(|(scheme, _)| (uses(scheme), scheme.as_str()))
            .collect();
        services.usual = counted
            .iter()
            .rev()
            .max_by_key(|(uses, _)| *uses)
            .filter(|(uses, _)| *uses > 0)
            .map(|(_, scheme)| *scheme);
        if services.usual.is_none() && !counted.is_empty() {
            report.note("No operation asks for the document's security schemes, so the service has no `auth`.");
        }
        let own_servers = operations
            .iter()
            .flat_map(|operation| [operation.item, operation.json]);
        let base_url = [&document.0]
            .into_iter()
            .chain(own_servers)
            .find_map(|holder| services.base_url(&[holder]));
        let base_url = base_url.ok_or_else(|| {
            Error::invalid("The document names no server by a full URL. Give one with --base-url.")
        })?;
        let as_parameter = operations
            .iter()
            .flat_map(|it| [it.item, it.json])
            .flat_map(|holder| list(holder, "parameters"));
        let header = as_parameter
            .filter_map(|it| document.resolved(it).ok())
            .find(|parameter| {
                text(parameter, "in") == "header"
                    && CREDENTIAL_HEADERS.contains(&text(parameter, "name").to_lowercase().as_str())
            });
        let header =
            header.map(|parameter| json!({ "type": "header", "name": text(parameter, "name") }));
        let auth = services
            .usual
            .map_or(Ok(header.unwrap_or_default()), |scheme| {
                services.auth(scheme, &base_url)
            });
        services
            .found
            .push((name.into(), base_url, auth.unwrap_or_default()));
        Ok(services)
    }

    /// By the first of `holders` that names a server. `--base-url` replaces a full URL, and completes a relative one.
    fn base_url(&self, holders: &[&Json]) -> Option<String> {
        let server = holders
            .iter()
            .find_map(|holder| list(holder, "servers").first())
            .unwrap_or(&Json::Null);
        let fill = |url: String, (name, variable): (&String, &Json)| {
            url.replace(
                &format!("{{{name}}}"),
                at(variable, "default").to_string().trim_matches('"'),
            )
        };
        let named = members(at(server, "variables")).fold(text(server, "url").to_owned(), fill);
        let named = if named.starts_with("//") {
            format!("https:{named}")
        } else {
            named
        };
        let url = match (
            self.given.map(|given| given.as_str().trim_end_matches('/')),
            named.contains("://"),
        ) {
            (Some(given), true) => given.to_owned(),
            (Some(given), false) => {
                let path = format!("/{}", named.trim_matches(['/', '.']));
                if given.ends_with(&path) {
                    given.to_owned()
                } else {
                    format!("{given}{path}")
                }
            }
            (None, true) => Url::parse(&named)
                .ok()
                .filter(|_| !named.contains('{'))?
                .into(),
            (None, false) => Url::parse(&self.found.first()?.1)
                .and_then(|main| main.join(&named))
                .ok()?
                .into(),
        };
        Some(url.trim_end_matches('/').to_owned())
    }

    fn auth(&self, name: &str, base_url: &str) -> Result<Json, String> {
        let scheme = self.document.resolved(at(
            at(at(&self.document.0, "components"), "securitySchemes"),
            name,
        ))?;
        let flow = at(at(scheme, "flows"), "clientCredentials");
        // A token endpoint on the document's own server moves with it.
        let own_server = Url::parse(text(
            list(&self.document.0, "servers")
                .first()
                .unwrap_or(&Json::Null),
            "url",
        ));
        let own_origin = own_server
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default();
        let named = text(flow, "tokenUrl");
        let named = named
            .strip_prefix(&own_origin)
            .filter(|path| path.starts_with('/'))
            .unwrap_or(named);
        let token_url = Url::parse(&format!("{base_url}/"))
            .and_then(|base| base.join(named))
            .ok();
        Ok(
            match (
                text(scheme, "type"),
                text(scheme, "scheme").to_lowercase().as_str(),
                text(scheme, "in"),
            ) {
                ("http", "basic", _) => json!({ "type": "basic" }),
                ("apiKey", _, "cookie") => json!({ "type": "header", "name": "Cookie" }),
                ("apiKey", _, place) => json!({ "type": place, "name": text(scheme, "name") }),
                ("oauth2", ..) if flow.is_object() => {
                    let scopes: Vec<_> = self
                        .scopes
                        .iter()
                        .filter(|(scheme, _)| *scheme == name)
                        .map(|(_, scope)| *scope)
                        .collect();
                    yaml::tidy(
                        json!({ "type": "oauth", "token_url": token_url.map(String::from), "scope": scopes.join(" ") }),
                    )
                }
                ("http", "bearer", _) | ("oauth2" | "openIdConnect", ..) => {
                    json!({ "type": "bearer" })
                }
                ("http", "digest" | "negotiate" | "ntlm", _) | ("mutualTLS", ..) => {
                    return Err(format!("Aura cannot sign in by the scheme `{name}`"));
                }
                _ => json!({ "type": "header", "name": "Authorization" }),
            },
        )
    }

    /// The base URL and the `auth` for an operation.
    pub fn needed_by(
        &self,
        operation: &Operation<'a>,
        report: &mut Conversion,
    ) -> Result<(String, Json), String> {
        let own_server = [operation.json, operation.item]
            .iter()
            .find_map(|holder| list(holder, "servers").first());
        let elsewhere = own_server
            .map(|server| text(server, "url"))
            .filter(|url| url.contains("://") && self.given.is_some());
        if let Some(url) = elsewhere.filter(|url| {
            list(&self.document.0, "servers")
                .iter()
                .any(|main| text(main, "url") != *url)
        }) {
            report.note(format!(
                "The operations on {url} go to --base-url too. Give them a service of their own if that is wrong."
            ));
        }
        if let Some(together) = ways_in(self.document, operation)
            .iter()
            .min_by_key(|it| members(it).count())
            .filter(|it| members(it).count() > 1)
        {
            let names: Vec<_> = members(together).map(|(name, _)| name.as_str()).collect();
            report.note(format!(
                "Some operations need {} together, and a service sends one credential.",
                names.join(" and ")
            ));
        }
        let base_url = self
            .base_url(&[operation.json, operation.item, &self.document.0])
            .ok_or("its server's URL is not valid")?;
        let schemes: Vec<_> = security(self.document, operation)
            .map(|(scheme, _)| scheme)
            .collect();
        let scheme = self
            .usual
            .filter(|usual| schemes.contains(usual))
            .or(schemes.first().copied());
        let main = self
            .found
            .first()
            .map(|(_, url, auth)| (url.as_str(), auth.clone()))
            .unwrap_or_default();
        let auth = scheme.map_or(Ok(main.1), |scheme| self.auth(scheme, main.0))?;
        Ok((base_url, auth))
    }

    pub fn code_of(&mut self, base_url: String, auth: Json) -> String {
        if let Some((code, ..)) = self
            .found
            .iter()
            .find(|(_, url, other)| *url == base_url && *other == auth)
        {
            self.is_main_used |= code == self.name;
            return code.clone();
        }
        let is_elsewhere = self
            .found
            .first()
            .is_some_and(|(_, main, _)| *main != base_url);
        let words = if is_elsewhere {
            base_url.split("://").last().unwrap_or_default()
        } else {
            text(&auth, "type")
        };
        let mut code = slug(&format!("{} {words}", self.name), 54);
        if self.found.iter().any(|(other, ..)| *other == code) {
            code += &format!(
                "_{:.6}",
                blake3::hash(format!("{base_url}{auth}").as_bytes()).to_hex()
            );
        }
        self.found.push((code.clone(), base_url, auth));
        code
    }

    pub fn finish(self, report: &mut Conversion) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (code, base_url, auth) in self.found.into_iter().skip(usize::from(!self.is_main_used)) {
            for url in [base_url.as_str(), text(&auth, "token_url")]
                .into_iter()
                .filter_map(|url| Url::parse(url).ok())
            {
                report.note(format!("Start Aura with --allow-host {}.", url.authority()));
            }
            report.notes.extend(
                auth.is_object()
                    .then(|| format!("Once it is applied, run `aura secrets set {code}`.")),
            );
            entries.push(Entry::new(
                "services",
                "service",
                json!({ "code": code, "base_url": base_url, "auth": auth }),
            ));
        }
        entries
    }
}

/// The schemes of which an operation needs one, each with its scopes.
fn security<'a>(
    document: &'a Document,
    operation: &Operation<'a>,
) -> impl Iterator<Item = (&'a str, &'a Json)> + use<'a> {
    ways_in(document, operation)
        .iter()
        .flat_map(members)
        .map(|(scheme, scopes)| (scheme.as_str(), scopes))
}

fn ways_in<'a>(document: &'a Document, operation: &Operation<'a>) -> &'a [Json] {
    list(
        if operation.json.get("security").is_some() {
            operation.json
        } else {
            &document.0
        },
        "security",
    )
}
