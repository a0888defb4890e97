//! Compiles services, and the commands that call them.

use crate::compiler::Compiler;
use crate::definition::Entry;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Action, Auth, Declared, Encoding, Http, Risk, Service, Style, is_header_value};
use aura_types::value::{Kind, Param};
use aura_types::{Name, limits};
use jiff::SignedDuration;
use std::time::Duration;
use url::Url;

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
const STYLES: [(&str, Style); 7] = [
    ("repeat", Style::Repeat),
    ("comma", Style::Joined(',')),
    ("space", Style::Joined(' ')),
    ("pipe", Style::Joined('|')),
    ("brackets", Style::Brackets),
    ("json", Style::Json),
    ("slashes", Style::Slashes),
];

/// What an `http` command does, takes, and risks unless it says otherwise.
pub struct Call {
    pub action: Action,
    pub params: Vec<Param>,
    pub declared: Option<Declared>,
    pub usual_risk: Risk,
}

impl<'a> Compiler<'a> {
    pub(super) fn service(
        &mut self,
        Entry {
            definition,
            mut table,
            ..
        }: Entry<'a>,
    ) {
        table.text("description");
        let base_url = table
            .require("base_url")
            .and_then(|node| self.url(node, false));
        let auth = table
            .take("auth")
            .map_or(Some(Auth::None), |node| self.auth(node));
        let timeout = table
            .take("timeout")
            .map_or(Some(limits::SERVICE_TIME), |node| self.timeout(node));
        let header = |(name, value): &(Node, Node)| {
            let text = self.problems.text(value)?;
            self.problems.require(
                value,
                is_header_value(text),
                "a header's value is one line of ASCII",
            )?;
            Some((
                self.free_header(name, self.problems.text(name)?)?,
                text.into(),
            ))
        };
        let headers = table.members("headers").iter().filter_map(header).collect();
        table.finish();
        // A service with a problem is kept, so that its commands get no second one.
        let (base_url, auth, timeout) = (
            base_url.unwrap_or_default(),
            auth.unwrap_or(Auth::None),
            timeout.unwrap_or_default(),
        );
        self.services.push(Service {
            code: definition.code,
            base_url: base_url.trim_end_matches('/').into(),
            auth,
            timeout,
            headers,
        });
    }

    fn url(&self, node: &Node, takes_query: bool) -> Option<String> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.authority().split('@').count() == 1
                && url.fragment().is_none()
                && (takes_query || url.query().is_none())
        };
        let url = Url::parse(self.problems.text(node)?).ok().filter(is_plain);
        self.problems.at(
            node,
            url.map(String::from)
                .ok_or("expected a URL such as https://api.example.com/v1, with no user or query"),
        )
    }

    fn timeout(&self, node: &Node) -> Option<Duration> {
        let text = self.problems.text(node)?;
        let span = text
            .parse::<SignedDuration>()
            .or_else(|_| format!("{text}s").parse())
            .ok()
            .and_then(|span| span.try_into().ok());
        let most = limits::LONGEST_SERVICE_TIME;
        let span = span.filter(|span: &Duration| !span.is_zero() && *span <= most);
        self.problems.at(
            node,
            span.ok_or(format!(
                "expected a time of at most {most:?}, such as 5s or 800ms"
            )),
        )
    }

    fn free_header(&self, at: &Node, name: &str) -> Option<Name> {
        self.problems.require(
            at,
            Http::is_free_header(name),
            format!("`{name}` is not a header that can be set"),
        )?;
        Some(name.into())
    }

    fn auth(&self, node: &'a Node) -> Option<Auth> {
        let mut table = Table::of(node, self.problems)?;
        let kinds = [
            "none", "bearer", "header", "query", "basic", "oauth", "caller",
        ]
        .map(|kind| (kind, kind));
        let auth = match self
            .problems
            .choice(table.require("type")?, "type", &kinds)?
        {
            "bearer" => Auth::Bearer,
            "basic" => Auth::Basic,
            "caller" => Auth::Caller,
            "query" => Auth::Query(self.problems.text(table.require("name")?)?.into()),
            "header" => {
                let name = self.problems.text(table.require("name")?)?;
                self.problems.require(
                    node,
                    Http::is_header_name(name),
                    format!("`{name}` is not a header's name"),
                )?;
                Auth::Header(name.into())
            }
            "oauth" => Auth::ClientCredentials {
                token_url: self.url(table.require("token_url")?, true)?,
                scope: table.text("scope"),
                in_body: table
                    .choice("send_in", &[("header", false), ("body", true)])
                    .unwrap_or(false),
            },
            _ => Auth::None,
        };
        table.finish();
        Some(auth)
    }

    pub(super) fn http(
        &mut self,
        table: &mut Table<'a>,
        config: &mut Table<'a>,
        schema: Option<&'a Node>,
    ) -> Option<Call> {
        let approver_permission = self.permission_under(table, "approver_permission", false);
        let codes: Vec<_> = self
            .services
            .iter()
            .map(|service| (service.code.as_str(), service.code.clone()))
            .collect();
        let service = config
            .require("service")
            .and_then(|node| self.problems.choice(node, "service", &codes));
        let method = config.require("method").and_then(|node| {
            self.problems
                .choice(node, "method", &METHODS.map(|name| (name, name)))
        });
        let path = config
            .require("path")
            .and_then(|node| self.path_template(node));
        let content_type = config
            .take("content_type")
            .map_or(Some("application/json"), |node| {
                let is_known = |kind: &&str| {
                    is_header_value(kind) && (*kind == Http::FORM || kind.contains("json"))
                };
                self.problems.at(
                    node,
                    node.text()
                        .filter(is_known)
                        .ok_or(format!("a body is JSON or {}", Http::FORM)),
                )
            });
        let mut names = |key| {
            config
                .list(key)
                .iter()
                .filter_map(|node| self.problems.text(node))
                .map(Name::from)
                .collect()
        };
        let (select, sensitive) = (names("select"), names("sensitive"));
        let encodings = config
            .members("encoding")
            .iter()
            .filter_map(|(key, node)| self.encoding(key, node))
            .collect();
        let only_reads = config.flag("read_only") || matches!(method?, "GET" | "HEAD" | "OPTIONS");
        let (service, method, path, content_type) =
            (service?, method?.into(), path?.into(), content_type?.into());
        let http = Http {
            service,
            method,
            path,
            content_type,
            encodings,
            select,
            sensitive,
            approver_permission,
        };

        let mut params = schema.map_or_else(
            || usual_parts(&http),
            |schema| self.declared_parts(schema, &http),
        );
        let declared = schema.and_then(|schema| self.declared(schema, &mut params));
        let usual_risk = if only_reads { Risk::L0 } else { Risk::L3 };
        Some(Call {
            action: Action::Http(Box::new(http)),
            params,
            declared,
            usual_risk,
        })
    }

    fn path_template(&self, node: &'a Node) -> Option<&'a str> {
        let text = self.problems.text(node)?;
        if self.is_new_apply {
            let most = limits::SERVICE_PATH_BYTES;
            self.problems.require(
                node,
                text.len() <= most,
                format!("a path has at most {most} bytes"),
            )?;
        }
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let fixed = Http::placeholders(path).fold(path.to_owned(), |path, name| {
            path.replace(&format!("{{{name}}}"), "x")
        });
        let is_sound = path.starts_with('/')
            && !format!("{fixed}{query}").contains(|c: char| c.is_control() || "{}#\\".contains(c))
            && !fixed
                .to_lowercase()
                .replace("%2e", ".")
                .split('/')
                .any(|piece| matches!(piece, "." | ".."));
        self.problems
            .require(
                node,
                is_sound,
                "expected a path such as /invoices/{id}, with no `..` or `#`",
            )
            .map(|()| text)
    }

    fn encoding(&self, key: &Node, node: &'a Node) -> Option<(Name, Encoding)> {
        let (name, mut table) = (self.problems.text(key)?, Table::of(node, self.problems)?);
        let is_member = name
            .split_once('.')
            .is_some_and(|(part, _)| Http::PARTS.contains(&part));
        self.problems.require(
            key,
            is_member,
            "expected an argument's member, such as query_params.tags",
        );
        let encoding = Encoding {
            name: table.text("name"),
            style: table.choice("style", &STYLES).unwrap_or_default(),
        };
        table.finish();
        Some((name.into(), encoding))
    }

    fn declared_parts(&self, schema: &Node, http: &Http) -> Vec<Param> {
        let mut params = Vec::new();
        for (key, part) in schema.member("properties").map_or(&[][..], Node::members) {
            let Some(name) =
                self.problems
                    .choice(key, "argument", &Http::PARTS.map(|name| (name, name)))
            else {
                continue;
            };
            if name == Http::HEADERS {
                let is_closed =
                    part.member("additionalProperties").and_then(Node::text) == Some("false");
                let is_closed = is_closed && part.member("patternProperties").is_none();
                self.problems.require(
                    key,
                    is_closed,
                    "`header_params` needs `additionalProperties: false`",
                );
                for (header, _) in part.member("properties").map_or(&[][..], Node::members) {
                    self.free_header(
                        header,
                        http.encoding(Http::HEADERS, header.text().unwrap_or_default())
                            .0,
                    );
                }
            }
            params.push(Param::optional(name, Kind::Json, ""));
        }
        let is_declared = params.iter().any(|param| param.code == Http::PATH);
        params.extend(
            usual_parts(http)
                .into_iter()
                .filter(|param| param.code == Http::PATH && !is_declared),
        );
        params
    }
}

/// The arguments of a command that has no `input_schema`.
fn usual_parts(http: &Http) -> Vec<Param> {
    let names: Vec<_> = Http::placeholders(&http.path).collect();
    let path = (!names.is_empty()).then(|| {
        Param::required(
            Http::PATH,
            Kind::Json,
            &format!("Values for: {}.", names.join(", ")),
        )
    });
    let body = matches!(http.method.as_str(), "POST" | "PUT" | "PATCH")
        .then(|| Param::optional(Http::BODY, Kind::Json, ""));
    path.into_iter()
        .chain([Param::optional(Http::QUERY, Kind::Json, "")])
        .chain(body)
        .collect()
}
