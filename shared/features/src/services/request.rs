//! Writes a command's arguments into a request. No value can change its host, its path or its other headers.

use aura_catalog::is_header_value;
use aura_catalog::{Auth, Http, Service, Style};
use aura_engine::access::Access;
use aura_engine::outbound::Request;
use aura_types::value::{Json, Value};
use aura_types::{Error, Result, suggest};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Map;
use url::Url;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub fn build(
    access: &Access<'_>,
    service: &Service,
    http: &Http,
    arguments: &Value,
) -> Result<Request> {
    let part = |name| match arguments.get(name) {
        Value::Json(text) => serde_json::from_str(text).map_err(Error::internal),
        _ => Ok(Json::Null),
    };
    if access.tool().writes() {
        for name in Http::PARTS {
            if name != Http::BODY || http.content_type == Http::FORM {
                refuse_unsendable(http, name, &part(name)?)?;
            }
        }
    }
    let (template, fixed) = http.path.split_once('?').unwrap_or((&http.path, ""));
    let path = path(http, template, &members(Http::PATH, part(Http::PATH)?)?)?;
    let mut url = Url::parse(&format!("{}{path}", service.base_url)).map_err(Error::internal)?;
    let given = pairs(
        http,
        Http::QUERY,
        &members(Http::QUERY, part(Http::QUERY)?)?,
    )?;
    let is_taken = |name: &str| {
        url::form_urlencoded::parse(fixed.as_bytes()).any(|(own, _)| own == name)
            || service.auth == Auth::Query(name.into())
    };
    if let Some((name, _)) = given.iter().find(|(name, _)| is_taken(name)) {
        return Err(Error::invalid(format!(
            "The command sets the query parameter `{name}` itself."
        )));
    }
    let query: Vec<_> = [fixed, &encoded(&given)]
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect();
    url.set_query(
        Some(query.join("&"))
            .filter(|query| !query.is_empty())
            .as_deref(),
    );

    let body = match part(Http::BODY)? {
        Json::Null => None,
        body if http.content_type == Http::FORM => Some(encoded(&pairs(
            http,
            Http::BODY,
            &members(Http::BODY, body)?,
        )?)),
        body => Some(body.to_string()),
    };
    let mut headers: Vec<_> = service
        .headers
        .iter()
        .map(|(name, value)| (name.clone(), value.to_string()))
        .collect();
    for (name, value) in members(Http::HEADERS, part(Http::HEADERS)?)? {
        headers.push((
            http.encoding(Http::HEADERS, &name).0.into(),
            joined(&name, &value, ',')?,
        ));
    }
    headers.extend(
        body.as_ref()
            .map(|_| ("content-type".into(), http.content_type.to_string())),
    );
    let key = || match &access.options().idempotency {
        Some(request) => request.key.to_string(),
        None => access.id().to_string(),
    };
    headers.extend(
        access
            .tool()
            .writes()
            .then(|| ("idempotency-key".into(), key())),
    );
    if let Some((name, _)) = headers.iter().find(|(_, value)| !is_header_value(value)) {
        return Err(Error::invalid(format!(
            "The value for the header {name} must be one line of ASCII."
        )));
    }
    let headers = headers
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .collect();
    Ok(Request {
        method: http.method.clone(),
        url,
        headers,
        body,
        timeout: service.timeout,
        is_write: access.tool().writes(),
    })
}

/// A write sends all that it was given, and only JSON has a way to write a `null`, or an empty list or object.
fn refuse_unsendable(http: &Http, part: &str, given: &Json) -> Result<()> {
    let Json::Object(members) = given else {
        return Ok(());
    };
    for (name, value) in members {
        let is_sent_as_json =
            matches!(part, Http::QUERY | Http::BODY) && http.encoding(part, name).1 == Style::Json;
        if value.is_null() || (!is_sent_as_json && has_blank(value)) {
            return Err(Error::invalid(format!(
                "`{part}.{}` has a null, or an empty list or object, which a URL, a header or a form cannot carry. \
                 Leave it out, or give \"\".",
                suggest::shown(name)
            )));
        }
    }
    Ok(())
}

fn has_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Array(items) => items.is_empty() || items.iter().any(has_blank),
        Json::Object(members) => members.is_empty() || members.values().any(has_blank),
        _ => false,
    }
}

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn encoded(pairs: &[(String, String)]) -> String {
    pairs
        .iter()
        .map(|(name, value)| format!("{}={}", escaped(name), escaped(value)))
        .collect::<Vec<_>>()
        .join("&")
}

fn members(part: &str, json: Json) -> Result<Map<String, Json>> {
    match json {
        Json::Object(members) => Ok(members
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect()),
        Json::Null => Ok(Map::new()),
        _ => Err(Error::invalid(format!("`{part}` must be an object"))),
    }
}

fn path(http: &Http, template: &str, given: &Map<String, Json>) -> Result<String> {
    if let Some(name) = given
        .keys()
        .find(|name| Http::placeholders(template).all(|known| known != *name))
    {
        return Err(Error::invalid(suggest::unknown(
            "path parameter",
            name,
            Http::placeholders(template),
        )));
    }
    let mut path = template.to_owned();
    for name in Http::placeholders(template) {
        let fault = |what: &str| Error::invalid(format!("`{}.{name}` {what}", Http::PATH));
        let text = joined(
            name,
            given.get(name).ok_or_else(|| fault("is required"))?,
            ',',
        )?;
        // Many servers decode a path before they route it, so escaping a slash is not enough.
        if text.contains('/') && http.encoding(Http::PATH, name).1 != Style::Slashes {
            return Err(fault("cannot hold a slash"));
        }
        if text.contains(|c: char| c.is_control() || c == '\\') {
            return Err(fault(
                "cannot hold a line break, a control character or a backslash",
            ));
        }
        if text.split('/').any(|piece| {
            piece
                .split(';')
                .next()
                .is_some_and(|piece| matches!(piece.trim(), "" | "." | ".."))
        }) {
            return Err(fault("cannot be empty, `.` or `..`"));
        }
        path = path.replace(&format!("{{{name}}}"), &escaped(&text));
    }
    Ok(path)
}

/// The members of `part` as the names and values of a query or a form.
fn pairs(http: &Http, part: &str, given: &Map<String, Json>) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (argument, value) in given {
        let (name, style) = http.encoding(part, argument);
        match (style, value) {
            (Style::Json, value) => pairs.push((name.to_owned(), value.to_string())),
            (Style::Brackets, value) => bracketed(name.to_owned(), value, &mut pairs),
            (Style::Joined(mark), value) => {
                pairs.push((name.to_owned(), joined(argument, value, mark)?))
            }
            (_, Json::Array(items)) => {
                pairs.extend(items.iter().map(|item| (name.to_owned(), text(item))))
            }
            (_, Json::Object(_)) => bracketed(name.to_owned(), value, &mut pairs),
            (_, value) => pairs.push((name.to_owned(), text(value))),
        }
    }
    Ok(pairs)
}

fn bracketed(name: String, value: &Json, pairs: &mut Vec<(String, String)>) {
    match value {
        Json::Object(members) => members
            .iter()
            .for_each(|(key, member)| bracketed(format!("{name}[{key}]"), member, pairs)),
        Json::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| bracketed(format!("{name}[{at}]"), item, pairs)),
        Json::Null => {}
        value => pairs.push((name, text(value))),
    }
}

fn joined(name: &str, value: &Json, mark: char) -> Result<String> {
    let texts: Vec<_> = match value {
        Json::Array(items) => items.iter().map(text).collect(),
        Json::Object(members) => members
            .iter()
            .flat_map(|(key, member)| [key.clone(), text(member)])
            .collect(),
        value => return Ok(text(value)),
    };
    match texts.iter().any(|text| text.contains(mark)) {
        true => Err(Error::invalid(format!(
            "The items of `{name}` are sent joined by `{mark}`, so none can hold that."
        ))),
        false => Ok(texts.join(&mark.to_string())),
    }
}

fn text(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
