//! Compiles a command that calls a service.

use crate::compiler::Compiler;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Action, Declared, Encoding, Http, Risk, Style, is_header_value};
use aura_types::value::{Kind, Param};
use aura_types::{Name, limits};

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
    pub(super) fn http(
        &mut self,
        table: &mut Table<'a>,
        config: &mut Table<'a>,
        schema: Option<&'a Node>,
    ) -> Option<Call> {
        let approver_permission = self.permission_under(table, "approver_permission", false);
        let services: Vec<_> = self
            .services
            .iter()
            .map(|service| (service.code.as_str(), service.code.clone()))
            .collect();
        let service = config.required_choice("service", &services);
        let method = config.required_choice("method", &METHODS.map(|name| (name, name)));
        let path = config
            .require("path")
            .and_then(|node| self.path_template(node));
        let content_type = self.content_type(config);
        let select = config.each("select", |node| self.problems.text(node).map(Name::from));
        let sensitive = config.each("sensitive", |node| self.problems.text(node).map(Name::from));
        let encodings = config
            .members("encoding")
            .iter()
            .filter_map(|(key, node)| self.encoding(key, node))
            .collect();
        let is_read_only = config.flag("read_only");
        let http = Http {
            service: service?,
            method: method?.into(),
            path: path?.into(),
            content_type: content_type?.into(),
            encodings,
            select,
            sensitive,
            approver_permission,
        };

        let mut params = match schema {
            Some(schema) => self.declared_parts(schema, &http),
            None => usual_parts(&http),
        };
        let declared = schema.and_then(|schema| self.declared(schema, &mut params));
        let only_reads = is_read_only || matches!(http.method.as_str(), "GET" | "HEAD" | "OPTIONS");
        Some(Call {
            action: Action::Http(Box::new(http)),
            params,
            declared,
            usual_risk: if only_reads { Risk::L0 } else { Risk::L3 },
        })
    }

    fn content_type(&self, config: &mut Table<'a>) -> Option<&'a str> {
        let Some(node) = config.take("content_type") else {
            return Some("application/json");
        };
        if let Some(text) = node.text()
            && is_header_value(text)
            && (text == Http::FORM || text.contains("json"))
        {
            return Some(text);
        }
        self.problems
            .refuse(node, format!("a body is JSON or {}", Http::FORM))
    }

    fn path_template(&self, node: &'a Node) -> Option<&'a str> {
        let text = self.problems.text(node)?;
        let most = limits::SERVICE_PATH_BYTES;
        if self.is_new_apply && text.len() > most {
            return self
                .problems
                .refuse(node, format!("a path has at most {most} bytes"));
        }
        if !is_safe_template(text) {
            return self.problems.refuse(
                node,
                "expected a path such as /invoices/{id}, with no `..` or `#`",
            );
        }
        Some(text)
    }

    fn encoding(&self, key: &Node, node: &'a Node) -> Option<(Name, Encoding)> {
        let name = self.problems.text(key)?;
        let mut table = Table::of(node, self.problems)?;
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

    /// The arguments of a command that has an `input_schema`.
    fn declared_parts(&self, schema: &Node, http: &Http) -> Vec<Param> {
        let parts = Http::PARTS.map(|name| (name, name));
        let mut params = Vec::new();
        for (key, part) in schema.members_under("properties") {
            let Some(name) = self.problems.choice(key, "argument", &parts) else {
                continue;
            };
            if name == Http::HEADERS {
                self.check_header_params(key, part, http);
            }
            params.push(Param::optional(name, Kind::Json, ""));
        }
        let declares_path = params.iter().any(|param| param.code == Http::PATH);
        if !declares_path && let Some(path) = path_part(http) {
            params.push(path);
        }
        params
    }

    /// A caller must be able to send only the headers that the schema names, and those must be free to set.
    fn check_header_params(&self, at: &Node, schema: &Node, http: &Http) {
        let additional = schema.member("additionalProperties").and_then(Node::text);
        if additional != Some("false") || schema.member("patternProperties").is_some() {
            self.problems
                .add(at, "`header_params` needs `additionalProperties: false`");
        }
        for (key, _) in schema.members_under("properties") {
            // A key that is no text is refused as a header with no name.
            let (name, _) = http.encoding(Http::HEADERS, key.text().unwrap_or(""));
            self.free_header(key, name);
        }
    }
}

/// Whether a path's fixed text stays under the service's base URL, and its braces are only placeholders in the path.
fn is_safe_template(template: &str) -> bool {
    let (path, query) = template.split_once('?').unwrap_or((template, ""));
    let mut filled = path.to_owned();
    for name in Http::placeholders(path) {
        filled = filled.replace(&format!("{{{name}}}"), "x");
    }
    let is_forbidden = |c: char| c.is_control() || "{}#\\".contains(c);
    let has_forbidden = filled.contains(is_forbidden) || query.contains(is_forbidden);
    let decoded = filled.to_lowercase().replace("%2e", ".");
    let has_dot_segment = decoded
        .split('/')
        .any(|segment| matches!(segment, "." | ".."));
    path.starts_with('/') && !has_forbidden && !has_dot_segment
}

/// The arguments of a command that has no `input_schema`.
fn usual_parts(http: &Http) -> Vec<Param> {
    let mut params = Vec::new();
    if let Some(path) = path_part(http) {
        params.push(path);
    }
    params.push(Param::optional(Http::QUERY, Kind::Json, ""));
    if matches!(http.method.as_str(), "POST" | "PUT" | "PATCH") {
        params.push(Param::optional(Http::BODY, Kind::Json, ""));
    }
    params
}

/// The argument that fills the path's placeholders, if it has any.
fn path_part(http: &Http) -> Option<Param> {
    let names: Vec<_> = Http::placeholders(&http.path).collect();
    if names.is_empty() {
        return None;
    }
    let description = format!("Values for: {}.", names.join(", "));
    Some(Param::required(Http::PATH, Kind::Json, &description))
}
