//! Output for people, or JSON for programs.

pub use aura_core::json::list;
use comfy_table::{ContentArrangement, Table, presets};
use serde_json::Value as Json;
use std::io::Write;

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    /// A reader that has stopped, as `head` does, is no error.
    pub fn line(self, text: &str) {
        _ = writeln!(std::io::stdout().lock(), "{text}");
    }

    pub fn show(self, json: &Json, text: impl FnOnce() -> String) {
        self.line(&if self.json {
            on_one_line(&json.to_string())
        } else {
            harmless(&text())
        });
    }

    /// Shows `answer.rows`, with a column for each of these members.
    pub fn rows(self, answer: &Json, members: &[&str]) {
        self.show(answer, || {
            table(
                members,
                list(answer, "rows")
                    .iter()
                    .map(|row| members.iter().map(|name| text(row, name)).collect()),
            )
        });
    }
}

/// A member as one line of text. The name may be a path, such as `error/code`.
pub fn text(json: &Json, member: &str) -> String {
    json.pointer(&format!("/{member}"))
        .map(cell)
        .unwrap_or_default()
}

pub fn cell(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => harmless(text).replace('\n', "\\n"),
        Json::Array(items) if items.iter().all(Json::is_string) => {
            items.iter().map(cell).collect::<Vec<_>>().join(", ")
        }
        other => harmless(&other.to_string()),
    }
}

pub fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .add_rows(rows);
    if table.is_empty() {
        return "None.".into();
    }
    if !header.is_empty() {
        table.set_header(header.iter().map(|name| name.to_uppercase()));
    }
    // An id or a time that is wrapped cannot be copied.
    for (column, _) in table
        .column_iter_mut()
        .zip(header)
        .filter(|(_, name)| matches!(**name, "id" | "time" | "tool"))
    {
        column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
    }
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// What a preview or an approval says that a call would do: in words first, and then field by field.
pub fn plan(answer: &Json) -> String {
    let mut lines: Vec<_> = list(answer, "summary")
        .iter()
        .map(|line| format!("  {}", cell(line)))
        .collect();
    for call in list(answer, "later_calls") {
        let [id, tool, user] = ["call_id", "tool", "user_email"].map(|name| text(call, name));
        lines.push(format!("  later call {id}: {tool}, by {user}"));
    }
    lines.push(changes(answer));
    lines.join("\n").trim_end().to_owned()
}

/// What a call changed or would change, a line for each field.
pub fn changes(answer: &Json) -> String {
    let lines = list(answer, "changes").iter().flat_map(|change| {
        let heading = format!(
            "  {} {} {}",
            text(change, "action"),
            text(change, "model"),
            text(change, "id")
        );
        [heading]
            .into_iter()
            .chain(differences(change).map(|line| format!("    {line}")))
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn differences(change: &Json) -> impl Iterator<Item = String> {
    let side = |field: &Json, name| {
        Some(text(field, name))
            .filter(|text| !text.is_empty())
            .unwrap_or("(empty)".into())
    };
    let fields = change
        .get("fields")
        .and_then(Json::as_object)
        .into_iter()
        .flatten();
    fields.map(move |(name, field)| {
        format!("{name}: {} -> {}", side(field, "from"), side(field, "to"))
    })
}

/// Escapes what some readers split lines on. In JSON these can stand only inside a string, so no value changes.
pub fn on_one_line(json: &str) -> String {
    json.replace('\u{85}', "\\u0085")
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

/// Spells out the characters with which stored text could control a terminal or reorder its lines.
pub fn harmless(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::new(), |mut safe, c| {
        if is_unsafe(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        safe
    })
}
