//! Calls a second as a chart, for the docs.

const AURA_COLOUR: &str = "#4f46e5";
const TOOLBOX_COLOUR: &str = "#9ca3af";

// The layout, in pixels.
const WIDTH: usize = 640;
const FIRST_ROW_TOP: usize = 44;
const ROW_HEIGHT: usize = 48;
const BOTTOM_MARGIN: usize = 6;
const BARS_LEFT: usize = 80;
const SECOND_LEGEND_LEFT: usize = 350;
const SECOND_BAR_OFFSET: usize = 19;
const LONGEST_BAR: f64 = 490.0;

/// Calls a second of one kind of call, on each side.
pub struct Rates {
    pub label: String,
    pub aura: f64,
    pub toolbox: f64,
}

/// An SVG with a pair of bars for each of `rows`.
pub fn bars(rows: &[Rates]) -> String {
    let highest = rows
        .iter()
        .map(|row| row.aura.max(row.toolbox))
        .fold(1.0, f64::max);
    let height = FIRST_ROW_TOP + rows.len() * ROW_HEIGHT + BOTTOM_MARGIN;
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">"#
        ),
        format!(
            r#"<title>Calls a second on 32 connections</title><rect width="{WIDTH}" height="{height}" fill="white"/>"#
        ),
        legend(
            "Aura, with sign-in and durable audit",
            AURA_COLOUR,
            BARS_LEFT,
        ),
        legend(
            "MCP Toolbox, with neither",
            TOOLBOX_COLOUR,
            SECOND_LEGEND_LEFT,
        ),
    ];
    for (n, row) in rows.iter().enumerate() {
        let top = FIRST_ROW_TOP + n * ROW_HEIGHT;
        lines.push(label(&row.label, top));
        lines.push(bar(row.aura, highest, AURA_COLOUR, top));
        lines.push(bar(
            row.toolbox,
            highest,
            TOOLBOX_COLOUR,
            top + SECOND_BAR_OFFSET,
        ));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn legend(name: &str, colour: &str, left: usize) -> String {
    let text_left = left + 18;
    format!(
        r#"<rect x="{left}" y="12" width="12" height="12" fill="{colour}"/><text x="{text_left}" y="23">{name}</text>"#
    )
}

fn label(text: &str, row_top: usize) -> String {
    let right = BARS_LEFT - 10;
    let baseline = row_top + 23;
    format!(r#"<text x="{right}" y="{baseline}" text-anchor="end">{text}</text>"#)
}

/// A bar, with its figure after it.
fn bar(rate: f64, highest: f64, colour: &str, top: usize) -> String {
    let width = rate / highest * LONGEST_BAR;
    let text_left = BARS_LEFT as f64 + width + 6.0;
    let baseline = top + 13;
    let rectangle = format!(
        r#"<rect x="{BARS_LEFT}" y="{top}" width="{width:.0}" height="17" fill="{colour}"/>"#
    );
    let figure = format!(r#"<text x="{text_left:.0}" y="{baseline}">{rate:.0}</text>"#);
    format!("{rectangle}\n{figure}")
}
