//! Turns a service's response into an answer that is bounded, and that holds no credential.

use aura_catalog::Http;
use aura_engine::outbound::Response;
use aura_engine::receipt::Answer;
use aura_engine::trail::redact::{self, REDACTED};
use aura_types::value::Json;
use aura_types::{Code, Result, limits};
use std::collections::HashSet;

/// Enough of an error's body for an agent to correct its call.
const ERROR_BYTES: usize = 2000;
const NAMED_CUTS: usize = 10;
const SHORTENED_MEMBERS: usize = 4;

pub fn read(http: &Http, is_write: bool, response: Response, secrets: &[String]) -> Result<Answer> {
    let Response {
        status,
        headers,
        body,
        is_whole,
    } = response;
    let (mut summary, mut cuts) = (format!("{} answered {status}.", http.service), Vec::new());
    let parsed = serde_json::from_str::<Json>(&body)
        .ok()
        .filter(|_| is_whole);
    let is_json = parsed.is_some();
    let mut json = parsed.unwrap_or_else(|| {
        if body.is_empty() || body.contains('\0') {
            Json::Null
        } else {
            body.as_str().into()
        }
    });
    let mut headers: Json = headers
        .into_iter()
        .filter(|(_, value)| value.len() < ERROR_BYTES)
        .collect();
    [&mut json, &mut headers]
        .into_iter()
        .for_each(|json| scrub(json, secrets));
    if !(200..300).contains(&status) {
        let is_redirect = (300..400).contains(&status) && status != 304;
        summary += if is_redirect {
            " Aura follows no redirect."
        } else {
            ""
        };
        summary += if is_write && (is_redirect || status >= 500) {
            " It may have been carried out: look before you repeat it."
        } else {
            ""
        };
        summary.extend(
            headers
                .get("retry-after")
                .map(|wait| format!(" Retry-After: {wait}.")),
        );
        redact::by_name(
            &http
                .sensitive
                .iter()
                .map(|name| name.as_str())
                .collect::<Vec<_>>(),
            &mut json,
        );
        cut(&mut json, ERROR_BYTES, "", &mut cuts);
        summary.extend(
            (!json.is_null())
                .then(|| format!("\n{json}{}", if cuts.is_empty() { "" } else { " [cut]" })),
        );
        return Err(if is_write && status == 504 {
            Code::OutcomeUnknown
        } else {
            Code::UpstreamFailed
        }
        .because(summary));
    }
    if !is_whole {
        cuts.push(format!(
            "the body was longer than {} MB, too slow or broken off",
            limits::RESPONSE_BYTES >> 20
        ));
    }
    if is_json && !http.select.is_empty() {
        select(
            &mut json,
            &http
                .select
                .iter()
                .map(|path| path.as_str())
                .collect::<Vec<_>>(),
        );
    } else if !is_json && !body.is_empty() {
        summary += " Its body is not JSON.";
        // Showing it as text would show the fields that `select` leaves out.
        if json.is_null() || !http.select.is_empty() {
            cuts.push(format!("its {} bytes are not shown", body.len()));
            json = Json::Null;
        }
    }
    cut(&mut json, limits::PAGE_BYTES, "response", &mut cuts);
    cuts.truncate(NAMED_CUTS);
    summary
        .extend((!cuts.is_empty()).then(|| format!(" The response is cut: {}.", cuts.join("; "))));
    Ok(Answer {
        summary,
        status,
        headers,
        response: json,
        cuts,
    })
}

/// A service may repeat the request's headers, in an error above all.
fn scrub(json: &mut Json, secrets: &[String]) {
    let holds_one = |text: &str| secrets.iter().any(|secret| text.contains(secret));
    let clean = |text: &str| {
        secrets.iter().fold(text.to_owned(), |text, secret| {
            text.replace(secret, REDACTED)
        })
    };
    match json {
        Json::String(text) if holds_one(text) => *text = clean(text),
        Json::Number(digits) if secrets.iter().any(|secret| secret == digits.as_str()) => {
            *json = REDACTED.into()
        }
        Json::Array(items) => items.iter_mut().for_each(|item| scrub(item, secrets)),
        Json::Object(members) => {
            if members.keys().any(|key| holds_one(key)) {
                *members = std::mem::take(members)
                    .into_iter()
                    .map(|(key, member)| (clean(&key), member))
                    .collect();
            }
            members
                .values_mut()
                .for_each(|member| scrub(member, secrets));
        }
        _ => {}
    }
}

/// Keeps the members at `paths`, such as `lines.amount`. A path goes into each item of a list.
fn select(json: &mut Json, paths: &[&str]) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| select(item, paths)),
        Json::Object(members) => members.retain(|key, member| {
            let inner: Vec<_> = paths
                .iter()
                .filter_map(|path| path.strip_prefix(key.as_str())?.strip_prefix('.'))
                .collect();
            let is_whole = paths.contains(&key.as_str());
            if !is_whole && !inner.is_empty() {
                select(member, &inner);
            }
            is_whole || !inner.is_empty()
        }),
        _ => {}
    }
}

fn size(json: &Json) -> usize {
    json.to_string().len()
}

/// Shortens `json` to about `room` bytes. Small members, such as the cursor beside a long list, are kept first.
fn cut(json: &mut Json, mut room: usize, place: &str, cuts: &mut Vec<String>) {
    let bytes = size(json);
    let mut fits = |bytes: usize| {
        room.checked_sub(bytes)
            .inspect(|left| room = *left)
            .is_some()
    };
    match json {
        _ if fits(bytes) => {}
        Json::String(text) => {
            let whole = text.len();
            let escaped = |c: char| {
                if c.is_control() {
                    6
                } else {
                    c.len_utf8() + usize::from(matches!(c, '"' | '\\'))
                }
            };
            *text = text.chars().take_while(|c| fits(escaped(*c))).collect();
            cuts.push(format!("{place} has {} of its {whole} bytes", text.len()));
        }
        Json::Array(items) => {
            let (whole, kept) = (
                items.len(),
                items.iter().take_while(|item| fits(size(item) + 1)).count(),
            );
            items.truncate(kept.max(1));
            cuts.extend(
                (items.len() < whole)
                    .then(|| format!("{place} has {} of its {whole} items", items.len())),
            );
            items
                .iter_mut()
                .filter(|_| kept == 0)
                .for_each(|item| cut(item, room, &format!("{place}[0]"), cuts));
        }
        Json::Object(members) => {
            let mut sizes: Vec<_> = members
                .iter()
                .map(|(key, member)| (key.len() + 4 + size(member), key.clone()))
                .collect();
            sizes.sort();
            let (whole, mut kept) = (members.len(), HashSet::new());
            for (at, (bytes, key)) in sizes.into_iter().enumerate() {
                // The last few share what is left, and any before them that do not fit are dropped.
                let sharers = (whole - at).min(SHORTENED_MEMBERS);
                let (share, is_last) = (room / sharers, whole - at <= SHORTENED_MEMBERS);
                let Some(member) = members
                    .get_mut(&key)
                    .filter(|_| bytes <= share || (is_last && key.len() < 200))
                else {
                    continue;
                };
                if bytes > share {
                    cut(member, share, &format!("{place}.{key}"), cuts);
                }
                room -= bytes.min(share);
                kept.insert(key);
            }
            members.retain(|key, _| kept.contains(key));
            cuts.extend(
                (members.len() < whole)
                    .then(|| format!("{place} has {} of its {whole} members", members.len())),
            );
        }
        _ if bytes > 100 => {
            *json = Json::Null;
            cuts.push(format!("{place} is a number of {bytes} digits"));
        }
        _ => {}
    }
}
