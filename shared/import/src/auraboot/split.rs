//! Takes an expression apart at its operators, leaving alone what is in brackets or quotes.

pub struct Split<'a> {
    pub left: &'a str,
    pub mark: &'static str,
    pub right: &'a str,
}

/// Each place at which one of `marks` stands. A mark must come before any shorter one that it starts with.
pub fn splits<'a>(text: &'a str, marks: &[&'static str]) -> Vec<Split<'a>> {
    let mut found = Vec::new();
    let mut depth = 0;
    let mut quote = None;
    let mut end_of_mark = 0;
    for (index, c) in text.char_indices() {
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() || index < end_of_mark => {}
            '\'' | '"' => quote = Some(c),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if depth == 0 => {
                let (left, rest) = text.split_at(index);
                for mark in marks {
                    if let Some(right) = rest.strip_prefix(mark) {
                        found.push(Split { left, mark, right });
                        end_of_mark = index + mark.len();
                        break;
                    }
                }
            }
            _ => {}
        }
    }
    found
}

pub fn first<'a>(text: &'a str, marks: &[&'static str]) -> Option<Split<'a>> {
    splits(text, marks).into_iter().next()
}

/// What stands between the `marks`.
pub fn pieces<'a>(mut text: &'a str, marks: &[&'static str]) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    while let Some(Split { left, right, .. }) = first(text, marks) {
        pieces.push(left.trim());
        text = right;
    }
    pieces.push(text.trim());
    pieces
}

/// What is inside a pair of brackets around the whole text.
pub fn bracketed(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    // The empty mark stands wherever something is outside all brackets, as the sign is in `(a) + (b)`.
    let is_whole = splits(text, &[""]).is_empty();
    is_whole.then_some(inner)
}
