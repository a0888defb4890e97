//! Calls a second as a chart, for the docs.

const SIDES: [(&str, &str); 2] = [
    ("Aura, with sign-in and durable audit", "#4f46e5"),
    ("MCP Toolbox, with neither", "#9ca3af"),
];

pub fn bars(rates: &[(String, [f64; 2])]) -> String {
    let most = rates.iter().flat_map(|(_, pair)| *pair).fold(1.0, f64::max);
    let height = 50 + rates.len() * 48;
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 {height}" font-family="sans-serif" font-size="13">"#
        ),
        format!(
            r#"<title>Calls a second on 32 connections</title><rect width="640" height="{height}" fill="white"/>"#
        ),
    ];
    for ((name, colour), x) in SIDES.iter().zip([80, 350]) {
        lines.push(format!(
            r#"<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/><text x="{}" y="23">{name}</text>"#,
            x + 18
        ));
    }
    for ((label, pair), top) in rates.iter().zip((44..).step_by(48)) {
        lines.push(format!(
            r#"<text x="70" y="{}" text-anchor="end">{label}</text>"#,
            top + 23
        ));
        for ((rate, (_, colour)), y) in pair.iter().zip(SIDES).zip([top, top + 19]) {
            let width = rate / most * 490.0;
            lines.push(format!(
                r#"<rect x="80" y="{y}" width="{width:.0}" height="17" fill="{colour}"/>"#
            ));
            lines.push(format!(
                r#"<text x="{:.0}" y="{}">{rate:.0}</text>"#,
                width + 86.0,
                y + 13
            ));
        }
    }
    lines.join("\n") + "\n</svg>\n"
}
